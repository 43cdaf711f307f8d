"""Animated triangle meshes as colliders, with nearest-triangle and ray queries."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from ..math.arrays import TINY, Floats, Ints
from ..math.columns import clamp, cross, dot, norm

_NEXT = [1, 2, 0]
MOSTLY_CLOSED = 0.25
"""A mesh is closed if its triangles' area vectors sum to less than this fraction of its area."""


@dataclass(frozen=True)
class MeshCollider:
    """A mesh that may move and deform. Its local space may be mirrored, but is never scaled."""

    triangles: Ints
    """(triangles, 3): vertex indices."""
    shapes: Floats
    """(frames, 3, vertices) in local space. It has one frame if the mesh never deforms."""
    matrices: Floats
    """(frames, 4, 4), from local space to solver space."""
    is_ground: bool = False
    """Whether particles belong on top of it, wherever they start."""
    _trees: dict[int, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def placed(cls, triangles: Ints, shapes: Floats, matrices: Floats) -> "MeshCollider":
        """Make a collider from vertices (frames or 1, vertices, 3) and matrices that may scale.

        The scale is moved into the shapes, so that distances in local space are true distances.
        """
        left, scales, right = np.linalg.svd(matrices[:, :3, :3])
        rigid = matrices.copy()
        rigid[:, :3, :3] = left @ right
        stretch = right.swapaxes(1, 2) * scales[:, None] @ right
        if np.allclose(stretch, stretch[0], 0, 1e-5 * scales.max()):
            stretch = stretch[:1]
        return cls(triangles, (stretch @ shapes.swapaxes(1, 2)).astype(np.float32), rigid)

    def shape(self, frame: int) -> Floats:
        return self.shapes[min(frame, len(self.shapes) - 1)]

    def corners(self, frame: int, triangles: Ints) -> Floats:
        """The local positions (3 axes, 3 corners, n) of the given triangles on a frame."""
        return self.shape(frame).take(self.triangles.take(triangles, 0).T, 1)

    def nearest(self, frame: int, points: Floats, within: float) -> Ints:
        """The nearest triangle to each local point (3, n), or -1 if none is `within` distance."""
        return self.nearest_with_distance(frame, points, within)[0]

    def nearest_with_distance(
        self, frame: int, points: Floats, within: float
    ) -> tuple[Ints, Floats]:
        """The triangles of `nearest`, and the distance to each, which is `within` for a miss."""
        results = map(self._tree(frame).find_nearest, _rows(points), repeat(within))
        found = ((-1, within) if each[2] is None else each[2:] for each in results)
        triangles, distances = np.fromiter(chain.from_iterable(found), float).reshape(-1, 2).T
        return triangles.astype(int), distances

    def struck(self, frame: int, points: Floats, moves: Floats) -> Ints:
        """The first triangle that each local point (3, n) hits along its move (3, n), or -1."""
        rays = _rows(points), _rows(moves), norm(moves).tolist()
        results = map(self._tree(frame).ray_cast, *rays)
        return np.array([-1 if each[2] is None else each[2] for each in results], int)

    @property
    def is_still(self) -> bool:
        return len(self.shapes) == 1 and not np.ptp(self.matrices, axis=0).any()

    @property
    def is_level_ground(self) -> bool:
        """Whether it is ground that is flat and still, and so the same wherever she goes."""
        heights = self.matrices[0, 2, :3] @ self.shapes[0]
        return bool(self.is_ground and self.is_still and np.ptp(heights) < 1e-3)

    @cached_property
    def outward(self) -> int:
        """1 if its triangles are wound outward, -1 if inward, and 0 for an open sheet."""
        shape = self.shapes[0] - self.shapes[0].mean(1, keepdims=True)
        a, b, c = (shape.take(corner, 1) for corner in self.triangles.T)
        areas = cross(b - a, c - a)
        if np.linalg.norm(areas.sum(1)) > MOSTLY_CLOSED * norm(areas).sum():
            return 0
        return int(np.sign(dot(areas, a).sum()))

    @cached_property
    def _faces(self) -> list[tuple[int, ...]]:
        return list(_rows(self.triangles.T))

    def _tree(self, frame: int) -> Any:
        """The BVH tree of a frame's shape. Only the latest tree is cached."""
        # Imported here so that the solvers need Blender only if there is a mesh collider.
        from mathutils.bvhtree import BVHTree

        frame = min(frame, len(self.shapes) - 1)
        if frame not in self._trees:
            self._trees.clear()
            build: Any = BVHTree.FromPolygons
            self._trees[frame] = build(
                list(_rows(self.shapes[frame])), self._faces, all_triangles=True
            )
        return self._trees[frame]


def _rows(columns: Floats | Ints) -> Iterator[Any]:
    """The columns as tuples. As many lists would trigger full runs of the garbage collector."""
    return zip(*columns.tolist(), strict=True)


def nearest_shares(corners: Floats, points: Floats) -> Floats:
    """The barycentric weights (3, n) of the position on each triangle that is nearest its point.

    `corners` is (3 axes, 3 corners, n) and `points` is (3, n).
    """
    sides, offsets = corners.take(_NEXT, 1) - corners, points[:, None] - corners
    areas = dot(cross(sides, offsets), cross(sides[:, 0], sides[:, 1])[:, None])
    along = clamp(dot(offsets, sides) / (dot(sides, sides) + TINY), 0, 1)
    gaps = offsets - sides * along
    side = np.arange(3)[:, None] == dot(gaps, gaps).argmin(0)
    on_edge = side * (1 - along) + (side * along).take([2, 0, 1], 0)
    is_inside = areas.min(0) > 0
    return np.where(is_inside, areas.take(_NEXT, 0) / np.where(is_inside, areas.sum(0), 1), on_edge)
