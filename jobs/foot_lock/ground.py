"""What the feet stand on."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, Scene
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import objects
from ...bridge.scene import world_geometry
from ...errors import SakugaError
from ...solvers.foot_lock.contact_detection import Ground
from ...solvers.math.arrays import Floats, Ints, Z, inverted, transformed, turned
from ...solvers.progress import Task


def of(scene: Scene, rig: Object, name: str, frames: range, headroom: float) -> Task[Ground | None]:
    """The named mesh, in the shape of the first frame, or else the rig's floor if it has one.

    Surfaces more than `headroom` above a foot count only where there is none below.
    """
    feet = properties.of(rig).feet
    if not name:
        floor = Ground(lambda points, _: np.full(points.shape[:-1], feet.floor))
        return floor if feet.use_floor else None
    ground = objects.named(name, "ground")
    tree = _tree(scene, rig, ground, frames[0])
    world = (yield from pose.sample_objects(scene, [ground], frames))[:, 0]
    # A ground that stands still may well be scaled flat, which no matrix undoes.
    moves = bool((world != world[0]).any())
    motion = np.tile(np.eye(4), (len(frames), 1, 1))
    if moves:
        motion = pose.checked(ground.name, world) @ inverted(world[0])
    back = inverted(motion)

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

    return Ground(height, motion if moves else None)


def _tree(scene: Scene, rig: Object, ground: Object, frame: int) -> BVHTree:
    if ground.type != "MESH":
        raise SakugaError("'{}' is not a mesh: choose another ground", ground.name)
    if objects.rig_of(ground) == rig:
        raise SakugaError("'{}' moves with '{}': choose another ground", ground.name, rig.name)
    corners, _ = world_geometry.painted(scene, ground, "", frame)
    if not len(corners):
        raise SakugaError("'{}' has no faces: choose another ground", ground.name)
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return BVHTree.FromPolygons(corners.reshape(-1, 3).tolist(), faces.tolist())  # type: ignore[call-arg, return-value]
