"""Layers, travel, timing, libraries and pairs; and what a run leaves as it was."""

import bpy
import measure
import numpy as np
import performers
import pytest
import rigs
import scenes
import snapshots
import walkers
from mathutils import Quaternion
from performers import apart, both, figure, limb_error, retarget

sakuga = bpy.ops.sakuga
FRAMES = range(1, 26, 3)
UPPER = ("spine", "chest", "head", "upper_arm.L", "hand.R")
LOWER = ("hips", "thigh.L", "shin.R", "foot.R")


def own(actor, names, frames=FRAMES):
    return measure.over(
        frames, lambda: [actor.rig.pose.bones[n].matrix_basis.copy() for n in names]
    )


def hips(actor, frames=FRAMES):
    return measure.over(frames, lambda: measure.head(actor.rig, "hips"))


def traveller():
    """Walks for two seconds at 1 m/s, carried by its object."""
    source = figure("Source", "Walk")
    source.rig.animation_data.action.use_frame_range = False
    scenes.key(source.rig, "location", {1: (5, 0, 0), 49: (5, -2, 0)})
    return source


@pytest.mark.parametrize(
    ("mask", "taken", "kept"), [("UPPER", UPPER, LOWER), ("LOWER", LOWER, UPPER)]
)
def test_a_mask_takes_its_part_and_ignores_the_keys_outside_it(mask, taken, kept):
    source, target = figure("Source", "Kick"), figure(clip="Walk")
    before = own(target, kept, range(1, 60))
    retarget(source, target, mask=mask)
    assert np.allclose(own(target, taken), own(source, taken), atol=1e-4)
    assert np.allclose(own(target, kept, range(1, 60)), before, atol=1e-6)


def test_selected_bones_with_a_weight_go_part_of_the_way():
    source, target = figure("Source"), figure()
    for actor, degrees in ((source, 80), (target, 20)):
        for name in ("forearm.L", "forearm.R"):
            turn = {1: Quaternion((1, 0, 0), np.radians(degrees))}
            scenes.key(actor.rig.pose.bones[name], "rotation_quaternion", turn)
    scenes.select(target.rig)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.object.select_pattern(pattern="forearm.L", extend=False)
    for _ in range(2):
        sakuga.retarget(source="Source", mask="SELECTED", weight=0.25)
    angles = [target.rig.pose.bones[f"forearm.{side}"].rotation_quaternion.angle for side in "LR"]
    assert np.allclose(np.degrees(angles), (35, 20), atol=0.01)
    assert bpy.context.mode == "POSE"


def test_a_layer_starts_at_its_offset_and_fades_in_and_out_around_its_clip():
    source, target = figure("Source", "Kick"), figure(clip="Walk")
    bpy.context.scene.frame_end = 100
    last = int(source.rig.animation_data.action.frame_range[1])
    far = [*range(1, 15), *range(last + 26, 100)]
    before = own(target, UPPER, far)
    retarget(source, target, mask="UPPER", offset=20)
    assert np.allclose(own(target, UPPER, [21, 35]), own(source, UPPER, [1, 15]), atol=1e-4)
    assert np.allclose(own(target, UPPER, far), before, atol=1e-5)
    turns = own(target, UPPER, [*range(12, 22)])[..., :3, :3]
    assert apart(turns[1:], turns[:-1]).max() < 10


@pytest.mark.slow
@pytest.mark.parametrize("mask", ["UPPER", "LOWER"])
def test_a_steady_upper_body_ignores_the_sway_of_the_pelvis(mask):
    still, swaying = figure("Still"), figure("Swaying")
    scenes.key(
        still.rig.pose.bones["chest"], "rotation_quaternion", dict.fromkeys((1, 25), (1, 0.1, 0, 0))
    )
    sway = {f: Quaternion((0, 1, 1), 0.3 * np.sin(2 * np.pi * (f - 1) / 24)) for f in range(1, 26)}
    scenes.key(swaying.rig.pose.bones["hips"], "rotation_quaternion", sway)
    source, target = (still, swaying) if mask == "UPPER" else (swaying, still)
    for steady, least, most in ((False, 15, 20), (True, 0, 0.1)):
        retarget(source, target, mask=mask, steady=steady)
        chest = measure.over(FRAMES, lambda: target.turn("chest"))
        assert least <= apart(chest, chest[0]).max() < most


