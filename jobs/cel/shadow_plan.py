"""Decides which of a scene's meshes cast shadows, and which receive them and a rim."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Material, Object, Scene

from ... import properties
from ...bridge.data import actions, addon_data, buffers, head_attributes, instances, meshes, objects
from ...bridge.scene import world_geometry
from ...bridge.shading import opacity
from ...properties.cel import CelRecord
from ...solvers.math.arrays import Floats, transformed
from ..core import figure_size
from . import doubled_faces, style_nodes
from .style_nodes import CelStyle

MAX_TRIANGLES = 2_000_000
"""A mesh with more neither casts nor receives."""
LARGEST_RIMMED = 4
"""In human heights. A larger mesh without a rig is scenery, and has no rim."""
_WALLS = [(np.cos(turn), np.sin(turn), 0) for turn in np.arange(8) * np.pi / 4 + 0.1]

Placed = tuple[Any, Object | None]
"""A mesh, and the collection instance that shows it if it is not seen where it stands."""


@dataclass(frozen=True)
class ShadowPart:
    """A mesh, where it stands itself or where a collection instance shows it."""

    obj: Any
    instancer: Object | None
    style: CelStyle | None
    """None if it only casts."""
    casts: bool

    @cached_property
    def kinds(self) -> list[str]:
        """The `opacity.kind` of each slot."""
        return [opacity.kind(self.obj, slot) for slot in range(len(self.obj.material_slots) or 1)]

    @cached_property
    def size(self) -> float:
        """That of its character. Scenery takes a human's at most, as its shadows fall on people."""
        own = figure_size.of(self.obj)
        return own if objects.rig_of(self.obj) else min(own, figure_size.HUMAN)

    @property
    def has_rim(self) -> bool:
        is_small = figure_size.of(self.obj) < LARGEST_RIMMED * figure_size.HUMAN
        return is_small or objects.rig_of(self.obj) is not None

    @property
    def hiding(self) -> list[Object]:
        """Those of the mesh and its instancer whose visibility is animated."""
        shown = filter(None, (self.obj, self.instancer))
        return [each for each in shown if actions.is_animated(each, "hide_render")]

    @property
    def own_materials(self) -> dict[int, Material]:
        """By slot, the materials of a receiver that are the object's and not its mesh's."""
        slots = enumerate(self.obj.material_slots if self.style else ())
        return {number: slot.material for number, slot in slots if slot.link == "OBJECT"}

    @property
    def summary(self) -> list[Any]:
        """What its nodes are built from, without names."""
        obj, instancer = self.obj, self.instancer
        offset = instancer and instancer.instance_collection.instance_offset[:]  # type: ignore[union-attr]
        outlines = [
            opacity.summary(obj, slot)
            for slot, kind in enumerate(self.kinds)
            if kind == opacity.CUT_OUT
        ]
        own = [self.casts, offset, self.kinds, outlines, len(self.hiding)]
        if self.style is None:
            return own
        names = filter(obj.__contains__, head_attributes.VECTORS)
        vectors = [actions.is_animated(obj, f'["{name}"]') or obj[name][:] for name in names]
        is_doubled = doubled_faces.modifier_of(obj) is not None
        return [*own, self.size, self.has_rim, vectors, list(self.own_materials), is_doubled]


def parts(scene: Scene, chosen: Mapping[Placed, CelStyle | None] | None = None) -> list[ShadowPart]:
    """Empty if nothing receives. The `chosen` receive in place of the meshes that show tones."""
    if chosen is not None and not any(chosen.values()):
        return []
    shown = [
        each for each in dict.fromkeys([*_rendered(scene), *(chosen or ())]) if _is_usable(each[0])
    ]
    chosen = shown_tones(shown) if chosen is None else chosen
    styles = {each: style for each in shown if (style := chosen.get(each)) and style.has_overlay}
    if not styles:
        return []
    first = min((obj for obj, _ in styles), key=lambda each: objects.rig_of(each) is None)
    centre = transformed(buffers.matrix(first.matrix_world), np.array(first.bound_box).mean(0))
    found = []
    for obj, instancer in shown:
        is_toned = (obj, instancer) in styles or bool(CelRecord.stored(obj).shader)
        casts = obj.visible_shadow and (is_toned or bool(instancer) or not _encloses(obj, centre))
        style = styles.get((obj, instancer))
        if casts or style:
            found.append(ShadowPart(obj, instancer, style, casts))
    return found


def shown_tones(placed: Iterable[Placed]) -> dict[Placed, CelStyle | None]:
    """The styles of those that the camera sees."""
    return {
        each: style_nodes.of(CelRecord.stored(each[0])) for each in placed if each[0].visible_camera
    }


def _rendered(scene: Scene) -> Iterator[Placed]:
    rendered = dict.fromkeys(obj for layer in scene.view_layers for obj in objects.rendered(layer))
    for obj in rendered:
        yield obj, None
        yield from ((each, obj) for each in instances.shown_by(obj))


def _is_usable(obj: Any) -> bool:
    if obj.type != "MESH" or properties.is_generated(obj) or addon_data.is_mmd_rigid_body(obj):
        return False
    return bool(len(obj.data.loops) - 2 * len(obj.data.polygons) <= MAX_TRIANGLES)


def _encloses(obj: Any, place: Floats) -> bool:
    """Whether the mesh has walls round the place, as a sky dome or a room has."""
    matrix = buffers.matrix(obj.matrix_world)
    box = transformed(matrix, np.array(obj.bound_box))
    if not ((box.min(0) < place) & (box.max(0) > place)).all():
        return False
    own = meshes.triangles(obj.data)
    corners = np.nan_to_num(transformed(matrix, own.points))[own.corners]
    level = corners[(corners[..., 2].min(1) <= place[2]) & (corners[..., 2].max(1) >= place[2])]
    tree = world_geometry.search_tree(level)
    return sum(tree.ray_cast(place, way)[0] is not None for way in _WALLS) >= 5
