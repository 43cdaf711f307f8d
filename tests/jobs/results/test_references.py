"""A result holds its inputs themselves, so renaming, appending and duplicating are harmless."""

import random

import bpy
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs.update import auto_update
from sturdiness import studio
from sturdiness.studio import obj, stale

sakuga = bpy.ops.sakuga


def played(rig):
    return rig.animation_data.action


def joints(rig):
    return measure.over(range(1, 5), lambda: measure.tails(rig))


def depth(rig):
    action, count = played(rig), 0
    while action and action.sakuga.job:
        action, count = action.sakuga.source, count + 1
    return count


def bend(action, by=0.3):
    curve = next(each for each in scenes.curves(action) if "rotation" in each.data_path)
    curve.keyframe_points[-1].co.y += by
    curve.update()
    action.update_tag()


def problems():
    stale()
    return " ".join(str(each.problem) for each in auto_update.notices())


@pytest.fixture
def hero():
    """Retargeted, locked on a named ground, and reaching for a named target."""
    studio.load(studio.file_after(*studio.run_of("retarget", "foot_lock")))
    scenes.select(obj("Hero"))
    sakuga.ik_bake(bone="hand.L", target="Target")
    return obj("Hero")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_inputs_that_swap_their_names_give_what_they_gave_under_their_own(hero, seed):
    def change_and_update(source, target, floor, rig):
        bend(played(source))
        target.location.z += 0.1
        floor.location.z += 0.02
        sakuga.update_all()
        return joints(rig)

    path, names = studio.save("before"), ["Source", "Target", "Floor", "Hero", "Box"]
    blocks = [*map(obj, names)]
    for block in blocks:
        block.name += " for now"
    for block, name in zip(blocks, random.Random(seed).sample(names, 5), strict=True):
        block.name = name
    played(blocks[0]).name = "Another clip"
    hero.data.bones["hand.L"].name = "左手首"
    assert not stale()
    renamed = change_and_update(*blocks[:4])
    assert depth(hero) == 3 and not stale()

    studio.load(path)
    assert np.allclose(renamed, change_and_update(*map(obj, names[:4])), atol=1e-5)


