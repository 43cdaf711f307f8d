"""The handlers of Auto Update: they scan nothing, and a render never waits for ever."""

import threading

import bpy
import pictures
import pytest
import scenes
from sakuga.jobs.sway.result import SwayResult
from sakuga.jobs.update import auto_update, kinds
from sturdiness import studio
from sturdiness.studio import obj, stale


@pytest.fixture
def hair():
    studio.load(studio.file_after(*studio.run_of("sway_bake", "cloth_bake")))
    assert not stale()
    return obj("Hero").sakuga.sway.groups[0]


def start_render():
    thread = threading.Thread(target=auto_update._before_render, args=[bpy.context.scene])
    thread.start()
    return thread


def test_an_edit_does_not_look_for_results_until_the_timer_runs(hair, monkeypatch):
    looks, results = [], kinds.results
    monkeypatch.setattr(kinds, "results", lambda scene: looks.append(scene) or results(scene))
    scenes.change(hair, gravity=3)
    assert not looks
    assert stale() == {"Sway"} and looks


def test_a_render_thread_gets_its_bake_from_the_timer(hair):
    obj("Hero").sakuga.sway.auto_update = True
    old = obj("Hero").sakuga.sway.layer.session_uid
    scenes.change(hair, gravity=3)
    thread = start_render()
    while auto_update._state.render is None:
        assert thread.is_alive()
    auto_update._tick()
    thread.join(30)
    assert not thread.is_alive() and obj("Hero").sakuga.sway.layer.session_uid != old


def test_a_render_goes_on_with_a_warning_if_the_timer_never_runs(hair, monkeypatch, capfd):
    monkeypatch.setattr(auto_update, "LONGEST_START", 0.05)
    scenes.change(hair, gravity=3)
    thread = start_render()
    thread.join(30)
    assert not thread.is_alive()
    assert "Rendering before" in capfd.readouterr().out


def test_a_fault_in_one_result_is_listed_and_stops_no_other(hair, monkeypatch):
    monkeypatch.setattr(SwayResult, "key_of", lambda *_: 1 / 0)
    scenes.change(bpy.context.scene, frame_end=3)
    assert stale() == {"Sway", "Cloth"}


def test_a_render_from_a_script_names_sway_that_is_out_of_date(hair, capfd):
    hair.gravity = 3
    pictures.render(samples=1)
    assert "Sakuga | Warning | Hero | Out of date" in capfd.readouterr().out


def test_deleting_a_collider_is_noticed_by_the_hair(hair):
    obj("Floor").sakuga.is_collider = True
    bpy.ops.sakuga.update_all()
    assert not stale()
    bpy.data.objects.remove(obj("Floor"))
    assert "Sway" in stale()


def test_the_sway_layer_of_a_deleted_rig_is_not_saved(hair):
    bpy.data.batch_remove([obj("Hero")])
    studio.load(studio.save("without"))
    assert not [each for each in (*bpy.data.objects, *bpy.data.actions) if "Sway" in each.name]
