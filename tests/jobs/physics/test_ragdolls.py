"""Ragdolls, measured on the bones that Blender poses."""

import bpy
import characters
import control_rigs
import measure
import numpy as np
import pytest
import scenes
import sheets
import things
from things import bake

sakuga = bpy.ops.sakuga
PARTS = ("thigh", "shin", "foot", "upper_arm", "forearm", "hand")
ROLES = ("hips", "head", *(f"{part}.{side}" for part in PARTS for side in "LR"))


def joints(rig):
    """Each role's head on every frame, and the matrices of the thighs."""
    scenes.select(rig)
    sakuga.humanoid_find()
    bones = [rig.pose.bones[rig.sakuga.humanoid.parts[role].bone] for role in ROLES]
    taken = things.every_frame(lambda: np.array([rig.matrix_world @ bone.matrix for bone in bones]))
    heads = dict(zip(ROLES, taken[..., :3, 3].swapaxes(0, 1), strict=True))
    return heads, taken[:, 2:4, :3, :3]


def _playing(rig, clip):
    scenes.play(rig, next(name for name in bpy.data.actions.keys() if name.endswith(clip)))
    return rig


RIGS = {
    "mannequin": lambda: _playing(scenes.mannequin(), "Run"),
    "mirrored": lambda: scenes.change(
        scenes.mannequin(), scale=(-1, 1, 1), rotation_euler=(0, 0, 2)
    ),
    "huge": lambda: scenes.change(scenes.mannequin(), scale=(100,) * 3),
    "godette": lambda: characters.bare("godette.vrm"),
    "mage": lambda: _playing(characters.bare("kaykit_mage.glb"), "Running_A"),
    "fbx": lambda: _playing(characters.bare("quaternius_dress.fbx"), "Walk"),
    "rigify": lambda: control_rigs.rigify("IK"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RIGS)
def test_a_ragdoll_comes_to_rest_above_the_floor_with_its_lengths_and_no_backward_knee(name):
    rig = RIGS[name]()
    measure.at(4)
    sakuga.ragdoll_setup()
    bake(120)
    at, thighs = joints(rig)
    height, every = at["head"][3, 2], np.array([*at.values()])
    assert at["head"][-1, 2] < 0.6 * height
    assert every[:, 4:, 2].min() > 0
    assert np.ptp(every[:, -6:], axis=1).max() < 1e-6 * height
    for number, side in enumerate("LR"):
        for limb in (PARTS[:3], PARTS[3:]):
            spans = measure.norm(np.diff([at[f"{part}.{side}"][3:] for part in limb], axis=0))
            assert np.ptp(spans, axis=1).max() < 1e-4 * height
        # The knee's hinge is the line from hip to hip at rest, carried by the thigh.
        left, right = (rig.data.bones[rig.sakuga.humanoid.parts[f"thigh.{s}"].bone] for s in "LR")
        hinge = (left.head_local - right.head_local) @ (left, right)[number].matrix_local.to_3x3()
        upper, lower = np.diff([at[f"{part}.{side}"] for part in PARTS[:3]], axis=0)
        upper, lower = (
            np.linalg.solve(thighs[:, number], each[..., None])[..., 0] for each in (upper, lower)
        )
        bends = np.degrees(
            np.arctan2(np.cross(upper, lower) @ hinge.normalized(), (upper * lower).sum(1))
        )
        assert bends[4:].min() > min(bends[3], 0) - 1
        assert 0 < bends[-1] < 145


@pytest.mark.slow
@pytest.mark.parametrize("fps", [24, 30, 60])
def test_one_that_stands_still_drops_at_once_and_lies_flat(scene, mannequin, fps):
    scene.render.fps = fps
    sakuga.ragdoll_setup()
    bake(2 * fps)
    at, _ = joints(mannequin)
    assert at["head"][fps // 2, 2] == pytest.approx(0.5, abs=0.25)
    assert max(at["head"][-1, 2], at["hips"][-1, 2]) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(("clip", "frame"), [("Kick", 10), ("Run", 5)])
def test_hands_and_feet_do_not_prop_a_limp_body_up(mannequin, clip, frame):
    scenes.play(mannequin, clip)
    sakuga.ragdoll_setup(release=frame)
    bake(72)
    at, _ = joints(mannequin)
    assert max(at["head"][-1, 2], at["hips"][-1, 2]) < 0.18


@pytest.mark.slow
def test_a_robot_of_rigid_pieces_and_skinned_hands_lies_on_the_floor():
    scenes.load("quaternius_robot.blend")
    sakuga.ragdoll_setup(release=1, velocity=(0, 3, 0))
    bake(48)
    pieces = [bpy.data.objects[name] for name in ("Head", "Torso")]
    first, last = measure.over([1, 48], lambda: np.vstack([*map(measure.vertices, pieces)])[:, 2])
    assert last.max() < 0.75 * first.max()
    assert last.min() > -0.05 * first.max()


@pytest.mark.slow
def test_a_hat_and_a_staff_are_not_taken_for_body():
    rig = scenes.load("kaykit_mage.glb")
    fits = []
    for _ in range(2):
        sakuga.colliders_fit()
        fits.append({each.name: each.radius[:] for each in rig.sakuga.colliders})
        bpy.data.batch_remove([obj for obj in rig.children if obj.parent_type == "BONE"])
    assert fits[0] == fits[1] != {}


@pytest.mark.slow
def test_a_cloth_skirt_follows_the_fall_and_lies_on_the_floor(mannequin):
    sakuga.ragdoll_setup(velocity=(0, 2, 0))
    bake(36)
    mannequin.sakuga.world.pre_roll = 0
    heights = sheets.baked(bpy.data.objects["Mannequin Skirt"], range(1, 37))[..., 2]
    assert heights[-1].max() < 0.4 < heights[0].min()
    # What is above the hips is pinned, and goes wherever the body does.
    assert 0 < heights[:, heights[0] < mannequin.data.bones["thigh.L"].head_local.z].min() < 0.02


@pytest.mark.slow
def test_setting_up_again_takes_the_current_frame_and_finds_the_stage_below(mannequin):
    sakuga.ragdoll_setup(release=20)
    things.box((0, 0, 0), 1, scale=(6, 6, 2))
    scenes.select(scenes.change(mannequin, location=(0, 0, 1)))
    measure.at(3)
    sakuga.ragdoll_setup()
    bake(24)
    head = joints(mannequin)[0]["head"][:, 2]
    assert head[2] == pytest.approx(head[0], abs=1e-3)
    assert 1 < head.min() < 1.4


@pytest.mark.slow
def test_it_follows_the_animation_and_then_keeps_its_speed(mannequin):
    scenes.play(mannequin, "Walk")
    scenes.key(mannequin, "location", {1: (0, 0, 5), 25: (0, -4, 5)})
    before, _ = joints(mannequin)
    sakuga.ragdoll_setup(release=6)
    bake(24)
    after, _ = joints(mannequin)
    assert np.array([*after.values()])[:, :6] == pytest.approx(
        np.array([*before.values()])[:, :6], abs=1e-5
    )
    assert after["hips"][17] - after["hips"][5] == pytest.approx([0, -2, -9.81 / 8], abs=0.15)


@pytest.mark.slow
def test_the_skin_stays_above_the_floor_and_the_hands_outside_the_trunk(mannequin):
    sakuga.ragdoll_setup(velocity=(3, 0, 1), spin=(0, 2, 6))
    bake(48)
    body = bpy.data.objects["Mannequin Body"]
    assert things.every_frame(lambda: measure.vertices(body)[:, 2].min()).min() > -0.02
    at, _ = joints(mannequin)
    trunk = np.linspace(at["hips"], (at["upper_arm.L"] + at["upper_arm.R"]) / 2, 12)
    for role in ("hand.L", "hand.R", "forearm.L", "forearm.R", "foot.L", "foot.R"):
        assert measure.norm(trunk - at[role]).min() > 0.09


@pytest.mark.slow
def test_a_keyed_blend_brings_the_animation_back_and_outlives_a_second_bake(mannequin):
    scenes.play(mannequin, "Walk")
    bpy.context.scene.frame_end = 40
    before, _ = joints(mannequin)
    sakuga.ragdoll_setup(release=1)
    bake(40)
    scenes.key(mannequin.sakuga.physics, "blend", {24: 1, 36: 0})
    for _ in range(2):
        sakuga.physics_bake()
    after, _ = joints(mannequin)
    assert after["head"][23, 2] < 0.7 * before["head"][23, 2]
    assert np.array([*after.values()])[:, 35:] == pytest.approx(
        np.array([*before.values()])[:, 35:], abs=1e-5
    )
    assert np.array([*after.values()])[..., 2].min() > 0.02
    assert np.ptp(measure.norm(after["shin.L"] - after["foot.L"])) < 1e-5
    assert measure.norm(np.diff(after["head"][23:], axis=0)).max() < 0.25
    sakuga.physics_clear()
    assert mannequin.animation_data.action.name == "Walk"


@pytest.mark.slow
def test_hair_follows_the_fall_and_lies_on_the_floor(mannequin):
    sakuga.ragdoll_setup(velocity=(0, 2, 0))
    bake(36)
    sakuga.sway_setup()
    mannequin.sakuga.world.pre_roll = 0
    sakuga.sway_bake()
    hair = things.every_frame(lambda: measure.tails(mannequin, "hair"))
    assert hair[-1, :, 2].max() < 0.5 < hair[0, :, 2].min()
    assert hair[..., 2].min() > -0.02


@pytest.mark.slow
def test_a_ragdoll_hangs_by_a_rope_and_a_thrown_ball_swings_it(mannequin):
    mannequin.location.z = 1
    sakuga.ragdoll_setup()
    hook = scenes.add("Hook", location=(0, 0, 3.2))
    sakuga.rope_add(start=hook.name, end=mannequin.name, end_bone="head")
    things.prop(things.ball((0, -1, 2.2), 0.2), release=10, velocity=(0, 6, 0), mass=30)
    bake(22, pre_roll=0)
    hips = joints(mannequin)[0]["hips"]
    assert hips[:, 2].min() > hips[0, 2] - 0.05
    assert abs(hips[9, 1]) < 0.1 < 0.3 < hips[-1, 1]


def test_a_rig_that_is_no_humanoid_is_named():
    scenes.rig(scenes.chain("tail", [(0, 0, 0), (0, 0, 1), (0, 0, 2)]))
    with pytest.raises(RuntimeError, match="'Rig' has no bone for"):
        sakuga.ragdoll_setup()
