"""The plane of the floor or the ground under each swaying bone, for its skin to stay above."""

import numpy as np

from ..math.arrays import Floats, dot, inverted, transformed, unit
from ..particles.mesh_collider import MeshCollider
from ..particles.world import World

ABOVE, BELOW = 0.05, 0.25
"""How far above and below a bone's tip a mesh is looked for, in metres."""
FAR = 1e4
"""The height above its plane of a bone that has no floor."""
_NO_FLOOR = np.array([0, 0, 1, -FAR])


def under(tips: Floats, world: World) -> Floats | None:
    """The nearest plane (frames, bones, 4) to each of `tips` (frames, bones, 3), in solver space.

    A plane is a normal and a fourth number, whose product with a point and 1 is its height.
    """
    level = world.colliders.planes(world.carriers)
    found = [np.broadcast_to(each[:, None], (*tips.shape[:2], 4)) for each in level.swapaxes(0, 1)]
    found += [_struck(mesh, tips) for mesh in world.obstacles]
    if not found:
        return None
    planes = np.array(found) * (1, 1, 1, -1)
    nearest = (dot(planes[..., :3], tips) + planes[..., 3]).argmin(0)
    return np.take_along_axis(planes, nearest[None, ..., None], 0)[0]


def _struck(mesh: MeshCollider, tips: Floats) -> Floats:
    """The planes of the triangles straight below the tips, as `Colliders.planes` gives them."""
    planes = np.tile(_NO_FLOOR, (*tips.shape[:2], 1))
    for frame, (matrix, to_local) in enumerate(
        zip(mesh.matrices, inverted(mesh.matrices), strict=True)
    ):
        starts = transformed(to_local, tips[frame] + (0, 0, ABOVE)).T
        rays = np.broadcast_to(-(ABOVE + BELOW) * to_local[:3, 2:3], starts.shape)
        triangles = mesh.struck(frame, starts, rays)
        if len(hits := np.flatnonzero(triangles >= 0)):
            a, b, c = transformed(matrix, mesh.corners(frame, triangles[hits]).T).swapaxes(0, 1)
            normals = unit(np.cross(b - a, c - a))
            normals *= np.sign(normals[:, 2:])
            # A tip may hang just under a table, whose top is then no floor.
            is_floor = (normals[:, 2] > 0.5) & (dot(normals, tips[frame, hits] - a) > -ABOVE / 2)
            planes[frame, hits[is_floor]] = np.c_[normals, dot(normals, a)][is_floor]
    return planes
