"""Matching bones by name."""

import numpy as np
import pytest
from sakuga.solvers.retarget import name_match

PARTS = ("Hip", "Spine 1", "Spine 2", "Spine 12", "Tail 1", "Tail 2", "Ear L", "Ear R", "尻尾 3")
STYLES = (
    "mixamorig1:{}".format,
    "Armature|{}".format,
    "Frame12_{}".format,
    "DEF-{}_Armature".format,
    lambda name: name.replace(" ", "_").lower(),
    lambda name: name.replace(" L", ".L").replace(" R", ".R").replace(" ", ".00"),
    lambda name: name.replace("Ear L", "LeftEar").replace("Ear R", "RightEar").replace(" ", ""),
)


@pytest.mark.parametrize("seed", range(20))
def test_any_two_styles_of_the_same_names_match_in_any_order(seed):
    random = np.random.default_rng(seed)
    order, (one, other) = random.permutation(len(PARTS)).tolist(), random.choice(STYLES, 2)
    targets = (*(one(PARTS[part]) for part in order), one("Horn"))
    sources = (*map(other, PARTS), other("Fin"))
    assert name_match.match(targets, sources) == dict(enumerate(order))


def test_a_files_running_numbers_are_passed_over():
    assert name_match.match(("b_Hip_01", "b_Tail01_012"), ("b_Tail01_3", "b_Hip_2")) == {0: 1, 1: 0}


def test_names_that_are_only_numbered_alike_do_not_match():
    assert not name_match.match(("Hair1", "Hair2", "Hair3"), ("Tail1", "Tail2", "Tail3"))
