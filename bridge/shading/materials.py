"""Creates Sakuga's materials, and detects whether the user has edited a material since."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy
from bpy.types import Image, Material

from ..data import compat
from ..nodes.builder import Graph, Socket
from ..user_edits import edits, state

_MADE = "sakuga_made"


def _new(name: str, colour: Sequence[float], shader: str) -> tuple[Material, Any]:
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color = (*colour[:3], 1)
    compat.enable_nodes(material)
    tree = material.node_tree
    tree.nodes.clear()
    node, output = tree.nodes.new(shader), tree.nodes.new("ShaderNodeOutputMaterial")
    output.location.x = 300
    tree.links.new(node.outputs[0], output.inputs[0])
    node.inputs[0].default_value = material.diffuse_color
    return material, node


def ink(name: str, colour: Sequence[float]) -> Material:
    """A flat, unlit material for lines, which casts no light on the scene."""
    material, _ = _new(name, colour, "ShaderNodeEmission")
    material.specular_intensity, material.metallic, material.roughness = 0, 1, 1  # Solid view.
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"
    return material


def hull(name: str, colour: Sequence[float]) -> Material:
    """An inverted hull's material: `ink` that shows only on front faces, and only to
    camera rays.
    """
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


def _values(material: Material) -> dict[str, Any]:
    found = state.EditableState(material)
    return found.values | {
        path: state.short_name(target) if isinstance(target, Image) else bool(target)
        for path, target in found.references.items()
    }


def summary(material: Material) -> str:
    """Encode everything that a user can edit in the material, for `differs` to compare with."""
    return edits.encode(_values(material))


def differs(material: Material, summarised: str) -> bool:
    """Whether the material has changed since `encode_state` returned `encoded`."""
    return bool(edits.differing(_values(material), summarised))


def as_made(material: Material) -> Material:
    """Record the material's present state on it, for `is_edited` and `discard`, and return it."""
    material[_MADE] = summary(material)
    return material


def is_own(material: Material | None) -> bool:
    """Whether the material was marked by `mark_generated`."""
    return material is not None and _MADE in material


def is_edited(material: Any) -> bool:
    """Whether the material is a generated one that has changed since it was marked."""
    return is_own(material) and differs(material, material[_MADE])


def discard(materials: Iterable[Any]) -> list[str]:
    """Delete the unused materials that are generated and unedited. Other unused ones get a fake
    user.

    Returns the names of the generated ones that were kept because they are edited.
    """
    kept = []
    for material in {each for each in materials if each and not each.users}:
        if not is_own(material):
            material.use_fake_user = True
        elif is_edited(material):
            material.use_fake_user = True
            kept.append(material.name)
        else:
            bpy.data.materials.remove(material)
    return sorted(kept)


def matte(name: str, colour: Sequence[float]) -> Material:
    """A diffuse material without specular highlights."""
    material, node = _new(name, colour, "ShaderNodeBsdfPrincipled")
    material.roughness = node.inputs["Roughness"].default_value = 1
    material.specular_intensity = node.inputs["Specular IOR Level"].default_value = 0
    return material
