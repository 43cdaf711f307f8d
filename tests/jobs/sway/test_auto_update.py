"""Auto Update: when it is on, its previews, and what it leaves alone."""

import bpy
import measure
import numpy as np
import pictures
import pytest
import rigs
import scenes
from sakuga.bridge.animation import sway_keys
from sakuga.jobs.core import runner
from sakuga.jobs.results.bake_args import BakeArgs
from sakuga.jobs.sway.result import SwayResult
from sakuga.jobs.update import auto_update
from sakuga.messages import from_json
from sakuga.operators.base import JobOperator

sakuga = bpy.ops.sakuga


def tips(rig, frames=(30, 9, 41)):
    return measure.over(frames, lambda: [measure.head(rig, bone) for bone in ("Hair1", "Hair4")])


def baked(rig):
    scenes.select(rig)
    sakuga.sway_bake()
    return tips(rig)


def until_previewed():
    while "Rig Sway (Preview)" not in bpy.data.objects:
        assert auto_update._tick() is not None


def settle():
    """What the timer does between redraws, which has no turn in a headless Blender."""
    bpy.context.view_layer.update()
    names = []
    while auto_update._tick() is not None:
        names += [obj.name for obj in bpy.data.objects if "Sway" in obj.name]
    return list(dict.fromkeys(names))


@pytest.mark.slow
def test_auto_update_follows_settings_and_keys_and_then_rests(monkeypatch):
    monkeypatch.setattr(runner, "_LONGEST_SLICE", 0)
    rig = rigs.dancer()
    rig.sakuga.sway.auto_update = True
    settle()
    rig.pose.bones["Hair1"].constraints[0].influence = 0.5
    for edit in (
        lambda: scenes.change(rig.sakuga.sway.groups[0], stiffness=(0.6, 0.6)),
        lambda: scenes.key(rig, "location", {1: (0, 0, 0), 49: (0, -3, 0)}),
        lambda: scenes.change(bpy.context.scene, frame_start=20),
    ):
        before = tips(rig)
        edit()
        settle()
        followed = tips(rig)
        assert not np.allclose(followed, before, atol=1e-3)
        assert np.array_equal(baked(rig), followed)
    assert rig.pose.bones["Hair1"].constraints[0].influence == 0.5
    action = bpy.data.actions["Rig Sway"].session_uid
    rig.update_tag()
    settle()
    assert bpy.data.actions["Rig Sway"].session_uid == action


@pytest.mark.slow
@pytest.mark.parametrize("output", ["timer", "off", "save", "render", "lines"])
def test_a_long_shot_gets_a_labelled_preview_that_never_reaches_an_output(
    monkeypatch, tmp_path, output
):
    monkeypatch.setattr(runner, "_LONGEST_SLICE", 0)
    rig = rigs.dance(rigs.dancer(), 6)
    exact = baked(rig), tips(rig, [100])
    sakuga.sway_clear()
    scenes.change(rig.sakuga.sway, auto_update=True)
    until_previewed()
    assert measure.norm(tips(rig, [100]) - exact[1]).max() < 0.05 * 0.52  # Of the chain.
    if output == "save":
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"), copy=True)
        with bpy.data.libraries.load(str(tmp_path / "shot.blend")) as (saved, _):
            assert sorted(saved.objects) == ["Rig", "Rig Sway"]
    elif output == "render":
        scenes.camera(size=(8, 8))
        pictures.render()
    elif output == "lines":
        scenes.camera(size=(8, 8))
        bpy.ops.mesh.primitive_cube_add(size=0.1)
        sakuga.lines_generate(frame_end=1)
    else:
        rig.sakuga.sway.auto_update = output != "off"
        settle()
    assert "Rig Sway" in bpy.data.objects
    assert np.array_equal(tips(rig), exact[0])


def test_auto_update_says_why_it_cannot_bake():
    rig = rigs.dancer()
    rig.sakuga.sway.groups[0].enabled = False
    rig.sakuga.sway.auto_update = True
    settle()
    assert "no bones in an enabled sway group" in str(from_json(rig.sakuga.sway.problem))


@pytest.mark.parametrize("is_from_window", [False, True])
def test_it_is_on_for_a_new_set_up_in_the_window_and_stays_as_the_user_sets_it(
    monkeypatch, is_from_window
):
    earlier = rigs.dancer()
    monkeypatch.setattr(JobOperator, "_is_from_window", lambda _: is_from_window)
    rig = scenes.select(scenes.rig(rigs.body() + rigs.skirt()))
    sakuga.sway_setup()
    assert rig.sakuga.sway.auto_update == is_from_window
    assert not earlier.sakuga.sway.auto_update
    rig.sakuga.sway.auto_update = False
    sakuga.sway_setup()
    sakuga.sway_group_add(bone="Head")
    assert not rig.sakuga.sway.auto_update


