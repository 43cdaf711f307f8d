"""The vertex normals of a sheet of particles."""

from typing import Any

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import cross, dot, norm


class Normals:
    """Computes the vertex normals of a sheet, even if its triangles are wound inconsistently."""

    def __init__(self, triangles: Ints, rest: Floats) -> None:
        self._triangles, faces = triangles.T, _face_normals(triangles.T, rest)
        # The largest triangle at each vertex decides which side is outward.
        chosen = np.zeros_like(rest)
        order = np.argsort(norm(faces))
        chosen[:, triangles[order].ravel()] = faces[:, order].repeat(3, 1)
        self._signs = np.sign(dot(chosen[:, self._triangles], faces[:, None]))

    def __call__(self, position: Floats) -> Floats:
        """Unit normals (3, n) for positions (3, n). A vertex with no triangle gets zero."""
        corners, count = self._triangles.ravel(), position.shape[1]
        faces = (_face_normals(self._triangles, position)[:, None] * self._signs).reshape(3, -1)
        normals: Any = np.stack([np.bincount(corners, axis, count) for axis in faces])
        return (normals / norm(normals)).astype(position.dtype)


def _face_normals(triangles: Ints, position: Floats) -> Floats:
    """The normals (3, triangles), each as long as twice its triangle's area."""
    a, b, c = (position.take(corner, 1) for corner in triangles)
    return cross(b - a, c - a)
