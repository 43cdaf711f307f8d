"""Makes props and ragdolls, and ties ropes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge import keys, meshes, objects, pose
from ...bridge import ropes as tubes
from ...errors import SakugaError
from ...solvers.arrays import Floats, Z, length, transformed, unit
from ...solvers.physics import rope, solids
from ...solvers.physics.props import rigid, true_size
from ...solvers.progress import finish
from .. import colliders
from ..results import ActionResult
from ..runner import Report, counted
from . import members, props, ragdolls, ropes
from .members import JOB, Place

ROPE_DRAG = 0.3


def make_props(scene: Scene, chosen: Sequence[Object], given: Mapping[str, Any]) -> Report:
    """An animated one is released on the current frame, and any other on the scene's first."""
    chosen = [obj for obj in chosen if obj.type == "MESH" and members.kind_of(obj) != "ROPE"]
    if not chosen:
        raise SakugaError("A rope cannot be a prop: select another mesh")
    _check_props(scene, chosen)
    for obj in chosen:
        _enrol(obj, "PROP", scene.frame_current if _is_animated(obj) else scene.frame_start, given)
    return Report(f"Set up {counted(len(chosen), 'prop')}")


def make_ragdoll(scene: Scene, rig: Object, given: Mapping[str, Any]) -> Report:
    objects.check_editable(rig)
    ragdolls.anatomy(rig)
    if colliders.need_fitting(rig):
        colliders.refit(scene, rig)
    _enrol(rig, "RAGDOLL", scene.frame_current, given)
    return Report(f"'{rig.name}' goes limp after frame {members.settings_of(rig).release}")


def remove(chosen: Sequence[Object], rig: Object | None) -> Report:
    """Take objects out of the simulation, with their bakes. A rope is left as a plain mesh.

    If none is in it, they stand for their `rig`.
    """
    if rig and all(members.kind_of(obj) == "NONE" for obj in chosen):
        chosen = [rig]
    chosen = [obj for obj in chosen if members.settings_of(obj).kind != "NONE"]
    results = [ActionResult(obj, JOB) for obj in chosen]
    for result in results:
        result.clear()
        ropes.clear(result.obj)
        members.settings_of(result.obj).kind = "NONE"
    return Report(f"Took {counted(len(chosen), 'object')} out of the physics")


def add_rope(
    context: Context, places: Sequence[Place], hang: bool, given: Mapping[str, Any]
) -> Report:
    """Between two places; or from the 3D cursor, or a point above, to one."""
    scene = context.scene
    if len(set(places)) != len(places):
        raise SakugaError(f"Both ends are on '{places[0][0].name}': choose two objects or bones")
    for obj, _ in places:
        properties.of(obj)
    centres = [_centre(*place) for place in places]
    if len(places) == 1:
        centres.insert(0, _hook_for(scene, places[0][0], centres[0], given.get("length", 0)))
    first, second = centres
    points = [_tie_point(scene, *places[-1], second, first)]
    points.insert(0, _tie_point(scene, *places[0], first, second) if len(places) == 2 else first)
    span = float(length(points[1] - points[0]))
    if not (given.get("length") or span > 1e-4 / members.metres(scene)[0, 0]):
        raise SakugaError(
            f"'{places[-1][0].name}' is where the other end is: move it, or give a length"
        )
    load = _load(places, centres[-len(places) :]) if hang else None
    _check_props(scene, [load] if load else [])

    if load:
        _enrol(load, "PROP", scene.frame_start, {})
    if len(places) == 1:
        hook = objects.add(context, "Rope Hook", None)
        hook.location, hook.empty_display_size = tuple(first), 0.05 * span
        context.view_layer.update()
        places = [(hook, ""), *places]
    obj = objects.add(context, "Rope", meshes.new("Rope", np.zeros((0, 3))))
    usual = {
        "damping": ROPE_DRAG,
        "stiffness": 0.1,
        "thickness": 0.01 * (given.get("length") or span),
    }
    _enrol(obj, "ROPE", scene.frame_start, {**usual, **given})
    settings = members.settings_of(obj)
    for end, place, point in zip((settings.start, settings.end), places, points, strict=True):
        end.target, end.bone = place
        end.offset = transformed(np.linalg.inv(_matrix(*place)), point)
    scale = members.metres(scene)[0, 0]
    cord = ropes.cord(obj, span * scale, scale)
    knots = rope.arc(points[0] * scale, points[1] * scale, cord, np.zeros((0, 4)))
    tube = rope.tube(knots[None], cord.radius)[0] / scale
    tubes.reshape(obj, tube, rope.faces(len(tube)))
    objects.select_only(context, obj)
    return Report(f"Tied '{places[0][0].name}' to '{places[1][0].name}'")


