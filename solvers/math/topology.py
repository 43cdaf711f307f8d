"""The connectivity of a triangle mesh, after welding the vertices that share a position."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .arrays import TINY, Floats, Ints
from .neighbours import pairs_within

WELD_DISTANCE = 1e-5
"""Vertices are welded within this fraction of the mesh's size."""


def components(count: int, first: Ints, second: Ints) -> Ints:
    """Label the connected components of a graph of `count` nodes, each by its lowest node.

    Edge i joins the nodes `first[i]` and `second[i]`.
    """
    label = np.arange(count)
    while (apart := label[first] != label[second]).any():
        a, b = label[first[apart]], label[second[apart]]
        np.minimum.at(label, np.maximum(a, b), np.minimum(a, b))
        while (label != label[label]).any():
            label = label[label]
    return label


def weld(points: Floats) -> tuple[Ints, Ints]:
    """Merge coincident points (n, 3).

    Returns one original index for each welded vertex, and the welded vertex of each point.
    """
    if not len(points):
        return np.zeros(0, int), np.zeros(0, int)
    distance = WELD_DISTANCE * float(np.ptp(points, axis=0).max()) + TINY
    label = components(len(points), *pairs_within(points.astype(float), distance, cap=16))
    sources, welded = np.unique(label, return_inverse=True)
    return sources, welded


@dataclass(frozen=True)
class Surface:
    """A triangle mesh over welded vertices, without degenerate or duplicate triangles."""

    kept: Ints
    """(welded vertices,): one vertex of the original mesh for each welded vertex."""
    place: Ints
    """(original vertices,): the welded vertex that each belongs to."""
    triangles: Ints
    """(triangles, 3): welded vertices."""
    faces: Ints
    """(triangles,): each triangle's index in the original mesh."""
    polygons: Ints
    """(triangles,): the original polygon that each triangle is part of."""

    @classmethod
    def welded(cls, points: Floats, triangles: Ints, polygons: Ints) -> "Surface":
        return cls._cleaned(*weld(points), triangles, polygons)

    @classmethod
    def of(cls, triangles: Ints, count: int, polygons: Ints | None = None) -> "Surface":
        """The surface of triangles over `count` vertices that are already welded."""
        indices = np.arange(count)
        return cls._cleaned(
            indices, indices, triangles, np.arange(len(triangles)) if polygons is None else polygons
        )

    @classmethod
    def _cleaned(cls, sources: Ints, welded: Ints, triangles: Ints, polygons: Ints) -> "Surface":
        a, b, c = welded[triangles.T]
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        valid = np.flatnonzero((a != b) & (b != c) & (a != c))
        # Only the few that share their lowest and highest corner need comparing in full.
        keys = (low * len(sources) + high)[valid]
        order = np.argsort(keys)
        twin = np.flatnonzero(np.diff(keys[order]) == 0)
        candidates = valid[np.unique(order[np.concatenate([twin, twin + 1])])]
        corners = np.stack([low[candidates], high[candidates], (a + b + c)[candidates]])
        ranked = np.lexsort(corners)
        duplicates = candidates[ranked[1:]][~np.diff(corners[:, ranked]).any(0)]
        faces = np.setdiff1d(valid, duplicates, assume_unique=True)
        return cls(sources, welded, welded[triangles[faces]], faces, polygons[faces])

    @cached_property
    def _half_edges(self) -> tuple[Ints, Ints, Ints]:
        """The half-edges, sorted by edge.

        Returns their vertices (start, end, opposite), their triangles, and each edge's first
        half-edge.
        """
        sides = self.triangles.take([0, 1, 2, 1, 2, 0, 2, 0, 1], 1).reshape(-1, 3)
        start, end, _ = sides.T
        keys = np.minimum(start, end) * len(self.kept) + np.maximum(start, end)
        order = np.argsort(keys, kind="stable")
        return sides.take(order, 0), order // 3, np.flatnonzero(np.diff(keys[order], prepend=-1))

    @cached_property
    def edges(self) -> Ints:
        """(edges, 2): the vertices of each distinct edge."""
        sides, _, begins = self._half_edges
        return sides[begins, :2]

    @cached_property
    def _unpaired(self) -> Ints:
        """The half-edges that share their edge with no other."""
        sides, _, begins = self._half_edges
        return begins[np.diff(begins, append=len(sides)) == 1]

    @cached_property
    def boundary(self) -> Ints:
        """(edges, 2): the edges with one triangle."""
        return self._half_edges[0][self._unpaired, :2]

    @cached_property
    def boundary_triangles(self) -> Ints:
        return self._half_edges[1][self._unpaired]

    @cached_property
    def _paired(self) -> Ints:
        """The half-edges that lie on the same edge as the one before them."""
        sides, _, begins = self._half_edges
        return np.delete(np.arange(len(sides)), begins)

    @cached_property
    def hinges(self) -> Ints:
        """(hinges, 4): the two ends of a shared edge, then its two triangles' opposite vertices."""
        sides = self._half_edges[0]
        return np.column_stack([sides.take(self._paired - 1, 0), sides[self._paired, 2]])

    @cached_property
    def hinge_triangles(self) -> Ints:
        """(2, hinges): the two triangles of each hinge. The first is wound along the hinge's
        edge."""
        return self._half_edges[1][np.stack([self._paired - 1, self._paired])]

    @cached_property
    def hinge_windings(self) -> NDArray[np.int8]:
        """(hinges,): 1 where both triangles are wound alike, and -1 where one is flipped."""
        starts = self._half_edges[0][:, 0]
        return np.where(starts[self._paired] == starts[self._paired - 1], -1, 1).astype(np.int8)

    @cached_property
    def shells(self) -> Ints:
        """(triangles,): the label of the connected component that each triangle belongs to."""
        return components(len(self.kept), *self.edges.T)[self.triangles[:, 0]]
