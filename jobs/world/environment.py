"""Samples the `World` that a simulation runs in: colliders, the floor and the wind."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions, buffers
from ...errors import SakugaError, check_size
from ...messages import quoted
from ...properties import ObjectSettings
from ...properties import bones as bone_settings
from ...properties.physics import PhysicsSceneSettings, PhysicsSettings
from ...properties.world import WorldSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints, length, times, unit
from ...solvers.particles.mesh_collider import MeshCollider
from ...solvers.particles.preroll_loop import Timing
from ...solvers.particles.world import Colliders, World
from ...solvers.progress import Task
from ...solvers.rig.skeleton import Motion, Skeleton
from ..rig import sway_layers
from . import colliders, mesh_colliders

MAX_COLLIDERS = 512


def timing(owner: Object, frame_range: FrameRange) -> Timing:
    """The frame rate, with the owner's pre-roll and loop settings."""
    settings = WorldSettings.of(owner)
    return Timing(frame_range.fps, settings.pre_roll, settings.loop)


class _SampledCollider(NamedTuple):
    """One row of `Colliders`, with the world matrices of the bone or object that carries it."""

    ends: Any
    carrier: Floats
    """(frames, 4, 4)."""
    own_bone: int = -1
    radii: Any = (0, 0)
    is_plane: bool = True
    lower: bool = True
    fitted: Any = (0, 0)
    only: Sequence[int] = ()
    ignored_by: Sequence[int] = ()


def sample(
    scene: Scene,
    owner: Object,
    frame_range: FrameRange,
    to_metres: Floats,
    motion: Motion | None = None,
    moved: Collection[Object] = (),
) -> Task[tuple[World, Ints]]:
    """The owner's world, and for each collider the owner's bone that carries it, or -1.

    `motion` is the owner's, if it has been sampled already. `moved` are the objects that the
    simulation moves, and which it therefore cannot collide with.
    """
    settings = WorldSettings.of(owner)
    others = [obj for obj in settings.others.all_objects if obj != owner] if settings.others else []
    _check_count(owner.name, [owner, *others])
    placed = yield from _colliders(scene, owner, frame_range, motion)
    placed += yield from _of_others(scene, others, frame_range)
    wind = yield from _wind(scene, owner, frame_range)
    meshes = yield from mesh_colliders.sample(scene, frame_range, to_metres, moved)
    placed += _floor(scene, owner, frame_range)
    world = _world(owner.name, settings.gusts, placed, wind, meshes, frame_range, to_metres)
    return world, np.array([each.own_bone for each in placed], int)


def of_scene(
    scene: Scene,
    frame_range: FrameRange,
    to_metres: Floats,
    moved: Collection[Object],
    position: Floats,
) -> Task[World]:
    """The world for props and ropes: the colliders not `moved`, and the wind at `position`."""
    settings = PhysicsSceneSettings.of(scene)
    holders = [
        obj for obj in scene.objects if ObjectSettings.stored(obj).colliders and obj not in moved
    ]
    _check_count(scene.name, holders)
    placed = yield from _of_others(scene, holders, frame_range)
    wind = actions.evaluate_setting(scene, settings.path_from_id("wind"), frame_range.frames)
    if fields := _fields(scene, settings):

        def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
            wind_fields = [temp_scene.add_copy(obj) for obj in fields]
            return lambda _: np.sum(
                [
                    _field_wind(temp_scene.evaluated(wind_field), position)
                    for wind_field in wind_fields
                ],
                0,
            )

        wind += yield from sample_frames(scene, frame_range.frames, "Reading the wind", setup)
    meshes = yield from mesh_colliders.sample(scene, frame_range, to_metres, moved)
    placed += _floor_plane(settings, frame_range)
    return _world(scene.name, settings.gusts, placed, wind, meshes, frame_range, to_metres)