def selected_places(context: Context) -> list[Place]:
    """The selected bones in Pose Mode, and the other selected objects; the active one last."""
    bones = context.selected_pose_bones or () if context.mode == "POSE" else ()
    places: list[Any] = [(bone.id_data, bone.name) for bone in bones]
    posed, active = {rig for rig, _ in places}, context.active_object
    others = [obj for obj in context.selected_objects or filter(None, [active]) if obj not in posed]
    places += [(obj, "") for obj in sorted(others, key=lambda obj: obj == active)]
    if not 1 <= len(places) <= 2:
        raise SakugaError(
            f"A rope has two ends, and {len(places)} things are selected: select one or two"
        )
    return places


def named_places(*ends: tuple[str, str]) -> list[Place]:
    found = [(objects.named(name, "end"), bone) for name, bone in ends if name]
    return [(obj, bone and pose.named(obj, bone).name) for obj, bone in found]


def _enrol(obj: Object, kind: str, release: int, given: Mapping[str, Any]) -> None:
    settings = properties.stamp(obj).physics
    if settings.kind != kind:
        settings.kind, settings.release = kind, release
    for name, value in given.items():
        setattr(settings, name, value)


def _check_props(scene: Scene, chosen: Sequence[Object]) -> None:
    for obj in chosen:
        objects.check_editable(obj)
        properties.of(obj)
        props.check(obj)
    finish(props.shapes(scene, chosen, scene.frame_current))


def _is_animated(obj: Object) -> bool:
    return any(each.constraints or any(keys.animated(each)) for each, _ in members.lineage(obj))


def _matrix(obj: Object, bone: str) -> Floats:
    own = np.array(pose.named(obj, bone).matrix) if bone else np.eye(4)
    return pose.checked(obj.name, pose.world_matrix(obj) @ own)


def _centre(obj: Object, bone: str) -> Floats:
    """The middle of a bone or a mesh, and the origin of anything else."""
    local = np.zeros(3)
    if bone:
        local[1] = pose.named(obj, bone).bone.length / 2
    elif obj.type == "MESH":
        local = np.array(obj.bound_box).mean(0)
    return transformed(_matrix(obj, bone), local)


def _hook_for(scene: Scene, obj: Object, centre: Floats, given: float) -> Floats:
    """The 3D cursor, if it is clear of the object and no lower."""
    cursor, size = np.array(scene.cursor.location), max(obj.dimensions)
    if length(cursor - centre) > max(size / 2, 1e-6) and cursor[2] >= centre[2] - 1e-6:
        return cursor
    above = given or max(2 * size * (obj.type == "MESH"), 1 / members.metres(scene)[0, 0])
    return centre + Z * (above + obj.dimensions[2] / 2 * (obj.type == "MESH"))


def _tie_point(scene: Scene, obj: Object, bone: str, centre: Floats, toward: Floats) -> Floats:
    """Where a line from a mesh's centre of mass to the other end comes out of it."""
    if obj.type != "MESH":
        return centre
    (points,), matrix = finish(props.shapes(scene, [obj], scene.frame_current)), _matrix(obj, "")
    solid = solids.of(true_size(points, matrix))
    frame = rigid(matrix) @ solid.frame
    way = transformed(np.linalg.inv(frame), toward)
    return (
        transformed(frame, solid.surface(unit(way)))
        if length(way) > 1e-6 * solid.radius
        else centre
    )


def _load(places: Sequence[Place], centres: Sequence[Floats]) -> Object | None:
    """The mesh that is to hang on the rope: one that is free to fall, and is not the upper end."""
    if any(members.carrier(*place) for place in places):
        return None
    free = [
        obj.type == "MESH"
        and members.kind_of(obj) == "NONE"
        and not (_is_animated(obj) or properties.of(obj).is_collider)
        for obj, _ in places
    ]
    rise = unit(centres[0] - centres[-1])[2]
    # Two meshes at about one height are the posts of a line.
    level = 0.2 if all(obj.type == "MESH" for obj, _ in places[:2]) and len(places) == 2 else -2
    lower = rise * np.array([-1, 1])[-len(places) :] > level
    return next(
        (obj for (obj, _), *both in zip(places, free, lower, strict=True) if all(both)), None
    )
