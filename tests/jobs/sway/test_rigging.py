import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes
import snapshots

sakuga = bpy.ops.sakuga


def rest_shape(rig, obj):
    scenes.change(rig.data, pose_position="REST")
    shape = measure.vertices(obj)
    scenes.change(rig.data, pose_position="POSE")
    return shape


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "mesh", "material", "clip", "group", "parent"),
    [
        ("m2m_sintel.glb", "Hair", "", "", "Short Hair", "head"),
        (
            "quaternius_dress.fbx",
            "Female",
            "Dress",
            "HumanArmature|HumanArmature|Female_Walk",
            "Skirt",
            "Body",
        ),
        ("kaykit_mage.glb", "Mage_Cape", "", "Running_A", "Cape", "chest"),
    ],
)
def test_a_real_mesh_keeps_its_shape_and_gains_a_swing(name, mesh, material, clip, group, parent):
    rig = scenes.load(name)
    scenes.play(rig, clip) if clip else rigs.dance(rig, 1, "pelvis")
    obj = scenes.select(bpy.data.objects[mesh])
    rest, bones = (
        rest_shape(rig, obj),
        {bone.name: bone.matrix_local.copy() for bone in rig.data.bones},
    )
    sakuga.sway_rig(material=material)
    size = np.ptp(rest, axis=0).max()
    assert np.allclose(rest_shape(rig, obj), rest, atol=1e-4 * size)
    assert all(
        np.allclose(rig.data.bones[name].matrix_local, matrix, atol=1e-4)
        for name, matrix in bones.items()
    )
    assert set(rigs.swaying(rig).values()) == {group}
    assert {
        rig.data.bones[name].parent.name for name in rigs.swaying(rig) if name.endswith("_0")
    } == {parent}
    assert bpy.context.object == obj

    rigid = measure.over([5, 10, 15], lambda: measure.vertices(obj))
    sakuga.sway_bake(frame_end=24)
    moved = measure.norm(measure.over([5, 10, 15], lambda: measure.vertices(obj)) - rigid).max(0)
    assert 0.005 * size < moved.max() < 0.6 * size
    assert moved[rest[:, 2].argmax()] < 0.01 * size


def cone(rig):
    """A skirt with no weights, and a ring above it that is left unselected."""
    bpy.ops.mesh.primitive_cone_add(
        radius1=0.26, radius2=0.12, depth=0.4, end_fill_type="NOTHING", location=(0, 0, 0.79)
    )
    obj = scenes.change(bpy.context.object, parent=rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide(number_cuts=3)
    bpy.ops.mesh.primitive_circle_add(radius=0.3, fill_type="NGON", location=(0, 0, 0.7))
    bpy.ops.mesh.select_all(action="INVERT")
    return obj


def test_the_selected_part_is_rigged_from_edit_mode_as_a_closed_ring():
    rig = scenes.rig(rigs.body())
    obj = cone(rig)
    sakuga.sway_rig(chains=12, bones=3)
    assert obj.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert list(rigs.swaying(rig).values()) == ["Skirt"] * 36
    assert all(bone.sakuga.link for bone in rig.pose.bones if bone.sakuga.group)
    hem = np.array(
        [
            bone.tail
            for bone in rig.pose.bones
            if bone.name.startswith("skirt") and not bone.children
        ]
    )
    assert np.allclose(np.column_stack([np.hypot(*hem.T[:2]), hem[:, 2]]), (0.26, 0.59), atol=0.012)
    for vertex in obj.data.vertices:
        assert sum(each.weight for each in vertex.groups) == pytest.approx(1, abs=1e-4)
        assert vertex.select or [obj.vertex_groups[each.group].name for each in vertex.groups] == [
            "Hips"
        ]


def test_it_is_one_undo_step_and_says_what_it_changed(capfd):
    cone(scenes.rig(rigs.body()))
    bpy.ops.object.mode_set(mode="OBJECT")
    before = snapshots.take()
    bpy.ops.ed.undo_push()
    sakuga.sway_rig("EXEC_DEFAULT", True)
    assert "Added 64 bones in 16 chains to 'Rig', and weighted" in capfd.readouterr().out
    with pytest.raises(RuntimeError, match="has chains already"):
        sakuga.sway_rig()
    bpy.ops.ed.undo()
    assert not snapshots.since(before)
    assert not bpy.data.objects["Cone"].vertex_groups


def test_bad_input_is_named():
    rig = scenes.rig(rigs.body())
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, 1))
    with pytest.raises(RuntimeError, match="belongs to no armature"):
        sakuga.sway_rig()
    bpy.context.object.parent = rig
    with pytest.raises(RuntimeError, match="Nothing of 'Plane' hangs"):
        sakuga.sway_rig()
    with pytest.raises(RuntimeError, match="no material named 'Silk'"):
        sakuga.sway_rig(material="Silk")
    assert len(rig.data.bones) == len(rigs.body())


@pytest.mark.slow
def test_a_whole_body_is_refused(mannequin):
    scenes.select(bpy.data.objects["Mannequin Body"])
    with pytest.raises(RuntimeError, match="'Mannequin Body' is a whole body"):
        bpy.ops.sakuga.sway_rig(only_selected=False)
