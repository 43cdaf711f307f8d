"""Agents of different sizes keep their own radius, as the shown instances and objects do."""

import bpy
import extras
import measure
import numpy as np
import pytest
import scenes

sakuga = bpy.ops.sakuga


def disc(name, radius, **transform):
    angle = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    rim = radius * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    return scenes.mesh(name, rim, [range(24)], **transform)


def spacing(places, radii):
    """(agents, agents): the least distance of each pair on any frame, over their two radii."""
    apart = measure.norm(places[:, :, None, :2] - places[:, None, :, :2]).min(0)
    return apart / (radii + radii[:, None]) + 9 * np.eye(len(radii))


def shown(crowd, frames):
    radii = np.array([np.ptp(points[:, 0]) / 2 for points in extras.played(crowd, [1])[0]])
    return extras.places(crowd, frames), radii


@pytest.mark.slow
@pytest.mark.parametrize("arrangement", ["BOX", "SURFACE"])
def test_mixed_sizes_fit_a_tight_box_and_gather_each_at_its_own_radius(arrangement):
    small, giant = disc("Small", 0.2), disc("Giant", 1)
    floor = disc("Floor", 6)
    scenes.add("Goal")
    surface = {"surface": floor.name} if arrangement == "SURFACE" else {}
    crowd, settings = extras.add(character=small.name, count=60, size=(11, 11, 0), **surface)
    scenes.change(settings, size_variety=0.4, goal=bpy.data.objects["Goal"], speed=1.3)
    settings.cast[0].share = 15
    sakuga.crowd_character_add(character=giant.name)
    assert spacing(*shown(crowd, [1])).min() > 0.96
    sakuga.crowd_bake(frame_end=200)
    places, radii = shown(crowd, range(1, 201, 4))
    is_giant = radii > 0.6
    assert 2 < is_giant.sum() < 6
    assert spacing(places, radii).min() > 0.93
    gathered = spacing(places[-1:], radii)[~is_giant]
    assert np.median(gathered[:, ~is_giant].min(1)) < 1.5


@pytest.mark.slow
def test_small_objects_take_a_gap_that_a_large_one_goes_round():
    radii = np.array([0.2, 0.2, 0.2, 0.9])
    members = [
        disc("Disc", radius, location=(x - 1, 4 + 3 * radius, 0)) for x, radius in enumerate(radii)
    ]
    walls = []
    for x in (-2.5, 2.5):
        bpy.ops.mesh.primitive_cube_add(location=(x, 0, 0), scale=(2, 0.3, 2))
        walls.append(bpy.context.object)
    scenes.select(*members)
    sakuga.crowd_from_selected(goal=scenes.add("Goal", location=(0, -6, 0)).name)
    scenes.change(bpy.context.object.sakuga.crowd, obstacles=extras.collection(*walls), speed=1.5)
    sakuga.crowd_bake(frame_end=360)
    places = measure.over(range(1, 361, 3), lambda: [each.location.copy() for each in members])
    assert (places[-1, :, 1] < -3).all()
    aside = np.abs(places[..., 0]).max(0)
    assert aside[:3].max() < 2 and aside[3] > 5.2
    from_walls = np.maximum(np.abs(np.abs(places[..., :2]) - (2.5, 0)) - (2, 0.3), 0)
    assert (measure.norm(from_walls).min(0) > 0.85 * radii).all()


def test_without_its_largest_character_a_crowd_has_the_radius_of_the_rest():
    small, giant = disc("Small", 0.2), disc("Giant", 1)
    _, settings = extras.add(character=small.name, count=30, size=(7, 7, 0))
    settings.cast[0].share = 15
    sakuga.crowd_character_add(character=giant.name)
    assert settings.radius == pytest.approx(1, rel=0.02)
    sakuga.crowd_character_remove()
    assert settings.radius == pytest.approx(0.2, rel=0.02)
