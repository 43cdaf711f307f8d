"""What the feet stand on."""

import numpy as np
from bpy.types import Object, Scene
from mathutils.bvhtree import BVHTree

from ... import properties
from ...bridge import objects, scenery
from ...errors import SakugaError
from ...solvers.arrays import Floats, Ints
from ...solvers.motion.gait import Ground


def of(scene: Scene, rig: Object, name: str, frame: int, headroom: float) -> Ground | None:
    """The named mesh as it is on that frame, or else the rig's floor if it has one.

    Surfaces more than `headroom` above a foot count only where there is none below.
    """
    feet = properties.of(rig).feet
    if not name:
        floor = Ground(lambda points, _: np.full(points.shape[:-1], feet.floor))
        return floor if feet.use_floor else None
    tree = _tree(scene, rig, objects.named(name, "ground"), frame)

    def height(x: float, y: float, z: float) -> float:
        for way in (-1, 1):
            if (hit := tree.ray_cast((x, y, z + headroom), (0, 0, way))[0]) is not None:
                return float(hit.z)
        return np.nan

    def heights(points: Floats, _: Ints) -> Floats:
        found = [height(*point) for point in points.reshape(-1, 3).tolist()]
        return np.reshape(found, points.shape[:-1])

    return Ground(heights)


def _tree(scene: Scene, rig: Object, ground: Object, frame: int) -> BVHTree:
    if ground.type != "MESH":
        raise SakugaError(f"'{ground.name}' is not a mesh: choose another ground")
    if objects.rig_of(ground) == rig:
        raise SakugaError(f"'{ground.name}' moves with '{rig.name}': choose another ground")
    corners, _ = scenery.painted(scene, ground, "", frame)
    if not len(corners):
        raise SakugaError(f"'{ground.name}' has no faces: choose another ground")
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return BVHTree.FromPolygons(corners.reshape(-1, 3).tolist(), faces.tolist())  # type: ignore[call-arg, return-value]
