"""Retargeting carries expressions and gaze."""

import struct

import addons
import bpy
import faces
import measure
import numpy as np
import pytest
import scenes
from sturdiness import studio

sakuga = bpy.ops.sakuga
RAMP = np.linspace(0, 1, 24)


def performer(shapes, eyes=True, **keys):
    source = faces.nod(faces.figure(shapes, eyes, "Source"))
    for shape, values in keys.items():
        faces.key(source, shape, values)
    return source


def glance(rig):
    """Turn its eyes 10° to her left by frame 24."""
    for bone in (rig.pose.bones[name] for name in ("Eye_L", "Eye_R")):
        up = np.array(bone.bone.matrix_local)[2, :3]
        bone.rotation_mode = "AXIS_ANGLE"
        scenes.key(bone, "rotation_axis_angle", {1: (0, *up), 24: (np.radians(10), *up)})
    return rig


def aside(rig, eye="Eye_L", head="Head"):
    """The eye's yaw against the head, in degrees."""
    eye, head = (
        each.matrix.to_3x3() @ each.bone.matrix_local.to_3x3().inverted()
        for each in (rig.pose.bones[eye], rig.pose.bones[head])
    )
    x, y, _ = -(head.inverted() @ eye).col[1]
    return np.degrees(np.arctan2(x, -y))


def morph_file(path, **morphs):
    """A .vmd file with only those morphs' weights, by frame."""
    records = [
        struct.pack("<15sIf", name.encode("cp932"), frame, weight)
        for name, keys in morphs.items()
        for frame, weight in keys.items()
    ]
    header = struct.pack("<30s20sII", b"Vocaloid Motion Data 0002", b"", 0, len(records))
    path.write_bytes(header + b"".join(records))
    return str(path)


def test_expressions_cross_conventions_and_other_shape_keys_go_by_name():
    keys = {"まばたき": {1: 0, 24: 1}, "あ": {1: 1, 24: 0}, "Blush": {1: 0.5}}
    source, names = performer(keys, **keys), ("Fcl_EYE_Close", "Fcl_MTH_A", "Blush", "Fcl_MTH_I")
    rig = faces.figure(names)
    faces.retarget(source, rig)
    wanted = np.column_stack([RAMP, 1 - RAMP, 0.5 + 0 * RAMP, 0 * RAMP])
    assert faces.values(rig, *names) == pytest.approx(wanted, abs=1e-5)


def test_two_winks_are_a_blink_and_smiling_eyes_are_one_on_a_face_without_them():
    keys = {"eyeBlinkLeft": {1: 1, 12: 1, 13: 0}, "eyeBlinkRight": {1: 0.5, 12: 0.5, 13: 0}}
    keys["笑い"] = {20: 0, 21: 1}
    source, rig = performer(keys, **keys), faces.figure()
    faces.retarget(source, rig)
    played = faces.values(rig, "blink", "blinkLeft", "blinkRight", "happy", frames=[1, 16, 24])
    assert played.tolist() == [[0.5, 0.5, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]]


def test_a_blink_does_not_double_eyes_that_the_characters_smile_closes():
    keys = {"Fcl_ALL_Joy": {1: 0, 24: 1}, "Fcl_EYE_Close": {1: 1}}
    source, rig = performer(keys, **keys), faces.figure()
    faces.retarget(source, rig)
    assert faces.values(rig, "happy", "blink") == pytest.approx(np.c_[RAMP, 1 - RAMP], abs=1e-4)


def test_both_characters_corrections_count():
    source, rig = performer(["Odd", "aa"], Odd={1: 0.25}), faces.figure(["aa", "Jaw"])
    for each, shape, weight in ((source, "Odd", 0.5), (rig, "Jaw", 1)):
        scenes.select(each)
        sakuga.expression_assign(expression="aa", shape_key=shape, weight=weight)
    faces.retarget(source, rig)
    assert faces.values(rig, "aa", "Jaw")[0].tolist() == [0, 0.5]
    sakuga.expressions_find(reset=True)
    sakuga.update_all()
    assert faces.values(rig, "aa", "Jaw")[0].tolist() == [0.5, 0]


def test_a_face_that_bones_drive_is_read_from_the_chosen_clip():
    source, rig = performer(["aa"]), faces.figure()
    scenes.key(source.pose.bones["Jaw"], "location", {1: (0, 0, 0), 24: (1, 0, 0)})
    driver = faces.shapes(source).key_blocks["aa"].driver_add("value").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = source, 'pose.bones["Jaw"].location[0]'
    clip, source.animation_data.action = source.animation_data.action, None
    faces.retarget(source, rig, action=clip.name)
    assert faces.values(rig, "aa") == pytest.approx(RAMP, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("from_bones", [True, False])
@pytest.mark.parametrize("to_bones", [True, False])
def test_gaze_goes_between_bones_and_shape_keys(from_bones, to_bones):
    source = (
        glance(performer(()))
        if from_bones
        else performer(faces.LOOKS, False, lookLeft={1: 0, 24: 0.5})
    )
    rig = faces.figure(faces.LOOKS, to_bones)
    if to_bones:
        rig.data.bones["Eye_L"].name = "左目"
    faces.retarget(source, rig)
    turned = measure.over(range(1, 25), lambda: aside(rig, "左目")) if to_bones else 0
    assert turned + 20 * faces.values(rig, "lookLeft") == pytest.approx(10 * RAMP, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ({"expressions": False}, 0.2),
        ({"mask": "LOWER"}, 0.2),
        ({"mask": "UPPER"}, 1),
        ({"weight": 0.5}, 0.6),
    ],
)
def test_the_switch_the_mask_and_the_weight_apply_to_the_face(arguments, wanted):
    source, rig = performer(["aa"], aa={1: 1}), faces.figure()
    faces.key(rig, "aa", {1: 0.2})
    faces.retarget(source, rig, **arguments)
    assert faces.values(rig, "aa") == pytest.approx(wanted)


