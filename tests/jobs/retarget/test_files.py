"""Motion files as people have them."""

import bpy
import measure
import numpy as np
import performers
import pytest
import scenes
import snapshots
import things
from performers import figure, limb_error

sakuga = bpy.ops.sakuga


def exported(source, path):
    scenes.select(source.rig)
    scenes.change(bpy.context.scene, frame_start=1, frame_end=25)
    if path.suffix == ".bvh":
        bpy.ops.export_anim.bvh(filepath=str(path), frame_start=1, frame_end=25)
    elif path.suffix == ".fbx":
        options = {"bake_anim_use_nla_strips": False, "bake_anim_use_all_actions": False}
        bpy.ops.export_scene.fbx(
            filepath=str(path), use_selection=True, bake_anim_simplify_factor=0, **options
        )
    else:
        bpy.ops.export_scene.gltf(
            filepath=str(path), use_selection=True, export_animation_mode="ACTIVE_ACTIONS"
        )
    return path


def directions(actor, frames):
    return np.diff(measure.over(frames, actor.joints), axis=2)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bvh", "fbx", "glb"])
def test_a_file_is_resampled_and_leaves_only_its_action(tmp_path, scene, kind):
    source, target = figure("Source", "Walk"), figure()
    path = exported(source, tmp_path / f"stroll.{kind}")
    wanted = directions(source, [1, 7, 25])
    scene.render.fps = 48
    scenes.select(target.rig)
    bpy.ops.object.mode_set(mode="POSE")
    before = measure.inventory()
    sakuga.retarget_files(filepath=str(path))
    first, last = target.rig.animation_data.action.frame_range
    assert last - first == 48
    assert measure.degrees(directions(target, [first, first + 12, last]), wanted).max() < 1
    before["actions"] = sorted([*before["actions"], "stroll on Figure"])
    assert measure.inventory() == before
    assert (scene.render.fps, scene.frame_end, bpy.context.mode) == (48, 25, "POSE")
    assert bpy.context.selected_objects == [target.rig]


@pytest.mark.slow
def test_several_files_as_people_save_them_give_what_a_clean_one_does(tmp_path):
    source, target = figure("Source", "Walk"), figure()
    text = exported(source, tmp_path / "clean.bvh").read_text()
    folder = tmp_path / "動き の 箱"
    folder.mkdir()
    variants = {
        "clean.bvh": text,
        "crlf.bvh": text.replace("\n", "\r\n"),
        "tabs.bvh": text.replace("\t", "  ").replace(" ", "\t"),
        "marked.bvh": "\ufeff" + text + "\n\n",
        "歩き 1.BVH": text.replace("JOINT head", "JOINT 頭"),
    }
    for name, content in variants.items():
        (folder / name).write_bytes(content.encode())
    scenes.select(target.rig)
    sakuga.retarget_files(directory=str(folder), files=[{"name": name} for name in variants])
    clean = measure.keys(bpy.data.actions["clean on Figure"])
    for name in variants:
        assert measure.keys(bpy.data.actions[f"{name[:-4]} on Figure"]) == clean


def test_a_file_replaces_its_own_result_and_not_that_of_a_namesake(tmp_path):
    source, target = figure("Source", "Walk"), figure()
    for folder in ("a", "b", "a"):
        (tmp_path / folder).mkdir(exist_ok=True)
        path = exported(source, tmp_path / folder / "take.bvh")
        scenes.select(target.rig)
        sakuga.retarget_files(filepath=str(path))
    assert len([each for each in bpy.data.actions if each.name.startswith("take")]) == 2


def test_a_capture_plays_at_its_true_speed():
    source, target = performers.add("walk"), figure()
    sakuga.retarget_files(
        filepath=str(scenes.ASSETS / "cmu_12_01_walk.bvh"), fit_range=True, contacts=False
    )
    assert bpy.context.scene.frame_end == 106
    assert measure.degrees(directions(target, [41]), directions(source, [201])).max() < 0.1


@pytest.mark.slow
def test_a_file_of_many_clips_gives_an_action_for_each():
    source, target = performers.add("dress"), figure()
    sakuga.retarget_files(filepath=str(scenes.ASSETS / "quaternius_dress.fbx"), contacts=False)
    assert len([each for each in bpy.data.actions if each.name.endswith(" on Figure")]) == 11
    scenes.play(target.rig, "Female_Run on Figure")
    assert limb_error(source, target).max() < 1


