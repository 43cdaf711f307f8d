"""Hair and worn cloth lie on the ground that the scene has, without being asked to."""

from math import pi

import bpy
import measure
import numpy as np
import outfits
import pytest
import scenes

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow


@pytest.fixture
def lying(mannequin):
    """She tips over backward, and ends with her back a hand's width above Z = 0."""
    outfits.stand(mannequin)
    scenes.key(mannequin, "rotation_euler", {2: (0, 0, 0), 14: (-pi / 2, 0, 0)}, "BEZIER")
    scenes.key(mannequin, "location", {2: (0, 0, 0), 14: (0, 0, 0.2)}, "BEZIER")
    bpy.context.scene.frame_end = 36
    sakuga.sway_setup()
    return mannequin


def plane(**values):
    return scenes.mesh(
        "Ground", [(-5, -5, 0), (5, -5, 0), (5, 5, 0), (-5, 5, 0)], [range(4)], **values
    )


def lowest(name="Mannequin Hair", frame=36):
    return measure.over([frame], lambda: measure.vertices(bpy.data.objects[name]))[0, :, 2].min()


@pytest.mark.parametrize("start", [1, 20])
@pytest.mark.parametrize("values", [{}, {"scale": (2, 0.5, -1), "location": (0, 0, -0.05)}])
def test_hair_lies_on_the_ground_even_in_a_shot_that_starts_there(lying, start, values):
    height = plane(**values).location.z
    scenes.select(lying)
    sakuga.sway_bake(frame_start=start)
    assert lowest() == pytest.approx(height, abs=0.012)


@pytest.mark.parametrize("why", ["none", "hidden", "beside her", "switched off"])
def test_a_scene_with_no_ground_under_her_gets_none(lying, why):
    if why != "none":
        plane(hide_render=why == "hidden", location=(6 * (why == "beside her"), 0, 0))
    lying.sakuga.world.use_ground = why != "switched off"
    scenes.select(lying)
    sakuga.sway_bake()
    assert lowest() < -0.15


def test_hair_hangs_over_the_edge_of_a_bed_down_to_the_floor(lying):
    plane(scale=(0.2, 0.2, 1), location=(0, 0.1, 0))
    plane(location=(0, 0, -0.12))
    scenes.select(lying)
    sakuga.sway_bake()
    assert lowest() == pytest.approx(-0.12, abs=0.012)


def test_ground_that_is_added_or_moved_is_baked_in_by_update_all(lying):
    sakuga.sway_bake()
    ground = plane()
    for height in (0, -0.1):
        ground.location.z = height
        sakuga.update_all()
        assert lowest() == pytest.approx(height, abs=0.012)


def test_a_cape_lies_on_the_ground(lying):
    plane()
    outfits.cloth_cape(lying)
    sakuga.cloth_bake()
    assert lowest("Cape") == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize("made_of", ["tiles", "an instance"])
def test_ground_may_be_tiles_or_a_collection_instance(lying, made_of):
    if made_of == "tiles":
        for x, y in np.ndindex(5, 6):
            plane(scale=(0.04, 0.04, 1), location=(0.4 * x - 0.8, 0.4 * y, 0))
    else:
        stage, ground = bpy.data.collections.new("Stage"), plane(location=(0, 0, 3))
        ground.users_collection[0].objects.unlink(ground)
        stage.objects.link(ground)
        stage.instance_offset.z = 1
        scenes.add("Stage", instance_type="COLLECTION", instance_collection=stage).location.z = -2
    scenes.select(lying)
    sakuga.sway_bake()
    assert lowest() == pytest.approx(0, abs=0.012)


@pytest.mark.parametrize("height", [0.7, 0.9, 1.25, 1.55])
def test_water_that_she_stands_in_or_the_brim_of_a_hat_is_no_ground(mannequin, height):
    outfits.stand(mannequin)
    modelled = measure.over([1], lambda: measure.tails(mannequin))
    sakuga.sway_setup()
    plane(location=(0, 0, height))
    scenes.select(mannequin)
    sakuga.sway_bake(frame_end=6)
    assert measure.norm(measure.over([6], lambda: measure.tails(mannequin)) - modelled).max() < 1e-3
