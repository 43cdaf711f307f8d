"""Add Rope: decides where its ends are tied, and which object hangs on it.

Everything is measured on the scene's first frame.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge.animation import pose, snapshot
from ...bridge.data import meshes, objects, timeline
from ...errors import SakugaError
from ...messages import Message, joined_clauses
from ...properties import ObjectSettings
from ...solvers.math.arrays import Floats, Z, length, transformed, unit
from ...solvers.physics import mass_properties, rope
from ...solvers.physics.mass_properties import Solid
from ...solvers.physics.props import rigid, true_size
from ...solvers.progress import finish
from ..core.runner import Report
from . import auto_ground, participants, props, ropes
from . import rope_mesh as tubes
from .participants import Place

DRAG = 0.3
LEVEL = 0.2
"""Two meshes are at about one height if the sine of the slope between them is below this."""


def add(context: Context, places: Sequence[Place], hang: bool, given: Mapping[str, Any]) -> Report:
    """Add a rope between two places, or on one.

    A single object that can fall is hung from a new hook. From any other, the rope hangs loose.
    """
    scene, metre = context.scene, 1 / participants.metres(context.scene)[0, 0]
    if len(set(places)) != len(places):
        raise SakugaError("Both ends are on '{}': choose two objects or bones", places[0][0].name)
    for obj, _ in places:
        properties.check_readable(obj)
    load = _load(scene, places) if hang else None
    props.check_new(scene, [load] if load else [])
    is_hooked = len(places) == 1 and bool(load or participants.carrier(*places[0]))
    if len(places) == 1 and not is_hooked:
        given = {**given, "length": given.get("length") or metre}
    points = _end_points(scene, places, is_hooked, given.get("length", 0))
    span = float(length(points[1] - points[0]))
    if not (given.get("length") or span > 1e-4 * metre):
        raise SakugaError(
            "'{}' is where the other end is: move it, or give a length", places[-1][0].name
        )

    if load:
        participants.set_kind(load, "PROP", participants.first_frame(scene), {})
    if is_hooked:
        hook = objects.add(context, "Rope Hook", None)
        hook.location, hook.empty_display_size = tuple(points[0]), 0.05 * span
        context.view_layer.update()
        places = [(hook, ""), *places]
    usual = {"damping": DRAG, "stiffness": 0.1, "thickness": 0.01 * (given.get("length") or span)}
    whole = _make(context, places, points, {**usual, **given})
    first, *others = (obj.name for obj, _ in places)
    notes = [
        Message("Tied '{}' to '{}'", first, others[0])
        if others
        else Message("Hung a rope from '{}'", first)
    ]
    notes += [Message("'{}' is now a prop", load.name)] if load else []
    return Report(joined_clauses(notes + _make_room(scene, places, points, whole)))


def selected_places(context: Context) -> list[Place]:
    """The selected bones in Pose Mode, and the other selected objects; the active one last."""
    bones = context.selected_pose_bones or () if context.mode == "POSE" else ()
    places: list[Any] = [(bone.id_data, bone.name) for bone in bones]
    posed, active = {rig for rig, _ in places}, context.active_object
    others = [obj for obj in context.selected_objects or filter(None, [active]) if obj not in posed]
    places += [(obj, "") for obj in sorted(others, key=lambda obj: obj == active)]
    if not 1 <= len(places) <= 2:
        raise SakugaError(
            "A rope has two ends, and {} things are selected: select one or two", len(places)
        )
    return places


def named_places(*ends: tuple[str, str]) -> list[Place]:
    found = [(objects.named(name, "end"), bone) for name, bone in ends if name]
    return [(obj, bone and pose.named(obj, bone).name) for obj, bone in found]


def _matrix(scene: Scene, obj: Object, bone: str) -> Floats:
    return participants.matrix(scene, obj, bone, timeline.start(scene))


def _centre(scene: Scene, obj: Object, bone: str) -> Floats:
    return participants.centre(scene, obj, bone, timeline.start(scene))


def _dimensions(scene: Scene, obj: Object) -> Floats:
    sides = np.ptp(snapshot.box(scene, obj, timeline.start(scene)), axis=0)
    return sides * length(_matrix(scene, obj, "")[:3, :3].T)


def _make(
    context: Context, places: Sequence[Place], points: Sequence[Floats], given: Mapping[str, Any]
) -> float:
    """Add the rope's object, and select it. Returns its length."""
    obj = objects.add(context, "Rope", meshes.new("Rope", np.zeros((0, 3))))
    participants.set_kind(obj, "ROPE", participants.first_frame(context.scene), given)
    settings, scale = participants.settings_of(obj), participants.metres(context.scene)[0, 0]
    for end, place, point in zip((settings.start, settings.end), places, points, strict=False):
        end.target, end.bone = place
        end.offset = transformed(np.linalg.inv(_matrix(context.scene, *place)), point)
    start, stop = scale * np.array(points)
    cord = ropes.solver_settings(obj, float(length(stop - start)), scale)
    knots = rope.arc(start, stop, cord, np.zeros((0, 4)))
    tube = rope.tube(knots[None], cord.radius)[0] / scale
    tubes.reshape(obj, tube, rope.faces(len(tube)))
    objects.select_only(context, obj)
    return float(cord.length / scale)


