"""The list of clips, the errors, and a baked sequence as a result."""

import bpy
import measure
import numpy as np
import performers
import pytest
import scenes
import sequences
from sakuga.panels import guides
from sequences import baked, curve, listed
from sturdiness.studio import stale, stale_afresh

sakuga = bpy.ops.sakuga
SHORT = [("Walk", 1), ("Idle", 1)]


def names(rig):
    return [(each.action.name, each.seconds) for each in rig.sakuga.sequence.clips]


def end_of(rig):
    measure.at(rig.animation_data.action.frame_range[1])
    return measure.head(rig, "hips")


def test_clips_are_appended_moved_and_removed():
    rig = listed(sequences.mannequin(), [("Walk", 1), ("Run", 2), ("Bow", 0)])
    sakuga.sequence_move(direction="UP")
    sakuga.sequence_move(direction="UP")
    sakuga.sequence_move(direction="UP")
    assert names(rig) == [("Bow", 0), ("Walk", 1), ("Run", 2)]
    sakuga.sequence_move(index=1, direction="DOWN")
    sakuga.sequence_remove(index=0)
    assert names(rig) == [("Run", 2), ("Walk", 1)]


def no_action(rig):
    rig.sakuga.sequence.clips[1].action = None


def all_off(rig):
    for clip in rig.sakuga.sequence.clips:
        clip.enabled = False


def too_long(rig):
    rig.sakuga.sequence.clips[0].seconds = 3600


