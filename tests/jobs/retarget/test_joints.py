"""Joints that are built otherwise than the source's: hinges in IK, and shorter fingers."""

import anime_bodies
import control_rigs
import measure
import mmd_rigs
import numpy as np
import performers
import pytest


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Death01", "Sword_Attack", "Punch_Cross"])
def test_rigifys_elbows_follow_a_source_that_bends_them_backward(clip):
    target = performers.performer(control_rigs.rigify(), "rigify")
    source = performers.add("ual", clip)
    performers.retarget(source, target)
    frames = performers.frames(source, 100)
    assert performers.limb_error(source, target, frames).max() < 3
    for arm in (2, 3):
        turns = performers.both(source, target, lambda at, n=arm: at.turn(at.limbs[n][1]), frames)
        theirs, own = performers.apart(turns[:, 1:], turns[:, :-1])
        assert (own - theirs).max() < 25


def test_a_finger_of_two_bones_bends_joint_for_joint():
    target, source = anime_bodies.opened("chibi"), performers.add("ual", "Punch_Jab")
    performers.retarget(source, target)
    measure.at(10)
    for own, other in (("Index", "index"), ("Middle", "middle")):
        first, second = (f"Character1_LeftHand{own}{number}" for number in (1, 2))
        theirs = [measure.head(source.rig, f"DEF-f_{other}.0{number}.L") for number in (1, 2, 3)]
        along = measure.head(target.rig, second) - measure.head(target.rig, first)
        assert measure.degrees(along, theirs[1] - theirs[0]) < 0.1
        bend = performers.apart(target.turn(first), target.turn(second))
        assert bend == pytest.approx(measure.degrees(*np.diff(theirs, axis=0)), abs=1)
        assert bend > 70


@pytest.mark.slow
def test_a_thumb_of_two_bones_is_the_outer_two():
    target, source = mmd_rigs.opened("miku"), performers.add("ual", "Punch_Jab")
    performers.retarget(source, target)
    measure.at(10)
    own = performers.apart(target.turn("親指１.L"), target.turn("親指２.L"))
    theirs = performers.apart(source.turn("DEF-thumb.02.L"), source.turn("DEF-thumb.03.L"))
    assert own == pytest.approx(theirs, abs=1)
