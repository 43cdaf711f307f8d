"""Which clips are exported, how they play, their sway, and the files."""

import bpy
import exports
import measure
import numpy as np
import pytest
import rigs
import scenes
import snapshots
from exports import named
from sakuga.jobs.web import export, rest_character

sakuga = bpy.ops.sakuga


def parts(document):
    """The names of the loops, of the idle clip and of the one-shot."""
    clips = document["clips"]
    special = (document[part] for part in ("idle", "oneShot"))
    return (
        [clip["name"] for clip in clips if clip["loop"]],
        *(None if number is None else clips[number]["name"] for number in special),
    )


@pytest.mark.slow
def test_a_mesh_stands_for_its_character_with_all_clips_in_their_parts(mannequin):
    scenes.select(mannequin.children[0])
    document = exports.data()
    assert (document["format"], document["version"], document["fps"]) == ("sakuga-web", 1, 24)
    assert exports.names(document["clips"]) == sorted(bpy.data.actions.keys())
    loops = ["Clap", "Guard", "Idle", "Idle Relaxed", "Run", "Sit", "Walk"]
    assert parts(document) == (loops, "Idle", "Wave")
    walk = exports.find(document["clips"], "Walk")
    assert (len(walk["matrices"]), walk["length"]) == (25, 24)
    scenes.play(mannequin, "Walk")
    assert exports.error(document, "Walk", (1, 8, 25)) < 1e-5


def test_settings_choose_clips_and_arguments_overrule_them():
    rig, _ = exports.worm()
    first, second, third = (exports.add_clip(rig, f"Take {number}") for number in (1, 2, 10))
    assert exports.names(exports.data()["clips"]) == ["Bend", "Take 1", "Take 2", "Take 10"]
    assert parts(exports.data()) == ([], None, "Bend")

    first.sakuga.web.export, second.sakuga.web.playback = False, "LOOP"
    scenes.change(rig.sakuga.web, idle=third, one_shot=first)
    assert parts(exports.data()) == (["Take 2", "Take 10"], "Take 10", "Bend")
    marked = exports.data(once=named("Take 2", "Take 10"), loop=named("Bend"))
    assert parts(marked) == (["Bend"], "Bend", "Take 2")
    chosen = exports.data(clips=named("Take 1"), idle="Bend")
    assert (exports.names(chosen["clips"]), parts(chosen)[1]) == (["Take 1", "Bend"], "Bend")

    sakuga.web_clips_tick(export=False)
    with pytest.raises(RuntimeError, match="No clip of 'Rig' is chosen"):
        exports.data()


@pytest.mark.slow
def test_half_way_bakes_and_another_rigs_input_are_left_out_unless_named(mannequin):
    scenes.play(scenes.without_crowd_clips(mannequin), "Walk")
    sakuga.foot_lock()
    half_way = mannequin.animation_data.action.name
    sakuga.ik_goal_add(bone="hand.L")
    sakuga.ik_bake()
    last = mannequin.animation_data.action.name

    sakuga.mannequin_add()
    twin = scenes.without_crowd_clips(bpy.context.object)
    exports.add_clip(twin, "Shuffle", bone="hips")
    sakuga.foot_lock()

    scenes.select(mannequin)
    own = {*scenes.BASIC_CLIPS, last}
    assert set(exports.names(exports.data()["clips"])) == own
    chosen = exports.data(clips=named(half_way, "Shuffle"))
    assert exports.names(chosen["clips"]) == [half_way, "Shuffle"]


def test_an_unnamed_clip_loops_if_it_ends_as_it_starts_and_an_attack_does_not():
    rig, _ = exports.worm()
    there_and_back = {1: (0, 0, 0), 5: (1, 0, 0), 9: (0, 0, 0)}
    for name in ("Action", "Sword_Attack", "Sword_Idle", "Idle", "Jump_Loop"):
        exports.add_clip(rig, name, keys=there_and_back)
    exports.add_clip(rig, "Death Pose", keys={1: (1, 0, 0)})
    loops = ["Action", "Death Pose", "Idle", "Jump_Loop", "Sword_Idle"]
    assert parts(exports.data()) == (loops, "Idle", "Bend")


def test_a_click_kills_the_character_only_if_it_has_no_other_one_shot():
    rig, _ = exports.worm()
    rig.animation_data.action.name = "Death"
    assert parts(exports.data())[2] == "Death"
    exports.add_clip(rig, "Punch")
    assert parts(exports.data())[2] == "Punch"


@pytest.mark.parametrize(
    ("name", "title"), [("Hana", "Hana"), ("花", "花"), ("★", "★"), ("Armature.001", "character")]
)
def test_the_title_is_the_files_name_if_the_rigs_says_nothing(name, title):
    exports.worm()[0].name = name
    assert exports.data()["name"] == title


