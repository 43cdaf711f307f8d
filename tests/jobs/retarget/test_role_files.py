"""Retargeting from .vmd and .vrma files, beside the add-ons that play them."""

import os
from pathlib import Path

import addons
import anime_bodies
import bpy
import measure
import mmd_rigs
import numpy as np
import pytest
import scenes
import snapshots
import things
import vmd_files
import vrma_files
from performers import Performer, apart, figure, performer
from sakuga.jobs.retarget import clips
from sakuga.jobs.update import auto_update
from sakuga.solvers.progress import finish
from sturdiness import studio
from vmd_files import X, Y, Z, bone, switch

sakuga = bpy.ops.sakuga
DANCE_FRAMES = range(1, 2811, 29)
FILES = {
    "vmd": lambda folder: vmd_files.saved(folder / "踊り 1.VMD", **vmd_files.steps()),
    "vrma": lambda folder: vrma_files.kick().saved(folder / "踊り 1.vrma"),
}


def directions(actor, frames):
    return np.diff(measure.over(frames, actor.joints), axis=2)


def clip_of(path):
    (clip,) = finish(clips.from_files(bpy.context, [Path(path)]))
    return clip


def opened(kind):
    bpy.ops.wm.read_homefile(use_empty=True)
    model = anime_bodies.opened(kind)
    bpy.context.scene.render.fps = 30
    return model


def in_mmd_tools(kind, path, frames, read):
    """What `read` finds on the model, on each frame, as MMD Tools plays the file."""
    model = opened(kind)
    for names in (each.mmd_bone for each in model.rig.pose.bones):  # As a model's file has them.
        if side := {".L": "左", ".R": "右"}.get(names.name_j[-2:]):
            names.name_j = side + names.name_j[:-2]
    addons.mmd_dance(model.rig, path)

    def switched_and_read():
        """Without its drivers, MMD Tools follows a keyed IK switch only when it is set."""
        mmd_rigs.switch_leg_ik(model.rig, model.rig.pose.bones["足ＩＫ.L"].mmd_ik_toggle)
        return read(model)

    return measure.over(frames, switched_and_read)


def in_sakuga(kind, path, frames, read, **options):
    model = opened(kind)
    sakuga.retarget_files(filepath=path, **options)
    return measure.over(frames, lambda: read(model))


def limbs(model):
    return np.diff(model.joints(), axis=1)


@pytest.mark.slow
def test_the_dance_is_within_five_degrees_of_mmd_tools_on_its_model_and_on_another():
    path = scenes.asset(addons.DANCE)
    wanted = in_mmd_tools("miku", path, DANCE_FRAMES, limbs)
    for kind in ("miku", "unity-chan"):
        errors = measure.degrees(in_sakuga(kind, path, DANCE_FRAMES, limbs), wanted)
        assert errors.mean() < 5, kind
        assert errors[:, :2].mean() < 2.5, kind


@pytest.mark.slow
def test_her_feet_head_and_fingers_are_where_mmd_tools_has_them():
    names = [f"{name}.{side}" for name in ("足首", "親指２", "人指３", "小指３") for side in "LR"]

    def read(model):
        return [[*model.turn(name), measure.head(model.rig, name)] for name in ("頭", *names)]

    arguments = "miku", scenes.asset(addons.DANCE), DANCE_FRAMES, read
    wanted, found = in_mmd_tools(*arguments), in_sakuga(*arguments, contacts=False)
    turns = apart(found[:, :, :3], wanted[:, :, :3]).mean(0)
    assert turns[0] < 0.1 and turns[1:3].max() < 3 and turns[3:].max() < 8
    assert measure.norm(found[:, :, 3] - wanted[:, :, 3]).mean(0).max() < 0.025


@pytest.mark.slow
def test_hands_that_the_dance_clasps_or_lays_on_the_chest_stay_there():
    rig, frames = addons.mmd_dance(addons.mmd_model(addons.MIKU)), (308, 344, 910, 1118, 1399)
    bpy.context.scene.render.fps = 30

    def knuckles():
        return measure.over(frames, lambda: [measure.head(rig, f"中指１.{side}") for side in "LR"])

    wanted = knuckles()
    sakuga.retarget_files(filepath=scenes.asset(addons.DANCE))
    gaps = measure.norm(np.diff([knuckles(), wanted], axis=2))
    assert gaps[1].max() < 0.06
    assert np.abs(gaps[0] - gaps[1]).mean() < 0.015


