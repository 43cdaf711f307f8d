"""Hair and worn cloth lie on the ground that the scene has, without being asked to."""

from math import pi

import bpy
import measure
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
