"""The user's edits to the sway constraints."""

import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes

sakuga = bpy.ops.sakuga
HAIR = [f"Hair{number}" for number in range(5)]
SETTINGS = {
    "name": ["Flutter", 'a "b".c'],
    "influence": [0, 0.3],
    "mute": [True],
    "mix_mode": ["BEFORE", "ADD"],
    "use_x": [False],
    "invert_z": [True],
    "euler_order": ["ZXY"],
    "owner_space": ["LOCAL_WITH_PARENT"],
}


def baked():
    rig = rigs.dancer()
    bpy.context.scene.frame_end = 16
    sakuga.sway_bake()
    return rig


def tails(rig):
    return measure.over([5, 11, 16], lambda: [rig.pose.bones[name].tail.copy() for name in HAIR])


def stacks(rig):
    measure.at(1)
    read = (*SETTINGS, "type", "subtarget")
    found = (each for bone in rig.pose.bones for each in bone.constraints)
    own = [[each.path_from_id(), *(getattr(each, name, None) for name in read)] for each in found]
    return own, [curve.data_path for curve in rig.animation_data.drivers]


def limit(bone, angle=0.05):
    added = bone.constraints.new("LIMIT_ROTATION")
    scenes.change(added, owner_space="LOCAL", use_limit_x=True, min_x=-angle, max_x=angle)


def edit_at_random(rig, seed):
    """Each hair bone gets another kind of edit, and any of them may get a changed setting."""
    random = np.random.default_rng(seed)
    after, before, keyed, driven, _ = (rig.pose.bones[name] for name in random.permutation(HAIR))
    for name in random.choice(list(SETTINGS), 3, replace=False):
        constraint = rig.pose.bones[random.choice(HAIR)].constraints[0]
        setattr(constraint, name, SETTINGS[name][random.integers(len(SETTINGS[name]))])
    limit(after)
    limit(before)
    before.constraints.move(1, 0)
    scenes.key(keyed.constraints[0], "influence", {1: 1, 16: 0})
    driven.constraints[0].driver_add("influence").driver.expression = "frame / 20"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_edits_outlive_every_bake(scene, seed):
    rig = baked()
    unedited = tails(rig)
    edit_at_random(rig, seed)
    edited = stacks(rig)
    for bake in (sakuga.sway_bake, sakuga.update_all):
        before = rig.sakuga.sway.layer.session_uid
        scene.frame_end += 1
        bake()
        assert rig.sakuga.sway.layer.session_uid != before
        assert stacks(rig) == edited
    assert not np.allclose(tails(rig), unedited, atol=0.01)
    assert sorted(bpy.data.objects.keys()) == ["Rig", "Rig Sway"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("all_actions", [False, True])
def test_sway_to_action_plays_as_the_edited_constraints_did(scene, seed, all_actions):
    rig = baked()
    edit_at_random(rig, seed)
    source = rig.animation_data.action
    source.use_frame_range, source.frame_start, source.frame_end = True, 1, 16
    sakuga.sway_bake()
    expected, edited = tails(rig), stacks(rig)
    for _ in range(2):
        sakuga.sway_to_action(all_actions=all_actions)
        assert "Rig Sway" not in bpy.data.objects
        assert np.allclose(tails(rig), expected, atol=1e-4)
    scenes.play(rig, source.name)
    sakuga.sway_bake()
    assert stacks(rig) == edited
    assert np.allclose(tails(rig), expected, atol=1e-4)


@pytest.mark.slow
def test_edits_wait_while_their_bone_does_not_sway_and_go_with_clear():
    rig = baked()
    scenes.change(rig.pose.bones["Hair2"].constraints[0], name="Tip", influence=0.4)
    edited = stacks(rig)
    sakuga.sway_group_add(bone="Hair2")
    for is_enabled in (False, True):
        rig.sakuga.sway.groups[-1].enabled = is_enabled
        sakuga.sway_bake()
        assert bool(rig.pose.bones["Hair2"].constraints["Tip"].target) == is_enabled
        assert bool(rig.pose.bones["Hair3"].constraints) == is_enabled
    assert stacks(rig) == edited
    sakuga.sway_clear()
    assert stacks(rig) == ([], [])


@pytest.mark.slow
def test_a_chosen_bone_is_kept_and_bones_that_swap_names_keep_their_own_sway():
    bones = baked().pose.bones
    bones["Hair3"].constraints[0].subtarget = "Hair2"
    bones["Hair4"].constraints[0].subtarget = "Head"
    for old, new in (("Hair0", "Spare"), ("Hair1", "Hair0"), ("Spare", "Hair1")):
        bones[old].name = new
    sakuga.sway_bake()
    followed = [bones[name].constraints[0].subtarget for name in HAIR]
    assert followed == ["Hair0", "Hair1", "Hair2", "Hair2", "Head"]


@pytest.mark.slow
def test_two_bones_that_follow_each_other_go_on_doing_so_after_one_is_renamed():
    bones = baked().pose.bones
    one, other = (bones[name].constraints[0] for name in ("Hair1", "Hair2"))
    one.subtarget, other.subtarget = "Hair2", "Hair1"
    sakuga.sway_bake()
    bones["Hair2"].name = "Curl"
    sakuga.sway_bake()
    assert (one.subtarget, other.subtarget) == ("Curl", "Hair1")


@pytest.mark.slow
@pytest.mark.parametrize("baked_in_library", [False, True])
def test_edits_in_a_library_override_outlive_baking_and_reopening(tmp_path, baked_in_library):
    def reopened():
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
        return scenes.select(bpy.data.objects["Rig", None])

    rig = baked()
    if not baked_in_library:
        sakuga.sway_clear()
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.context.scene.frame_end = 16
    scenes.select(linked.objects[0])
    bpy.ops.object.make_override_library()
    rig = scenes.select(bpy.data.objects["Rig", None])
    rig.override_library.is_system_override = False
    sakuga.sway_bake()
    rig.pose.bones["Hair1"].constraints[0].influence = 0.3
    limit(rig.pose.bones["Hair1"])
    edited = stacks(rig)
    rig = reopened()
    rig.sakuga.world.wind = (3, 0, 0)
    sakuga.sway_bake()
    expected = tails(rig)
    rig = reopened()
    assert stacks(rig) == edited
    assert np.allclose(tails(rig), expected, atol=1e-5)
    sakuga.sway_to_action()
    assert np.allclose(tails(reopened()), expected, atol=1e-4)
