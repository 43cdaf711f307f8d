"""Cuts the clear parts of alpha cut-outs away from a triangle mesh, without opening any seam."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length

FINEST = 3.0
"""In texels: the longest edge that is left near an outline that is not straight."""
LONGEST_STRAIGHT = 48
"""In texels: the same where it is straight."""
STRAIGHT = (0, 12), (0.1, 0.4)
"""In texels: two lengths of a cut, and how far the outline may stray from each."""
ROUNDS, MOST_TRIANGLES = 20, 400_000
MARGIN = 0.15
"""In texels: a cut stays this far from an edge's ends, as a sliver's normal is only noise."""
_LATTICE = np.array([(a, b, 8 - a - b) for a in range(9) for b in range(9 - a)], np.float32) / 8
"""Barycentric weights of the places at which a triangle is searched for more outlines."""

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

    def split(self, chosen: Ints, edges: Ints, shares: Floats) -> Ints:
        """Put a vertex on an edge of each chosen triangle, in all triangles that have that edge.

        Edge i runs from corner i to the next, and `shares` tell how far along it. Returns the
        triangles that have changed.
        """
        keys, is_forward = (each[np.arange(len(edges)), edges] for each in self._keys(chosen))
        wanted, first = np.unique(keys, return_index=True)
        shares = np.where(is_forward, shares, 1 - shares)[first].astype(np.float32)
        ends = np.column_stack([wanted >> 32, wanted & 0xFFFFFFFF])
        rows, changed = np.flatnonzero(np.isin(self.triangles, ends).sum(1) > 1), []
        for _ in range(3):
            keys, is_forward = self._keys(rows)
            found = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
            own = np.flatnonzero((wanted[found] == keys).any(1))
            edge = (wanted[found[own]] == keys[own]).argmax(1)
            number = found[own, edge]
            share = np.where(is_forward[own, edge], shares[number], 1 - shares[number])[:, None]
            own, after, each = rows[own], (edge + 1) % 3, np.arange(len(own))
            place = self.places[own, edge] * (1 - share) + self.places[own, after] * share
            triangles, places = self.triangles[own], self.places[own]
            triangles[each, edge] = self.triangles[own, after] = self.vertex_count + number
            places[each, edge] = self.places[own, after] = place
            changed.append(rows := np.append(own, len(self.triangles) + each))
            self.triangles = np.concatenate([self.triangles, triangles])
            self.places = np.concatenate([self.places, places])
            self.sources = np.concatenate([self.sources, self.sources[own]])
        self.splits.append((ends, shares))
        self.vertex_count += len(wanted)
        return np.unique(np.concatenate(changed))

    def bisect(self, distances: Distances, own: Ints) -> Ints:
        """Split the longest edges of those of the triangles `own` that one cut would not serve.

        Returns the triangles that have changed.
        """
        places, sources = self.places[own], self.sources[own]
        lengths = length(np.roll(places, -1, 1) - places)
        longest = lengths.max(1)
        is_coarse = np.abs(distances(sources, places.mean(1))) < 0.7 * longest + 1
        is_coarse &= longest > FINEST
        some = np.flatnonzero(is_coarse & (longest < LONGEST_STRAIGHT))
        is_coarse[some] = ~_are_straight(places[some], sources[some], distances)
        if not is_coarse.any() or len(self.triangles) > MOST_TRIANGLES:
            return own[:0]
        rows, edges = np.nonzero((lengths == longest[:, None]) & is_coarse[:, None])
        return self.split(own[rows], edges, np.full(len(rows), 0.5))

    def _keys(self, rows: Ints) -> tuple[Ints, Bools]:
        start = self.triangles[rows]
        end = np.roll(start, -1, 1)
        return np.minimum(start, end) << 32 | np.maximum(start, end), start < end


def _sampled(places: Floats, sources: Ints, distances: Distances) -> Floats:
    """(n, k): the distances at places (n, k, 2) on n original triangles."""
    found = distances(sources.repeat(places.shape[1]), places.reshape(-1, 2))
    return found.reshape(places.shape[:2])


def _crossings(places: Floats, sources: Ints, distances: Distances) -> tuple[Ints, Ints, Floats]:
    """Where the outline crosses an edge, by bisection: the triangle, the edge and the share."""
    at_corners = _sampled(places, sources, distances)
    rows, edges = np.nonzero((at_corners > 0) != np.roll(at_corners > 0, -1, 1))
    corners = rows, np.stack([edges, (edges + 1) % 3])
    (start, end), (first, last), shares = places[corners], at_corners[corners], np.zeros(len(rows))
    for step in (steps := 0.5 ** np.arange(1, 6)):
        found = distances(sources[rows], start + (end - start) * (shares + step)[:, None])
        is_before = (found > 0) == (first > 0)
        first, last = np.where(is_before, found, first), np.where(is_before, last, found)
        shares += step * is_before
    return rows, edges, shares + steps[-1] * first / (first - last)


def _are_straight(places: Floats, sources: Ints, distances: Distances) -> Bools:
    """Whether each triangle (n, 3, 2) has no outline in it, or only one that is straight."""
    found = _sampled(_LATTICE @ places, sources, distances)
    linear = _sampled(places, sources, distances) @ _LATTICE.T
    # Another outline in a triangle would make the distances stray from a plane.
    is_straight: Bools = (np.abs(found - linear) < 0.5 * np.abs(linear) + 1).all(1)
    rows, edges, shares = _crossings(places, sources, distances)
    start, end = places[rows, edges], places[rows, (edges + 1) % 3]
    chords, rows = (start + (end - start) * shares[:, None]).reshape(-1, 2, 2), rows[::2]
    along = np.linspace((0, 1), (1, 0), 9) @ chords
    allowed = np.interp(length(chords[:, 1] - chords[:, 0]), *STRAIGHT)
    is_straight[rows] &= np.abs(_sampled(along, sources[rows], distances)).max(1) < allowed
    return is_straight


def is_crossed(triangles: Ints, places: Floats, distances: Distances) -> bool:
    """Whether the outline runs through any of the triangles."""
    count = int(triangles.max(initial=0)) + 1
    mesh = CutMesh(triangles.astype(np.int64), np.arange(len(triangles)), places.copy(), count)
    changed: Ints = np.arange(len(triangles))
    for _ in range(ROUNDS):
        is_inside = _sampled(mesh.places[changed], mesh.sources[changed], distances) > 0
        if (is_inside != is_inside[:, :1]).any():
            return True
        if not len(changed := mesh.bisect(distances, changed)):
            break
    return False


def cut(triangles: Ints, vertex_count: int, places: Floats, distances: Distances) -> CutMesh:
    """Bisect until the outline is straight in each triangle, cut along it, and keep the inside."""
    mesh = CutMesh(
        triangles.astype(np.int64), np.arange(len(triangles)), places.copy(), vertex_count
    )
    if not places.any():
        return mesh
    changed: Ints = np.arange(len(triangles))
    for _ in range(ROUNDS):
        if not len(changed := mesh.bisect(distances, changed)):
            break
    before = mesh.vertex_count
    rows, edges, shares = _crossings(mesh.places, mesh.sources, distances)
    if len(rows):
        spans = mesh.places[rows, (edges + 1) % 3] - mesh.places[rows, edges]
        margins = MARGIN / np.maximum(length(spans), FINEST)
        mesh.split(rows, edges, shares.clip(margins, 1 - margins))
    # A corner on the outline says nothing, unless it was made for the triangle across a seam.
    at_corners = _sampled(mesh.places, mesh.sources, distances)
    kept = (at_corners * np.where(mesh.triangles < before, 1, 1e-6)).sum(1) > 0
    mesh.triangles, mesh.sources = mesh.triangles[kept], mesh.sources[kept]
    return mesh
