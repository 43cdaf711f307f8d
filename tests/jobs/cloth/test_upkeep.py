"""Auto Update, and bakes that are out of date."""

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.jobs.update import auto_update
from sakuga.messages import from_json
from sheets import baked, ball, sheet

sakuga = bpy.ops.sakuga


def settled(obj):
    """The cloth's problem, once the timer has nothing left to do."""
    while auto_update._tick() is not None:
        pass
    return str(from_json(obj.sakuga.cloth.problem) or "")


@pytest.fixture
def cloth(scene):
    scene.frame_end = 12
    obj, _ = sheet(6)
    baked(obj, [12])
    assert not settled(obj)
    return obj


@pytest.mark.slow
def test_an_edited_mesh_is_reported_until_it_is_baked_again(cloth):
    cloth.data.vertices[0].co.x -= 0.1
    cloth.data.update()
    assert settled(cloth) == "Out of date"
    sakuga.cloth_bake()
    assert not settled(cloth)


def test_a_mesh_with_other_vertices_plays_no_stale_offsets(cloth):
    cloth.data.vertices.add(1)
    cloth.data.update()
    assert settled(cloth) == "Out of date"
    assert not measure.over([12], lambda: measure.vertices(cloth))[..., 2].any()


CHANGES = {
    "setting": lambda obj: scenes.change(obj.sakuga.cloth, gravity=0.2),
    "key": lambda obj: scenes.key(obj, "location", {1: (0, 0, 0), 12: (0, 1, 0)}),
    "wind": lambda obj: scenes.change(obj.sakuga.world, wind=(0, 0, 9)),
    "collider": lambda _: ball(location=(0, 0, -0.4)),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_reported_and_auto_update_gives_what_baking_does(cloth, change):
    before = measure.over([12], lambda: measure.vertices(cloth))
    CHANGES[change](cloth)
    assert settled(cloth) == "Out of date"
    cloth.sakuga.cloth.auto_update = True
    assert not settled(cloth)
    updated = measure.over([12], lambda: measure.vertices(cloth))
    assert not np.allclose(updated, before, atol=0.01)
    assert np.array_equal(updated, baked(cloth, [12]))


def test_what_changes_nothing_bakes_nothing(cloth):
    tree = scenes.change(cloth.sakuga.cloth, auto_update=True).tree
    cloth.color = (1, 0, 0, 1)
    assert not settled(cloth)
    assert cloth.sakuga.cloth.tree == tree


@pytest.mark.slow
def test_a_long_shot_gets_a_preview_and_a_saved_file_never_does(cloth, scene, tmp_path):
    scene.frame_end, cloth.sakuga.cloth.auto_update = 80, True
    while "preview" not in cloth.sakuga.cloth.inputs:
        assert auto_update._tick() is not None
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"), copy=True)
    saved = measure.over([80], lambda: measure.vertices(cloth))
    assert np.array_equal(saved, baked(cloth, [80]))