@pytest.mark.slow
def test_travel_is_scaled_and_goes_on_the_hips_on_the_root_or_nowhere():
    source, target, frames = traveller(), figure(scale=(2, 2, 2)), range(1, 50)
    wanted = 2 * (hips(source, frames) - (5, 0, 0))
    path = np.outer(np.linspace(0, 1, 49), (0, -4, 0))
    for travel, of_hips, of_root in (("HIPS", 0, 0), ("ROOT", 0, 1), ("IN_PLACE", 1, 0)):
        retarget(source, target, travel=travel)
        assert np.allclose(hips(target, frames), wanted - of_hips * path, atol=1e-3)
        root = measure.over(frames, lambda: measure.head(target.rig, "root"))
        assert np.allclose(root, of_root * path, atol=1e-3)


def test_arm_spread_swings_both_arms_outward():
    source, target = figure("Source"), figure()
    scenes.key(source.rig.pose.bones["hips"], "rotation_quaternion", {1: Quaternion((0, 1, 0), 1)})
    retarget(source, target, arm_spread=np.radians(15))
    wrists = both(source, target, lambda actor: actor.joints()[2:, 2])[:, 0]
    assert np.diff(measure.norm(wrists[:, 0] - wrists[:, 1])) > 0.1
    assert np.allclose(limb_error(source, target)[0], [[0], [0], [15], [15]], atol=0.3)


def is_retargeted_at_random(seed):
    """With random corrections and options. It must give numbers, or else a message."""
    bpy.ops.wm.read_homefile(use_empty=True)
    random = np.random.default_rng(seed)
    source, target = figure("Source", "Kick"), figure(clip="Run")
    names = target.rig.pose.bones.keys()
    roles = [name for name in names[1:] if not name.startswith("eye")]
    for rig in (source.rig, target.rig):
        scenes.select(rig)
        for role in random.choice(roles, random.integers(3)):
            sakuga.humanoid_assign(role=role, bone=random.choice(["", *names]))
    for bone in random.choice(names, random.integers(4)):
        target.rig.sakuga.retarget.pair_of(str(bone)).source = random.choice(["", *names])
    options = {
        "mask": random.choice(["ALL", "UPPER", "LOWER"]),
        "travel": random.choice(["HIPS", "ROOT", "IN_PLACE"]),
        "weight": random.choice([0, 0.5, 1]),
        "arm_spread": random.uniform(-1, 1),
        **{name: bool(random.integers(2)) for name in ("steady", "foot_lock")},
        "contacts": seed % 4 > 0,
    }
    try:
        keys = measure.keys(retarget(source, target, **options))
    except RuntimeError as error:
        assert "Traceback" not in str(error), seed
        return False
    values = [point[1] for curve in keys.values() for point in curve]
    assert values, seed
    assert np.isfinite(values).all(), seed
    return True


@pytest.mark.slow
def test_most_random_corrections_and_options_give_numbers_and_the_rest_a_message():
    assert sum(map(is_retargeted_at_random, range(30))) >= 20


@pytest.mark.slow
def test_a_winding_capture_stays_in_place():
    target = figure()
    retarget(performers.add("jumps"), target, travel="IN_PLACE", source_fps=120)
    track = hips(target, range(1, 550, 3))
    assert measure.norm(track[:, :2]).max() < 0.35
    assert np.ptp(track[:, 2]) > 0.25


@pytest.mark.slow
def test_foot_lock_plants_the_feet_of_another_build():
    source, target = traveller(), figure()
    source.rig.animation_data.action.layers[0].strips[0].channelbags[0].fcurves.find(
        "location", index=1
    ).keyframe_points[1].co.y = -1.6
    slides = []
    for foot_lock in (False, True):
        retarget(source, target, foot_lock=foot_lock)
        slides.append(walkers.skating(walkers.legs(target.rig, range(1, 50))))
    assert slides[0] > 0.03
    assert slides[1] < 5e-4


def test_the_whole_clip_comes_across_at_its_rate_and_the_range_can_fit_it(scene):
    source, target = performers.add("walk"), figure()
    assert retarget(source, target).frame_range[:] == (1, 524)
    assert scene.frame_end == 24
    action = retarget(source, target, source_fps=120, fit_range=True)
    assert action.frame_range[:] == (scene.frame_start, scene.frame_end) == (1, 106)
    fast = measure.over([3, 41, 106], target.joints)
    slow = measure.over([11, 201, 524], source.joints)
    assert measure.degrees(np.diff(fast, axis=2), np.diff(slow, axis=2)).max() < 0.1


def test_a_clip_that_repeats_still_does():
    source, target = figure("Source", "Run"), figure()
    retarget(source, target)
    assert limb_error(source, target, [-7, 30, 75]).max() < 0.1


def test_on_twos_each_pose_is_held():
    source, target = figure("Source", "Run"), figure()
    retarget(source, target, step=2)
    assert np.allclose(own(target, LOWER, [3, 4, 5]), own(source, LOWER, [3, 3, 5]), atol=1e-4)


