"""The puppet, IK and ragdolls on real anime characters, whose limbs are not modelled flat."""

from itertools import product

import anime_bodies
import bpy
import measure
import mmd_rigs
import numpy as np
import performers
import pytest
import scenes
import things

sakuga = bpy.ops.sakuga
FORWARD = np.array([0, -1, 0])


def off_course(joints, way):
    """Degrees between the way that a knee or elbow sticks out, and the way that it should."""
    root, middle, end = joints
    return measure.degrees(np.cross(end - root, middle - root), np.cross(end - root, way))


@pytest.mark.slow
@pytest.mark.parametrize("kind", anime_bodies.KINDS)
def test_dragging_the_hips_down_is_a_squat_with_the_knees_forward(kind):
    actor = anime_bodies.opened(kind)
    before = actor.joints()
    drop = np.array([0, 0, 0.3 * measure.norm(before[0, 0] - before[0, 2])])
    sakuga.humanoid_find()
    hips = actor.rig.sakuga.humanoid.parts["hips"].bone
    sakuga.puppet(bone=hips, location=measure.head(actor.rig, hips) - drop)
    after = actor.joints()
    assert np.allclose(after[:2, 2], before[:2, 2], atol=2e-4)
    assert np.allclose(after[:2, 0], before[:2, 0] - drop, atol=2e-3)
    assert max(off_course(leg, FORWARD) for leg in after[:2]) < 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "solver"),
    [
        *product(anime_bodies.KINDS, ["TWO_BONE"]),
        *product(["miku", "unity-chan"], ["FABRIK", "JACOBIAN"]),
    ],
)
def test_ik_bends_knees_forward_and_elbows_back(kind, solver):
    actor = anime_bodies.opened(kind)
    before = actor.joints()
    for limb, way in ((0, FORWARD), (3, -FORWARD)):
        root, _, end = before[limb]
        target = scenes.add("Target")
        scenes.key(target, "location", {1: end, 12: end + 0.35 * (root - end)})
        scenes.select(actor.rig)
        sakuga.ik_bake(
            bone=actor.limbs[limb][2],
            target=target.name,
            solver=solver,
            chain_length=0,
            frame_end=12,
        )
        rows = measure.over(
            range(1, 13),
            lambda limb=limb, target=target: [*actor.joints()[limb], target.location[:]],
        )
        assert measure.norm(rows[:, 2] - rows[:, 3]).max() < 3e-4
        assert np.allclose(rows[0, :3], before[limb], atol=5e-4)
        assert off_course(rows[-1, :3], way) < 10


def test_an_mmd_knee_points_at_its_pole():
    actor = mmd_rigs.opened("semi-standard")
    hip, _, ankle = actor.joints()[0]
    target, pole = scenes.add("Target", location=ankle + np.array([0, 0, 0.2])), (0.7, -0.7, 0.5)
    scenes.add("Pole", location=pole)
    scenes.select(actor.rig)
    sakuga.ik_solve(bone="足首D.L", target=target.name, pole="Pole")
    bpy.context.view_layer.update()
    assert np.allclose(actor.joints()[0, 2], target.location, atol=2e-4)
    assert off_course(actor.joints()[0], pole - hip) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*anime_bodies.KINDS, "semi-standard, off the joint"])
def test_a_ragdoll_falls_with_its_lengths_and_its_knees_on_their_hinges(kind):
    actor = anime_bodies.opened(kind)
    sakuga.ragdoll_setup()
    things.bake(48)
    rows = measure.over(range(1, 49), actor.joints)
    assert rows[-1, 2:, 0, 2].max() < 0.6 * rows[0, 2:, 0, 2].max()
    assert rows[..., 2].min() > -0.005
    spans = measure.norm(np.diff(rows, axis=2))
    assert np.ptp(spans, axis=0).max() < 1e-3
    assert np.ptp(measure.norm(rows[:, 0, 0] - rows[:, 1, 0])) < 1e-3

    def knee_turns():
        return [actor.turn(thigh).T @ actor.turn(shin) for thigh, shin, _ in actor.limbs[:2]]

    turns = measure.over(range(1, 49), knee_turns)
    assert performers.apart(turns, np.eye(3)).max() > 30
    assert measure.degrees(turns[..., 0], np.array([1, 0, 0])).max() < 20
