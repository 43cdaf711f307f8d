"""The few materials that Sakuga makes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any
from zlib import crc32

import bpy
import numpy as np
from bpy.types import Material

from . import keys
from .nodes import Graph, Socket

_MADE = "sakuga_made"


def _new(name: str, colour: Sequence[float], shader: str) -> tuple[Material, Any]:
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color = (*colour[:3], 1)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    tree = material.node_tree
    tree.nodes.clear()
    node, output = tree.nodes.new(shader), tree.nodes.new("ShaderNodeOutputMaterial")
    output.location.x = 300
    tree.links.new(node.outputs[0], output.inputs[0])
    node.inputs[0].default_value = material.diffuse_color
    return material, node


def ink(name: str, colour: Sequence[float]) -> Material:
    """One flat colour that takes no light and gives none."""
    material, _ = _new(name, colour, "ShaderNodeEmission")
    material.specular_intensity, material.metallic, material.roughness = 0, 1, 1  # Solid view.
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"
    return material


def hull(name: str, colour: Sequence[float]) -> Material:
    """Ink on the front of faces only, and only for the camera."""
    material = ink(name, colour)
    material.use_backface_culling = material.use_backface_culling_shadow = True
    graph = Graph(material.node_tree)
    glow, output = graph.tree.nodes
    shown, clear = Socket(graph, glow.outputs[0]), graph.node("ShaderNodeBsdfTransparent")
    # To the glTF exporter, this mix is the sign of an unlit material.
    seen = graph.node("ShaderNodeMixShader", graph.node("ShaderNodeLightPath"), clear, shown)
    graph.tree.links.new(seen.output, output.inputs[0])
    behind = graph.node("ShaderNodeNewGeometry")["Backfacing"]  # Cycles culls nothing.
    graph.node(
        "ShaderNodeOutputMaterial",
        graph.node("ShaderNodeMixShader", behind, seen, clear),
        target="CYCLES",
    )
    glow.location, output.location, output.is_active_output = (0, 200), (660, 200), True
    return material


def summary(material: Any) -> str:
    """The material's nodes, links, images and unkeyed values, for `differs`."""
    tree = material.node_tree
    keyed = {each.data_path for each in keys.animated(tree)}
    values = {"": [sorted(tree.nodes.keys()), len(tree.links)]}
    for node in tree.nodes:
        stops = node.color_ramp.elements if node.type == "VALTORGB" else ()
        image = getattr(getattr(node, "image", None), "name", "")
        values[node.name] = [image, node.mute, *([each.position, *each.color] for each in stops)]
        for socket in node.outputs if node.type in ("RGB", "VALUE") else node.inputs:
            if (
                socket.type in ("VALUE", "RGBA")
                and socket.path_from_id("default_value") not in keyed
            ):
                values[f"{node.name}/{socket.identifier}"] = np.ravel(socket.default_value).tolist()
    return json.dumps({name: crc32(repr(each).encode()) for name, each in values.items()})


def differs(material: Material, summarised: str) -> bool:
    """Another Blender has other sockets, so only those in both are compared."""
    then, now = json.loads(summarised), json.loads(summary(material))
    return any(then[name] != now[name] for name in then.keys() & now.keys())


def as_made(material: Material) -> Material:
    """Mark it for `discard`."""
    material[_MADE] = summary(material)
    return material


def discard(materials: Iterable[Any]) -> None:
    """Of those that nothing uses, delete the ones that are as they were made, and keep the rest."""
    for material in {each for each in materials if each and not each.users}:
        if _MADE in material and not differs(material, material[_MADE]):
            bpy.data.materials.remove(material)
        else:
            material.use_fake_user = True


def matte(name: str, colour: Sequence[float]) -> Material:
    """Paint without highlights."""
    material, node = _new(name, colour, "ShaderNodeBsdfPrincipled")
    material.roughness = node.inputs["Roughness"].default_value = 1
    material.specular_intensity = node.inputs["Specular IOR Level"].default_value = 0
    return material