@pytest.mark.slow
def test_a_bad_file_is_named_and_leaves_nothing(tmp_path):
    source, target = figure("Source", "Walk"), figure()
    text = exported(source, tmp_path / "good.bvh").read_text()
    exported(target, tmp_path / "still.glb")
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "cube.glb"), use_selection=True)
    (tmp_path / "old.bvh").write_bytes(text.replace("head", "頭").encode("shift_jis"))
    (tmp_path / "cut.bvh").write_text(text[: text.index("MOTION") - 200])
    for name in ("empty.bvh", "empty.fbx", "empty.glb", "notes.txt"):
        (tmp_path / name).touch()
    scenes.select(target.rig)
    before = snapshots.take()
    for name, message in {
        "still.glb": "has no animation",
        "cube.glb": "has no armature",
        "old.bvh": "is not UTF-8",
        "notes.txt": "cannot be imported",
        "gone.bvh": "There is no file",
        "cut.bvh": "is cut short",
        **dict.fromkeys(("empty.bvh", "empty.fbx", "empty.glb"), "cannot import"),
    }.items():
        with pytest.raises(RuntimeError, match=message) as error:
            sakuga.retarget_files(
                directory=str(tmp_path), files=[{"name": "good.bvh"}, {"name": name}]
            )
        assert name in str(error.value)
        assert "Traceback" not in str(error.value)
        assert not snapshots.since(before)


@pytest.mark.slow
@pytest.mark.parametrize("fps", [24, 30, 60])
@pytest.mark.parametrize("name", ["WIN00", "DAMAGED01", "UMATOBI00"])
def test_the_t_pose_before_a_unity_clip_is_left_out(scene, name, fps):
    rig, scene.render.fps = figure().rig, fps
    path = scenes.asset(f"unitychan/Animations/unitychan_{name}.fbx")
    sakuga.retarget_files(filepath=path, fit_range=True)
    measure.at(scene.frame_start)
    arm = measure.head(rig, "hand.L") - measure.head(rig, "upper_arm.L")
    assert measure.degrees(arm, np.array([0, 0, -1])) < 35


@pytest.mark.slow
@pytest.mark.parametrize("operator", ["retarget_files", "character_import"])
def test_a_bvh_that_was_cut_short_is_named(tmp_path, capfd, operator):
    source, target = figure("Source", "Walk"), figure()
    lines = exported(source, tmp_path / "whole.bvh").read_text().splitlines(keepends=True)
    header, ten = "".join(lines[:-25]), "".join(lines[:-15])
    load, path = getattr(sakuga, operator), tmp_path / "cut.bvh"
    for text, count in (
        (ten, 10),
        (ten + lines[-15][:40], 10),
        (ten + lines[-15].rstrip()[:-3], 10),
        ("".join(lines)[:-200], 24),
        ("".join(lines).rstrip(), 25),
    ):
        path.write_text(text)
        scenes.select(target.rig)
        things.printed(capfd)
        load(filepath=str(path))
        said = things.printed(capfd)
        assert (f"'cut.bvh' is cut short: it has {count} of its 25 frames" in said) == (count < 25)
        assert ("Warning" in said) == (count < 25)
        assert bpy.context.object.animation_data.action.frame_range[1] == pytest.approx(count, 1e-3)
    for text in (header, header + lines[-25][:40], header[:-4], header[:-30], header[:300]):
        path.write_text(text)
        with pytest.raises(RuntimeError, match=r"'cut\.bvh' is cut short before its first frame"):
            load(filepath=str(path))


@pytest.mark.parametrize(
    ("kind", "module"), [("bvh", "io_anim_bvh"), ("glb", "io_scene_gltf2"), ("fbx", "io_scene_fbx")]
)
def test_a_disabled_importer_is_named_unless_blender_has_its_own(tmp_path, kind, module):
    path = exported(figure("Source", "Walk"), tmp_path / f"walk.{kind}")
    rig = scenes.select(figure().rig)
    bpy.ops.preferences.addon_disable(module=module)
    try:
        for load in (sakuga.retarget_files, sakuga.character_import):
            if kind == "fbx":
                load(filepath=str(path))
                assert rig.animation_data.action
            else:
                with pytest.raises(RuntimeError, match=f"^Error: 'walk.{kind}' needs the add-on"):
                    load(filepath=str(path))
    finally:
        bpy.ops.preferences.addon_enable(module=module)
