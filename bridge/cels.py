"""Cel materials: copies of the user's, whose colour and alpha are led through a look."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Material, NodeTree

from . import keys, looks, objects, paints
from .looks import Look
from .nodes import Graph, Socket
from .paints import Blend, Paint, Port, Term

GLASS_CLEARNESS = 0.85


def cover(paint: Paint) -> Term:
    """A paint's alpha in flat tones, where glass is a faint film."""
    if paint.transmission == 0:
        return paint.alpha
    return Blend(paint.transmission, paint.alpha, 1 - GLASS_CLEARNESS, "MULTIPLY")


def new(original: Material | None, look: Look) -> Material:
    material: Any = objects.local_copy(original) if original else bpy.data.materials.new("Default")
    material.name = f"{original.name if original else 'Default'} Cel"
    material.use_fake_user = False
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"
    if original is None or paints.output_of(original) is None:
        paint = paints.of(original)
        if bpy.app.version < (5, 0):
            material.use_nodes = True
        material.node_tree.nodes.clear()
        material.node_tree.nodes.new("ShaderNodeOutputMaterial")
    else:
        _follow_keys(material, original)
        _own_groups(material)
        paint = paints.of(material)
    _wire(material, paint, look)
    return material


def restyled(cel: Material, look: Look, tone: int | None = None) -> Material:
    """A copy of a cel material in another look, or in one flat tone of it."""
    material: Any = cel.copy()
    for node in _tone_nodes(material):
        node.node_tree = look.shader
        node.inputs["Tone"].default_value = -1 if tone is None else tone
    if tone is not None:
        material.name = f"{cel.name} {tone}"
        colour = look.shades().painted(np.array(cel.diffuse_color)[:3])[tone]
        material.diffuse_color[:3] = colour
    return material


def remove(material: Material) -> None:
    """Delete a material, and the groups that were copied for it."""
    shared = [node.node_tree for node in _tone_nodes(material)]
    groups = [group for group in looks.groups_in(material.node_tree) if group not in shared]
    bpy.data.materials.remove(material)
    looks.remove_unused(groups)


def _tone_nodes(material: Any) -> list[Any]:
    return [node for node in material.node_tree.nodes if node.name == "Sakuga Tones"]


def tone_of(material: Material | None) -> int:
    """The one tone that a cut copy's material shows; or -1."""
    found = _tone_nodes(material) if material and material.node_tree else []
    return round(found[0].inputs["Tone"].default_value) if found else -1


def _follow_keys(material: Any, original: Any) -> None:
    """Give a shader's keyed inputs nodes of their own, which still count once it is cut off."""
    tree, keyed = material.node_tree, {each.data_path for each in keys.animated(original.node_tree)}
    shaders = [node for node in tree.nodes if any(each.type == "SHADER" for each in node.outputs)]
    for socket in (
        each for node in shaders for each in node.inputs if each.type in ("VALUE", "RGBA")
    ):
        if (path := socket.path_from_id("default_value")) in keyed and not socket.is_linked:
            value = tree.nodes.new("ShaderNodeRGB" if socket.type == "RGBA" else "ShaderNodeValue")
            value.outputs[0].default_value = socket.default_value
            tree.links.new(value.outputs[0], socket)
            for index in range(3) if socket.type == "RGBA" else [-1]:
                keys.follow(value.outputs[0], "default_value", original, f"node_tree.{path}", index)


def ports(term: Term | None) -> list[Port]:
    if isinstance(term, Blend):
        return [port for each in term[:3] for port in ports(each)]
    return [term] if isinstance(term, Port) else []


def _own_groups(material: Material) -> None:
    """Copy the groups that the paint comes from inside of, so that they can be given outputs."""
    own: set[NodeTree] = set()
    while True:
        paint = paints.of(material)
        groups = (
            node
            for port in ports(Blend(cover(paint), paint.colour or 0, 0))
            for node in port.groups
        )
        shared = next((node for node in groups if node.node_tree not in own), None)
        if shared is None:
            return
        shared.node_tree = shared.node_tree.copy()
        shared.node_tree.use_fake_user = False
        own.add(shared.node_tree)


def _led_out(port: Port) -> Any:
    """The port's value as an output at the top of its material."""
    socket = port.socket
    for node in reversed(port.groups):
        tree = node.node_tree
        tree.interface.new_socket("Paint", in_out="OUTPUT", socket_type="NodeSocketColor")
        for each in tree.nodes:
            if each.type == "GROUP_OUTPUT":
                tree.links.new(socket, each.inputs[-2])  # The last is the blank one for dragging.
        socket = node.outputs[-1]
    return socket


def _wire(material: Any, paint: Paint, look: Look) -> None:
    tree, output = material.node_tree, paints.output_of(material)
    for node in [each for each in tree.nodes if each.type == "OUTPUT_MATERIAL" and each != output]:
        tree.nodes.remove(node)
    before, graph = set(tree.nodes), Graph(tree)

    def built(term: Term, as_colour: bool) -> Any:
        if isinstance(term, Port):
            return Socket(graph, _led_out(term))
        if isinstance(term, Blend):
            feeds = built(term.factor, False), built(term.first, True), built(term.second, True)
            return graph.node("ShaderNodeMixRGB", *feeds, blend_type=term.mode)
        return (*np.resize(term, 3), 1) if as_colour else float(np.mean(term))

    shader = graph.call(look.shader, built(paint.colour or 0, True))
    shader.output.node.name = "Sakuga Tones"
    if isinstance(paint.colour, tuple) and not isinstance(paint.colour, Port | Blend):
        material.diffuse_color[:3] = paint.colour
    alpha = cover(paint)
    if material.use_backface_culling:  # Which Cycles does not do by itself.
        alpha = Blend(Port(graph.node("ShaderNodeNewGeometry")["Backfacing"].output), alpha, 0.0)
    if alpha != 1:
        clear = graph.node("ShaderNodeBsdfTransparent")
        shader = graph.node("ShaderNodeMixShader", built(alpha, False), clear, shader)
    tree.links.new(shader.output, output.inputs["Surface"])
    output.target = "ALL"
    for node in set(tree.nodes) - before:
        node.location += output.location
    output.location.x = shader.output.node.location.x + 220