def test_retargeting_a_layer_again_after_a_rename_replaces_it():
    studio.load(studio.file_after())
    hero = scenes.select(obj("Hero"))
    sakuga.retarget(source="Source", weight=0.5)
    once = joints(hero)
    played(obj("Source")).name = obj("Source").name = "Actor"
    sakuga.retarget(source="Actor", weight=0.5)
    assert depth(hero) == 1
    assert np.allclose(joints(hero), once, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("changes_rate", [False, True])
def test_an_appended_character_keeps_her_own_source_target_and_ground(hero, changes_rate):
    path = studio.save("hero")
    bpy.context.scene.render.fps += changes_rate
    sakuga.update_all()
    expected = joints(hero)
    studio.load(studio.file_after())
    bend(played(obj("Source")), 1)
    obj("Target").location.z, obj("Floor").location.z = 0.5, 0.1
    bpy.ops.wm.append(directory=f"{path}/Object", files=[{"name": "Hero"}, {"name": "Body"}])
    bpy.context.scene.render.fps += changes_rate
    sakuga.update_all()
    assert not stale()
    assert np.allclose(joints(obj("Hero.001")), expected, atol=1e-4)


def test_a_character_of_the_same_name_does_not_replace_an_appended_ones_clip():
    def retarget():
        scenes.select(obj("Hero"))
        sakuga.retarget_files(filepath=str(studio.FOLDER / "clip.bvh"))

    studio.load(studio.file_after())
    retarget()
    path, name = studio.save("hero"), played(obj("Hero")).name
    studio.load(studio.file_after())
    bpy.ops.wm.append(directory=f"{path}/Action", filename=name)
    appended = scenes.change(bpy.data.actions[name], use_fake_user=True).session_uid
    retarget()
    assert appended in {each.session_uid for each in bpy.data.actions}


def test_an_action_that_is_appended_by_itself_brings_no_object(hero):
    path, name = studio.save("hero"), played(hero).name
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{path}/Action", filename=name)
    assert name in bpy.data.actions
    assert not (bpy.data.objects or bpy.data.meshes or bpy.data.armatures)


def test_a_deleted_target_is_not_kept_in_the_saved_file(hero):
    scenes.select(obj("Target"))
    bpy.ops.object.delete()
    studio.load(studio.save("without"))
    assert "Target" not in bpy.data.objects


def test_a_character_duplicated_with_her_target_follows_the_copy_of_it(hero):
    before = joints(hero)
    scenes.select(obj("Target"), hero)
    bpy.ops.object.duplicate()
    obj("Target.001").location.z += 0.1
    sakuga.update_all()
    assert np.allclose(joints(hero), before, atol=1e-5)
    wrist = measure.head(obj("Hero.001"), "hand.L")
    assert np.allclose(wrist, obj("Target.001").location, atol=1e-3)


def test_a_clip_that_is_itself_a_result_is_followed_when_it_is_baked_again(hero):
    third = scenes.select(scenes.add("Third", hero.data, location=(4, 0, 0)))
    sakuga.retarget(source="Hero")
    names = set(bpy.data.actions.keys())
    obj("Target").location.z += 0.1
    scenes.select(hero)
    sakuga.ik_bake(bone="hand.L", target="Target")
    assert stale() == {"Motion"}
    sakuga.update_all()
    assert np.allclose(joints(third) - (4, 0, 0), joints(hero), atol=0.02)
    assert set(bpy.data.actions.keys()) == names


def delete(name):
    scenes.select(obj(name))
    bpy.ops.object.delete()


def push_down(rig):
    animation, action = rig.animation_data, played(rig)
    animation.nla_tracks.new().strips.new(action.name, int(action.frame_range[0]), action)
    animation.action = None


LOSSES = {
    "its source was deleted": lambda: delete("Source"),
    "source was deleted": lambda: bpy.data.actions.remove(played(obj("Source"))),
    "its target was deleted": lambda: delete("Target"),
    "target was deleted": lambda: bpy.data.objects.remove(obj("Target")),
    "its ground was deleted": lambda: delete("Floor"),
    "pushed down to the NLA": lambda: push_down(obj("Hero")),
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", LOSSES)
def test_a_result_that_cannot_be_made_again_is_listed_once_it_would_need_it(hero, cause, capfd):
    before = joints(hero)
    LOSSES[cause]()
    assert not stale()
    sakuga.update_all()
    assert np.allclose(joints(hero), before, atol=1e-5)
    bpy.context.scene.sakuga.step = 2
    capfd.readouterr()
    for _ in range(2):
        sakuga.update_all()
        assert cause in problems()
    assert "All is up to date" not in capfd.readouterr().out


def test_a_motion_file_is_followed_until_it_is_gone(tmp_path):
    studio.load(studio.file_after())
    hero, path = obj("Hero"), tmp_path / "take.bvh"

    def export():
        scenes.select(obj("Source"))
        bpy.ops.export_anim.bvh(filepath=str(path), frame_start=1, frame_end=4)
        scenes.select(hero)

    export()
    sakuga.retarget_files(filepath=str(path))
    first = joints(hero)
    bend(played(obj("Source")), -0.7)
    export()
    sakuga.update_all()
    assert not np.allclose(joints(hero), first, atol=0.01)

    path.unlink()
    before = snapshots.take()
    sakuga.update_all()
    assert not stale() and not snapshots.changes(before, snapshots.take())
    bpy.context.scene.render.fps = 60
    assert "'take.bvh' is gone" in problems()


def test_a_prop_whose_bake_was_pushed_down_is_not_baked_on_top_of_it():
    studio.load(studio.file_after(*studio.run_of("physics_bake")))
    push_down(box := obj("Box"))
    assert not stale()
    box.sakuga.physics.velocity = (1, 0, 0)
    sakuga.update_all()
    assert played(box) is None and "pushed down" in problems()


@pytest.mark.slow
def test_flattened_sway_is_listed_when_the_motion_beneath_it_changes():
    studio.load(studio.file_after(*studio.run_of("retarget", "sway_to_action")))
    assert not stale()
    bend(played(obj("Source")))
    sakuga.update_all()
    assert "Sway to Action" in problems()
    studio.perform("sway_to_action")
    assert not stale()


def test_each_of_several_clips_is_watched_once_it_plays():
    studio.load(studio.file_after())
    spare = scenes.change(played(obj("Source")).copy(), name="Spare", use_fake_user=True)
    hero = scenes.select(obj("Hero"))
    sakuga.retarget(source="Source", all_actions=True)
    scenes.play(hero, "Spare on Hero")
    assert not stale()
    bend(spare)
    assert stale() == {"Motion"}


@pytest.mark.slow
@pytest.mark.parametrize("is_stashed", [False, True])
def test_update_all_reaches_the_clips_that_are_not_played(is_stashed):
    def retarget():
        scenes.select(hero)
        sakuga.retarget(source="Source", all_actions=True)

    studio.load(studio.file_after())
    hero = obj("Hero")
    clip = scenes.change(played(obj("Source")).copy(), name="Spare", use_fake_user=True)
    retarget()
    backup = scenes.change(bpy.data.actions["Spare on Hero"].copy(), use_fake_user=True)
    if is_stashed:
        track = scenes.change(hero.animation_data.nla_tracks.new(), mute=True)
        track.strips.new("Spare", 1, bpy.data.actions["Spare on Hero"])
    playing, pose, old = played(hero), joints(hero), measure.keys(backup)
    names = bpy.data.actions.keys()
    bend(clip)
    sakuga.update_all()
    assert played(hero) == playing and np.array_equal(joints(hero), pose)
    assert bpy.data.actions.keys() == names and measure.keys(backup) == old
    updated = measure.keys(bpy.data.actions["Spare on Hero"])
    retarget()
    assert old != updated == measure.keys(bpy.data.actions["Spare on Hero"])


def test_a_clip_that_is_not_played_and_cannot_be_made_again_is_listed_until_accepted():
    studio.load(studio.file_after(*studio.run_of("retarget")))
    scenes.play(obj("Hero"), "HeroAction")
    delete("Source")
    bpy.context.scene.render.fps = 30
    sakuga.update_all()
    assert "source was deleted" in problems()
    sakuga.results_accept()
    assert not stale()


def test_a_copy_that_the_user_has_made_of_a_result_is_not_replaced():
    studio.load(studio.file_after(*studio.run_of("retarget")))
    backup = scenes.change(played(obj("Hero")).copy(), use_fake_user=True).session_uid
    obj("Hero").animation_data.action = None
    studio.perform("retarget")
    assert backup in {each.session_uid for each in bpy.data.actions}


@pytest.mark.parametrize("edit", ["name", "asset"])
def test_a_labelled_result_is_kept_and_is_not_built_on(edit):
    studio.load(studio.file_after())
    hero = scenes.select(obj("Hero"))
    sakuga.ik_bake(bone="hand.L", target="Target", weight=0.5)
    once, old = joints(hero), played(hero)
    scenes.change(old, name="Mine") if edit == "name" else old.asset_mark()
    sakuga.ik_bake(bone="hand.L", target="Target", weight=0.5)
    assert played(hero) != old and old.use_fake_user
    assert np.allclose(joints(hero), once, atol=1e-5)


def test_choices_for_export_pass_to_the_next_bake(hero):
    played(hero).use_fake_user, played(hero).sakuga.web.playback = True, "ONCE"
    obj("Target").location.z += 0.1
    sakuga.update_all()
    assert not stale()
    assert (played(hero).use_fake_user, played(hero).sakuga.web.playback) == (True, "ONCE")


@pytest.mark.slow
def test_an_accepted_result_stays_as_it_is_and_is_listed_again_after_the_next_change(hero):
    delete("Source")
    bpy.context.scene.render.fps = 30
    sakuga.update_all()
    assert "source was deleted" in problems()
    before = joints(hero)
    obj("Target").location.z += 0.1
    sakuga.results_accept()
    assert problems() == "Out of date"  # The IK, which can be baked again.
    assert np.array_equal(joints(hero), before)
    sakuga.update_all()
    assert not stale()
    bpy.context.scene.render.fps = 60
    assert "source was deleted" in problems()
