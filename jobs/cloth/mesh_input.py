"""Reads a mesh for the cloth solver: its rest shape, its pins and its animation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, relink, sample_frames
from ...bridge.data import meshes, native_physics, objects
from ...bridge.nodes import vertex_cache
from ...bridge.scene import skin
from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...properties.cloth import ClothSettings
from ...solvers.cloth import pins as hanging
from ...solvers.cloth import simulation
from ...solvers.cloth.simulation import Garment
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Bools, Floats, inverted, length, mean_scale, transformed
from ...solvers.math.topology import Surface
from ...solvers.particles.ground import Reach
from ...solvers.particles.world import HUMAN_HEIGHT, to_metres
from ...solvers.progress import Task
from ...solvers.rig import growth
from ...solvers.rig.growth import Growth
from ...solvers.rig.skeleton import Motion, Skeleton
from ..world import environment, ground
from . import cache_modifier

MAX_VERTICES, MAX_WITHOUT_PROXY = 250_000, 50_000


@dataclass(frozen=True)
class ClothBakeInputs(simulation.ClothInputs):
    """The solver's inputs, and the unwelded vertices that the result is an offset from."""

    animated: Floats
    """(frames, vertices, 3): the mesh without cloth, in its object's space."""

    def offsets(self, positions: Floats) -> Floats:
        """From the animated vertices to the simulated `positions` of the welded ones."""
        return positions.take(self.garment.surface.place, 1) - self.animated


class PlayingWearer(NamedTuple):
    """Makes a temporary copy of the cloth's rig play something other than the shot."""

    play: Callable[[Object], None]
    add_sway: Callable[[TempScene, Object], None] | None


class ClothSelection(NamedTuple):
    """Which part of a mesh is cloth."""

    pin_group: str
    slot: int
    """The material slot whose faces are cloth, or -1 for all faces."""


class RestMesh(NamedTuple):
    """A mesh in its rest shape. The arrays have a row for each welded vertex of `surface`."""

    surface: Surface
    rest: Floats
    """In the object's space."""
    cloth: Bools
    painted_pins: Floats | None
    painted_max_distance: Floats | None


def rest_mesh(scene: Scene, obj: Object, choice: ClothSelection, frame: int) -> RestMesh:
    """The mesh as the bake's modifier gets it, but without the armature's deformation."""
    name, settings = obj.name, ClothSettings.of(obj)
    groups = choice.pin_group, settings.distance_group * settings.use_max_distance
    for group in filter(None, groups):
        if group not in obj.vertex_groups:
            raise SakugaError("'{}' has no vertex group named '{}': choose another", name, group)
    with TempScene(scene) as temp_scene:
        temp_copy = _add_copy(scene, temp_scene, obj)
        cache_modifier.unpose(temp_copy)
        temp_scene.go_to(frame)
        evaluated = temp_scene.evaluated(temp_copy)
        most, remedy = MAX_VERTICES, Message("decimate it")
        if not settings.use_proxy:
            most, remedy = MAX_WITHOUT_PROXY, Message("turn its proxy on")
        check_size(quoted(name), len(evaluated.data.vertices), most, "vertices", remedy)
        mesh, slots = meshes.triangles(evaluated.data), meshes.slots(evaluated.data)
        meshes.world_points(evaluated, mesh.points)
        weights = [meshes.weights(evaluated, [group])[:, 0] for group in groups]
    surface = Surface.welded(mesh.points, mesh.corners, mesh.polygons)
    chosen = (slots[surface.polygons] == choice.slot) | (choice.slot < 0)
    if not chosen.any():
        if choice.slot == settings.slot >= 0:
            raise SakugaError(
                "'{}' has no faces of the material '{}': cloth needs a surface",
                name,
                settings.material,
            )
        raise SakugaError("'{}' has no faces: cloth needs a surface", name)
    if choice.pin_group and not weights[0].any():
        raise SakugaError(
            "The vertex group '{}' of '{}' is empty: assign the pins to it", choice.pin_group, name
        )

    cloth = np.zeros(len(surface.kept), bool)
    cloth[surface.triangles[chosen]] = True
    cloth[surface.triangles[~chosen]] = False
    painted = np.zeros((2, len(cloth)))
    for row, values in zip(painted, weights, strict=True):
        np.maximum.at(row, surface.place, values)
    pins, distances = (row if group else None for row, group in zip(painted, groups, strict=True))
    return RestMesh(surface, mesh.points[surface.kept].astype(float), cloth, pins, distances)


def pins_of(obj: Object, mesh: RestMesh, placed: Floats, character: Skeleton | None) -> Floats:
    """Each welded vertex's pin weight. `placed` is the mesh in armature space, or in the world."""
    if mesh.painted_pins is not None:
        pins = mesh.painted_pins / mesh.painted_pins.max()
        pins = np.where((pins > 0.99) | ~mesh.cloth, 1, pins)
    elif ClothSettings.of(obj).hangs:
        pins = hanging.hanging(placed, mesh.surface, mesh.cloth, character).astype(float)
    else:
        pins = 1.0 - mesh.cloth
    if pins.min() == 1:
        raise SakugaError(
            "All of '{}' is pinned: choose a vertex group that leaves some free", obj.name
        )
    return pins


