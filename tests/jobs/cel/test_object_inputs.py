"""Colours that a material takes from its object, under a cast shadow."""

import bpy
import measure
import numpy as np
import pictures
import pytest
import scenes
from mathutils import Vector
from pictures import render
from sakuga.jobs.update import auto_update
from shadow_scenes import ground, roof, square, tone

sakuga = bpy.ops.sakuga


def coloured_by(kind, output=0, **settings):
    """A material whose colour comes from a node's output, in a group."""
    paint, shader = pictures.material()
    group = bpy.data.node_groups.new("Colour", "ShaderNodeTree")
    group.interface.new_socket("Colour", in_out="OUTPUT", socket_type="NodeSocketColor")
    value = pictures.node(group, kind, **settings).node.outputs[output]
    pictures.node(group, "NodeGroupOutput", value)
    call = pictures.node(paint.node_tree, "ShaderNodeGroup", node_tree=group)
    paint.node_tree.links.new(call, shader.inputs["Base Color"])
    return paint, group


def assert_shadow_is_the_shade(light, engine="CYCLES"):
    """The shadow has the colours that the floor has there when the light is below it."""
    shadowed, inside = render(engine), square() > 0.05
    light.rotation_euler = (np.pi, 0, 0)
    shaded = render(engine)
    assert np.abs(shadowed - shaded)[square() < -0.05].max() > 0.02
    assert (np.abs(shadowed - shaded)[inside].max(1) < 0.02).mean() > 0.97


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "output"),
    [
        *(("CYCLES", each) for each in ("Color", "Alpha", "Object Index", "Random", "custom")),
        ("EEVEE", "Random"),
    ],
)
def test_a_colour_from_the_object_goes_on_under_a_shadow(engine, output):
    if output == "custom":
        settings = {"attribute_type": "OBJECT", "attribute_name": 'a "tint"'}
        paint, group = coloured_by("ShaderNodeAttribute", **settings)
    else:
        paint, group = coloured_by("ShaderNodeObjectInfo", output)
    floor, light = ground(5, paint)
    floor.name, floor.pass_index, floor['a "tint"'] = "床の板", 1, (0.2, 0.9, 0.4)
    scenes.key(floor, "color", {1: (0, 0, 1, 1), 2: (1, 0.3, 0, 0.6)})
    tone(floor, roof())
    auto_update.catch_up()
    measure.at(2)
    assert_shadow_is_the_shade(light, engine)
    assert len(group.nodes) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "kind"), [("CYCLES", "ShaderNodeTexCoord"), ("EEVEE", "ShaderNodeTexChecker")]
)
def test_generated_coordinates_go_on_under_the_shadow_on_a_deformed_mesh(engine, kind):
    floor, light = ground(5, coloured_by(kind)[0])
    floor.shape_key_add()
    key = floor.shape_key_add()
    key.data[0].co += Vector((-4, -3, 0))
    key.value = 1
    tone(floor, roof())
    assert_shadow_is_the_shade(light, engine)
    scenes.select(floor)
    sakuga.cel_clear()
    assert not floor.add_rest_position_attribute
