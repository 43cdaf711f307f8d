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


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Run", "Kick"])
def test_the_mannequins_clips(mannequin, clip):
    scenes.play(mannequin, clip)
    through, depth, hem = checked(mannequin, range(1, 49))
    assert not through.any()
    assert depth.max() <= 0.005
    assert clip == "Kick" or hem.max() < 0


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_shot_that_starts_with_the_leg_in_the_air(mannequin):
    scenes.play(mannequin, "Kick")
    sakuga.sway_setup()
    sakuga.sway_bake(frame_start=15, frame_end=30)
    through, depth, _ = skirts.check(mannequin, range(15, 31))
    assert not through.any()
    assert depth.max() <= 0.005


@pytest.mark.slow
def test_a_trapped_skirt_recovers(mannequin):
    """The leg vanishes, reappears in front of the skirt, and walks back in from outside."""
    mannequin.animation_data.action = None
    thigh = mannequin.pose.bones["thigh.R"]
    ahead = (0, 0, 0.4)
    sakuga.sway_setup()
    scenes.key(thigh, "scale", {1: (1, 1, 1), 3: (0.01,) * 3, 5: (0.01,) * 3, 7: (1, 1, 1)})
    scenes.key(thigh, "location", {3: (0, 0, 0), 5: ahead, 8: ahead, 24: (0, 0, 0)})
    sakuga.sway_bake(frame_end=72)
    through, depth, _ = skirts.check(mannequin, [19, 20, 36, 72])
    assert depth[:2].min() > 0.02
    assert not through[2:].any()
    assert not depth[2:].any()


def legs_mesh(rig, rings, mirrored):
    """Tubes round the legs, with every vertex on one bone."""
    heights = np.linspace(0.86, 0.07, rings)
    sides = {"R": -0.08} if mirrored else {"R": -0.08, "L": 0.08}
    turn = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rows = [(side, x, z, 0.04 + 0.03 * z) for side, x in sides.items() for z in heights]
    points = [(x + r * np.cos(a), r * np.sin(a), z) for _, x, z, r in rows for a in turn]
    legs = scenes.mesh("Legs", points, [], parent=rig)
    groups = {
        name: legs.vertex_groups.new(name=name) for name in ("Leg0.L", "Leg0.R", "Leg1.L", "Leg1.R")
    }
    for row, (side, _, z, _) in enumerate(rows):
        groups[f"Leg{int(z < 0.48)}.{side}"].add(range(8 * row, 8 * row + 8), 1, "ADD")
    if mirrored:
        legs.modifiers.new("Mirror", "MIRROR")
    legs.modifiers.new("Armature", "ARMATURE").object = rig


@pytest.mark.slow
@pytest.mark.parametrize(
    ("skirt", "skin"),
    [
        ({"chains": 8, "bones": 2}, None),
        ({"chains": 6, "bones": 3, "parent": lambda a: "L_Leg0" if a < np.pi else "R_Leg0"}, None),
        ({"flare": 0.03}, None),
        ({"flare": 0.04, "drop": 0.65, "bones": 5}, None),
        ({"flare": 0.2, "drop": 0.85, "bones": 6}, None),
        ({}, {"rings": 4, "mirrored": False}),
        ({}, {"rings": 12, "mirrored": True}),
    ],
    ids=["coarse", "on the thighs", "tight", "tight and long", "ankle", "low-poly", "mirrored"],
)
def test_other_skirts_keep_running_and_kicking_legs_inside(skirt, skin):
    rig = scenes.rig(rigs.body() + rigs.skirt(**skirt))
    legs = [f"Leg{part}.{side}" for side in "LR" for part in (0, 1)]
    frames = np.arange(1, 49)
    kick = np.interp(frames, (24, 28, 36, 42), (0, 1, 1, 0))
    for side, sign in (("L", 1), ("R", -1)):
        stride = sign * np.sin(frames * np.pi / 8) * (frames <= 24)
        for part, angles in enumerate(
            (0.6 * stride - 1.75 * kick * (sign > 0), 1.4 * stride.clip(0))
        ):
            bone = scenes.change(rig.pose.bones[f"{side}_Leg{part}"], name=f"Leg{part}.{side}")
            axis = bone.bone.matrix_local.to_3x3().row[0]
            turns = {
                int(frame): Quaternion(axis, angle)
                for frame, angle in zip(frames, angles, strict=True)
            }
            scenes.key(bone, "rotation_quaternion", turns)
    scenes.key(rig, "location", {1: (0, 0, 0), 49: (0, -6, 0)})
    if skin:
        legs_mesh(rig, **skin)
    scenes.select(rig)
    sakuga.sway_setup()
    chains = [
        [root, *root.children_recursive]
        for root in rig.pose.bones
        if root.name.startswith("Skirt") and root.name.endswith("_0")
    ]

    def crossed():
        grid = np.array(
            [
                [chain[0].head, *(bone.tail for bone in chain)]
                for chain in sorted(chains, key=lambda chain: chain[0].name)
            ]
        )
        bones = (rig.pose.bones[name] for name in legs)
        over_the_hips = grid[:, -1, 2].max() > 1.25
        return over_the_hips or any(skirts.crosses(grid, bone.head, bone.tail) for bone in bones)

    assert measure.over(range(1, 49), crossed).any()
    sakuga.sway_bake(frame_end=48)
    assert np.flatnonzero(measure.over(range(1, 49), crossed)).tolist() == []


@pytest.mark.slow
def test_applying_the_scale_after_set_up_is_noticed(mannequin):
    scenes.change(mannequin, scale=(2, 2, 2))
    sakuga.sway_setup()
    radius = mannequin.sakuga.colliders["thigh.L"].radius[0]
    scenes.select(mannequin, *mannequin.children)
    bpy.ops.object.transform_apply()
    with pytest.raises(RuntimeError, match="resized since it was set up"):
        sakuga.sway_bake()
    sakuga.sway_setup()
    assert mannequin.sakuga.colliders["thigh.L"].radius[0] == pytest.approx(2 * radius, rel=0.01)
