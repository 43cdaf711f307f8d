"""Reads the outline widths that a model's author set, per material and per vertex."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Material, Object

from ...solvers.math.arrays import Floats, Ints
from ...solvers.vrm.plain_gltf import SCREEN_HEIGHT
from ..data import addon_data, meshes, objects
from . import base_colour, expressions, shader_eval, textures, toon_shaders
from .expressions import Port

VRM_WIDTH = "sakuga_outline_width"
"""A custom property of materials, proportional to the author's width. 0 means no outline."""
MMD_GROUP = "mmd_edge_scale"
"""The vertex group in which MMD Tools stores the edge scale of each vertex."""
WIDEST = 3.0
"""The largest factor by which an author's width multiplies the user's."""
_LONGEST_TEXTURE = 2048


class Mask(NamedTuple):
    """An image texture node whose green channel multiplies the width."""

    node: Any
    mapping: tuple[tuple[float, ...], ...]
    """The two rows of the matrix from (u, v, 1) to the image's coordinates."""


class Width(NamedTuple):
    """The factors of one material's line width. The default changes nothing."""

    factor: float = 1.0
    group: str = ""
    """The name of a vertex group whose weights also multiply the width."""
    mask: Mask | None = None


def of_slots(slots: dict[Object, Sequence[Material | None]]) -> dict[Object, list[Width | None]]:
    """The author's width for each material slot of each mesh, or None where none is stored.

    Widths are relative to the character's median. A character with no outline anywhere was not made
    with lines in mind, so all its slots get None.
    """
    characters: dict[Object, dict[Object, list[Width | None]]] = defaultdict(dict)
    for mesh, materials in slots.items():
        characters[objects.rig_of(mesh) or mesh][mesh] = _of_mesh(mesh, materials)
    found = {}
    for character in characters.values():
        factors = [each.factor for own in character.values() for each in own if each]
        usual = median_high(list(filter(None, factors)) or [0])
        for mesh, own in character.items():
            found[mesh] = [
                each._replace(factor=min(round(each.factor / usual, 4), WIDEST))
                if each and usual
                else None
                for each in own
            ]
    return found


def _of_mesh(mesh: Any, materials: Iterable[Material | None]) -> list[Width | None]:
    widths = [_of_material(each) if each else None for each in materials]
    group = mesh.vertex_groups.get(MMD_GROUP) if mesh.type == "MESH" else None
    if group is None:
        return [each and each._replace(group="") for each in widths]
    members = (member for vertex in mesh.data.vertices for member in vertex.groups)
    if any(each.group == group.index and each.weight for each in members):
        return widths
    return [Width(0) if each and each.group else each for each in widths]


def _of_material(material: Material) -> Width | None:
    mmd = addon_data.stored(material, "mmd_material", {})
    inputs = base_colour.toon_inputs(material)
    if "outline width mode" in inputs:
        return _of_mtoon(inputs, "outline width mode", "outline width", "outline width texture")
    if "outlinewidthmode" in inputs:
        return _of_mtoon(inputs, "outlinewidthmode", "outlinewidth", "outlinewidthtexture")
    if "enabled_toon_edge" in mmd:
        shows = mmd["enabled_toon_edge"] and mmd.get("edge_color", (0, 0, 0, 1))[3] > 0
        return Width(mmd.get("edge_weight", 1.0), MMD_GROUP) if shows else Width(0)
    width = material.get(VRM_WIDTH)
    return Width(max(width, 0)) if isinstance(width, int | float) and np.isfinite(width) else None


def _of_mtoon(inputs: toon_shaders.Inputs, mode: str, width: str, texture: str) -> Width:
    """Read the MToon inputs of these names. The mode is 0 for none, 1 for world and 2 for
    screen.
    """
    units, given = (toon_shaders.read(inputs, name) for name in (mode, width))
    if units == 0 or not isinstance(given, float):
        return Width(float(units != 0))
    image = toon_shaders.texture(inputs, texture)
    return Width(max(given, 0) * (SCREEN_HEIGHT if units == 2 else 1), "", _mask(image))


def _mask(image: expressions.Term) -> Mask | None:
    node = image.socket.node if isinstance(image, Port) else None
    if node is None or node.type != "TEX_IMAGE" or node.image is None:
        return None
    known = np.array([[0, 1, 0], [0, 0, 1]], np.float32)
    origin, *axes = shader_eval.coordinates(image, lambda *_: known, wraps=False)[node].T
    rows = np.column_stack([*(axes - origin), origin])[:2]
    return Mask(node, tuple(map(tuple, rows.tolist())))


def uv_map(mesh: Any) -> str:
    """The name of the UV map that masks are read on."""
    return next((each.name for each in mesh.uv_layers if each.active_render), "")


def corner_slots(mesh: Any) -> Ints:
    """(corners,): the material slot of each face corner."""
    return meshes.at_corners(mesh, meshes.slots(mesh))


def at_corners(obj: Object, mesh: Any, widths: Sequence[Width]) -> Floats:
    """(corners,): the width factor at each corner of the mesh, given one `Width` for each slot."""
    widths = widths or [Width()]
    slots = corner_slots(mesh).clip(0, len(widths) - 1)
    factors = np.take([each.factor for each in widths], slots).astype(np.float32)
    for group in {each.group for each in widths} - {""}:
        if group in obj.vertex_groups:
            weights = meshes.weights(obj, [group])[meshes.corner_vertices(mesh), 0]
            factors *= np.where(
                np.take([each.group == group for each in widths], slots), weights, 1
            )
    uvs = shader_eval.layer(mesh, "UV", "")
    for slot, mask in enumerate(each.mask for each in widths):
        if mask and uvs is not None:
            own, mapping = slots == slot, np.array(mask.mapping, np.float32)
            green = textures.texels(mask.node.image, _LONGEST_TEXTURE)[1:2]
            places = mapping[:, :2] @ uvs[:, own] + mapping[:, 2:]
            factors[own] *= textures.sampled(green, places, mask.node)[0]
    return factors


def summary(widths: Iterable[Width]) -> list[Any]:
    """The widths as plain values that can be hashed."""
    return [
        (factor, group, mask and (mask.node.image.name, mask.node.extension, mask.mapping))
        for factor, group, mask in widths
    ]
