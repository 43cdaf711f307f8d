"""The bake as a layer over the user's work."""

import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes
from mathutils import Quaternion

sakuga = bpy.ops.sakuga
FRAMES = [30, 9, 41]


def tips(rig, frames=FRAMES, bones=("Hair1", "Hair4")):
    """Heads, since a file that is exported loses its tails."""
    return measure.over(frames, lambda: [measure.head(rig, bone) for bone in bones])


def baked(rig):
    scenes.select(rig)
    sakuga.sway_bake()
    return tips(rig)


@pytest.mark.slow
def test_bake_rebake_and_clear_leave_the_users_keys_also_on_the_hair():
    rig = rigs.dancer()
    scenes.key(
        rig.pose.bones["Hair1"],
        "rotation_quaternion",
        {1: Quaternion(), 49: Quaternion((0, 0, 1), 1)},
    )
    action = rig.animation_data.action
    keys, before, rigid = measure.keys(action), measure.inventory(), tips(rig)
    first = baked(rig)
    assert np.array_equal(baked(rig), first)
    assert not np.allclose(first, rigid, atol=0.02)
    sakuga.sway_clear()
    assert (rig.animation_data.action, measure.keys(action), measure.inventory()) == (
        action,
        keys,
        before,
    )
    assert np.array_equal(tips(rig), rigid)


def test_an_out_of_date_bake_still_follows_its_parent():
    rig = rigs.dancer()
    baked(rig)

    def from_head():
        return np.array(rig.pose.bones["Head"].matrix.inverted() @ rig.pose.bones["Hair4"].tail)

    before = measure.over(FRAMES, from_head)
    rig.animation_data.action = None
    rig.pose.bones["Neck"].rotation_quaternion = Quaternion((1, 1, 0), 1)
    assert np.allclose(measure.over(FRAMES, from_head), before, atol=1e-5)


@pytest.mark.slow
def test_two_rigs_bake_independently_even_a_duplicate():
    first = rigs.dancer()
    expected = baked(first)
    bpy.ops.object.duplicate()
    second = bpy.context.object
    second.sakuga.world.wind = (4, 0, 0)
    assert not np.allclose(baked(second), expected, atol=0.05)
    sakuga.sway_clear()
    assert np.array_equal(tips(first), expected)


@pytest.mark.slow
def test_renaming_bones_and_the_rig_is_harmless(mannequin):
    scenes.play(mannequin, "Kick")
    sakuga.sway_setup()
    sakuga.sway_bake()
    bones = list(mannequin.pose.bones)
    expected = measure.over([15], lambda: [bone.tail.copy() for bone in bones])
    mannequin.name = "新しい"
    for number, bone in enumerate(bones):
        bone.name = f'"{number}"'
    for _ in range(2):
        assert np.allclose(
            measure.over([15], lambda: [bone.tail.copy() for bone in bones]), expected, atol=1e-6
        )
        sakuga.sway_bake()
    assert sum(obj.type == "ARMATURE" for obj in bpy.data.objects) == 2


