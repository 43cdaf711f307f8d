"""Reads what a simulation happens among: colliders, the floor and the wind."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from .. import properties
from ..bridge import layer, pose
from ..bridge.stage import Stage, record
from ..errors import check_size
from ..properties import bones as bone_settings
from ..solvers.arrays import Floats, Ints, length, unit
from ..solvers.progress import Task
from ..solvers.skeleton import Motion
from ..solvers.timing import Shot
from ..solvers.verlet.playback import Timing
from ..solvers.verlet.world import Colliders, World

MOST_COLLIDERS = 512


def timing(owner: Object, shot: Shot) -> Timing:
    settings = properties.of(owner).world
    return Timing(shot.fps, settings.pre_roll, settings.loop)


def sample(
    scene: Scene, owner: Object, shot: Shot, to_metres: Floats, motion: Motion | None = None
) -> Task[tuple[World, Ints]]:
    """The owner's world, and for each collider the owner's bone that carries it, or -1.

    `motion` is the owner's, if it has been sampled already.
    """
    settings = properties.of(owner).world
    others = settings.others.all_objects if settings.others else ()
    holders = [owner, *(obj for obj in others if obj != owner and not layer.is_layer(obj))]
    rows: list[tuple[Any, ...]] = []
    carriers, carried_by = [], []
    for holder in holders:
        bones = bone_settings.by_uid(holder)
        own = [each for each in properties.of(holder).colliders if each.enabled]
        own = [each for each in own if each.bone_uid in bones or not each.bone_uid]
        check_size(
            f"'{owner.name}'", len(rows) + len(own), MOST_COLLIDERS, "colliders", "remove some"
        )
        if not own:
            continue
        acted = motion if holder == owner else None
        if holder.type == "ARMATURE":
            acted = acted or (yield from pose.sample(scene, holder, shot.frames, layer.mute))
            world = acted.world
        else:
            world = (yield from pose.sample_objects(scene, [holder], shot.frames))[:, 0]
        for collider in own:
            bone = -1
            if collider.bone_uid and acted:
                bone = acted.skeleton.names.index(bones[collider.bone_uid].name)
            carriers.append(acted.to_world([bone])[:, 0] if acted and bone >= 0 else world)
            carried_by.append(bone if holder == owner else -1)
            rows.append(_row(collider, is_own=holder == owner))
    if settings.use_floor:
        rows.append(
            ([(0, 0, settings.floor), (0, 0, settings.floor + 1)], (0, 0), True, True, (0, 0))
        )
        carriers.append(np.broadcast_to(np.eye(4), (len(shot), 4, 4)))
        carried_by.append(-1)

    shapes = (((2, 3), float), ((2,), float), ((), bool), ((), bool), ((2,), float))
    columns: Any = (
        np.array([row[column] for row in rows], kind).reshape(-1, *shape)
        for column, (shape, kind) in enumerate(shapes)
    )
    matrices = to_metres @ np.array(carriers).reshape(-1, len(shot), 4, 4).swapaxes(0, 1)
    wind = yield from _wind(scene, owner, shot)
    found = World(
        Colliders(*columns),
        pose.finite(owner.name, matrices),
        wind,
        settings.gusts,
        shot.all / shot.fps,
    )
    return found, np.array(carried_by, int)


def _row(collider: Any, is_own: bool) -> tuple[Any, ...]:
    """A collider's values, in the order of the fields of `Colliders`."""
    last = 0 if collider.shape == "SPHERE" else 1
    ends, radii = (collider.start[:], collider.end[:]), collider.radius
    fitted = (collider.fitted[0], collider.fitted[last]) if is_own else (0, 0)
    is_plane, lower = collider.shape == "PLANE", collider.lower or not is_own
    return (ends[0], ends[last]), (radii[0], radii[last]), is_plane, lower, fitted


def _wind(scene: Scene, owner: Object, shot: Shot) -> Task[Floats]:
    """(frames, 3): the owner's wind, and that of the scene's Wind fields where the owner is."""
    settings = properties.of(owner).world
    fields = [
        obj
        for obj in scene.objects
        if obj.field and obj.field.type == "WIND" and settings.use_fields
    ]
    if not fields and not pose.is_animated(owner, settings.path_from_id("wind")):
        return np.tile(settings.wind, (len(shot), 1))

    def cast(stage: Stage) -> Callable[[int], Floats]:
        subject, *fans = (stage.stand_in(obj) for obj in (owner, *fields))

        def read(_: int) -> Floats:
            evaluated = stage.evaluated(subject)
            place = np.array(evaluated.matrix_world.translation)
            own = np.array(properties.stored(evaluated).world.wind)
            return own + sum(_blown(stage.evaluated(fan), place) for fan in fans)

        return read

    return np.array((yield from record(scene, shot.frames, "Reading the wind", cast)))


def _blown(fan: Any, place: Floats) -> Floats:
    """A Wind field's strength counts as metres a second, and falls off as it does in Blender."""
    field, matrix = fan.field, pose.finite(fan.name, fan.matrix_world)
    distance = float(length(place - matrix[:3, 3]))
    if field.use_max_distance and distance > field.distance_max:
        return np.zeros(3)
    beyond = max(distance - field.distance_min * field.use_min_distance, 0)
    return unit(matrix[:3, 2]) * field.strength / (1 + beyond) ** field.falloff_power
