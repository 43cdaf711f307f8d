"""Copies of materials whose colour differs from one agent of a crowd to the next."""

from typing import Any

import bpy
from bpy.types import Material

from . import materials, objects, paints
from .nodes import Graph, Socket

TINT = "crowd_tint"
"""On each instance: the turn of its hue, the change of its brightness, and a random number."""
_MARK = "sakuga_tinted"
_SKIN_HUE, _SKIN_RANGE = 0.06, 0.07


def tinted(original: Any) -> Material:
    material: Any = objects.local_copy(original)
    material.name, material.use_fake_user = f"{original.name} Crowd", False
    material.property_unset("sakuga")  # A copy of a cel material is not that cel material.
    if paints.output_of(material) is None:
        bpy.data.materials.remove(material)
        material = materials.matte(f"{original.name} Crowd", original.diffuse_color[:])
    graph = Graph(material.node_tree)
    for node in list(graph.tree.nodes):
        is_shader = any(each.type == "SHADER" for each in node.outputs)
        colours = [each for each in node.inputs if each.type == "RGBA" and each.enabled]
        if is_shader and colours and node.type != "BSDF_TRANSPARENT":
            links = colours[0].links
            colour = Socket(graph, links[0].from_socket) if links else colours[0].default_value[:]
            graph.tree.links.new(_shifted(graph, colour).output, colours[0])
    material[_MARK] = True
    return materials.as_made(material)


def _shifted(graph: Graph, colour: Any) -> Socket:
    """Skin only gets lighter or darker, or there would be green faces."""
    tint = graph.node("ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=TINT)
    turn, brighter, _ = tint["Vector"].xyz()
    hue = graph.node("ShaderNodeSeparateColor", colour, mode="HSV")
    unlike_skin = ((hue - _SKIN_HUE).math("PINGPONG", 0.5) / _SKIN_RANGE - 1) * 2
    return graph.node(
        "ShaderNodeHueSaturation",
        Hue=turn * unlike_skin.clamp(0, 1) + 0.5,
        Value=brighter + 1,
        Color=colour,
    )


def discard_unused() -> None:
    materials.discard([each for each in bpy.data.materials if _MARK in each and each.is_editable])