def far_path(rig):
    rig.sakuga.sequence.fit_path = True
    curve([(0, 0), (1e6, 0)], "POLY")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clips", "spoil", "path", "message"),
    [
        ([], None, "", "The sequence of 'Mannequin' is empty"),
        (SHORT, all_off, "", "The sequence of 'Mannequin' is empty"),
        (SHORT, no_action, "", "Clip 2 of 'Mannequin' has no action"),
        (SHORT, too_long, "", "over the limit"),
        (SHORT, far_path, "Path", "over the limit"),
        (SHORT, None, "Nowhere", "no object named 'Nowhere'"),
        (SHORT, None, "Mannequin", "'Mannequin' is not a curve"),
        (SHORT, lambda _: curve([(1, 1), (1, 1)], "POLY"), "Path", "'Path' has no length"),
        (SHORT, lambda _: curve([(1, 1)], "POLY"), "Path", "'Path' has no length"),
        (SHORT, lambda _: curve([(1, 1, 0), (1, 1, 5)], "POLY"), "Path", "'Path' has no length"),
        (
            SHORT,
            lambda _: scenes.add("Path", bpy.data.curves.new("", "CURVE")),
            "Path",
            "no length",
        ),
        (
            [("Wave", 0)],
            lambda _: curve(sequences.WINDING),
            "Path",
            "'Wave' cannot travel along 'Path'",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(clips, spoil, path, message):
    rig = listed(sequences.mannequin(), clips)
    if spoil:
        spoil(rig)
    before = measure.inventory(), rig.animation_data.action, rig.sakuga.sequence.path
    with pytest.raises(RuntimeError, match=message):
        sakuga.sequence_bake(path=path)
    assert (measure.inventory(), rig.animation_data.action, rig.sakuga.sequence.path) == before


@pytest.mark.slow
def test_what_cannot_be_a_clip_is_named():
    rig = sequences.mannequin()
    scenes.key(scenes.add("Ball"), "location", {1: (0, 0, 0)})
    sequence = baked(rig, SHORT)
    for name, message in (
        ("Nothing", "no action named 'Nothing'"),
        ("BallAction", "'BallAction' moves no bone of 'Mannequin'"),
        (sequence.name, "made from the sequence itself"),
    ):
        with pytest.raises(RuntimeError, match=message):
            sakuga.sequence_add(action=name)
    assert names(rig) == SHORT


@pytest.mark.slow
def test_a_second_bake_replaces_the_first_but_keeps_an_edited_one_and_all_clips():
    rig = sequences.mannequin()
    clips = {each.name: measure.keys(each) for each in bpy.data.actions}
    first = measure.keys(baked(rig, SHORT))
    measure.at(30)
    assert measure.keys(baked(rig, SHORT)) == first
    scenes.play(rig, "Wave")
    action = baked(rig, SHORT)
    assert len(bpy.data.actions) == len(clips) + 1
    scenes.curves(action)[0].keyframe_points[3].co.y += 0.1
    assert baked(rig, SHORT) != action
    assert action.use_fake_user
    assert {name: measure.keys(bpy.data.actions[name]) for name in clips} == clips


@pytest.mark.slow
def test_the_range_and_the_step_are_those_given():
    rig, scene = sequences.mannequin(), bpy.context.scene
    rig.sakuga.sequence.fit_range = True
    action = baked(rig, [("Walk", 3)], frame_start=11, frame_end=41, step=2)
    places = measure.over(range(11, 15), lambda: measure.head(rig, "hips")[1])
    assert action.frame_range[:] == (scene.frame_start, scene.frame_end) == (11, 41)
    assert places[0] == places[1] > places[2] == places[3]


def _move_point(path):
    path.data.splines[0].points[1].co.x += 2


EDITS = {
    "point": lambda rig, path: _move_point(path),
    "curve moved": lambda rig, path: scenes.change(path, location=(1, 0, 0)),
    "spline": lambda rig, path: scenes.change(path.data.splines[0], use_endpoint_u=False),
    "no path": lambda rig, path: scenes.change(rig.sakuga.sequence, path=None),
    "length": lambda rig, path: scenes.change(rig.sakuga.sequence.clips[0], seconds=2),
    "order": lambda rig, path: sakuga.sequence_move(direction="UP"),
    "removed": lambda rig, path: sakuga.sequence_remove(),
    "new ground": lambda rig, path: sequences.ground([(3, 0.2), (-9, 0.2)]),
}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_marks_it_out_of_date_and_update_all_follows_it(edit):
    rig, path = sequences.mannequin(), curve(sequences.WINDING)
    baked(rig, SHORT, path="Path")
    before = end_of(rig)
    assert not stale_afresh()
    EDITS[edit](rig, path)
    bpy.context.view_layer.update()
    assert stale() == {"Motion"}
    sakuga.update_all()
    assert not stale_afresh()
    assert measure.norm(end_of(rig) - before) > 0.02


@pytest.mark.slow
def test_renaming_scrubbing_and_far_scenery_leave_it_up_to_date():
    rig, path = sequences.mannequin(), curve(sequences.WINDING)
    baked(rig, SHORT, path="Path")
    path.name, bpy.data.actions["Walk"].name, rig.sakuga.sequence.active_clip = "Way", "Stroll", 0
    sequences.ground([(40, 0), (30, 0)])
    measure.at(20)
    assert not stale_afresh()


@pytest.mark.slow
def test_it_stays_when_its_path_is_deleted():
    rig, path = sequences.mannequin(), curve(sequences.WINDING)
    baked(rig, SHORT, path="Path")
    before = end_of(rig)
    scenes.select(path)
    bpy.ops.object.delete()
    sakuga.update_all()
    assert end_of(rig) == pytest.approx(before)


@pytest.mark.slow
def test_foot_lock_ik_and_sway_stack_on_it_and_follow_the_curve(scene):
    rig, path = scenes.mannequin(), curve(sequences.WINDING)
    scene.frame_end = 12
    baked(rig, SHORT, path="Path")
    sakuga.foot_lock()
    sakuga.ik_goal_add(bone="hand.R")
    scenes.select(rig)
    sakuga.ik_bake()
    sakuga.sway_setup()
    sakuga.sway_bake()
    before, count = end_of(rig), len(bpy.data.actions)
    path.location.x += 0.3
    bpy.context.view_layer.update()
    sakuga.update_all()
    assert end_of(rig) - before == pytest.approx((0.3, 0, 0), abs=0.005)
    assert (len(bpy.data.actions), stale_afresh()) == (count, set())
    assert len(rig.animation_data.action.pose_markers) == 2


@pytest.mark.slow
def test_the_guides_mark_where_each_clip_starts():
    rig = scenes.change(sequences.mannequin(), location=(5, 0, 0), rotation_euler=(0, 0, 1))
    curve(sequences.WINDING)
    action = baked(rig, path="Path")
    marks = np.array(next(filter(None, guides.lines(rig, ["starts"]).values())))
    for frame, mark in zip(sequences.starts(action), np.split(marks, 4), strict=True):
        measure.at(frame)
        assert measure.norm(mark[-2] - measure.head(rig, "hips") * (1, 1, 0)) < 0.06


@pytest.mark.slow
def test_another_armatures_action_is_retargeted_and_the_list_follows_a_new_retarget():
    source, rig = performers.figure("Other", "Walk").rig, performers.add("godette").rig
    clip = source.animation_data.action.name
    listed(rig, [(clip, 2)])
    assert rig.animation_data.action is None
    sakuga.retarget(source=source.name, contacts=False)
    assert rig.sakuga.sequence.clips[0].action == rig.animation_data.action


@pytest.mark.slow
def test_files_are_appended_in_order_and_a_library_is_offered():
    rig = sequences.mannequin()
    files = ("cmu_12_01_walk.bvh", "unitychan/Animations/unitychan_WIN00.fbx")
    sakuga.sequence_add_files(directory=scenes.asset(""), files=[{"name": each} for each in files])
    dress = scenes.asset("quaternius_dress.fbx")
    sakuga.sequence_add_files(filepath=dress, action="Female_Run", seconds=2)
    wanted = [("cmu_12_01_walk", 0), ("unitychan_WIN00", 0), ("Female_Run", 2)]
    assert names(rig) == [(f"{name} on Mannequin", seconds) for name, seconds in wanted]
    sakuga.sequence_add_files(filepath=dress)
    assert len(rig.sakuga.sequence.clips) == 3
    assert "Female_Walk on Mannequin" in bpy.data.actions
    assert rig.sakuga.sequence.clips[2].action.name == "Female_Run on Mannequin"
    with pytest.raises(RuntimeError, match="has no clip named 'Fly'"):
        sakuga.sequence_add_files(filepath=dress, action="Fly")
