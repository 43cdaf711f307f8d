"""Copies of materials whose colour differs from one agent of a crowd to the next."""

from typing import Any

import bpy
from bpy.types import Material

from ...bridge.data import compat
from ...bridge.nodes.builder import Graph, Socket
from ...bridge.nodes.crowd_nodes import TINT
from ...bridge.shading import base_colour, export_nodes, expressions, materials, toon_shaders
from ..cel import cel_materials

_MARK = "sakuga_tinted"
_SKIN_HUE, _SKIN_RANGE = 0.06, 0.07


def needs_a_copy(material: Material) -> bool:
    """Whether the crowd needs its own copy even with no variation.

    The VRM add-on turns a material's outline off if any mesh uses it without the outline modifier.
    """
    return bool(base_colour.toon_inputs(material))


def tinted(original: Any, for_export: bool = False) -> Material:
    """A copy whose colour is shifted by each agent's tint.

    `for_export` adds untinted export nodes.
    """
    material = cel_materials.plain_copy(original, f"{original.name} Crowd")
    material.property_unset("sakuga")  # A copy of a cel material is not that cel material.
    if not compat.uses_nodes(material):
        bpy.data.materials.remove(material)
        material = materials.matte(f"{original.name} Crowd", original.diffuse_color[:])
    if for_export and not (
        export_nodes.are_in(material) or base_colour.groups_with_outputs(material)
    ):
        export_nodes.write(material)
    graph = Graph(material.node_tree)
    for node in [each for each in graph.tree.nodes if not export_nodes.is_export_node(each)]:
        is_shader = any(each.type == "SHADER" for each in node.outputs)
        colours = [each for each in node.inputs if each.type == "RGBA" and each.enabled]
        if node.type == "GROUP" and toon_shaders.is_known(inputs := expressions.inputs_of(node)):
            _tint_toon_shader(graph, inputs)
        elif is_shader and colours and node.type != "BSDF_TRANSPARENT":
            links = colours[0].links
            colour = Socket(graph, links[0].from_socket) if links else colours[0].default_value[:]
            graph.tree.links.new(_shifted(graph, colour).output, colours[0])
    material[_MARK] = True
    return materials.as_made(material)


def _tint_toon_shader(graph: Graph, inputs: toon_shaders.Inputs) -> None:
    """Tint an MToon or MMD shader. Each colour, a product of inputs, goes into one of them."""
    colours, neutral = toon_shaders.colours(inputs), toon_shaders.neutral(inputs)
    for name, port in inputs.items():
        if name in neutral or expressions.missing_images(expressions.source_of(port)):
            for link in port.socket.links:
                graph.tree.links.remove(link)
        if name in neutral:
            port.socket.driver_remove("default_value")
            port.socket.default_value = neutral[name]
    for name in colours.keys() & inputs.keys():
        shifted = _shifted(graph, expressions.as_input(graph, colours[name], True))
        graph.tree.links.new(shifted.output, inputs[name].socket)


def _shifted(graph: Graph, colour: Any) -> Socket:
    """The colour with the agent's tint.

    Skin hues only get lighter or darker, to avoid green faces.
    """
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


def is_edited(material: Material | None) -> bool:
    """Whether it is one of a crowd's copies, and the user has changed it."""
    return bool(material and _MARK in material and materials.is_edited(material))


def discard_unused() -> list[str]:
    """Returns the names of the edited ones, which are kept."""
    own = [each for each in bpy.data.materials if _MARK in each and each.is_editable]
    return materials.discard(own)