def test_a_source_that_plays_nla_strips():
    source, target = figure("Source", "Kick"), figure()
    animation = source.rig.animation_data
    strip = animation.nla_tracks.new().strips.new("Late", 40, animation.action)
    animation.action = None
    assert retarget(source, target).frame_range[:] == (40, strip.frame_end)
    assert limb_error(source, target, [45, 55]).max() < 0.1


@pytest.mark.slow
def test_a_library_is_converted_once_each_under_its_own_names():
    source, target = performers.add("ual"), performers.add("godette")
    clips = bpy.data.actions.keys()
    for _ in range(2):
        playing = retarget(source, target, all_actions=True)
    assert playing.name == "Sword_Attack on godette"
    assert len(clips) == 46
    assert set(bpy.data.actions.keys()) == {*clips, *(f"{clip} on godette" for clip in clips)}
    retarget(source, target, action="Walk_Loop")
    for clip in ("Crouch_Fwd_Loop", "Death01", "Walk_Loop"):
        assert bpy.data.actions[f"{clip} on godette"].use_fake_user
        scenes.play(source.rig, clip)
        scenes.play(target.rig, f"{clip} on godette")
        assert limb_error(source, target).max() < 1


@pytest.mark.slow
def test_a_library_of_layers_all_lie_on_the_same_motion():
    source, target = figure("Source", "Kick"), figure()
    rigs.dance(target.rig, bone="hips")
    before = own(target, LOWER)
    for _ in range(2):
        retarget(source, target, all_actions=True, mask="UPPER", weight=0.5)
    halves = own(target, UPPER)
    assert len(bpy.data.actions) == 15
    assert np.allclose(
        apart(halves[..., :3, :3], np.eye(3)) * 2,
        apart(own(source, UPPER)[..., :3, :3], np.eye(3)),
        atol=0.05,
    )
    scenes.play(target.rig, "Run on Figure")
    assert np.allclose(own(target, LOWER), before, atol=1e-6)


@pytest.mark.slow
def test_both_rigs_and_old_actions_are_untouched_and_an_edited_result_is_kept():
    source, target = figure("Source", "Kick"), figure(clip="Run", location=(1, 2, 3))
    old = target.rig.animation_data.action
    old.use_fake_user = False

    def state():
        kept = [each for each in bpy.data.actions if " on " not in each.name]
        return [
            [(performers.rests(each), each.rig.matrix_world.copy()) for each in (source, target)],
            [measure.keys(action) for action in kept],
            source.rig.animation_data.action,
        ]

    before = state()
    retarget(source, target)
    first = retarget(source, target)
    assert first.name == "Kick on Figure"
    assert old.use_fake_user
    scenes.curves(first)[0].keyframe_points[2].co.y += 0.1
    assert retarget(source, target) != first
    assert first.use_fake_user
    assert state() == before


def test_the_characters_object_keeps_moving_as_it_did():
    source, target = figure("Source", "Kick"), figure(clip="Walk")
    scenes.key(target.rig, "location", {1: (0, 0, 0), 21: (5, 0, 0)})
    scenes.key(target.rig.pose.bones["root"], "location", {1: (0, 0, 0), 21: (1, 0, 0)})
    for _ in range(2):
        assert retarget(source, target).name == "Kick on Figure"
    assert np.allclose(
        hips(target, [1, 21]) - hips(source, [1, 21]), [(0, 0, 0), (5, 0, 0)], atol=1e-4
    )


def test_a_clip_is_read_from_the_sources_own_slot():
    other, source, target = figure("Other", "Kick"), figure("Source"), figure()
    action = other.rig.animation_data.action
    animation = source.rig.animation_data_create()
    animation.action, animation.action_slot = action, action.slots.new("OBJECT", "Source")
    scenes.key(source.rig.pose.bones["head"], "rotation_quaternion", {1: Quaternion((1, 0, 0), 1)})
    animation.action = None
    retarget(source, target, action=action.name)
    assert np.allclose(own(target, UPPER + LOWER), own(source, UPPER + LOWER), atol=1e-4)


def test_the_last_clips_pose_does_not_linger():
    source, target = figure("Source", "Kick"), figure()
    scenes.key(target.rig.pose.bones["root"], "location", {1: (1, 0, 0)})
    scenes.key(target.rig.pose.bones["shin.L"], "scale", {1: (2, 2, 2)})
    measure.at(1)
    retarget(source, target)
    assert np.allclose(*both(source, target, performers.Performer.joints), atol=1e-4)


