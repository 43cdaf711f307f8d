"""Readies what a new prop or ragdoll is about to land on."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge import meshes, objects, physics
from ...solvers.arrays import Floats, Z, cross, transformed, unit
from .. import obstacles
from . import members

BROADER = 1.5
"""Ground is this many times as wide as what falls on it. Anything less may be the next prop."""


class Ground(NamedTuple):
    obj: Object
    lowest: float
    """The height of the lowest place on it where something could lie."""
    highest: float
    flush: float
    """Heights that are this near count as one."""


def under(context: Context, falling: Mapping[Object, Floats]) -> list[Ground]:
    """The meshes right below the objects, which have those centres. The deepest is first."""
    graph = context.evaluated_depsgraph_get()
    shown: list[Any] = [
        obj.evaluated_get(graph)
        for obj in objects.rendered_meshes(context.view_layer)
        if obj.visible_get() and _is_scenery(obj, falling)
    ]
    boxes = np.array([_corners(obj) for obj in shown]).reshape(-1, 8, 3)
    low, high = boxes.min(1), boxes.max(1)
    found: dict[Any, float] = {}
    for obj, centre in falling.items():
        is_under = ((low <= centre) & (high >= centre))[:, :2].all(1) & (low[:, 2] < centre[2])
        is_under &= (high - low)[:, :2].max(1) > BROADER * np.ptp(
            _corners(obj)[:, :2], axis=0
        ).min()
        hits = {shown[n]: _height_under(shown[n], centre) for n in np.flatnonzero(is_under)}
        if hits and np.isfinite(hits[top := max(hits, key=hits.__getitem__)]):
            found[top] = hits[top]
    grounds = [_measured(obj, hit) for obj, hit in found.items()]
    return sorted(grounds, key=lambda each: each.lowest)


def prepare(scene: Scene, grounds: Sequence[Ground]) -> list[str]:
    """Have the floor hide none, and those above it collide. Returns a clause for each change."""
    world, notes = properties.of(scene).physics, []
    for obj, lowest, highest, flush in grounds:
        if lowest < world.floor - flush:
            notes += lower_floor(scene, lowest, obj)
        is_above = not world.use_floor or highest > world.floor + flush
        if is_above and not properties.stored(obj).is_collider:
            properties.stamp(obj).is_collider = True
            notes.append(f"'{obj.name}' is now a collider")
    return notes


def lower_floor(scene: Scene, height: float, reason: Object) -> list[str]:
    """Unless it has been given a height already."""
    world = properties.of(scene).physics
    if not world.use_floor or world.is_property_set("floor"):
        return []
    properties.stamp(scene).physics.floor = height
    return [f"the floor is lowered for '{reason.name}'"]


def _is_scenery(obj: Object, falling: Collection[Object]) -> bool:
    return not (
        any(each in falling or members.kind_of(each) != "NONE" for each, _ in members.lineage(obj))
        or objects.rig_of(obj)
        or properties.is_generated(obj)
        or properties.stored(obj).cloth.enabled
        or physics.moves(obj)
        or not obj.is_editable
    )


def _corners(obj: Object) -> Floats:
    return transformed(np.array(obj.matrix_world, float), np.array(obj.bound_box))


def _height_under(obj: Any, point: Floats) -> float:
    """Of the evaluated mesh. Minus infinity if it is missed, or could be no collider."""
    count = len(obj.data.loops) - 2 * len(obj.data.polygons)
    if not 0 < count <= obstacles.MOST_TRIANGLES:
        return -np.inf
    back = np.array(obj.matrix_world.inverted_safe(), float)
    is_hit, spot, *_ = obj.ray_cast(transformed(back, point), unit(back[:3, :3] @ -Z))
    return (obj.matrix_world @ spot).z if is_hit else -np.inf


def _measured(obj: Any, hit: float) -> Ground:
    properties.of(obj.original)
    mesh = meshes.triangles(obj.data)
    a, b, c = corners = meshes.world_points(obj, mesh.points)[mesh.corners.T]
    rises = unit(cross(b - a, c - a))[:, 2] * (-1 if obj.matrix_world.is_negative else 1)
    lowest = float(corners[:, rises > 0.1, 2].min(initial=hit))
    return Ground(obj.original, lowest, float(corners[..., 2].max()), 1e-5 * float(np.ptp(corners)))
