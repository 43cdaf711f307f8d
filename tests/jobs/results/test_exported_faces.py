"""Each clip has its own face in an exported file, as Blender's importers read it back."""

import bpy
import faces
import numpy as np
import pytest
import scenes
import snapshots
from sturdiness import studio

sakuga = bpy.ops.sakuga
RAMP = np.linspace(0, 1, 24)
SHAPES = "aa", "oh", "angry"
EXPORTERS = {"glb": bpy.ops.export_scene.gltf, "fbx": sakuga.export_fbx}
WANTED = {"Song": (RAMP, 0, 0.25), "Shout": (0, 1 - RAMP, 0.25), "Nod": (0, 0, 0.25)}


@pytest.fixture(autouse=True)
def last():
    """The FBX exporter's settings, which outlive a file."""
    last = bpy.context.window_manager.operator_properties_last("export_scene.fbx")
    for name in list(last.keys()):
        last.property_unset(name)
    return last


@pytest.fixture
def rig():
    """She has two clips with a face and one without, and a shape key that is set by hand."""
    rig = faces.nod(faces.figure())
    scenes.change(rig.animation_data.action, name="Nod", use_fake_user=True)
    faces.shapes(rig).key_blocks["angry"].value = 0.25
    for name, shape, values in (("Song", "aa", {1: 0, 24: 1}), ("Shout", "oh", {1: 1, 24: 0})):
        source = faces.nod(faces.figure([shape], name=f"Source of {name}"))
        own = [faces.key(source, shape, values), source.animation_data.action]
        scenes.play(rig, "Nod")
        scenes.change(faces.retarget(source, rig), name=name, use_fake_user=True)
        bpy.data.batch_remove({source, *source.children, *own})
    return rig


def read_back(path):
    """For each clip in the file, the values (24, shapes) that it gives the face."""
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.import_scene.gltf if path.suffix == ".glb" else bpy.ops.wm.fbx_import)(
        filepath=str(path)
    )
    (key,), found = bpy.data.shape_keys, {}
    key.animation_data_clear()
    unkeyed = [key.key_blocks[name].value for name in SHAPES]
    for action in bpy.data.actions:
        for name, value in zip(SHAPES, unkeyed, strict=True):
            key.key_blocks[name].value = value
        key.animation_data_create().action = None
        for slot in (each for each in action.slots if each.target_id_type == "KEY"):
            scenes.change(key.animation_data, action=action, action_slot=slot)
        turns = [each for each in scenes.curves(action) if "Spine" in each.data_path]
        assert any(np.ptp([each.evaluate(frame) for frame in range(40)]) > 0.01 for each in turns)
        first = round(action.frame_range[0])
        values = faces.values(key, *SHAPES, frames=range(first, first + 24))
        found[action.name.rpartition("|")[2]] = values
    return found


def assert_faces(found, wanted):
    assert found.keys() == wanted.keys()
    for name, columns in wanted.items():
        expected = np.column_stack([each + 0 * RAMP for each in columns])
        assert found[name] == pytest.approx(expected, abs=0.01), name


@pytest.mark.slow
@pytest.mark.parametrize("playing", ["Song", "Nod"])
@pytest.mark.parametrize("suffix", EXPORTERS)
def test_each_clip_has_its_own_face_and_the_file_is_as_it_was(rig, suffix, playing, tmp_path):
    scenes.play(rig, playing)
    studio.stale_afresh()
    bpy.context.scene.frame_set(1)
    before = snapshots.take()
    EXPORTERS[suffix](filepath=str(path := tmp_path / f"clips.{suffix}"))
    # The glTF exporter itself resets the bones that are not keyed.
    changes = snapshots.changes(before, snapshots.take())
    assert not [each for each in changes if ".pose." not in each]
    assert_faces(read_back(path), WANTED)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", EXPORTERS)
def test_faces_in_strips_stay_out_of_each_other(rig, suffix, tmp_path):
    for name, start in (("Shout", 1), ("Song", 11)):
        strip = rig.animation_data.nla_tracks.new().strips.new(name, start, bpy.data.actions[name])
        scenes.change(strip, name=f"{name} Strip", use_reverse=name == "Song")
    studio.stale_afresh()
    played = faces.values(rig, *SHAPES)
    EXPORTERS[suffix](filepath=str(path := tmp_path / f"clips.{suffix}"))
    assert faces.values(rig, *SHAPES) == pytest.approx(played)
    strips = {"Shout Strip": WANTED["Shout"], "Song Strip": (1 - RAMP, 0, 0.25)}
    assert_faces(read_back(path), WANTED | (strips if suffix == "fbx" else {}))


@pytest.mark.slow
def test_an_fbx_has_the_settings_of_blenders_exporter(rig, last, tmp_path):
    last.bake_anim_use_all_actions = last.bake_anim_use_nla_strips = False
    last.object_types, bpy.context.scene.frame_end = {"ARMATURE", "MESH"}, 24
    sakuga.export_fbx(filepath=str(path := tmp_path / "shot.fbx"))
    last.bake_anim_use_all_actions = last.bake_anim_use_nla_strips = True
    assert_faces(read_back(path), {"Scene": WANTED["Shout"]})


@pytest.mark.slow
def test_an_fbx_that_cannot_be_written_leaves_no_drivers(rig, tmp_path):
    (tmp_path / "clips.fbx").mkdir()
    with pytest.raises(RuntimeError, match="could not export 'clips"):
        sakuga.export_fbx(filepath=str(tmp_path / "clips.fbx"))
    assert not faces.shapes(rig).animation_data.drivers


@pytest.mark.slow
def test_tones_with_a_bias_do_not_cost_an_fbx_its_faces(rig, tmp_path):
    sakuga.cel_add(plain=True)
    tones = scenes.change(rig.children[0].modifiers[-1], show_viewport=True, show_render=True)
    sakuga.export_fbx(filepath=str(path := tmp_path / "clips.fbx"))
    assert tones.type == "NODES" and tones.show_render
    assert_faces(read_back(path), WANTED)
