"""Samples the ground that feet stand on: a level floor, or a mesh that may move or deform."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector

from ...bridge.animation import object_motion, pose, snapshot
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import buffers, objects
from ...bridge.scene import world_geometry
from ...errors import SakugaError, check_size
from ...messages import quoted
from ...properties.foot_lock import FootLockSettings
from ...solvers.foot_lock.deforming_ground import DeformingGround
from ...solvers.foot_lock.gait import Gait, Ground
from ...solvers.math.arrays import Floats, Ints, Z, inverted, length, transformed, turned
from ...solvers.progress import Task
from ..core import selection

MAX_KEPT = 10_000_000
"""The most triangles of a deforming ground that are kept over all frames: 720 MB."""


def of(scene: Scene, rig: Object, name: str, frames: range, gait: Gait) -> Task[Ground | None]:
    """The ground of the mesh `name`, or else the rig's floor, or None.

    A surface more than half a leg above a foot counts only where there is none below.
    """
    feet = FootLockSettings.of(rig)
    if not name:
        floor = Ground(lambda points, _: np.full(points.shape[:-1], feet.floor))
        return floor if feet.use_floor else None
    ground = objects.named(name, "ground")
    surface = triangles(scene, rig, ground, frames[0])
    if object_motion.may_change_shape(ground):
        return (yield from _deforming(scene, ground, frames, gait))
    return (yield from _rigid(scene, ground, surface, frames, gait))


def scenery(scene: Scene, low: Floats, high: Floats) -> list[Object]:
    """The still meshes that are under or over a rectangle, given by its least and most X and Y."""
    meshes = filter(selection.is_model, objects.rendered_meshes(scene.view_layers[0]))
    still = (each for each in meshes if not (objects.rig_of(each) or snapshot.may_move(each)))
    extents = ((each, *extent(scene, each)) for each in still)
    near = (each for each, start, end in extents if (start <= high).all() and (end >= low).all())
    return [each for each in near if not object_motion.may_change_shape(each)]


def extent(scene: Scene, obj: Object) -> tuple[Floats, Floats]:
    """The least and greatest X and Y of the object's bounding box."""
    matrix = snapshot.matrix(scene, obj, snapshot.reference_frame(scene, obj))
    corners = transformed(matrix, buffers.matrix(obj.bound_box))[:, :2]
    return corners.min(0), corners.max(0)


def climbed(scene: Scene, frame: int, gait: Gait) -> Ground:
    """The ground of a clip that already climbs or descends: the scenery, if her shoes are over it.

    Bare joints do not show which tread a foot stands on.
    """
    if not gait.legs[0].shoe:
        return _under_the_feet(gait)
    places, frames = gait.points[..., :2].reshape(-1, 2), np.arange(len(gait.points))
    surface = world_geometry.triangles(scene, scenery(scene, places.min(0), places.max(0)), frame)
    if len(surface):
        found = _searched(surface, np.tile(np.eye(4), (len(frames), 1, 1)), gait)
        if (np.abs(gait.soles - found.height(gait.points, frames)) < gait.size).all():
            return found
    return _under_the_feet(gait)


def _under_the_feet(gait: Gait) -> Ground:
    """A ground that is wherever the soles are."""
    middles, soles = gait.points.mean(2), gait.soles.min(2)

    def height(points: Floats, frames: Ints) -> Floats:
        each = points.reshape(len(frames), -1, 1, 3)
        nearest = length(each - middles[frames, None]).argmin(2)
        return np.take_along_axis(soles[frames], nearest, 1).reshape(points.shape[:-1])

    return Ground(height, is_guessed=True)


def _deforming(scene: Scene, ground: Object, frames: range, gait: Gait) -> Task[Ground]:
    surface = DeformingGround(gait.points, gait.size, gait.size / 2)

    def setup(temp_scene: TempScene) -> Callable[[int], None]:
        read = world_geometry.triangle_reader(temp_scene, [[ground]])

        def add(_: int) -> None:
            surface.add(read()[0])
            count = surface.triangle_count
            check_size(quoted(ground.name), count, MAX_KEPT, "triangles", "use a simpler copy")

        return add

    yield from sample_frames(scene, frames, "Reading objects", setup)
    return surface.ground()


def _rigid(
    scene: Scene, ground: Object, surface: Floats, frames: range, gait: Gait
) -> Task[Ground]:
    world = (yield from pose.sample_objects(scene, [ground], frames))[:, 0]
    # A ground that stands still may well be scaled flat, which no matrix undoes.
    moves = bool((world != world[0]).any())
    motion = np.tile(np.eye(4), (len(frames), 1, 1))
    if moves:
        motion = pose.checked(ground.name, world) @ inverted(world[0])
    found = _searched(surface, motion, gait)
    return replace(found, motion=motion[:, None].repeat(len(gait.legs), 1)) if moves else found


def _searched(surface: Floats, motion: Floats, gait: Gait) -> Ground:
    """The heights of triangles that move by `motion` (frames, 4, 4)."""
    tree, headroom, back = world_geometry.search_tree(surface), gait.size / 2, inverted(motion)

    def hit(origin: list[float], up: Vector) -> Sequence[float]:
        for way in (-up, up):
            if (found := tree.ray_cast(origin, way)[0]) is not None:
                return found.x, found.y, found.z
        return (np.nan,) * 3

    def height(points: Floats, own: Ints) -> Floats:
        each = own.repeat(points[0].size // 3)
        origins = transformed(back[each], points.reshape(-1, 3) + headroom * Z).tolist()
        hits = list(map(hit, origins, map(Vector, turned(back[each], Z).tolist())))
        return transformed(motion[each], np.array(hits))[:, 2].reshape(points.shape[:-1])

    return Ground(height)


def triangles(scene: Scene, rig: Object, ground: Object, frame: int) -> Floats:
    if ground.type != "MESH":
        raise SakugaError("'{}' is not a mesh: choose another ground", ground.name)
    if objects.rig_of(ground) == rig:
        raise SakugaError("'{}' moves with '{}': choose another ground", ground.name, rig.name)
    corners, _ = world_geometry.weighted_triangles(scene, ground, "", frame)
    if not len(corners):
        raise SakugaError("'{}' has no faces: choose another ground", ground.name)
    return corners
