"""Inputs that are easy to miss: fitted ranges, weights, the NLA, and other scenes."""

from dataclasses import dataclass
from typing import NamedTuple

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.bridge.data import buffers
from sakuga.jobs.update import auto_update
from sturdiness import studio
from sturdiness.studio import obj, stale

sakuga = bpy.ops.sakuga


def test_a_hash_depends_on_values_and_not_on_the_names_of_classes_or_fields():
    @dataclass
    class Before:
        start: int
        values: np.ndarray

    class After(NamedTuple):
        first: int
        numbers: np.ndarray

    many, other = np.zeros(5000), np.zeros(5000)
    other[2500] = 1
    hashes = [buffers.fingerprint([each]) for each in (Before(1, many), After(np.int64(1), many))]
    assert hashes[0] == hashes[1] != buffers.fingerprint([After(1, other)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fitted", "end", "wanted"), [(True, None, 9), (True, 3, 3), (False, None, 4)]
)
def test_a_fitted_range_follows_its_clip_until_the_user_sets_another(fitted, end, wanted):
    studio.load(studio.file_after())
    scene = bpy.context.scene
    scenes.select(obj("Hero"))
    sakuga.retarget_files(filepath=str(studio.FOLDER / "clip.bvh"), fit_range=fitted)
    scene.frame_end, scene.render.fps = end or scene.frame_end, 60
    sakuga.update_all()
    assert scene.frame_end == wanted  # Three intervals at 24 a second are 7.5 at 60.


def repaint():
    body = obj("Body")
    body.vertex_groups["spine"].add(range(len(body.data.vertices)), 1, "REPLACE")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bake", "name"), [("crowd_bake", "Hero Crowd"), ("lines_hull", "Body Hull")]
)
def test_repainted_weights_reach_a_result_as_they_reach_a_new_bake(bake, name):
    def shown():
        depsgraph = bpy.context.evaluated_depsgraph_get()
        measure.at(3)
        own = (
            each for each in depsgraph.object_instances if (each.parent or each.object).name == name
        )
        return np.concatenate(
            [
                [v.co[:] for v in each.object.data.vertices]
                for each in own
                if each.object.data.vertices
            ]
        )

    studio.load(studio.file_after(*studio.run_of(bake)))
    before = shown()
    repaint()
    sakuga.update_all()
    updated = shown()
    studio.perform(bake)
    assert np.allclose(updated, shown(), atol=1e-5)
    assert not np.allclose(updated, before, atol=1e-3)


def test_repainted_weights_of_a_collider_are_noticed(capfd):
    studio.load(studio.file_after("rigid_setup"))
    obj("Body").sakuga.is_collider = True
    sakuga.physics_bake()
    baked = obj("Box").animation_data.action.session_uid
    repaint()
    sakuga.update_all()
    assert obj("Box").animation_data.action.session_uid != baked


def strip_of(rig):
    animation = rig.animation_data
    strip = animation.nla_tracks.new().strips.new("Strip", 1, animation.action)
    animation.action = None
    return strip


@pytest.mark.parametrize(
    "change", [{"use_reverse": True}, {"blend_in": 2}, {"extrapolation": "NOTHING"}]
)
def test_the_settings_of_a_strip_are_inputs(change):
    studio.load(studio.file_after())
    strip = strip_of(obj("Source"))
    scenes.select(obj("Hero"))
    sakuga.retarget(source="Source")
    assert not stale()
    scenes.change(strip, **change)
    assert stale() == {"Motion"}


def test_a_muted_group_and_a_manual_range_of_a_clip_are_inputs():
    studio.load(studio.file_after(*studio.run_of("retarget")))
    clip = obj("Source").animation_data.action
    for block, change in (
        (scenes.curves(clip)[0].group, {"mute": True}),
        (clip, {"use_frame_range": True, "frame_end": 3}),
    ):
        sakuga.update_all()
        assert not stale()
        scenes.change(block, **change)
        clip.update_tag()
        assert stale() == {"Motion"}


def test_a_range_that_has_moved_away_replaces_the_bake():
    studio.load(studio.file_after(*studio.run_of("ik_bake")))
    names = set(bpy.data.actions.keys())
    scenes.change(bpy.context.scene, frame_end=14, frame_start=11)
    sakuga.update_all()
    assert not stale()
    assert set(bpy.data.actions.keys()) == names


def second_scene():
    first = bpy.context.scene
    second = scenes.change(first.copy(), name="Close-up", frame_end=6)
    bpy.context.window.scene = second
    return first


@pytest.mark.slow
@pytest.mark.parametrize("how", ["operator", "update_all"])
@pytest.mark.parametrize(
    "bake", ["ik_bake", "sway_bake", "cloth_bake", "physics_bake", "crowd_bake", "lines_generate"]
)
def test_a_bake_that_replaces_another_scenes_names_that_scene(bake, how, capfd):
    studio.load(studio.file_after(*studio.run_of(bake)))
    first = second_scene()
    assert stale()
    capfd.readouterr()
    studio.perform(bake if how == "operator" else "update_all")
    assert "The scene 'Scene' shares this bake" in capfd.readouterr().out
    assert not stale()
    bpy.context.window.scene = first
    assert stale_in_new_scene()


def stale_in_new_scene():
    bpy.context.scene.update_tag()
    return stale()


def test_a_scene_with_the_same_timing_shares_a_bake_in_silence(capfd):
    studio.load(studio.file_after(*studio.run_of("sway_bake")))
    bpy.context.scene.copy()
    obj("Hero").sakuga.sway.groups[0].gravity = 3
    sakuga.update_all()
    assert "shares" not in capfd.readouterr().out


def test_auto_update_says_that_it_has_replaced_another_scenes_bake():
    studio.load(studio.file_after(*studio.run_of("sway_bake")))
    obj("Hero").sakuga.sway.auto_update = True
    assert not stale()
    second_scene()
    assert stale_in_new_scene() == {"Sway"}
    assert "'Scene'" in str(auto_update.notices()[0].problem)