@pytest.mark.slow
def test_a_clip_without_a_face_takes_the_last_clips_away():
    source, rig = performer(["aa"], aa={1: 1}), faces.figure()
    faces.retarget(source, rig)
    measure.at(5)
    faces.retarget(faces.nod(faces.figure((), name="Mute")), rig)
    assert not faces.values(rig, "aa").any()


def test_a_file_of_morphs_alone_leaves_the_body_moving_and_follows_its_file(scene, tmp_path):
    scene.render.fps, rig = 30, faces.nod(faces.figure([*faces.VRM, "とても長い名前の表情"]))
    faces.key(rig, "blink", {1: 0.5})
    before = measure.over(range(1, 25), lambda: measure.tails(rig))
    path = morph_file(
        tmp_path / "lips.vmd", あ={0: 0, 23: 1}, まばたき={0: 0}, とても長い名前の表情={0: 1}
    )
    sakuga.retarget_files(filepath=path)
    assert (measure.over(range(1, 25), lambda: measure.tails(rig)) == before).all()
    assert faces.values(rig, "aa") == pytest.approx(RAMP, abs=1e-5) and not studio.stale_afresh()
    assert faces.values(rig, "blink", "とても長い名前の表情")[0].tolist() == [0.5, 1]
    morph_file(tmp_path / "lips.vmd", い={0: 1, 23: 1})
    sakuga.update_all()
    assert faces.values(rig, "aa", "ih")[-1].tolist() == [0, 1]


@pytest.mark.slow
def test_lips_that_are_chosen_with_a_dance_play_over_it(scene, tmp_path):
    scene.render.fps = 30
    scenes.select(performer(()))
    bpy.ops.export_anim.bvh(filepath=str(tmp_path / "dance.bvh"), frame_start=1, frame_end=24)
    morph_file(tmp_path / "a lips.vmd", あ={0: 0, 23: 1})
    rig, files = faces.figure(), [{"name": "a lips.vmd"}, {"name": "dance.bvh"}]
    for _ in range(2):
        sakuga.retarget_files(directory=str(tmp_path), files=files, contacts=False)
        assert faces.values(rig, "aa") == pytest.approx(RAMP, abs=1e-5)
        assert np.ptp(measure.over([1, 24], lambda: measure.head(rig, "Head")), axis=0).max() > 0.03
        assert len(bpy.data.actions) == 3


def test_a_file_of_morphs_that_she_lacks_is_named(tmp_path):
    faces.figure(["blink"])
    with pytest.raises(RuntimeError, match="'lips' has only expressions to give"):
        sakuga.retarget_files(filepath=morph_file(tmp_path / "lips.vmd", あ={0: 1}))


@pytest.mark.slow
def test_a_vrma_files_emotion_is_shown_and_its_gaze_stays_within_the_eyes_reach(scene):
    rig = faces.figure()
    sakuga.retarget_files(filepath=scenes.asset("test.vrma"), contacts=False, fit_range=True)
    assert faces.values(rig, "happy").max() == pytest.approx(1)
    turned = measure.over(range(1, scene.frame_end), lambda: aside(rig))
    assert np.abs(turned).max() == pytest.approx(25, abs=0.01)


@pytest.mark.slow
def test_the_dance_makes_godette_blink_sing_and_glance_as_mmd_tools_has_miku(scene):
    scene.render.fps = 30
    miku = addons.mmd_dance(addons.mmd_model(addons.MIKU))
    scene.rigidbody_world.enabled, frames = False, range(1, 450, 3)
    scenes.change(miku.animation_data.action, use_frame_range=True, frame_start=1, frame_end=450)
    names = ("まばたき", "笑い", "あ", "い", "う", "お")
    sung = faces.values(miku.children[0].data.shape_keys, *names, frames=frames)
    glances = measure.over(frames, lambda: aside(miku, "目.L", "頭"))
    assert sung.max(0).min() > 0.3 and np.ptp(glances) > 3
    sakuga.character_import(filepath=scenes.asset("godette.vrm"))
    names = ("blink_left", "blink_right", "ah", "ih", "uu", "oh", "look_left", "look_right")
    for retarget in (
        lambda: sakuga.retarget_files(filepath=scenes.asset(addons.DANCE), contacts=False),
        lambda: faces.retarget(miku, bpy.context.object),
    ):
        retarget()
        played = faces.values(bpy.data.objects["Face"].data.shape_keys, *names, frames=frames)
        assert played[:, 2:6] == pytest.approx(sung[:, 2:], abs=0.01)
        assert played[:, :2].min(1) == pytest.approx(sung[:, :2].sum(1).clip(0, 1), abs=0.01)
        assert np.corrcoef(played[:, 6] - played[:, 7], glances)[0, 1] > 0.99
