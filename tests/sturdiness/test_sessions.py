"""Operators in any order, between the edits that users make."""

import os

import pytest
from sturdiness import sessions, studio

SEEDS = 200 if os.environ.get("SAKUGA_THOROUGH") else 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_session_breaks_no_promise(seed):
    studio.load(studio.file_after())
    worked = 0
    for operator, trial in sessions.play(seed, steps=20):
        assert not trial.faults, operator
        worked += not trial.refusal
    assert worked