def _check_count(name: str, holders: Sequence[Object]) -> None:
    count = sum(len(ObjectSettings.of(obj).colliders) for obj in holders)
    check_size(quoted(name), count, MAX_COLLIDERS, "colliders", "remove some")


def _of_others(
    scene: Scene, others: Sequence[Object], frame_range: FrameRange
) -> Task[list[_SampledCollider]]:
    placed = []
    for other in others:
        theirs = yield from _colliders(scene, other, frame_range, None)
        placed += [
            each._replace(own_bone=-1, lower=True, fitted=(0, 0), ignored_by=())
            for each in theirs
            if not each.only
        ]
    return placed


def _floor(scene: Scene, owner: Object, frame_range: FrameRange) -> list[_SampledCollider]:
    """The owner's floor. A ragdoll without one uses the scene's physics floor."""
    own = WorldSettings.of(owner)
    shares = PhysicsSettings.of(owner).kind == "RAGDOLL" and not own.use_floor
    return _floor_plane(PhysicsSceneSettings.of(scene) if shares else own, frame_range)


def _floor_plane(settings: Any, frame_range: FrameRange) -> list[_SampledCollider]:
    ends = (0, 0, settings.floor), (0, 0, settings.floor + 1)
    still = np.broadcast_to(np.eye(4), (len(frame_range), 4, 4))
    return [_SampledCollider(ends, still)] if settings.use_floor else []


def _world(
    name: str,
    gusts: float,
    placed: list[_SampledCollider],
    wind: Floats,
    meshes: Sequence[MeshCollider],
    frame_range: FrameRange,
    to_metres: Floats,
) -> World:
    tracks = np.array([each.carrier for each in placed], float).reshape(-1, len(frame_range), 4, 4)
    buffers.check_usable(name, "transform", carriers := times(to_metres, tracks))
    seconds = frame_range.all / frame_range.fps
    return World(_table(name, placed), carriers.swapaxes(0, 1), wind, gusts, seconds, meshes)


def _table(name: str, placed: list[_SampledCollider]) -> Colliders:
    def column(name: str, kind: type, *shape: int) -> Any:
        return np.array([getattr(each, name) for each in placed], kind).reshape(-1, *shape)

    def padded(name: str, padding: int) -> Ints:
        lists = [getattr(each, name) for each in placed]
        table = np.full((len(lists), max(map(len, lists), default=0)), padding)
        for row, values in zip(table, lists, strict=True):
            row[: len(values)] = values
        return table

    return Colliders(
        pose.finite(name, column("ends", float, 2, 3)),
        column("radii", float, 2),
        column("is_plane", bool),
        column("lower", bool),
        column("fitted", float, 2),
        padded("only", 0),
        padded("ignored_by", -1),
    )


def body_of(scene: Scene, rig: Object, skeleton: Skeleton) -> tuple[Colliders, Ints]:
    """The colliders on a rig's bones, for what it wears, and the bone of each.

    If it has none that are fitted, they are fitted here, and are not stored.
    """
    rows = [each for each in _rows(rig, skeleton.names) if each.own_bone >= 0 and not each.only]
    if colliders.need_fitting(rig):
        lower = colliders.lower_body(skeleton)
        for each in colliders.fitted(rig, skeleton, *colliders.body_vertices(scene, rig, skeleton)):
            ends = skeleton.local(each.bone, np.array([each.start, each.end]))
            radii = each.start_radius, each.end_radius
            rows.append(
                _SampledCollider(ends, np.eye(4), each.bone, radii, False, lower[each.bone], radii)
            )
    return _table(rig.name, rows), np.array([each.own_bone for each in rows], int)


def enabled_colliders(holder: Object) -> list[Any]:
    """The holder's enabled colliders, but for those whose bones have been deleted."""
    if colliders.rig_was_resized(holder):
        raise SakugaError(
            "'{}' has been resized since it was set up: run Fit Colliders", holder.name
        )
    bones = bone_settings.by_uid(holder)
    stored = [each for each in ObjectSettings.of(holder).colliders if each.enabled]
    return [each for each in stored if each.bone_uid in bones or not each.bone_uid]


