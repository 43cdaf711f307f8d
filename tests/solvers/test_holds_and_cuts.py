"""Holds and cuts are found in motions whose truth is known from how they were made."""

import numpy as np
import pytest
from sakuga.solvers.holds import Holds
from sakuga.solvers.particles import cuts


def path(seed, frames=60, speed=0.3):
    """A smooth path (frames, 3) that moves up to `speed` in a frame."""
    random = np.random.default_rng(seed)
    phases = np.arange(frames)[:, None] * random.uniform(0.05, 0.2, 3) + random.uniform(0, 7, 3)
    return np.cumsum(speed * np.sin(phases), 0)


def starts(positions):
    still = np.tile(np.eye(4), (len(positions), 1, 1, 1))
    return [each.start for each in cuts.takes(positions, still, np.zeros(len(positions), bool))]


def filled(positions):
    return Holds.of(positions[:, None], 24).filled(positions[:, None])[:, 0]


@pytest.mark.parametrize("seed", range(8))
def test_a_mix_of_ones_twos_and_threes_is_interpolated_between_its_keys(seed):
    smooth = path(seed) + np.outer(np.arange(60), (0.5, 0, 0))
    keys = np.cumsum([0, 1, *np.random.default_rng(seed).integers(1, 4, 18), 1])
    frames = np.arange(keys[-1] + 1)
    stepped = smooth[keys[np.searchsorted(keys, frames, "right") - 1]]
    expected = np.column_stack([np.interp(frames, keys, each) for each in smooth[keys].T])
    assert np.allclose(filled(stepped), expected)


def test_a_long_hold_and_a_lone_jump_stay_as_they_are():
    poses = np.repeat([[0.0], [1.0], [2.0], [3.0]], [10, 6, 10, 10], 0)
    assert (filled(poses) == poses).all()


@pytest.mark.parametrize("seed", range(8))
def test_fast_motion_has_no_cut_and_a_jump_in_slow_motion_is_one(seed):
    assert starts(path(seed, speed=1)) == [0]
    frame, walk = 5 + 6 * seed, path(seed, speed=0.05)
    walk[frame:, 0] += 0.2
    assert starts(walk) == [0, frame]


def test_a_sudden_start_or_stop_is_no_cut():
    assert starts(np.outer(np.clip(np.arange(30), 10, 20), (0.4, 0, 0))) == [0]


def test_a_cut_in_motion_on_twos_is_still_found():
    walk = np.outer(np.arange(40) // 2 * 2, (0.06, 0, 0))
    walk[20:, 1] += 0.4
    assert np.allclose(filled(walk)[:-1, 0], 0.06 * np.arange(39))
    assert starts(filled(walk)) == [0, 20]


def test_a_dash_on_twos_from_standing_is_even_from_its_first_step():
    even = np.outer(np.arange(-10, 21).clip(0), (0.3, 0, 0))
    assert np.allclose(filled(even[np.arange(31) // 2 * 2]), even)