@pytest.mark.slow
def test_an_mmd_models_pelvis_turns_without_her_centre(tmp_path):
    path = vmd_files.saved(tmp_path / "sway.vmd", [bone("下半身", axis=Y, degrees=60)])
    turns = in_sakuga("miku", path, [1], lambda model: [*map(model.turn, ("センター", "下半身"))])
    assert apart(turns[0], np.eye(3)) == pytest.approx((0, 60), abs=0.1)


@pytest.mark.slow
def test_the_semi_standard_bones_and_ik_switches_play_as_in_mmd_tools(tmp_path):
    arm = np.cos(0.55), -np.sin(0.55), 0
    keys = [
        bone("全ての親", 30, (3, 0, -2), Y, 70),
        bone("グルーブ", 30, (0, -2, 0), Z, 10),
        bone("腰", 30, axis=X, degrees=-25),
        bone("上半身2", 30, axis=Y, degrees=35),
        bone("右肩P", 30, axis=Z, degrees=-30),
        bone("左腕捩", 30, axis=arm, degrees=60),
        bone("左ひじ", 30, axis=(0.6, 0.8, 0), degrees=80),
        bone("左足IK親", 30, (2, 2, -1), Y, -30),
        bone("右足", 30, axis=X, degrees=40),
        bone("右ひざD", 30, axis=X, degrees=-25),
    ]
    keys += [key[:15] + bone("")[15:] for key in keys] + [bone("全ての親", 40, (3, 0, -2), Y, 70)]
    switches = [switch(0, True), switch(34, True), switch(35, False)]  # MMD Tools blends them.
    path = vmd_files.saved(tmp_path / "all.vmd", keys, switches=switches)
    arguments = "semi-standard", path, (16, 31, 35, 36, 41), Performer.joints
    wanted, found = in_mmd_tools(*arguments), in_sakuga(*arguments, contacts=False)
    assert measure.degrees(*np.diff([wanted[2], wanted[3]], axis=2)).max() > 30
    assert measure.degrees(*np.diff([found, wanted], axis=3)).max() < 7
    assert measure.norm(found - wanted)[:, :2, 2].max() < 0.02  # The ankles.
    assert measure.norm(found - wanted).max() < 0.04


@pytest.mark.slow
def test_a_vrma_plays_as_blenders_gltf_importer_plays_its_nodes(tmp_path):
    """On the keys and halfway between them, where Blender's interpolation is also a slerp."""
    file, frames = vrma_files.kick(np.random.default_rng(0)), np.arange(0, 49, 12)
    bpy.ops.import_scene.gltf(filepath=file.saved(tmp_path / "kick.glb"))
    nodes = [
        [bpy.data.objects[file.node(name)["name"]] for name in limb] for limb in vrma_files.LIMBS
    ]
    joints = measure.over(
        frames, lambda: [[each.matrix_world.translation[:] for each in limb] for limb in nodes]
    )
    target = figure()
    sakuga.retarget_files(filepath=file.saved(tmp_path / "kick.vrma"), contacts=False)
    assert measure.degrees(directions(target, frames + 1), np.diff(joints, axis=2)).max() < 0.1
    hips = measure.over((1, 49), lambda: measure.head(target.rig, "hips"))
    assert hips[1, 1] - hips[0, 1] == pytest.approx(-1, abs=0.15)


@pytest.mark.slow
def test_a_vrma_from_the_vrm_addon_gives_back_the_motion_that_it_was_made_from(tmp_path):
    target = performer(addons.vrm_model("godette.vrm"), "godette")
    sakuga.retarget_files(filepath=FILES["vmd"](tmp_path), fit_range=True)
    wanted = measure.over(range(1, 50, 4), target.joints)
    sakuga.retarget_files(filepath=addons.vrma_of(target.rig, tmp_path), contacts=False)
    assert target.rig.animation_data.action.name.startswith("exported")
    assert measure.norm(measure.over(range(1, 50, 4), target.joints) - wanted).max() < 1e-4


@pytest.mark.slow
def test_the_shared_vrma_lifts_an_arm_smiles_and_looks_aside():
    target, path = figure(), scenes.asset("test.vrma")
    clip = clip_of(path)
    assert (len(clip.pose), [*clip.morphs]) == (73, ["happy"])
    assert clip.morphs["happy"].max() == pytest.approx(1)
    assert np.degrees(clip.gaze).max(0) == pytest.approx((90, 0), abs=0.01)
    sakuga.retarget_files(filepath=path, contacts=False)
    moved = measure.degrees(directions(target, range(1, 74)), directions(target, [1])).max((0, 2))
    assert moved == pytest.approx((0, 0, 0, 90), abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FILES)
