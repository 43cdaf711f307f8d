"""A target that goes where limits keep a chain from following, and comes back on its other side."""

import bpy
import measure
import numpy as np
import pytest
import scenes

FRAMES, BEND = range(1, 61), 0.7
SOLVERS = ("JACOBIAN", "PARTICLE", "CCD", "FABRIK")
JOINTS = {
    "cone": {"use_ik_limit_z": True, "ik_min_z": -BEND, "ik_max_z": BEND},
    "hinge": {"lock_ik_z": True},
}


def behind(seed, joint):
    """Round the root, a little outside the curl that five bones at their limits make."""
    random = np.random.default_rng(seed)
    angles = np.linspace(random.uniform(0.9, 1.1), random.uniform(5.2, 5.4), len(FRAMES))
    heading, aside = random.uniform((0, -0.03), (2 * np.pi, 0.03)) * (joint == "cone")
    out = (np.sin(angles) + 1j * aside) * np.exp(1j * heading)
    radii = 0.72 + 0.12 * np.cos(angles)
    return np.column_stack([out.imag, np.cos(angles), out.real]) * radii[:, None]


@pytest.mark.slow
@pytest.mark.parametrize("joint", JOINTS)
@pytest.mark.parametrize(("seed", "solver"), list(enumerate(SOLVERS)))
def test_a_forced_switch_is_spread_over_frames(seed, solver, joint):
    rig = scenes.rig(scenes.chain("b", [(0, y / 5, 0) for y in range(6)]))
    for bone in rig.pose.bones:
        scenes.change(bone, lock_ik_y=True, use_ik_limit_x=True, ik_min_x=-BEND, ik_max_x=BEND)
        scenes.change(bone, **JOINTS[joint])
    places = behind(seed, joint)
    scenes.key(scenes.add("Target"), "location", dict(zip(FRAMES, places, strict=True)))
    bpy.ops.sakuga.ik_bake(
        bone="b4", target="Target", effector="TIP", solver=solver, chain_length=5, frame_end=60
    )

    tails = measure.over(FRAMES, lambda: measure.tails(rig))
    misses = measure.norm(tails[:, -1] - places)
    assert misses.max() > 0.2
    assert misses[[*range(5), *range(-5, 0)]].max() < 1e-4
    fastest = measure.norm(np.diff(places, axis=0)).max()
    assert measure.norm(np.diff(tails, axis=0)).max() < 4 * fastest
    joints = np.hstack([np.tile([(0, -1, 0), (0, 0, 0)], (len(FRAMES), 1, 1)), tails])
    bones = np.diff(joints, axis=1)
    assert measure.degrees(bones[:, 1:], bones[:, :-1]).max() < np.degrees(BEND) + 0.01