def read(
    scene: Scene, obj: Object, frame_range: FrameRange, wearer: PlayingWearer | None = None
) -> Task[ClothBakeInputs]:
    settings = ClothSettings.of(obj)
    if not settings.enabled:
        raise SakugaError("'{}' is not cloth yet: run Set Up Cloth", obj.name)
    mesh = rest_mesh(
        scene, obj, ClothSelection(settings.pin_group, settings.slot), frame_range.start
    )
    matrices, local, resets = yield from _animation(
        scene, obj, len(mesh.surface.place), frame_range, wearer
    )

    rig, motion, change = objects.rig_of(obj), None, Growth.of_object(matrices)
    if rig:
        play = wearer.play if wearer else lambda _: None
        sampled = yield from pose.sample_at_any_size(scene, rig, frame_range.frames, play)
        motion, change = growth.undone(sampled.inbetweened(frame_range))
        first = change.frames[:1] if change else np.zeros(1, int)
        to_rest = _to_rest(obj, rig, sampled.at(first), matrices[first[0]])
    if change:
        matrices, local = change.matrices @ matrices[change.frames], local[change.frames]
    pose.checked(obj.name, matrices)
    if rig and motion:
        rest = placed = transformed(to_rest, mesh.rest)
        size = motion.skeleton.size * float(mean_scale(pose.checked(rig.name, motion.world[0])))
    else:
        rest, placed = mesh.rest, transformed(matrices[0], mesh.rest)
        # Cloth that nobody wears moves as if it were a metre long.
        size = HUMAN_HEIGHT * hanging.extent(placed[mesh.cloth])
    metres, owner = to_metres(size), rig or obj
    world, carried_by = yield from environment.sample(
        scene, owner, frame_range, metres, motion, [obj]
    )

    pins = pins_of(obj, mesh, placed, motion.skeleton if motion else None)
    max_distance = np.full(len(rest), np.inf)
    if settings.use_max_distance:
        painted = 1 if mesh.painted_max_distance is None else mesh.painted_max_distance
        max_distance[:] = painted * settings.max_distance * HUMAN_HEIGHT / 100
    matrices = metres @ matrices
    if rig and pins.max() == 1:
        reach = Reach(*_reach(matrices, local, mesh, pins), world.legs(carried_by))
        world = yield from ground.added(scene, rig, world, frame_range, metres, reach)
    return ClothBakeInputs(
        Garment(mesh.surface, rest, pins, max_distance),
        local.take(mesh.surface.kept, 1),
        matrices,
        motion.placed(metres) if motion else None,
        world,
        carried_by,
        settings.fabric(),
        settings.proxy_points * settings.use_proxy,
        environment.timing(owner, frame_range),
        resets,
        local,
    )


def _reach(matrices: Floats, local: Floats, mesh: RestMesh, pins: Floats) -> tuple[Floats, Floats]:
    """The sphere round the pins' centre that holds the cloth, in solver space."""
    centre = transformed(matrices, local[:, mesh.surface.kept[pins == 1]].mean(1))
    cloth = transformed(matrices[0], local[0, mesh.surface.kept[mesh.cloth]])
    return centre[:, None], length(cloth - centre[0]).max(keepdims=True)


def _animation(
    scene: Scene, obj: Object, count: int, frame_range: FrameRange, wearer: PlayingWearer | None
) -> Task[tuple[Floats, Floats, Bools]]:
    """The object's matrices (frames, 4, 4), its vertices (frames, vertices, 3), and Reset."""
    stored = count * len(frame_range)
    check_size(
        quoted(obj.name), stored, vertex_cache.MAX_POINTS, "cached points", "shorten the range"
    )

    def setup(temp_scene: TempScene) -> Callable[[int], tuple[Floats, Floats, bool]]:
        temp_copy = _add_copy(scene, temp_scene, obj)
        if wearer and (rig := objects.rig_of(obj)):
            wearer.play(playing := temp_scene.add_copy(rig))
            if wearer.add_sway:
                wearer.add_sway(temp_scene, playing)
            relink(temp_copy, {rig: playing})

        def read_frame(_: int) -> tuple[Floats, Floats, bool]:
            evaluated = temp_scene.evaluated(temp_copy)
            matrix = pose.finite(obj.name, evaluated.matrix_world)
            return (
                matrix,
                meshes.same_points(evaluated, count),
                ClothSettings.stored(evaluated).reset,
            )

        return read_frame

    taken: Any = yield from sample_frames(scene, frame_range.frames, "Reading the mesh", setup)
    matrices, local, resets = map(np.array, zip(*taken, strict=True))
    if not np.isfinite(local).all():
        raise SakugaError("'{}' is posed by a value that is not a number: reset it", obj.name)
    return frame_range.inbetweened_matrices(matrices), frame_range.inbetweened(local), resets


def _add_copy(scene: Scene, temp_scene: TempScene, obj: Object) -> Object:
    temp_copy = temp_scene.add_copy(obj)
    cache_modifier.keep_only_what_precedes(temp_copy, ClothSettings.of(obj).tree, obj.name)
    if native_physics.moves(obj):
        native_physics.check_baked(scene, obj)
        # The rigid body that carries it has its cache there.
        temp_scene.scene.background_set = scene
    return temp_copy


def _to_rest(obj: Object, rig: Object, motion: Motion, matrix: Floats) -> Floats:
    """Like `skin.rest_to_rig`, but on the bake's first frame, where the mesh is at `matrix`."""
    if name := skin.carrying_bone(obj, rig):
        bone = motion.skeleton.names.index(name)
        carrier = pose.checked(name, motion.to_world([bone])[0, 0])
        return motion.skeleton.rest[bone] @ inverted(carrier) @ matrix
    return inverted(pose.checked(rig.name, motion.world[0])) @ matrix
