"""Makes the mesh under a new prop or ragdoll a collider, and lowers the floor beneath it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge.animation import snapshot
from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import meshes, native_physics, objects
from ...messages import Message
from ...properties import ObjectSettings
from ...properties.cloth import ClothSettings
from ...properties.physics import PhysicsSceneSettings
from ...solvers.math.arrays import Floats, Z, cross, transformed, unit
from ..world import mesh_colliders
from . import participants

BROADER = 1.5
"""A ground is at least this many times as wide as the prop. A smaller mesh may be another prop."""


class GroundSetup(NamedTuple):
    """A mesh to land on. Heights are Z in the world."""

    obj: Object
    lowest: float
    """The height of its lowest upward face."""
    highest: float
    flush: float
    """The tolerance within which two heights count as equal."""


def under(context: Context, falling: Mapping[Object, tuple[int, Floats]]) -> list[GroundSetup]:
    """The meshes right below the objects, the lowest first.

    `falling` has each object's release frame, and its centre on that frame.
    """
    scene, meshes_shown = context.scene, objects.rendered_meshes(context.view_layer)
    scenery = [obj for obj in meshes_shown if obj.visible_get() and _is_scenery(obj, falling)]
    grounds: list[GroundSetup] = []
    with TempScene(scene) as temp_scene:
        changing = [*falling, *filter(_may_change, scenery)]
        copies = {obj: temp_scene.add_copy(obj) for obj in changing}
        graph = context.evaluated_depsgraph_get()
        for time in sorted({time for time, _ in falling.values()}):
            temp_scene.go_to(time)
            shown = {obj: obj.evaluated_get(graph) for obj in scenery}
            shown |= {obj: temp_scene.evaluated(copy) for obj, copy in copies.items()}
            centres = {obj: centre for obj, (own, centre) in falling.items() if own == time}
            grounds += _below(centres, scenery, shown)
    return sorted(grounds, key=lambda each: each.lowest)


def _may_change(obj: Any) -> bool:
    return snapshot.may_move(obj) or snapshot.may_deform(obj)


def _below(
    centres: Mapping[Object, Floats], scenery: Sequence[Object], shown: Mapping[Object, Any]
) -> list[GroundSetup]:
    """The ground under each centre. `shown` has every object as evaluated on one frame."""
    boxes = np.array([_corners(shown[obj]) for obj in scenery]).reshape(-1, 8, 3)
    low, high = boxes.min(1), boxes.max(1)
    found: dict[Object, float] = {}
    for obj, centre in centres.items():
        width = np.ptp(_corners(shown[obj])[:, :2], axis=0).min()
        is_under = ((low <= centre) & (high >= centre))[:, :2].all(1) & (low[:, 2] < centre[2])
        is_under &= (high - low)[:, :2].max(1) > BROADER * width
        candidates = (scenery[number] for number in np.flatnonzero(is_under))
        hits = {each: _height_under(shown[each], centre) for each in candidates}
        if hits and np.isfinite(hits[top := max(hits, key=hits.__getitem__)]):
            found[top] = hits[top]
    return [_measured(obj, shown[obj], hit) for obj, hit in found.items()]


def prepare(scene: Scene, grounds: Sequence[GroundSetup]) -> list[Message]:
    """Lower the floor beneath the grounds, and mark them as colliders.

    Returns a note for each change.
    """
    world, notes = PhysicsSceneSettings.of(scene), []
    for obj, lowest, highest, flush in grounds:
        if lowest < world.floor - flush:
            notes += lower_floor(scene, lowest, obj)
        is_above = not world.use_floor or highest > world.floor + flush
        if is_above and not ObjectSettings.stored(obj).is_collider:
            ObjectSettings.stamp(obj).is_collider = True
            notes.append(Message("'{}' is now a collider", obj.name))
    return notes


def lower_floor(scene: Scene, height: float, reason: Object) -> list[Message]:
    """Set the floor's height unless the user has done so. Returns a note if it was changed."""
    world = PhysicsSceneSettings.of(scene)
    if not world.use_floor or world.is_property_set("floor"):
        return []
    PhysicsSceneSettings.stamp(scene).floor = height
    return [Message("the floor is lowered for '{}'", reason.name)]


def _is_scenery(obj: Object, falling: Collection[Object]) -> bool:
    return not (
        any(
            each in falling or participants.kind_of(each) != "NONE"
            for each, _ in participants.lineage(obj)
        )
        or objects.rig_of(obj)
        or properties.is_generated(obj)
        or ClothSettings.stored(obj).enabled
        or native_physics.moves(obj)
        or not obj.is_editable
    )


def _corners(obj: Object) -> Floats:
    return transformed(np.array(obj.matrix_world, float), np.array(obj.bound_box))


def _height_under(obj: Any, point: Floats) -> float:
    """The mesh's height under the point; minus infinity for a miss, or if it is too dense."""
    count = len(obj.data.loops) - 2 * len(obj.data.polygons)
    if not 0 < count <= mesh_colliders.MAX_TRIANGLES:
        return -np.inf
    back = np.array(obj.matrix_world.inverted_safe(), float)
    is_hit, spot, *_ = obj.ray_cast(transformed(back, point), unit(back[:3, :3] @ -Z))
    return (obj.matrix_world @ spot).z if is_hit else -np.inf


def _measured(original: Object, obj: Any, hit: float) -> GroundSetup:
    properties.check_readable(original)
    mesh = meshes.triangles(obj.data)
    a, b, c = corners = meshes.world_points(obj, mesh.points)[mesh.corners.T]
    rises = unit(cross(b - a, c - a))[:, 2] * (-1 if obj.matrix_world.is_negative else 1)
    lowest = float(corners[:, rises > 0.1, 2].min(initial=hit))
    return GroundSetup(
        original, lowest, float(corners[..., 2].max()), 1e-5 * float(np.ptp(corners))
    )