def test_a_file_plays_at_its_true_speed_at_any_rate_and_leaves_only_actions(tmp_path, scene, kind):
    target, path, poses = figure(), FILES[kind](tmp_path), []
    before = measure.inventory()
    for fps, base in ((30, 1), (24, 1), (60, 1), (30, 1.001)):
        scenes.change(scene.render, fps=fps, fps_base=base)
        sakuga.retarget_files(filepath=path, fit_range=True, contacts=False)
        assert (scene.frame_start, scene.frame_end) == (1, 2 * fps + 1)
        poses.append(measure.over(range(1, 2 * fps + 2, fps // 2), target.joints))
    assert measure.norm(np.subtract(poses, poses[0])).max() < 0.004
    assert measure.norm(poses[0][-1] - poses[0][0]).max() > 0.3
    assert target.rig.animation_data.action.name == "踊り 1 on Figure"
    assert measure.inventory() | {"actions": None} == before | {"actions": None}


@pytest.mark.parametrize(
    ("kind", "blink", "yaw"), [("vmd", "まばたき", -10), ("vrma", "blink", 20)]
)
def test_a_clip_has_the_morphs_and_the_gaze_on_each_of_its_frames(tmp_path, kind, blink, yaw):
    clip = clip_of(FILES[kind](tmp_path))
    assert clip.moves_body and len(clip.pose) == len(clip.gaze) == len(clip.morphs[blink]) == 49
    assert clip.morphs[blink][[0, 6, 12, 24, 48]] == pytest.approx((0, 0.5, 1, 0, 0))
    assert np.degrees(clip.gaze[[0, 12, 48], 0]) == pytest.approx((0, yaw / 2, yaw), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FILES)
def test_neither_files_roles_are_reported_as_guesses(tmp_path, capfd, kind):
    figure()
    sakuga.retarget_files(filepath=FILES[kind](tmp_path))
    said = things.printed(capfd)
    assert "Retargeted 49 frames" in said and "guess" not in said


@pytest.mark.slow
def test_a_pose_of_one_frame_is_a_clip(tmp_path):
    target = figure()
    sakuga.retarget_files(
        filepath=vmd_files.saved(tmp_path / "a.vmd", [bone("左腕", axis=Z, degrees=123)])
    )
    assert measure.degrees(directions(target, [1])[0, 2, 0], Z) < 5


@pytest.mark.slow
@pytest.mark.parametrize("kind", FILES)
def test_update_all_follows_the_file_and_the_frame_rate_until_the_file_is_gone(
    tmp_path, scene, kind
):
    target, path = figure(), Path(FILES[kind](tmp_path))
    sakuga.retarget_files(filepath=str(path))
    first = directions(target, [49])
    assert not studio.stale()
    scene.render.fps = 48
    assert studio.stale_afresh() == {"Motion"}
    sakuga.update_all()
    assert not studio.stale() and measure.degrees(directions(target, [97]), first).max() < 1

    if kind == "vmd":
        vmd_files.saved(path, [bone("右腕", 30, axis=Z, degrees=-90)])
    else:
        vrma_files.Vrma().key("hips", "translation", (0, 1), [(0, 0.9, 0), (1, 0.9, 0)]).saved(path)
    sakuga.update_all()
    assert target.rig.animation_data.action.frame_range[1] == 49
    assert measure.degrees(directions(target, [49]), first).max() > 30
    assert len([each for each in bpy.data.actions if each.name.startswith("踊り 1 on Figure")]) == 1

    path.unlink()
    scene.render.fps = 30
    studio.stale_afresh()
    assert any("is gone" in str(each.problem) for each in auto_update.notices())


@pytest.mark.slow
def test_a_camera_motion_that_is_chosen_with_its_dance_is_left_out_by_name(tmp_path, capfd):
    target = figure()
    vmd_files.saved(tmp_path / "camera.vmd", cameras=[vmd_files.camera(0)])
    vmd_files.saved(tmp_path / "dance.vmd", **vmd_files.steps())
    files = [{"name": "camera.vmd"}, {"name": "dance.vmd"}]
    sakuga.retarget_files(directory=str(tmp_path), files=files)
    assert "'camera.vmd' is a camera motion, and was left out" in things.printed(capfd)
    assert target.rig.animation_data.action.name == "dance on Figure"


@pytest.mark.slow
@pytest.mark.parametrize("is_chosen_together", [False, True])
def test_a_file_for_the_lips_sings_over_the_dance_and_leaves_it_alone(tmp_path, is_chosen_together):
    sakuga.character_import(filepath=scenes.asset("godette.vrm"))
    target = performer(bpy.context.object, "godette")
    dance = vmd_files.saved(tmp_path / "dance.vmd", vmd_files.steps()["bones"][:-2])  # No eyes.
    morphs = [vmd_files.morph("あ", frame, weight) for frame, weight in ((0, 0), (30, 1), (60, 0))]
    lips = vmd_files.saved(tmp_path / "a lips.vmd", [bone("センター")], morphs)
    sakuga.retarget_files(filepath=dance)
    body = measure.over((1, 25, 49), target.joints)
    if is_chosen_together:
        files = [{"name": "a lips.vmd"}, {"name": "dance.vmd"}]
        sakuga.retarget_files(directory=str(tmp_path), files=files)
    else:
        sakuga.retarget_files(filepath=lips)
    keys = [key for each in bpy.data.shape_keys for key in each.key_blocks[1:]]
    weights = measure.over((1, 25, 49), lambda: max(each.value for each in keys))
    assert weights == pytest.approx((0, 1, 0), abs=1e-3)
    assert np.allclose(measure.over((1, 25, 49), target.joints), body, atol=1e-5)


@pytest.mark.slow
def test_a_bad_file_is_named_and_changes_nothing(tmp_path):
    dance, kick = vmd_files.data(**vmd_files.steps()), vrma_files.kick().data()
    many_morphs = [vmd_files.morph(f"{number}", 50_000, 1) for number in range(600)]
    cases = {
        "camera.vmd": (vmd_files.data(cameras=[vmd_files.camera(0)]), "is a camera motion"),
        "stage.vmd": (vmd_files.data([bone("扉", degrees=9)]), "moves none of MMD's standard"),
        "blank.vmd": (vmd_files.data(), "has no animation"),
        "empty.vmd": (b"", "is not an MMD motion"),
        "other.vmd": (kick, "is not an MMD motion"),
        "cut.vmd": (dance[:400], "is cut short"),
        "count.vmd": (dance[:50] + b"\xff" * 4 + dance[54:], "is cut short"),
        "nan.vmd": (vmd_files.data([bone("センター", 0, (np.nan, 0, 0))]), "is damaged"),
        "long.vmd": (vmd_files.data([bone("頭", 2**32 - 1, degrees=9)]), "frames, over the limit"),
        "morphs.vmd": (vmd_files.data(morphs=many_morphs), "morph weights, over the limit"),
        "huge.vmd": (dance, "bytes, over the limit"),
        "cut.vrma": (kick[:-10], "is cut short"),
        "empty.vrma": (b"", "is not a valid VRM animation"),
        "other.vrma": (kick.replace(b"VRMC_vrm", b"ACME_vrm"), "is not a valid VRM animation"),
        "still.vrma": (vrma_files.Vrma().data(), "has no animation"),
        "long.vrma": (
            vrma_files.Vrma().expression("aa", (0, 1e5), (0, 1)).data(),
            "over the limit",
        ),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    os.truncate(tmp_path / "huge.vmd", 600_000_000)
    figure(clip="Walk")
    before = snapshots.take()
    for name, (_, message) in cases.items():
        with pytest.raises(RuntimeError, match=f"^Error: '{name}' .*{message}"):
            sakuga.retarget_files(filepath=str(tmp_path / name))
    assert not snapshots.since(before)


@pytest.mark.slow
def test_a_damaged_dance_is_refused_or_gives_finite_keys(tmp_path):
    random, original = np.random.default_rng(1), vmd_files.data(**vmd_files.steps())
    target, path, played = figure(), tmp_path / "odd.vmd", 0
    for _ in range(25):
        path.write_bytes(vmd_files.mutated(original, random))
        try:
            sakuga.retarget_files(filepath=str(path))
        except RuntimeError as error:
            assert str(error).startswith("Error: 'odd.vmd'")
        else:
            played += 1
            assert np.isfinite(measure.over((1, 25, 49), target.joints)).all()
    assert 5 < played < 25
