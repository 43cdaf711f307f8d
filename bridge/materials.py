"""The few materials that Sakuga makes."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Material

from .nodes import Graph, Socket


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
    material.specular_intensity = 0
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"
    return material


def hull(name: str, colour: Sequence[float]) -> Material:
    """Ink on the front of faces only, and only for the camera."""
    material = ink(name, colour)
    material.use_backface_culling = material.use_backface_culling_shadow = True
    graph = Graph(material.node_tree)
    glow, output = graph.tree.nodes
    # Cycles culls nothing. To the glTF exporter, the outer mix is the sign of an unlit material.
    clear = graph.node("ShaderNodeBsdfTransparent")
    behind = graph.node("ShaderNodeNewGeometry")["Backfacing"]
    front = graph.node("ShaderNodeMixShader", behind, Socket(graph, glow.outputs[0]), clear)
    seen = graph.node("ShaderNodeMixShader", graph.node("ShaderNodeLightPath"), clear, front)
    graph.tree.links.new(seen.output, output.inputs[0])
    glow.location, output.location = (0, -900), (700, 0)
    return material


def matte(name: str, colour: Sequence[float]) -> Material:
    """Paint without highlights."""
    material, node = _new(name, colour, "ShaderNodeBsdfPrincipled")
    material.roughness = node.inputs["Roughness"].default_value = 1
    material.specular_intensity = node.inputs["Specular IOR Level"].default_value = 0
    return material