@pytest.mark.slow
def test_a_range_and_step_that_were_given_stay_until_the_sway_is_cleared():
    def keyed():
        curve = scenes.curves(rig.sakuga.sway.layer.animation_data.action)[0]
        return [key.co.x for key in curve.keyframe_points]

    rig = rigs.dancer()
    sakuga.sway_bake(frame_start=3, frame_end=9, step=2)
    rig.sakuga.sway.auto_update, old = True, rig.sakuga.sway.layer.session_uid
    scenes.change(rig.sakuga.sway.groups[0], stiffness=(0.6, 0.6))
    settle()
    assert rig.sakuga.sway.layer.session_uid != old
    assert keyed() == [3, 5, 7, 9]
    sakuga.sway_clear()
    scenes.change(rig.sakuga.sway, auto_update=True)
    settle()
    assert keyed() == list(range(1, bpy.context.scene.frame_end + 1))


@pytest.mark.slow
def test_a_pose_that_is_not_keyed_yet_outlasts_a_preview_and_a_bake():
    rig = rigs.dance(rigs.dancer(), 4)
    head = rig.pose.bones["Head"]
    scenes.key(head, "location", {1: (0, 0, 0), 90: (0, 0.01, 0)})
    scenes.change(rig.sakuga.sway, auto_update=True)
    settle()
    old, head.location = rig.sakuga.sway.layer.session_uid, (0.25, 0, 0)
    bpy.context.view_layer.update()
    shown = measure.head(rig, "Head")
    scenes.change(rig.sakuga.sway.groups[0], stiffness=(0.6, 0.6))
    settle()
    assert rig.sakuga.sway.layer.session_uid != old
    assert head.location[:] == (0.25, 0, 0)
    assert np.allclose(measure.head(rig, "Head"), shown)


@pytest.mark.slow
def test_the_earlier_bake_plays_round_a_preview_and_goes_with_the_exact_one(scene):
    rig, far = rigs.dance(rigs.dancer(), 6), (20, 140)
    earlier, names = (baked(rig), tips(rig, far), tips(rig, [90])), bpy.data.actions.keys()
    rig.sakuga.sway.auto_update = True
    for stiffness in (0.6, 0.9):
        scene.frame_set(90)
        old = rig.sakuga.sway.layer.session_uid
        scenes.change(rig.sakuga.sway.groups[0], stiffness=(stiffness, stiffness))
        while rig.sakuga.sway.layer.session_uid == old:
            auto_update._tick()
        assert rig.sakuga.sway.layer.name == "Rig Sway (Preview)"
        assert np.allclose(tips(rig, far), earlier[1], atol=1e-6)
        assert not np.allclose(tips(rig, [90]), earlier[2], atol=0.01)
    settle()
    assert bpy.data.actions.keys() == names
    assert not rig.sakuga.sway.layer.animation_data.nla_tracks
    assert not np.allclose(tips(rig, far), earlier[1], atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "influence", "step"), [(1, 1, 1), (0.01, 0.5, 1), (1, 1, 2)])
def test_a_preview_goes_on_from_the_earlier_bake_without_a_jump(scene, size, influence, step):
    rig, playhead = rigs.dance(rigs.dancer(), 6), 91
    frames = range(playhead - 12, playhead - 9)
    rig.delta_scale, scene.sakuga.step = (size,) * 3, step
    rigid = tips(rig, frames) / size
    rig.sakuga.sway.influence = influence
    baked(rig)
    earlier = tips(rig, frames) / size
    scene.frame_set(playhead)
    rig.sakuga.sway.auto_update = True
    rig.sakuga.sway.groups[0].drag += 0.01
    until_previewed()
    assert rig.sakuga.sway.layer.animation_data.action.frame_range[0] == frames[0]
    swing, apart = (measure.norm(each - earlier) for each in (rigid, tips(rig, frames) / size))
    assert swing.max() > 0.05 * influence
    assert apart[0].max() < 1e-4
    assert apart.max() < 0.2 * swing.max()


@pytest.mark.slow
@pytest.mark.parametrize("change", ["range", "bones"])
def test_a_preview_of_frames_or_bones_that_were_not_baked_starts_afresh(scene, change):
    rig = rigs.dance(rigs.dancer(), 6)
    last, scene.frame_end = scene.frame_end, 40 if change == "range" else scene.frame_end
    baked(rig)
    scene.frame_end = last
    if change == "bones":
        rig.pose.bones["Hair4"].sakuga.group = 0
    scene.frame_set(100)
    rig.sakuga.sway.auto_update = True
    until_previewed()
    previewed = tips(rig, [100])
    settle()
    assert measure.norm(tips(rig, [100]) - previewed).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 2, 3])
def test_an_edit_that_changes_no_input_gets_no_preview(scene, step):
    rig = rigs.dance(rigs.dancer(), 4)
    scene.sakuga.step = step
    scenes.change(rig.sakuga.sway, auto_update=True)
    settle()
    scene.frame_set(52)
    rig.update_tag()
    assert settle() == ["Rig Sway"]


def test_a_bake_that_is_stopped_while_it_writes_keys_leaves_no_action(scene, monkeypatch):
    monkeypatch.setattr(sway_keys, "_POSES_A_STEP", 4)
    job = SwayResult(scene, rigs.dancer()).run(BakeArgs(frames=(1, 4)))
    before = bpy.data.actions.keys()
    while bpy.data.actions.keys() == before:
        next(job)
    job.close()
    assert bpy.data.actions.keys() == before
