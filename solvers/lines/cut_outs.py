"""Cuts the clear parts of alpha cut-outs away from a triangle mesh, without opening any seam."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length

FINEST = 3.0
"""In texels: the longest edge that is left near an outline."""
ROUNDS, MOST_TRIANGLES = 20, 400_000
MARGIN = 0.05
"""A cut stays this share of an edge from its ends, as a sliver's normal is only noise."""

Distances = Callable[[Ints, Floats], Floats]
"""Takes original triangles (n,) and places on their maps (n, 2). Gives the texels to the outline,
which are positive inside it."""


@dataclass
class CutMesh:
    triangles: Ints
    sources: Ints
    """(triangles,): the original triangle that each is part of."""
    places: Floats
    """(triangles, 3, 2): in texels."""
    vertex_count: int
    splits: list[tuple[Ints, Floats]] = field(default_factory=list)
    """For each round, the edges (n, 2) that got a new vertex, and how far along them."""

    def extended(self, values: Floats) -> Floats:
        """Values (..., original vertices), followed by those of the new vertices."""
        for edges, shares in self.splits:
            first, second = (values.take(each, -1) for each in edges.T)
            values = np.concatenate([values, first + (second - first) * shares], -1)
        return values

    def split(self, chosen: Bools, shares: Floats) -> None:
        """Put a vertex on the chosen edges (triangles, 3), in all triangles that have them.

        Edge i runs from corner i to the next, and `shares` tell how far along it.
        """
        keys, is_forward = self._keys()
        wanted, first = np.unique(keys[chosen], return_index=True)
        shares = np.where(is_forward, shares, 1 - shares)[chosen][first].astype(np.float32)
        for _ in range(3):
            keys, is_forward = self._keys()
            found = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
            own = np.flatnonzero((wanted[found] == keys).any(1))
            edge = (wanted[found[own]] == keys[own]).argmax(1)
            number = found[own, edge]
            share = np.where(is_forward[own, edge], shares[number], 1 - shares[number])[:, None]
            after, rows = (edge + 1) % 3, np.arange(len(own))
            place = self.places[own, edge] * (1 - share) + self.places[own, after] * share
            triangles, places = self.triangles[own], self.places[own]
            triangles[rows, edge] = self.triangles[own, after] = self.vertex_count + number
            places[rows, edge] = self.places[own, after] = place
            self.triangles = np.concatenate([self.triangles, triangles])
            self.places = np.concatenate([self.places, places])
            self.sources = np.concatenate([self.sources, self.sources[own]])
        self.splits.append((np.column_stack([wanted >> 32, wanted & 0xFFFFFFFF]), shares))
        self.vertex_count += len(wanted)

    def bisect(self, distances: Distances) -> bool:
        """Split the longest edges near the outline. Returns whether any was still too long."""
        lengths = length(np.roll(self.places, -1, 1) - self.places)
        longest = lengths.max(1)
        is_near = np.abs(distances(self.sources, self.places.mean(1))) < 0.7 * longest + 1
        chosen = (lengths == longest[:, None]) & (is_near & (longest > FINEST))[:, None]
        if not chosen.any() or len(longest) > MOST_TRIANGLES:
            return False
        self.split(chosen, np.full(chosen.shape, 0.5))
        return True

    def at_corners(self, distances: Distances) -> Floats:
        return distances(self.sources.repeat(3), self.places.reshape(-1, 2)).reshape(-1, 3)

    def _keys(self) -> tuple[Ints, Bools]:
        start, end = self.triangles, np.roll(self.triangles, -1, 1)
        return np.minimum(start, end) << 32 | np.maximum(start, end), start < end


def is_crossed(triangles: Ints, places: Floats, distances: Distances) -> bool:
    """Whether the outline runs through any of the triangles."""
    count = int(triangles.max(initial=0)) + 1
    mesh = CutMesh(triangles.astype(np.int64), np.arange(len(triangles)), places.copy(), count)
    for _ in range(ROUNDS):
        is_inside = mesh.at_corners(distances) > 0
        if (is_inside != is_inside[:, :1]).any():
            return True
        if not mesh.bisect(distances):
            break
    return False


def cut(triangles: Ints, vertex_count: int, places: Floats, distances: Distances) -> CutMesh:
    """Bisect the longest edges near the outline, split those that cross it, and keep the inside."""
    mesh = CutMesh(
        triangles.astype(np.int64), np.arange(len(triangles)), places.copy(), vertex_count
    )
    if not places.any():
        return mesh
    for _ in range(ROUNDS):
        if not mesh.bisect(distances):
            break
    start = mesh.at_corners(distances)
    end, before = np.roll(start, -1, 1), mesh.vertex_count
    crosses = (start > 0) != (end > 0)
    if crosses.any():
        mesh.split(crosses, (start / np.where(crosses, start - end, 1)).clip(MARGIN, 1 - MARGIN))
    # A corner on the outline says nothing, unless it was made for the triangle across a seam.
    kept = (mesh.at_corners(distances) * np.where(mesh.triangles < before, 1, 1e-6)).sum(1) > 0
    mesh.triangles, mesh.sources = mesh.triangles[kept], mesh.sources[kept]
    return mesh
