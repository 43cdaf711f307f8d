"""A crouching figure that slides along the floor, as arrays."""

from dataclasses import replace

import numpy as np
import pytest
from sakuga.solvers.foot_lock import footskate
from sakuga.solvers.foot_lock.gait import Gait, Leg
from sakuga.solvers.math import rotations
from sakuga.solvers.rig.skeleton import Motion, Skeleton

FRAMES = 13
LEG = [(0.1, 0, 0.8), (0.1, -0.2, 0.45), (0.1, 0, 0.1)]
"""The hip, the knee and the ankle."""


def sliding(distance):
    """Its pose never changes, while its object travels that far along -Y."""
    heads = np.array([(0, 0, 0.8), *LEG, *(np.array(LEG) * (-1, 1, 1))])
    rest, yes = np.tile(np.eye(4), (7, 1, 1)), np.ones(7, bool)
    rest[:, :3, 3] = heads
    parents, up = np.array([-1, 0, 1, 2, 0, 4, 5]), np.array([0, 0, 1.0])
    skeleton = Skeleton(
        tuple("abcdefg"), parents, rest, np.full(7, 0.1), yes, yes, ("FULL",) * 7, up
    )
    world = np.tile(np.eye(4), (FRAMES, 1, 1))
    world[:, 1, 3] = np.linspace(0, -distance, FRAMES)
    pose = np.tile(rest, (FRAMES, 1, 1, 1))
    motion = Motion(
        skeleton, world, pose, np.tile(np.eye(4), (FRAMES, 7, 1, 1)), np.ones((FRAMES, 7, 3))
    )
    legs = [
        Leg([hip, hip + 1, hip + 2], 1, heads[hip + 2] + [(0, 0, 0), (0, -0.12, -0.07)])
        for hip in (1, 4)
    ]
    return Gait(motion, legs, 24)


def joints(gait, planted, bones):
    poses = np.stack([planted.pose[bone] for bone in bones], 1)
    return (gait.motion.world[:, None] @ poses)[..., :3, 3]


@pytest.mark.parametrize("distance", [0.02, 0.1])
def test_a_foot_in_contact_stays_still_and_its_leg_keeps_its_lengths(distance):
    gait, contacts = sliding(distance), np.zeros((FRAMES, 2, 2), bool)
    contacts[3:10, 0] = True
    leg = joints(gait, footskate.plant(gait, contacts, hips=0), (1, 2, 3))
    assert np.ptp(leg[3:10, 2], axis=0).max() < 1e-4
    assert np.ptp(leg[3:10, 0, 1]) == pytest.approx(distance / 2)
    assert np.allclose(np.linalg.norm(np.diff(leg, axis=1), axis=2), np.hypot(0.2, 0.35), atol=1e-6)
    assert (leg[:, 1, 1] < leg[:, 2, 1]).all()  # The knee still points forward.


def test_a_knee_that_the_clip_has_straight_bends_forward_over_a_pointed_foot():
    gait = sliding(0.3)
    pose = gait.motion.pose.copy()
    for hip in (1, 4):
        length = np.hypot(0.2, 0.35)
        for bone, angle, place in ((hip, 0.53, 0), (hip + 1, -0.53, 1), (hip + 2, 0, 2)):
            pose[:, bone, :3, :3] = rotations.about(np.array([1.0, 0, 0]), angle)
            pose[:, bone, 1:3, 3] = (0, 0.8 - place * length)
    pointed = [
        replace(leg, points=leg.points[0] + [(0, 0, 0), (0, -0.03, -0.09)]) for leg in gait.legs
    ]
    gait = replace(gait, motion=replace(gait.motion, pose=pose), legs=pointed)
    planted = footskate.plant(gait, np.ones((FRAMES, 2, 2), bool), 0)
    hip, knee, ankle = joints(gait, planted, (1, 2, 3)).swapaxes(0, 1)
    assert (knee - (hip + ankle) / 2)[FRAMES // 2, 1] < -0.02
