"""Results in a project that is moved, linked into another, or opened on another computer."""

import shutil
from dataclasses import replace

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.jobs.results import input_key
from sakuga.jobs.sway.result import SwayResult
from sakuga.jobs.update import auto_update
from sakuga.solvers.progress import finish
from sturdiness import situations, studio
from sturdiness.studio import obj, stale
from sturdiness.test_migration import SHOT

sakuga = bpy.ops.sakuga


def joints(rig):
    return measure.over(range(1, 5), lambda: measure.tails(rig))


def new_file():
    bpy.ops.wm.read_homefile(use_empty=True)
    return scenes.change(bpy.context.scene, frame_end=studio.FRAMES)


@pytest.mark.parametrize("how", ["open", "append"])
def test_a_motion_file_is_found_where_it_was_moved_with_its_project(how, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    (old / "clips").mkdir(parents=True)
    studio.load(studio.file_after())
    scenes.select(obj("Hero"))
    sakuga.retarget_files(filepath=shutil.copy(studio.FOLDER / "clip.bvh", str(old / "clips")))
    bpy.ops.wm.save_as_mainfile(filepath=str(old / "shot.blend"))
    old.rename(new)
    if how == "open":
        studio.load(new / "shot.blend")
    else:  # Which leaves no object active.
        new_file()
        bpy.ops.wm.append(directory=f"{new}/shot.blend/Object", filename="Hero")
    count, bpy.context.scene.render.fps = len(bpy.data.actions), 48
    sakuga.update_all()
    assert not stale() and len(bpy.data.actions) == count
    assert np.ptp(obj("Hero").animation_data.action.frame_range) == 2 * (studio.FRAMES - 1)


def shot_of_this_format():
    studio.load(SHOT)
    return studio.save("upgraded")


@pytest.mark.slow
@pytest.mark.parametrize("library", [shot_of_this_format, lambda: SHOT])
def test_the_motion_of_a_library_override_is_updated_as_that_of_its_original(library):
    def moved_and_updated():
        assert not {"Motion", "Body Goals"} & stale()
        own = bpy.context.scene.objects
        own["Target"].location.z += 0.1
        own["Dancer"].location.y += 1
        assert "Motion" in stale()
        sakuga.update_all()
        return [joints(own["Hero"]), joints(own["Dancer"])]

    with pytest.MonkeyPatch.context() as patch:
        path = library()
        patch.setattr(auto_update.migration, "run", lambda: None)  # It stays in its format.
        studio.load(path)
        situations._shut_away(list(bpy.context.scene.objects))
        path = studio.save("cast")
    scene = new_file()
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Shut"]
    wanted.collections[0].override_hierarchy_create(
        scene, bpy.context.view_layer, do_fully_editable=True
    )
    overridden = moved_and_updated()
    studio.load(studio.save("overridden"))
    assert "Motion" not in stale()
    assert not any("console" in str(each.problem) for each in auto_update.notices())
    studio.load(SHOT)
    body = ["hair" not in name for name in obj("Hero").pose.bones.keys()]
    difference = np.subtract(overridden, moved_and_updated())
    assert np.abs(difference[:, :, body]).max() < 1e-4


def test_an_appended_prop_is_listed_once_the_scene_is_unlike_its_own():
    path = studio.file_after(*studio.run_of("physics_bake"))
    scene = new_file()
    scene.sakuga.physics.pre_roll = 0
    bpy.ops.wm.append(directory=f"{path}/Object", filename="Box")
    assert not stale()
    action, scene.render.fps = obj("Box").animation_data.action, 60
    sakuga.update_all()
    assert stale() == {"Physics"} and obj("Box").animation_data.action == action
    sakuga.results_accept()
    assert not stale()


def test_the_last_bit_that_processors_compute_differently_outdates_no_sway():
    studio.load(studio.file_after(*studio.run_of("sway_bake")))
    result = SwayResult(bpy.context.scene, obj("Hero"))
    inputs = finish(result.read(result.frame_range))

    def key(error):
        world = replace(inputs.world, carriers=inputs.world.carriers + error)
        return result.key_of(replace(inputs, world=world), result.frame_range)

    assert key(-4e-16) == key(0) == key(4e-16) != key(1e-5)


@pytest.mark.parametrize(("operator", "label"), [("sway_bake", "Sway"), ("cloth_bake", "Cloth")])
@pytest.mark.parametrize(
    ("is_other_build", "move", "is_stale"),
    [(True, 0, False), (True, 2e-6, False), (True, 1e-3, True), (False, 2e-6, True)],
)
def test_another_builds_rounding_outdates_no_simulation_but_an_edit_does(
    monkeypatch, operator, label, is_other_build, move, is_stale
):
    studio.load(studio.file_after(*studio.run_of(operator)))
    assert label not in stale()
    if is_other_build:
        monkeypatch.setattr(input_key, "_THIS_BUILD", "another")
    for each in bpy.context.scene.objects:
        if each.type != "EMPTY" and not each.parent:
            each.delta_location.x += move
    assert (label in stale()) == is_stale