def test_a_clip_has_no_other_clips_pose_but_keeps_what_none_keys():
    rig, _ = exports.worm()
    exports.add_clip(rig, "Slide")
    measure.at(13)
    rig.pose.bones["bone2"].scale = (2, 2, 2)
    document = exports.data()
    rig.pose.bones["bone0"].location = (0, 0, 0)
    scenes.play(rig, "Bend")
    assert exports.error(document, "Bend", (1, 9)) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("state", ["tweak", "solo", "blend", "hidden", "pose mode"])
def test_a_rig_as_it_was_left_exports_as_a_clean_one(state):
    rig, _ = exports.worm()
    slide, animation = exports.add_clip(rig, "Slide"), rig.animation_data
    clean = exports.data()
    track = animation.nla_tracks.new()
    track.strips.new("Slide", 30, slide).select = True
    animation.nla_tracks.active = track
    animation.use_tweak_mode, track.is_solo = state == "tweak", state == "solo"
    if state == "blend":
        scenes.change(animation, action_blend_type="ADD", action_influence=0.5)
    elif state == "pose mode":
        bpy.ops.object.mode_set(mode="POSE")
    elif state == "hidden":
        scenes.select(rig.children[0])
        rig.hide_viewport = True
    for clip, wanted in zip(exports.data()["clips"], clean["clips"], strict=True):
        assert clip["matrices"] == pytest.approx(wanted["matrices"], abs=1e-5)
    assert (animation.use_tweak_mode, track.is_solo) == (state == "tweak", state == "solo")


def test_the_timeline_plays_as_the_scene_does():
    rig, _ = exports.worm()
    animation = rig.animation_data
    animation.nla_tracks.new().strips.new("Bend", 10, animation.action).scale = 1.5
    animation.action = None
    document = exports.data(timeline=True)
    assert exports.names(document["clips"]) == ["Bend", "Timeline"]
    assert exports.error(document, "Timeline", (1, 15, 24)) < 1e-5


def test_a_character_without_clips_is_shown_in_its_pose():
    rig, _ = exports.worm()
    bpy.data.actions.remove(rig.animation_data.action)
    document = exports.data()
    assert [(each["name"], each["length"]) for each in document["clips"]] == [("Pose", 1)]
    assert exports.error(document, "Pose", [1]) < 1e-5


def test_the_view_follows_a_clip_that_travels_and_rests_for_one_that_does_not():
    rig, _ = exports.worm()
    exports.add_clip(rig, "Idle", keys={1: (0, 0, 0), 5: (0.1, 0, 0), 9: (0, 0, 0)})
    exports.add_clip(rig, "Dash", keys={1: (0, 0, 0), 49: (12, 0, 0)})
    document = exports.data()
    assert not np.ptp(exports.find(document["clips"], "Idle")["focus"], axis=0).any()
    for frame, focus in enumerate(exports.find(document["clips"], "Dash")["focus"], 1):
        assert np.abs(exports.skinned(document, "Dash", frame) - focus).max() < 1.5


def test_every_frame_fits_the_view_and_a_wild_clip_shrinks_no_other():
    rig, _ = exports.worm()
    exports.add_clip(rig, "Idle", keys={1: (0, 0, 0), 50: (0.02, 0, 0), 99: (0, 0, 0)})
    exports.add_clip(rig, "Hop", keys={1: (0, 0, 0), 3: (0, 0.5, 0), 5: (0, 0, 0)})
    exports.add_clip(rig, "Swell", path="scale", keys={1: (1, 1, 1), 3: (5, 5, 5), 5: (1, 1, 1)})
    document = exports.data(clips=exports.named("Idle", "Hop", "Swell"))
    idle, hop, _ = document["clips"]
    assert idle["size"] == hop["size"] == document["view"]["size"]
    assert 2.5 <= idle["size"][1] < 3
    for clip in document["clips"]:
        for frame, focus in enumerate(clip["focus"], 1):
            around = exports.skinned(document, clip["name"], frame) - focus
            assert (np.abs(around).max(0) < 0.501 * np.repeat(clip["size"], (2, 1))).all()


@pytest.fixture
def dancer(scene):
    """With a bead on each hair bone, and one on a bone that only copies the last of them."""
    rig = scenes.rig(rigs.body() + rigs.ponytail())
    scenes.key(rig.pose.bones["Hips"], "location", {1: (0, 0, 0), 7: (0.3, 0, 0), 13: (0, 0, 0)})
    scene.frame_end = 13
    sakuga.sway_setup()
    scenes.add_bones(rig, [("Copy", (0, 0, 0), (0, 0, 0.1), None)])
    scenes.change(
        rig.pose.bones["Copy"].constraints.new("COPY_TRANSFORMS"), target=rig, subtarget="Hair4"
    )
    for bone in (*rigs.swaying(rig), "Copy", "Hips"):
        exports.prop(rig, bone, bone)
    rig.animation_data.action.name = "Dance"
    return rig


