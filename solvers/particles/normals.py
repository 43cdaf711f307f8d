"""The vertex normals of a sheet of particles."""

import numpy as np

from ..math.arrays import Floats, Ints, runs
from ..math.columns import cross, dot, gather, norm

MAX_TRIANGLES = 8
"""A pole's smaller triangles are left out, as every vertex costs as much as the one with most."""


class Normals:
    """Computes the vertex normals of a sheet, even if its triangles are wound inconsistently."""

    def __init__(self, triangles: Ints, rest: Floats) -> None:
        self._triangles, count = triangles.T.copy(), rest.shape[1]
        faces = self._face_normals(rest)
        by_size = np.argsort(-norm(faces), kind="stable")
        corners = triangles[by_size].ravel()
        face = by_size.repeat(3)[np.argsort(corners, kind="stable")]
        vertex, rank = runs(np.bincount(corners, minlength=count))
        # The largest triangle at each vertex decides which side is outward.
        largest = face[np.arange(len(face)) - rank]
        signs = np.sign(dot(gather(faces, face), gather(faces, largest)))

        is_kept = rank < MAX_TRIANGLES
        self._faces = np.zeros((rank[is_kept].max(initial=-1) + 1, count), int)
        self._signs = np.zeros(self._faces.shape, np.float32)
        cells = rank[is_kept], vertex[is_kept]
        self._faces[cells], self._signs[cells] = face[is_kept], signs[is_kept]

    def __call__(self, position: Floats) -> Floats:
        """Unit normals (3, n) for positions (3, n). A vertex with no triangle gets zero."""
        faces = gather(self._face_normals(position), self._faces)
        normals = np.einsum("ikn,kn->in", faces, self._signs)
        return normals / norm(normals)

    def _face_normals(self, position: Floats) -> Floats:
        """The normals (3, triangles), each as long as twice its triangle's area."""
        a, b, c = (gather(position, corner) for corner in self._triangles)
        return cross(b - a, c - a)