def test_a_scale_that_no_clip_keys_stays():
    source, target = figure("Source", "Kick"), figure(clip="Run")
    target.rig.pose.bones["head"].scale = (2, 2, 2)
    retarget(source, target)
    assert target.rig.pose.bones["head"].scale[:] == (2, 2, 2)
    assert apart(*both(source, target, lambda actor: actor.turn("head"))).max() < 0.1


@pytest.mark.slow
def test_the_source_may_be_selected_stored_or_the_only_one_that_moves():
    run, target = figure("Runner", "Run"), figure()
    scenes.select(target.rig)
    sakuga.retarget()
    assert target.rig.sakuga.retarget.source == run.rig
    kick = figure("Kicker", "Kick")
    scenes.select(target.rig, kick.rig)
    sakuga.retarget()
    assert limb_error(kick, target).max() < 0.1
    scenes.select(target.rig).sakuga.retarget.action = bpy.data.actions["Walk"]
    sakuga.retarget()
    assert target.rig.animation_data.action.name == "Walk on Figure"
    for _ in range(2):
        assert retarget(run, target).name == "Run on Figure"


def test_corrected_pairs_are_used_and_travel_in_a_preset():
    source, target = figure("Source", "Kick"), figure()
    name = "頭\"'\\"
    source.rig.data.bones["toe.L"].name = name
    scenes.select(target.rig)
    sakuga.retarget_pairs(source="Source")
    pairs = target.rig.sakuga.retarget.pairs
    assert (pairs["shin.L"].source, pairs["root"].source) == ("shin.L", "")
    pairs["head"].source, pairs["forearm.L"].source = name, ""
    sakuga.retarget_preset_add(name="Odd")

    other = figure("Other")
    preset = bpy.utils.preset_find("Odd", "sakuga/pairs")
    bpy.ops.script.execute_preset(filepath=preset, menu_idname="SAKUGA_MT_retarget_presets")
    retarget(source, other)
    measure.at(15)
    assert apart(other.turn("head"), source.turn(name)) < 0.1
    assert other.rig.pose.bones["forearm.L"].rotation_quaternion.angle == 0
    sakuga.retarget_pairs(reset=True)
    assert other.rig.sakuga.retarget.pairs["head"].source == "head"


def test_two_strangers_are_paired_by_hand():
    source = scenes.rig(scenes.chain("a", [(0, 0, z) for z in range(4)]), "Source")
    target = scenes.rig(scenes.chain("rope", [(0, 0, z) for z in range(4)]), "Target")
    scenes.key(source.pose.bones["a1"], "rotation_quaternion", {1: Quaternion((1, 0, 0), 1)})
    with pytest.raises(RuntimeError, match="'Source' and 'Target' have no bones in common"):
        sakuga.retarget(source="Source")
    sakuga.retarget_pairs(source="Source")
    target.sakuga.retarget.pairs["rope1"].source = "a1"
    sakuga.retarget()
    assert np.allclose(measure.tails(target), measure.tails(source), atol=1e-5)


def test_bad_input_is_named_and_changes_nothing():
    source, still, target = figure("Source", "Kick"), figure("Still"), figure(clip="Run")
    fish = scenes.rig(scenes.chain("Fin", [(0, y, 0) for y in range(9)]), "Fish")
    fish.data.bones["Fin0"].name = "Head"
    scenes.key(fish.pose.bones["Fin1"], "location", {1: (0, 0, 0)})
    scenes.add("Lamp")
    scenes.select(target.rig)

    def refused(message, **arguments):
        before = snapshots.take()
        with pytest.raises(RuntimeError, match=message):
            sakuga.retarget(**{"source": "Source", **arguments})
        assert not snapshots.since(before)

    refused("Choose a Source", source="")
    refused("no object named 'Nobody'", source="Nobody")
    refused("'Lamp' is no armature", source="Lamp")
    refused("'Figure' cannot be its own source", source="Figure")
    refused("'Still' has no animation", source=still.rig.name)
    refused("'Fish' and 'Figure' have too few bones in common", source="Fish")
    refused("no action named 'Jig'", action="Jig")
    refused("'FishAction' moves no bone of 'Source'", action="FishAction")
    refused("No bone of 'Figure' is selected", mask="SELECTED")
    refused("raise the Offset by 9", offset=-10, fit_range=True)
    refused("shorten it", source_fps=0.001)
    source.rig.pose.bones["shin.L"].scale = (0, 0, 0)
    refused("'shin.L' has a scale of zero")
    source.rig.pose.bones["shin.L"].scale = (1, 1, 1)
    source.rig.data.pose_position = "REST"
    refused("'Source' is in Rest Position")