@pytest.mark.slow
def test_a_chain_under_a_constrained_parent_acts_like_its_keyed_twin():
    twin = rigs.dancer()
    rig = scenes.rig(rigs.body() + rigs.ponytail(), "Follower")
    scenes.change(
        rig.pose.bones["Hips"].constraints.new("COPY_TRANSFORMS"), target=twin, subtarget="Hips"
    )
    sakuga.sway_setup()
    assert np.allclose(baked(rig), baked(twin), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("set_up_in_library", [False, True])
def test_a_linked_rig_with_an_override_bakes_and_reopens(tmp_path, set_up_in_library):
    rig = rigs.dancer()
    expected = baked(rig)
    sakuga.sway_clear()
    if not set_up_in_library:
        bpy.data.objects.remove(rig)
        rig = rigs.dance(scenes.rig(rigs.body() + rigs.ponytail()))
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.context.scene.frame_end = 49
    scenes.select(linked.objects[0])
    with pytest.raises(RuntimeError, match="make an editable library override"):
        sakuga.sway_setup()

    bpy.ops.object.make_override_library()
    rig = scenes.select(bpy.data.objects["Rig", None])
    rig.override_library.is_system_override = False
    sakuga.sway_setup()
    sakuga.colliders_fit()
    colliders = [each.bone for each in rig.sakuga.colliders if each.enabled]
    assert np.allclose(baked(rig), expected, atol=1e-5)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig = bpy.data.objects["Rig", None]
    assert [each.bone for each in rig.sakuga.colliders if each.enabled] == colliders
    assert np.allclose(tips(rig), expected, atol=1e-5)
    assert np.allclose(baked(rig), expected, atol=1e-5)


@pytest.mark.slow
def test_purging_removes_the_layer_of_a_deleted_rig():
    rig = rigs.dancer()
    sakuga.sway_bake()
    bpy.data.objects.remove(rig)
    bpy.data.orphans_purge(do_recursive=True)
    assert (len(bpy.data.objects), len(bpy.data.actions)) == (0, 0)


def test_an_edited_bake_is_kept():
    baked(rigs.dancer())
    edited = bpy.data.actions["Rig Sway"]
    scenes.curves(edited)[1].keyframe_points[5].co.y = 0.5
    sakuga.sway_clear()
    assert edited.use_fake_user


@pytest.mark.slow
@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_exports_carry_the_motion_on_one_skeleton_in_one_clip(tmp_path, kind, flatten):
    rig = rigs.dancer()
    skin = scenes.mesh("Skin", [(0, 0, 1), (0, 1, 1), (1, 0, 1)], [(0, 1, 2)], parent=rig)
    skin.vertex_groups.new(name="Hair4").add(range(3), 1, "ADD")
    skin.modifiers.new("Armature", "ARMATURE").object = scenes.select(rig)
    expected, path = baked(rig), str(tmp_path / f"shot.{kind}")
    if flatten:
        source = rig.animation_data.action
        sakuga.sway_to_action()
        bpy.data.actions.remove(source)
        assert np.allclose(tips(rig), expected, atol=1e-5)
    if kind == "glb":
        bpy.ops.export_scene.gltf(filepath=path)
    else:
        bpy.ops.export_scene.fbx(filepath=path, bake_anim_simplify_factor=0)
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.import_scene.gltf if kind == "glb" else bpy.ops.import_scene.fbx)(filepath=path)
    late = round(bpy.data.objects["Rig"].animation_data.action.frame_range[0]) - 1
    assert np.allclose(
        tips(bpy.data.objects["Rig"], [frame + late for frame in FRAMES]), expected, atol=1e-3
    )
    assert len(bpy.data.armatures) == len(bpy.data.actions) == 1


@pytest.mark.slow
def test_all_actions_are_flattened_once_each_and_cycles_loop(mannequin):
    scenes.play(scenes.without_crowd_clips(mannequin), "Run")
    sakuga.sway_setup()
    sources = {action: measure.keys(action) for action in bpy.data.actions}
    rigid = tips(mannequin, [1, 8], ["hair_back_4_4", "shin.L"])
    for _ in range(2):
        sakuga.sway_to_action(all_actions=True)
    assert set(bpy.data.actions.keys()) == {
        clip + end for clip in scenes.BASIC_CLIPS for end in ("", " Sway")
    }
    assert all(measure.keys(action) == keys for action, keys in sources.items())
    assert mannequin.animation_data.action.name == "Run Sway"
    flat = tips(mannequin, [1, 8, 17], ["hair_back_4_4", "shin.L"])
    assert np.allclose(flat[0], flat[2], atol=1e-3)
    assert np.allclose(flat[:2, 1], rigid[:, 1], atol=1e-5)
    assert measure.norm(flat[:2, 0] - rigid[:, 0]).max() > 0.01


def test_bad_input_is_named():
    rig = scenes.rig(rigs.body() + rigs.ponytail())

    def refused(message):
        with pytest.raises(RuntimeError, match=message):
            sakuga.sway_bake()
        assert len(bpy.data.objects) == 1

    refused("'Rig' has no bones in an enabled sway group")
    sakuga.sway_setup()
    for owner, name in ((rig, "Rig"), (rig.pose.bones["Hair2"], "Hair2")):
        owner.scale = (1, 0, 1)
        refused(f"'{name}' has a scale of zero")
        owner.scale = (1, 1, 1)
    reach = scenes.change(rig.pose.bones["L_Leg1"].constraints.new("IK"), chain_count=2)
    sakuga.sway_assign(bone="L_Leg1")
    refused("'L_Leg1' is in the IK chain of 'L_Leg1'")
    reach.enabled = False
    scenes.add_bones(rig, [("HairDot", (0, 0, 1.6), (0, 0, 1.60001), "Head")])
    sakuga.sway_assign(bone="HairDot")
    refused("'HairDot' has no length")


@pytest.mark.slow
def test_a_flattened_pose_left_on_unkeyed_hair_is_not_taken_for_the_hairstyle():
    rig = rigs.dancer()
    source, expected = rig.animation_data.action, baked(rig)
    sakuga.sway_to_action()
    measure.at(20)
    scenes.play(rig, source.name)
    assert np.allclose(baked(rig), expected, atol=1e-5)
