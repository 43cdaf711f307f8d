"""The tones of a crowd, on rendered pixels."""

import bpy
import measure
import numpy as np
import pictures
import pytest
import scenes
from lit_balls import assert_lit
from pictures import render

sakuga = bpy.ops.sakuga


def test_a_crowd_of_a_toned_character_has_its_tones(front):
    pictures.light((1, -1, 1))
    ball = pictures.ball(segments=64, location=(0, 0, 9))
    sakuga.cel_add()
    sakuga.crowd_add(character=ball.name, count=1, mode="AIR")
    front.location.xz = measure.agents(bpy.context.object)[0, [0, 2], 3]
    front.location.y = -50
    assert_lit(render(), (1, -1, 1))


@pytest.mark.slow
@pytest.mark.parametrize("variety", [0, 0.5])
@pytest.mark.parametrize("steps", ["real tones", "tones real", "tones real clear", "twin tones"])
def test_a_crowd_shows_the_tones_of_a_shared_mesh(scene, front, steps, variety):
    scene.frame_end = 2
    pictures.light((1, -1, 1))
    ball = pictures.ball(pictures.material(colour=(0.8,) * 3)[0], location=(0, 0, 9))
    sakuga.crowd_add(character=ball.name, count=2, mode="AIR")
    crowd = bpy.context.object
    crowd.sakuga.crowd.colour_variety = variety
    sakuga.crowd_bake()
    for step in steps.split():
        scenes.select(crowd if step == "real" else ball)
        {
            "real": lambda: sakuga.crowd_agent_promote(agent=0),
            "twin": lambda: bpy.ops.object.duplicate(linked=True),
            "tones": lambda: sakuga.cel_add(tones=3),
            "clear": sakuga.cel_clear,
        }[step]()
    sakuga.update_all()
    for obj in scene.objects:
        obj.hide_render = obj.type == "MESH" and obj != crowd
    front.location.xz = measure.agents(crowd)[0, [0, 2], 3]
    front.location.y, front.data.ortho_scale = measure.agents(crowd)[0, 1, 3] - 3, 1.6
    picture = render()
    flat = len(np.unique(picture[picture[..., 3] > 0].round(3), axis=0)) <= 6
    assert (flat and len(pictures.colours(picture)) >= 3) == ("clear" not in steps)


def test_an_agent_that_is_made_real_has_tones_like_any_character(front):
    ball = pictures.ball(pictures.material()[0])
    sakuga.cel_add()
    sakuga.crowd_add(character=ball.name, count=2, mode="AIR")
    bpy.context.object.sakuga.crowd.colour_variety = 0.5
    sakuga.crowd_agent_promote(agent=0)
    nodes = bpy.context.object.active_material.node_tree.nodes
    assert nodes["Sakuga Tones"].node_tree == ball.sakuga.cel.shader
    sakuga.cel_clear()
    assert "Sakuga Tones" not in bpy.context.object.active_material.node_tree.nodes
