"""Meshes that are collided with, and where they are nearest to some points."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ..arrays import TINY, Floats, Ints
from .core import clamp, cross, dot, norm

_NEXT = [1, 2, 0]
MOSTLY_CLOSED = 0.25
"""A solid's faces cancel out: what is left of their area, facing any one way, is less than this."""


@dataclass(frozen=True)
class Obstacle:
    """A mesh that may move and deform. Its own space may be mirrored, but is never scaled."""

    triangles: Ints
    """(triangles, 3) vertices."""
    shapes: Floats
    """(frames, 3, vertices) in its own space; one row if it never deforms."""
    matrices: Floats
    """(frames, 4, 4), from its own space to the core's."""
    _trees: dict[int, BVHTree] = field(default_factory=dict, repr=False)

    @classmethod
    def placed(cls, triangles: Ints, shapes: Floats, matrices: Floats) -> "Obstacle":
        """From local points (frames or 1, vertices, 3) and their matrices to the core's space.

        Scale goes into the shapes, so that what is nearest in its own space truly is.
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
        """(3 axes, 3 corners, n) of some triangles, in its own space."""
        return self.shape(frame).take(self.triangles.take(triangles, 0).T, 1)

    def nearest(self, frame: int, points: Floats, within: float) -> Ints:
        """The triangle that is nearest to each point (3, n) of its own space, or -1."""
        return _indices(map(self._tree(frame).find_nearest, _rows(points), repeat(within)))

    def struck(self, frame: int, points: Floats, moves: Floats) -> Ints:
        """The first triangle that each point would pass through on its move, or -1."""
        rays = _rows(points), _rows(moves), norm(moves).tolist()
        return _indices(map(self._tree(frame).ray_cast, *rays))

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
        frame = min(frame, len(self.shapes) - 1)
        if frame not in self._trees:
            self._trees.clear()
            build: Any = BVHTree.FromPolygons
            self._trees[frame] = build(
                list(_rows(self.shapes[frame])), self._faces, all_triangles=True
            )
        return self._trees[frame]


def _rows(columns: Floats | Ints) -> Iterator[Any]:
    """As tuples. As many lists would set Python's garbage collector going through everything."""
    return zip(*columns.tolist(), strict=True)


def _indices(found: Any) -> Ints:
    return np.array([-1 if each[2] is None else each[2] for each in found], int)


def nearest_shares(corners: Floats, points: Floats) -> Floats:
    """(3 corners, n): the barycentric shares of the spot on each triangle nearest to its point."""
    sides, offsets = corners.take(_NEXT, 1) - corners, points[:, None] - corners
    areas = dot(cross(sides, offsets), cross(sides[:, 0], sides[:, 1])[:, None])
    along = clamp(dot(offsets, sides) / (dot(sides, sides) + TINY), 0, 1)
    gaps = offsets - sides * along
    side = np.arange(3)[:, None] == dot(gaps, gaps).argmin(0)
    on_rim = side * (1 - along) + (side * along).take([2, 0, 1], 0)
    over = areas.min(0) > 0
    return np.where(over, areas.take(_NEXT, 0) / np.where(over, areas.sum(0), 1), on_rim)