def _colliders(
    scene: Scene, holder: Object, frame_range: FrameRange, motion: Motion | None
) -> Task[list[_SampledCollider]]:
    if not enabled_colliders(holder):
        return []
    if holder.type == "ARMATURE" and motion is None:
        motion = yield from pose.sample_at_any_size(
            scene, holder, frame_range.frames, sway_layers.leave_out
        )
    world = (
        motion.world
        if motion
        else (yield from pose.sample_objects(scene, [holder], frame_range.frames))[:, 0]
    )
    rows = _rows(holder, motion.skeleton.names if motion else ())
    bones = {each.own_bone for each in rows} - {-1}
    carriers = {bone: motion.to_world([bone])[:, 0] for bone in bones} if motion else {}
    return [each._replace(carrier=carriers.get(each.own_bone, world)) for each in rows]


def _rows(holder: Object, names: Sequence[str]) -> list[_SampledCollider]:
    """The holder's enabled colliders, without their carriers. `names` are those of its bones."""
    bones = bone_settings.by_uid(holder)
    index = {uid: names.index(bone.name) for uid, bone in bones.items() if names}
    placed = []
    for collider in enabled_colliders(holder):
        bone = index.get(collider.bone_uid, -1)
        both = [0, 0 if collider.shape == "SPHERE" else 1]
        ends, radii, fitted = (
            np.array(pair)[both]
            for pair in ((collider.start, collider.end), collider.radius, collider.fitted)
        )
        is_plane, only = collider.shape == "PLANE", _numbers(collider.only_groups)
        ignored_by = [index[uid] for uid in _numbers(collider.ignored_by) if uid in index]
        placed.append(
            _SampledCollider(
                ends, np.eye(4), bone, radii, is_plane, collider.lower, fitted, only, ignored_by
            )
        )
    return placed


def _numbers(text: str) -> list[int]:
    return [int(word) for word in text.split() if word.isdecimal()]


def _wind(scene: Scene, owner: Object, frame_range: FrameRange) -> Task[Floats]:
    """(frames, 3): the owner's wind, and that of the scene's Wind fields where the owner is."""
    settings = WorldSettings.of(owner)
    fields = _fields(scene, settings)
    if not fields and not actions.is_animated(owner, settings.path_from_id("wind")):
        return np.tile(np.array(settings.wind, float), (len(frame_range), 1))

    def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
        subject, *wind_fields = (temp_scene.add_copy(obj) for obj in (owner, *fields))

        def read(_: int) -> Floats:
            evaluated = temp_scene.evaluated(subject)
            position = np.array(evaluated.matrix_world.translation)
            own = np.array(WorldSettings.stored(evaluated).wind, float)
            return own + sum(
                _field_wind(temp_scene.evaluated(wind_field), position)
                for wind_field in wind_fields
            )

        return read

    return np.array(
        (yield from sample_frames(scene, frame_range.frames, "Reading the wind", setup))
    )


def _fields(scene: Scene, settings: Any) -> list[Object]:
    blowing = (obj for obj in scene.objects if obj.field and obj.field.type == "WIND")
    return list(blowing) if settings.use_fields else []


def _field_wind(wind_field: Any, position: Floats) -> Floats:
    """A Wind field's velocity at a point.

    Its strength counts as metres a second, with its falloff.
    """
    field, matrix = wind_field.field, pose.finite(wind_field.name, wind_field.matrix_world)
    distance = float(length(position - matrix[:3, 3]))
    if field.use_max_distance and distance > field.distance_max:
        return np.zeros(3)
    beyond = max(distance - field.distance_min * field.use_min_distance, 0)
    return unit(matrix[:3, 2]) * field.strength / (1 + beyond) ** field.falloff_power
