"""No leg through the skirt, from the default set-up."""

import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes
import skirts
from mathutils import Quaternion

sakuga = bpy.ops.sakuga


def checked(rig, frames):
    sakuga.sway_setup()
    sakuga.sway_bake(frame_start=1, frame_end=max(frames))
    return skirts.check(rig, frames)


def test_without_a_bake_the_measure_sees_the_leg_go_through(mannequin):
    scenes.play(mannequin, "Kick")
    through, depth, _ = skirts.check(mannequin, [15])
    assert through.all()
    assert depth.min() > 0.02


@pytest.mark.parametrize("clip", ["Run", "Kick"])
def test_the_mannequins_clips(mannequin, clip):
    scenes.play(mannequin, clip)
    through, depth, hem = checked(mannequin, range(1, 49))
    assert not through.any()
    assert depth.max() <= 0.005
    assert clip == "Kick" or hem.max() < 0


@pytest.mark.parametrize("start", [17, 21, 25, 29])
def test_a_kick_of_100_degrees_in_four_frames_out_of_a_run(mannequin, start):
    rigs.kick_out_of_run(mannequin, start)
    measure.at(start + 4)
    assert (
        measure.degrees(np.array(mannequin.pose.bones["thigh.R"].vector), np.array([0, 0, -1])) > 98
    )
    through, depth, hem = checked(mannequin, range(10, 56))
    assert not through.any()
    assert depth.max() <= 0.005
    assert hem[: start - 10].max() < 0


def test_a_shot_that_starts_with_the_leg_in_the_air(mannequin):
    scenes.play(mannequin, "Kick")
    sakuga.sway_setup()
    sakuga.sway_bake(frame_start=15, frame_end=30)
    through, depth, _ = skirts.check(mannequin, range(15, 31))
    assert not through.any()
    assert depth.max() <= 0.005


def test_a_trapped_skirt_recovers(mannequin):
    """The leg vanishes, rises through the skirt, and comes back down on top of it."""
    mannequin.animation_data.action = None
    thigh = mannequin.pose.bones["thigh.R"]
    high = Quaternion((1, 0, 0), 1.5)
    sakuga.sway_setup()
    scenes.key(
        thigh,
        "rotation_quaternion",
        {1: Quaternion(), 4: Quaternion(), 5: high, 10: high, 24: Quaternion()},
    )
    scenes.key(thigh, "scale", {1: (1, 1, 1), 3: (0.01,) * 3, 5: (0.01,) * 3, 9: (1, 1, 1)})
    sakuga.sway_bake(frame_end=72)
    through, depth, _ = skirts.check(mannequin, [12, 72])
    assert through.tolist() == [True, False]
    assert depth[1] == 0


@pytest.mark.parametrize(
    ("chains", "bones", "on_legs"), [(8, 2, False), (12, 3, True), (16, 6, False)]
)
def test_other_skirts_on_a_bare_rig_keep_the_leg_inside_their_ring(chains, bones, on_legs):
    def parent(angle):
        return (
            ("L_Leg0" if np.sin(angle) > 0 else "R_Leg0")
            if on_legs and abs(np.sin(angle)) > 0.1
            else "Hips"
        )

    rig = scenes.rig(rigs.body() + rigs.skirt(chains=chains, bones=bones, parent=parent))
    thigh = rig.pose.bones["R_Leg0"]
    axis = thigh.bone.matrix_local.to_3x3().transposed().col[0]
    turns = {1: 0, 6: 0.5, 10: -1.75, 14: -1.75, 20: 0.4, 24: 0}
    scenes.key(
        thigh,
        "rotation_quaternion",
        {frame: Quaternion(axis, angle) for frame, angle in turns.items()},
    )
    sakuga.sway_setup()
    sakuga.sway_bake()

    def crossed():
        names = [[f"Skirt{n:02}_{depth}" for depth in range(bones)] for n in range(chains)]
        grid = [
            [measure.head(rig, chain[0]), *(measure.tail(rig, name) for name in chain)]
            for chain in names
        ]
        return skirts.crosses(
            np.array(grid), measure.head(rig, "R_Leg0"), measure.tail(rig, "R_Leg0")
        )

    assert not measure.over(range(1, 25), crossed).any()
    sakuga.sway_clear()
    assert measure.over(range(1, 25), crossed).any() or on_legs
