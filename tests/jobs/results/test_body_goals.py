"""Body goals follow the animation, and keep the user's offsets from it."""

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.jobs.core import frame_ranges
from sakuga.jobs.ik import result, solve
from sturdiness import studio
from sturdiness.studio import obj, stale

sakuga = bpy.ops.sakuga
OFFSET = (-0.03, -0.04, 0.05)


def ends(rig):
    scene, names = bpy.context.scene, ("hand.L", "hand.R", "foot.L", "foot.R", "head")
    frames = range(scene.frame_start, scene.frame_end + 1)
    return measure.over(frames, lambda: [measure.head(rig, name) for name in names])


def add_goals(rig):
    scenes.select(rig)
    sakuga.ik_body_goals()
    rig.sakuga.ik.goals["hand.L"].target.location = OFFSET


def edit_clip(_, clip):
    for curve in scenes.curves(clip):
        curve.keyframe_points[-1].co.y += 0.15
        curve.update()
    clip.update_tag()


def lengthen(_, clip):
    for curve in scenes.curves(clip):
        curve.modifiers.new("CYCLES").mode_after = "MIRROR"
    bpy.context.scene.frame_end = 9


CHANGES = {
    "moved": lambda rig, _: scenes.change(rig, location=(2, 1, 0)),
    "parented": lambda rig, _: scenes.change(rig, parent=scenes.add("Cart", location=(0, 3, 1))),
    "clip": edit_clip,
    "longer": lengthen,
}


@pytest.mark.slow
@pytest.mark.parametrize("how", ["update_all", "ik_bake"])
@pytest.mark.parametrize("change", CHANGES)
def test_the_bake_is_the_changed_animation_with_the_offset(change, how):
    studio.load(studio.file_after())
    hero, clip = obj("Hero"), obj("Hero").animation_data.action
    CHANGES[change](hero, clip)
    wanted = ends(hero)
    wanted[:, 0] += OFFSET

    studio.load(studio.file_after())
    hero, clip = obj("Hero"), obj("Hero").animation_data.action
    add_goals(hero)
    sakuga.ik_bake()
    CHANGES[change](hero, clip)
    assert "Body Goals" in stale()
    getattr(sakuga, how)()
    assert not stale()
    assert np.abs(ends(hero) - wanted).max() < 2e-3


@pytest.mark.slow
def test_they_follow_a_retargeted_clip_to_another_rate():
    def walk(fps):
        studio.load(studio.file_after())
        bpy.context.scene.render.fps = fps
        scenes.select(obj("Hero"))
        sakuga.retarget_files(filepath=str(studio.FOLDER / "clip.bvh"), fit_range=True)
        return obj("Hero")

    wanted = ends(walk(60))
    wanted[:, 0] += OFFSET
    add_goals(hero := walk(24))
    sakuga.ik_bake()
    bpy.context.scene.render.fps = 60
    sakuga.update_all()
    assert not stale()
    assert np.abs(ends(hero) - wanted).max() < 2e-3


def test_solving_one_frame_does_not_move_the_goals_on():
    studio.load(studio.file_after())
    wanted = ends(hero := obj("Hero"))
    wanted[:, 0] += OFFSET
    add_goals(hero)
    for _ in range(2):
        sakuga.ik_solve()
        hero.location.x += 1
    sakuga.ik_bake()
    assert np.abs(ends(hero) - (2, 0, 0) - wanted).max() < 2e-3


def test_the_users_keys_on_a_target_stay_and_edited_deltas_are_theirs():
    studio.load(studio.file_after())
    add_goals(hero := obj("Hero"))
    keyed, edited = (hero.sakuga.ik.goals[name].target for name in ("hand.L", "hand.R"))
    scenes.key(keyed, "location", {1: (0, 0, 0), 4: (0, 0, 0.1)})
    edited.animation_data.drivers[0].keyframe_points[0].co.y += 0.02
    places = measure.over(
        [1, 4], lambda: [each.matrix_world.translation[:] for each in (keyed, edited)]
    )
    hero.location.y += 0.05
    sakuga.update_all()
    now = measure.over(
        [1, 4], lambda: [each.matrix_world.translation[:] for each in (keyed, edited)]
    )
    assert np.allclose(now - places, [(0, 0.05, 0), (0, 0, 0)], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_that_is_moved_away_does_not_drag_her_original(linked):
    studio.load(studio.file_after())
    add_goals(hero := obj("Hero"))
    sakuga.ik_bake()
    before = ends(hero)
    bpy.ops.object.duplicate(linked=linked)
    twin = scenes.change(bpy.context.object, location=(0, 3, 0))
    sakuga.update_all()
    assert not stale()
    assert np.abs(ends(hero) - before).max() < 1e-5
    assert np.abs(ends(twin) - (0, 3, 0) - before).max() < 2e-3


def test_their_targets_add_no_clip_to_an_export(tmp_path):
    studio.load(studio.file_after())
    bpy.data.batch_remove([obj("Source").animation_data.action, obj("Source")])
    add_goals(obj("Hero"))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    assert bpy.data.actions.keys() == ["HeroAction"]


def test_a_bake_that_is_stopped_at_any_point_leaves_the_goals_as_they_were():
    studio.load(studio.file_after("ik_body_goals"))
    hero, scene = scenes.change(obj("Hero"), location=(0, 1, 0)), bpy.context.scene
    for _ in result.run(scene, hero, solve.IKOptions.stored(hero), frame_ranges.whole(scene)):
        drivers = hero.sakuga.ik.goals[0].target.animation_data.drivers
        assert drivers.find("delta_location", index=1).evaluate(1) < 0.5
    assert drivers.find("delta_location", index=1).evaluate(1) > 0.5