def _make_room(
    scene: Scene, places: Sequence[Place], points: Sequence[Floats], whole: float
) -> list[Message]:
    """Lower the floor if the rope or its load is in it, and nothing else needs it."""
    tied = [obj for obj, _ in places]
    bodies = participants.of_kind(scene, "PROP", "RAGDOLL")
    if set(bodies) - set(tied) or participants.of_kind(scene, "RAGDOLL"):
        return []
    heights = [point[2] for point in points[: len(places)]]
    for obj in bodies:
        (shape,) = finish(props.shapes(scene, [obj], timeline.start(scene)))
        heights.append(transformed(_matrix(scene, obj, ""), shape)[:, 2].min())
    if min(heights) > -0.01 * whole:
        return []
    size = max((float(length(_dimensions(scene, obj))) for obj in bodies), default=0)
    return auto_ground.lower_floor(scene, min(heights) - whole - size, tied[-1])


def _end_points(
    scene: Scene, places: Sequence[Place], is_hooked: bool, given: float
) -> list[Floats]:
    (first, _), (last, _) = places[0], places[-1]
    start, end = _centre(scene, *places[0]), _centre(scene, *places[-1])
    if is_hooked:
        hook = _hook_for(scene, last, end, given)
        return [hook, _tie_point(scene, last, end, hook)]
    if len(places) == 1:
        start = _tie_point(scene, first, start, start - Z * max(_dimensions(scene, first)))
        return [start, start - Z * given]
    return [_tie_point(scene, first, start, end), _tie_point(scene, last, end, start)]


def _hook_for(scene: Scene, obj: Object, centre: Floats, given: float) -> Floats:
    """The hook's position: the 3D cursor if that is clear of the object and no lower, or above."""
    cursor, size = np.array(scene.cursor.location), max(_dimensions(scene, obj))
    if length(cursor - centre) > max(size / 2, 1e-6) and cursor[2] >= centre[2] - 1e-6:
        return cursor
    above = given or max(2 * size * (obj.type == "MESH"), 1 / participants.metres(scene)[0, 0])
    return centre + Z * (above + _dimensions(scene, obj)[2] / 2 * (obj.type == "MESH"))


def _tie_point(scene: Scene, obj: Object, centre: Floats, toward: Floats) -> Floats:
    """Where a line from a mesh's centre of mass to the other end comes out of it."""
    if obj.type != "MESH":
        return centre
    solid = _solid(scene, obj)
    frame = rigid(_matrix(scene, obj, "")) @ solid.frame
    way = transformed(np.linalg.inv(frame), toward)
    if length(way) > 1e-6 * solid.radius:
        return transformed(frame, solid.surface(unit(way)))
    return centre


def _solid(scene: Scene, obj: Object) -> Solid:
    (points,) = finish(props.shapes(scene, [obj], timeline.start(scene)))
    return mass_properties.of(true_size(points, _matrix(scene, obj, "")))


def _load(scene: Scene, places: Sequence[Place]) -> Object | None:
    """The mesh that is to hang on the rope: one that is free to fall, and is not the upper end."""
    carriers = {found[0] for place in places if (found := participants.carrier(*place))}
    every = map(participants.settings_of, participants.of_kind(scene, "ROPE"))
    if carriers - {end.target for each in every for end in (each.start, each.end)}:
        return None  # That is the load, unless it hangs on another rope already.
    free = [obj for obj, _ in places if _is_free(obj)]
    if len(places) == 1 or any(obj.type != "MESH" for obj, _ in places):
        return next(iter(free), None)
    (lower, low), (_, high) = sorted(
        ((obj, _centre(scene, obj, "")) for obj, _ in places), key=lambda each: each[1][2]
    )
    if unit(high - low)[2] > LEVEL:
        return lower if lower in free else None
    # At about one height they are the posts of a line, unless only one is a ball.
    balls = [obj for obj, _ in places if not _solid(scene, obj).hull]
    return balls[0] if len(balls) == 1 and balls[0] in free else None


def _is_free(obj: Object) -> bool:
    return obj.type == "MESH" and not (
        participants.carrier(obj)
        or props.refusal(obj)
        or participants.is_animated(obj)
        or ObjectSettings.of(obj).is_collider
    )