@pytest.mark.slow
@pytest.mark.parametrize("playback", ["loop", "once"])
def test_each_clip_sways_as_its_own_bake_would(dancer, playback):
    exports.add_clip(dancer, "Other", "Hips")
    sakuga.sway_bake()
    before = snapshots.take()
    document = exports.data(**{playback: named("Dance")})
    assert not snapshots.since(before)

    scenes.play(dancer, "Dance")
    sakuga.sway_clear()
    frames = range(1, 14)
    assert exports.error(exports.data(sway=False), "Dance", frames) < 1e-5
    assert exports.error(document, "Dance", frames) > 0.02
    dancer.sakuga.world.loop = playback == "loop"
    sakuga.sway_bake()
    assert exports.error(document, "Dance", frames) < 1e-5


@pytest.mark.slow
def test_a_loops_sway_has_no_seam(dancer):
    gaps = []
    for playback in ("loop", "once"):
        document = exports.data(**{playback: named("Dance")})
        first, last = (exports.skinned(document, "Dance", frame) for frame in (1, 13))
        gaps.append(np.abs(first - last).max())
    assert gaps[0] < 1e-4 < 0.02 < gaps[1]


@pytest.mark.slow
def test_a_loop_that_is_no_cycle_does_not_whip_its_hair_at_the_cut(dancer):
    exports.add_clip(
        dancer, "Turn", "Hips", "rotation_quaternion", {1: (1, 0, 0, 0), 13: (1, 0, 1, 0)}
    )
    looped, once = (
        exports.data(clips=named("Turn"), **{playback: named("Turn")})
        for playback in ("loop", "once")
    )
    assert np.array_equal(looped["clips"][0]["matrices"], once["clips"][0]["matrices"])


@pytest.mark.slow
def test_flattened_sway_is_not_added_twice(dancer):
    sakuga.sway_to_action()
    assert exports.error(exports.data(), dancer.animation_data.action.name, (3, 9)) < 1e-5


def test_the_timeline_has_the_bake_that_the_scene_has(dancer):
    sakuga.sway_bake()
    dancer.sakuga.world.wind = (9, 0, 0)
    assert exports.error(exports.data(timeline=True), "Timeline", (3, 9)) < 1e-5


@pytest.mark.parametrize(
    ("given", "arguments", "written"),
    [
        ("a", {}, ["a.html"]),
        ("a.v2", {}, ["a.v2.html"]),
        ("a.json", {}, ["a.bin", "a.json"]),
        ("a.html", {"format": "JSON"}, ["a.bin", "a.json"]),
    ],
)
def test_the_suffix_and_the_format_agree(tmp_path, given, arguments, written):
    exports.worm()
    sakuga.export_web(filepath=str(tmp_path / given), **arguments)
    assert sorted(each.name for each in tmp_path.iterdir()) == written


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "no file name"),
        ("gone/a.html", "no folder"),
        ("taken.html", "cannot be written"),
        ("taken.json", "cannot be written"),
        ("long" * 80, "cannot be written"),
    ],
    ids=lambda text: text[:12],
)
def test_an_unwritable_path_is_named_and_leaves_no_file(tmp_path, name, message):
    exports.worm()
    taken = {tmp_path / "taken.html", tmp_path / "taken.json"}
    for folder in taken:
        folder.mkdir()
    with pytest.raises(RuntimeError, match=message):
        sakuga.export_web(filepath=f"{tmp_path}/{name}")
    assert set(tmp_path.iterdir()) == taken


def test_bad_input_gets_one_sentence(monkeypatch):
    rig, skin = exports.worm()

    def refused(message, **arguments):
        before = snapshots.take()
        with pytest.raises(RuntimeError, match=message) as caught:
            exports.data(**arguments)
        assert "Traceback" not in str(caught.value)
        assert not snapshots.since(before)

    refused("no clip named 'Fly'", clips=named("Fly"))
    refused("cannot both loop and play once", idle="Bend", one_shot="Bend")
    monkeypatch.setattr(export, "MAX_MATRICES", 26)
    refused("needs 27 matrices")
    monkeypatch.setattr(rest_character, "MAX_TRIANGLES", 63)
    refused("needs 64 triangles")
    monkeypatch.undo()
    skin.data.vertices[0].co.x = np.nan
    refused("'Tube' has .* not a number")
    skin.hide_render = True
    refused("no mesh that renders")
    rig.data.pose_position = "REST"
    refused("Rest Position")
