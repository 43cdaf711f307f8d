"""Baked shape keys keep the promises of every result."""

import json

import bpy
import faces
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sturdiness import studio
from sturdiness.situations import SITUATIONS

sakuga = bpy.ops.sakuga
RAMP = np.linspace(0, 1, 24)


@pytest.fixture
def singer():
    source = faces.nod(faces.figure(name="Singer"))
    faces.key(source, "aa", {1: 0, 24: 1})
    return source


@pytest.fixture
def rig(singer):
    return faces.nod(faces.figure())


def content():
    """All that the file holds, but for the marks that any bake leaves on a rig and its input."""
    measure.at(1)
    left_out = ("sakuga", "use_fake_user", "last_slot_identifier")
    return {
        key: {
            path: each
            for path, each in values.items()
            if not any(word in path for word in left_out)
        }
        for key, values in snapshots.take().items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("is_keyed", [False, True])
def test_clearing_leaves_no_trace_in_either_order(rig, is_keyed):
    faces.add_face(rig, faces.LOOKS, "Irises")
    rig.data.bones["Eye_L"].name, rig.data.bones["Eye_R"].name = "One", "Two"
    scenes.camera((1, -3, 2))
    if is_keyed:
        faces.key(rig, "aa", {1: 0.5, 24: 0})
    before = content()
    for order in (1, -1):
        sakuga.blink_bake()
        sakuga.look_at_bake()
        measure.at(1 + int(faces.values(rig, "blink").argmax()))
        for clear in (sakuga.blink_clear, sakuga.look_at_clear)[::order]:
            clear()
        assert not snapshots.changes(before, content())


def test_the_users_own_action_is_kept_and_its_edits_reach_the_result(rig):
    own = faces.key(rig, "ih", {1: 1, 24: 0})
    sakuga.blink_bake()
    assert (
        faces.values(rig, "ih") == pytest.approx(1 - RAMP, abs=1e-5) and not studio.stale_afresh()
    )
    scenes.curves(own)[0].keyframe_points[1].co.y = 1
    assert studio.stale_afresh() == {"Motion"}
    sakuga.update_all()
    assert (faces.values(rig, "ih") == 1).all() and faces.values(rig, "blink").max() == 1


@pytest.mark.slow
def test_the_face_comes_up_the_stack_and_through_update_all(singer, rig):
    faces.retarget(singer, rig)
    sakuga.foot_lock()
    sakuga.blink_bake()
    count = len(bpy.data.actions)
    assert faces.values(rig, "aa") == pytest.approx(RAMP, abs=1e-5) and not studio.stale_afresh()
    faces.key(singer, "aa", {1: 1, 24: 0})
    sakuga.update_all()
    assert faces.values(rig, "aa") == pytest.approx(1 - RAMP, abs=1e-5)
    assert faces.values(rig, "blink").max() == 1
    assert len(bpy.data.actions) == count and not studio.stale_afresh()


def test_a_step_beneath_another_is_replaced_and_removed_in_its_place(rig, scene):
    scene.frame_end = 120
    camera = scenes.camera((1, -3, 2))
    sakuga.blink_bake(seed=2)
    alone = faces.values(rig, "blink")
    sakuga.blink_bake(seed=1)
    sakuga.look_at_bake()
    sakuga.blink_bake(seed=2)
    assert (faces.values(rig, "blink") == alone).all() and not studio.stale_afresh()
    sakuga.blink_clear()
    assert not faces.values(rig, "blink").any() and faces.miss(rig, "Eye_L", camera) < 0.1


def test_a_shape_key_that_is_keyed_into_a_result_is_an_edit_and_is_kept(singer, rig):
    action = faces.retarget(singer, rig)
    faces.shapes(rig).key_blocks["angry"].value = 0.75
    faces.shapes(rig).key_blocks["angry"].keyframe_insert("value", frame=5)
    keys = measure.keys(action)
    faces.key(singer, "aa", {1: 1})
    sakuga.update_all()
    assert rig.animation_data.action == action and measure.keys(action) == keys
    sakuga.blink_bake()
    assert measure.keys(action) == keys and (faces.values(rig, "angry") == 0.75).all()


@pytest.mark.slow
def test_the_face_follows_the_clip_that_the_user_chooses(singer, rig):
    plain, own = rig.animation_data.action.name, faces.key(rig, "ih", {1: 0.25})
    first = faces.retarget(singer, rig).name
    other = faces.nod(faces.figure(name="Other"))
    faces.key(other, "oh", {1: 0.5})
    second = faces.retarget(other, rig).name
    for clip, wanted in ((first, (1, 0)), (second, (0, 0.5)), (first, (1, 0)), (plain, (0, 0))):
        scenes.play(rig, clip)
        studio.stale_afresh()
        assert faces.values(rig, "aa", "oh", "ih")[-1] == pytest.approx((*wanted, 0.25))
    assert faces.shapes(rig).animation_data.action == own


def test_an_action_that_the_user_gives_the_face_afterwards_stays_and_is_blinked_over(singer, rig):
    faces.retarget(singer, rig)
    faces.shapes(rig).animation_data.action = None
    studio.stale_afresh()
    faces.shapes(rig).animation_data.action = bpy.data.actions.new("Mine")
    faces.key(rig, "aa", {1: 0.25})
    sakuga.foot_lock()
    assert faces.shapes(rig).animation_data.action.name == "Mine"
    for seed in (1, 2):
        sakuga.blink_bake(seed=seed)
        assert (faces.values(rig, "aa") == 0.25).all() and faces.values(rig, "blink").max() == 1


def test_the_face_keeps_time_with_a_strip(singer, rig):
    action, animation = faces.retarget(singer, rig), rig.animation_data
    track = animation.nla_tracks.new()
    strip = scenes.change(track.strips.new("Song", 11, action), scale=2)
    animation.action = None
    for start in (11, 31):
        strip.frame_start_ui = start
        studio.stale_afresh()
        played = faces.values(rig, "aa", frames=range(start, start + 47, 2))
        assert played == pytest.approx(RAMP, abs=1e-5)
    sakuga.blink_bake()
    assert faces.values(rig, "aa", frames=[77]) == 1 == faces.values(rig, "blink").max()
    sakuga.blink_clear()
    animation.nla_tracks.remove(track)
    studio.stale_afresh()
    assert faces.shapes(rig).animation_data is None


def test_a_stashed_clip_is_exported_with_its_face(singer, rig, tmp_path):
    action, animation = faces.retarget(singer, rig), rig.animation_data
    track = scenes.change(animation.nla_tracks.new(), mute=True)
    track.strips.new("Song", 1, action)
    animation.action = None
    assert not studio.stale_afresh() and not faces.values(rig, "aa").any()
    scenes.select(rig, *rig.children)
    path = tmp_path / "song.gltf"
    bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE", use_selection=True)
    (song,) = (
        each for each in json.loads(path.read_text())["animations"] if each["name"] == action.name
    )
    assert "weights" in {channel["target"]["path"] for channel in song["channels"]}
    animation.nla_tracks.remove(track)
    studio.stale_afresh()
    assert faces.shapes(rig).animation_data is None


def test_a_duplicated_character_gets_a_face_of_her_own(singer, rig):
    faces.retarget(singer, rig)
    scenes.select(rig, *rig.children)
    bpy.ops.object.duplicate()
    twin = bpy.context.object
    twin.children[0].name = f"{twin.name} Face"
    sakuga.blink_bake()
    for each, blink in ((rig, 0), (twin, 1)):
        assert faces.values(each, "aa") == pytest.approx(RAMP, abs=1e-5)
        assert faces.values(each, "blink").max() == blink


def test_it_plays_after_reopening_with_nothing_but_keys(singer, rig):
    faces.retarget(singer, rig)
    studio.load(studio.save("singing"))
    rig = bpy.data.objects["Figure"]
    assert faces.values(rig, "aa") == pytest.approx(RAMP, abs=1e-5)
    assert not faces.shapes(rig).animation_data.drivers and not studio.stale_afresh()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_exporters_carry_the_face_and_it_retargets_from_their_files(singer, rig, suffix, tmp_path):
    faces.retarget(singer, rig)
    bpy.data.batch_remove([singer, *singer.children])
    bpy.data.batch_remove([each for each in bpy.data.actions if each != rig.animation_data.action])
    path = str(tmp_path / f"song.{suffix}")
    (bpy.ops.export_scene.gltf if suffix == "glb" else bpy.ops.export_scene.fbx)(filepath=path)
    other = faces.figure(["あ"], name="Other")
    sakuga.retarget_files(filepath=path, contacts=False)
    assert faces.values(other, "あ") == pytest.approx(RAMP, abs=0.01)


@pytest.mark.slow
def test_an_overridden_mesh_blinks_and_gets_its_own_action_back_after_reopening():
    scenes.camera()
    rig = faces.figure(name="Hero")
    own = faces.key(rig, "aa", {1: 0.5}).name
    SITUATIONS["editable_override"](rig)
    bpy.context.scene.frame_end, face = 48, bpy.context.object.children[0]
    with pytest.raises(RuntimeError, match="the mesh of 'Hero Face' is linked"):
        sakuga.blink_bake()
    face.data = face.data.override_create()
    face.data.override_library.is_system_override = False
    sakuga.blink_bake()
    studio.load(studio.save("overridden face"))
    key = bpy.data.objects["Hero Face", None].data.shape_keys
    assert faces.values(key, "blink", "aa").max(0).tolist() == [1, 0.5]
    assert not studio.stale_afresh()
    sakuga.blink_clear()
    assert key.animation_data.action.name == own
