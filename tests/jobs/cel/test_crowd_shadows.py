"""Agents cast and receive the tones' shadows, and have the rim, on rendered pixels."""

import bpy
import extras
import flocks
import measure
import numpy as np
import pictures
import pytest
import scenes
import shadow_scenes
from pictures import render
from sturdiness.studio import stale_afresh

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow


def blocks(*boxes):
    """A white character, parked out of sight."""
    points = np.concatenate([flocks.box(*box).reshape(-1, 3) for box in boxes])
    faces = np.arange(len(points)).reshape(-1, 3)
    corners, middles = points[faces], np.mean(boxes, 1).repeat(12, 0)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    is_outward = (normals * (corners[:, 0] - middles)).sum(1, keepdims=True) > 0
    faces = np.where(is_outward, faces, faces[:, ::-1])
    figure = scenes.mesh("Figure", points, faces.tolist(), location=(500, 0, 0))
    figure.data.materials.append(pictures.material(colour=(0.8,) * 3)[0])
    return figure


def lone_agent(figure, **settings):
    """It stands at the origin, turned as the figure is."""
    crowd, own = extras.add(character=figure.name, count=1, location=(0, 0, 0))
    scenes.change(own, **{"size_variety": 0, "build_variety": 0, "colour_variety": 0} | settings)
    sakuga.crowd_scatter()
    crowd.data.vertices[0].co, crowd.data.attributes["yaw"].data[0].value = (0, 0, 0), 0
    crowd.data.update()
    return crowd


def test_a_near_agent_has_the_shadows_and_the_rim_of_its_character():
    pictures.light((-0.4, -1, 1))
    figure = blocks([(-0.3, -0.1, 0), (0.3, 0.1, 1.5)], [(-0.2, -0.5, 1.5), (0.2, 0.5, 1.6)])
    shadow_scenes.tone(figure)
    settings = figure.sakuga.cel.shader.nodes["Settings"].inputs
    scenes.camera((0, -6, 0.8), (0, 0, 0.8), (220, 220), lens=100)
    crowd = lone_agent(figure)
    plain = render()
    settings["Rim"].default_value = 1
    agent = render()
    crowd.hide_render, figure.location.x = True, 0
    hero = render()
    is_dark = (agent[..., 1] < 0.7) & (agent[..., 3] > 0.5)
    assert is_dark.sum() > 800 and (agent[..., 1] > plain[..., 1] + 0.03).sum() > 150
    assert (np.abs(agent - hero).max(2) > 0.03).sum() < 30


@pytest.mark.parametrize("pixels", [60, 125, 200])
def test_scenery_shades_an_agent_of_any_size_down_to_the_same_height(pixels):
    pictures.light((0, -1, 1))
    figure = blocks([(-0.3, -0.01, 0), (0.3, 0.01, 1.6)])
    shadow_scenes.tone(figure)
    shadow_scenes.roof(location=(0, 0, 4), scale=(6, 6, 6))  # Its edge's shadow is 1 high.
    scale = 1.6 * 220 / pixels
    scenes.camera((0, -2, 0.8), (0, 0, 0.8), (220, 220), type="ORTHO", ortho_scale=scale)
    lone_agent(figure, colour_variety=0.01)
    column, height = render()[:, 110, 1], 0.8 + (109.5 - np.arange(220)) / 220 * scale
    lit, shaded = (column[np.abs(height - middle) < 0.25] for middle in (0.68, 1.3))
    assert lit.min() > 0.75 and shaded.max() < 0.6 and np.ptp(shaded) < 0.01


@pytest.mark.parametrize("size", [0.6, 6])
def test_far_and_near_agents_shade_a_toned_floor_until_their_crowd_is_deleted(size):
    floor, _ = shadow_scenes.ground()
    shadow_scenes.tone(floor)
    figure = blocks([(-0.2, -0.2, 0), (0.2, 0.2, size)])
    crowd = lone_agent(figure)
    crowd.visible_camera = False
    x, y = shadow_scenes.X, shadow_scenes.Y
    shadow_scenes.assert_shadow(np.minimum.reduce([0.2 - np.abs(y), 0.2 - x, x + size + 0.2]))
    assert not stale_afresh()
    count = len(bpy.data.objects)
    scenes.select(crowd)
    sakuga.crowd_scatter()
    assert len(bpy.data.objects) == count and len(measure.agents(crowd)) == 1
    bpy.data.objects.remove(crowd)
    shadow_scenes.assert_shadow(shadow_scenes.NOWHERE)
