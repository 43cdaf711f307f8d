"""How a mesh hangs together once its seams are closed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .arrays import TINY, Floats, Ints
from .neighbours import pairs_within

WELD_DISTANCE = 1e-5
"""As a part of the mesh's size."""


def components(count: int, first: Ints, second: Ints) -> Ints:
    """For each of `count` nodes, the lowest node that the links join it to."""
    label = np.arange(count)
    while (apart := label[first] != label[second]).any():
        a, b = label[first[apart]], label[second[apart]]
        np.minimum.at(label, np.maximum(a, b), np.minimum(a, b))
        while (label != label[label]).any():
            label = label[label]
    return label


def weld(points: Floats) -> tuple[Ints, Ints]:
    """Close seams by position: one vertex for each place, and each vertex's place."""
    if not len(points):
        return np.zeros(0, int), np.zeros(0, int)
    distance = WELD_DISTANCE * float(np.ptp(points, axis=0).max()) + TINY
    label = components(len(points), *pairs_within(points.astype(float), distance, cap=16))
    kept, place = np.unique(label, return_inverse=True)
    return kept, place


@dataclass(frozen=True)
class Surface:
    """Triangles over welded vertices, without the collapsed and the doubled ones."""

    kept: Ints
    """(places,), one vertex of the original mesh for each place."""
    place: Ints
    """(vertices,), the place of each original vertex."""
    triangles: Ints
    """(triangles, 3) places."""
    faces: Ints
    """(triangles,), the number that each had in the original mesh."""
    polygons: Ints
    """(triangles,), the polygon that each was cut from."""

    @classmethod
    def welded(cls, points: Floats, triangles: Ints, polygons: Ints) -> "Surface":
        return cls._cleaned(*weld(points), triangles, polygons)

    @classmethod
    def of(cls, triangles: Ints, count: int) -> "Surface":
        """Over `count` places that are welded already."""
        places = np.arange(count)
        return cls._cleaned(places, places, triangles, np.arange(len(triangles)))

    @classmethod
    def _cleaned(cls, kept: Ints, place: Ints, triangles: Ints, polygons: Ints) -> "Surface":
        a, b, c = place[triangles.T]
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        real = np.flatnonzero((a != b) & (b != c) & (a != c))
        # Only the few that share their lowest and highest corner need comparing in full.
        keys = (low * len(kept) + high)[real]
        order = np.argsort(keys)
        twin = np.flatnonzero(np.diff(keys[order]) == 0)
        alike = real[np.unique(order[np.concatenate([twin, twin + 1])])]
        corners = np.stack([low[alike], high[alike], (a + b + c)[alike]])
        ranked = np.lexsort(corners)
        doubled = alike[ranked[1:]][~np.diff(corners[:, ranked]).any(0)]
        faces = np.setdiff1d(real, doubled, assume_unique=True)
        return cls(kept, place, place[triangles[faces]], faces, polygons[faces])

    @cached_property
    def _sides(self) -> tuple[Ints, Ints, Ints]:
        """All sides as (start, end, opposite) by edge, their triangles, and where edges begin."""
        sides = self.triangles.take([0, 1, 2, 1, 2, 0, 2, 0, 1], 1).reshape(-1, 3)
        start, end, _ = sides.T
        keys = np.minimum(start, end) * len(self.kept) + np.maximum(start, end)
        order = np.argsort(keys, kind="stable")
        return sides.take(order, 0), order // 3, np.flatnonzero(np.diff(keys[order], prepend=-1))

    @cached_property
    def edges(self) -> Ints:
        """(edges, 2), each once."""
        sides, _, begins = self._sides
        return sides[begins, :2]

    @cached_property
    def _singles(self) -> Ints:
        """The sides that are alone on their edge."""
        sides, _, begins = self._sides
        return begins[np.diff(begins, append=len(sides)) == 1]

    @cached_property
    def boundary(self) -> Ints:
        """(edges, 2): the edges with one triangle."""
        return self._sides[0][self._singles, :2]

    @cached_property
    def boundary_triangles(self) -> Ints:
        return self._sides[1][self._singles]

    @cached_property
    def _seconds(self) -> Ints:
        """The sides that lie on the same edge as the side before them."""
        sides, _, begins = self._sides
        return np.delete(np.arange(len(sides)), begins)

    @cached_property
    def hinges(self) -> Ints:
        """(hinges, 4): an edge's two ends, then the far corners of two triangles on it."""
        sides = self._sides[0]
        return np.column_stack([sides.take(self._seconds - 1, 0), sides[self._seconds, 2]])

    @cached_property
    def hinge_triangles(self) -> Ints:
        """(2, hinges): the triangles on both sides. The first is wound along the edge."""
        return self._sides[1][np.stack([self._seconds - 1, self._seconds])]

    @cached_property
    def hinge_windings(self) -> NDArray[np.int8]:
        """(hinges,): 1 where both triangles are wound alike, and -1 where one is flipped."""
        starts = self._sides[0][:, 0]
        return np.where(starts[self._seconds] == starts[self._seconds - 1], -1, 1).astype(np.int8)

    @cached_property
    def shells(self) -> Ints:
        """(triangles,): a number that is the same for all that hang together."""
        return components(len(self.kept), *self.edges.T)[self.triangles[:, 0]]
