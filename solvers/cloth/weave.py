"""Finds the threads of any mesh, and makes the constraints that hold it together."""

import heapq

import numpy as np

from ..arrays import TINY, Bools, Floats, Ints, dot, length, ranges, unit
from ..topology import Surface, components
from ..verlet.constraints import Links, Shaped, Tethers
from ..verlet.core import GRAVITY
from ..verlet.simulation import REAL
from .fabrics import Fabric

MOST_TETHERS = 3
"""To separate pins. With one, cloth tears where the nearest pin changes."""
STIFF = 0.5
"""From this much Bending, links also reach across four edges."""


def weave(
    rest: Floats, surface: Surface, edges: Ints, weight: Floats, fabric: Fabric
) -> tuple[list[Shaped], Ints]:
    """The constraints for points (n, 3), and the pin that each hangs from, or itself."""
    cut, uncut = _diagonals(rest, surface)
    count = len(rest)
    threads = edges[~np.isin(np.sort(edges) @ (count, 1), np.sort(cut) @ (count, 1))]
    diagonals = np.concatenate([cut, uncut])
    bends, long_bends = _runs(rest, threads)

    def springs(pairs: Ints, speed: float, power: float = 1) -> Links:
        """A wave crosses them at `speed`, however fine the mesh is."""
        pairs = pairs[weight[pairs].any(1)]
        spans = length(rest[pairs[:, 0]] - rest[pairs[:, 1]]).clip(1e-4)
        return Links(pairs, weight, frequency=speed / spans**power)

    firmness = 1e-4 + 1.5 * fabric.bending**2 / (1.05 - fabric.bending)
    constraints: list[Shaped] = [springs(bends, firmness, 2)]
    if fabric.bending > STIFF:
        constraints.insert(0, springs(long_bends, 4 * firmness * (fabric.bending - STIFF), 2))
    constraints += [
        springs(diagonals, _wave_speed(fabric.shear)),
        springs(threads, _wave_speed(fabric.stretch)),
    ]

    paths = np.concatenate([threads, diagonals, surface.hinges[:, 2:]])
    pins, ropes = _nearest_pins(rest, paths, weight == 0, edges)
    slack = 1 + fabric.stretch / 100
    tethers = (
        Tethers(row, (lengths * slack).astype(REAL))
        for row, lengths in zip(pins[::-1], ropes[::-1], strict=True)
        if np.isfinite(lengths).any()
    )
    return [*constraints, *tethers], pins[0]


def _wave_speed(percent: float) -> float:
    return float(np.sqrt(100 * GRAVITY / (percent + 1e-6)))


def _diagonals(rest: Floats, surface: Surface) -> tuple[Ints, Ints]:
    """The edges that cut a quad in two, and each such quad's other diagonal.

    They are told by shape, since an imported mesh has lost its quads.
    """
    start, end, *far = rest[surface.hinges.T]
    square = [dot(unit(start - corner), unit(end - corner)) < 0.25 for corner in far]
    corners = rest[surface.triangles]
    longest = length(corners - np.roll(corners, 1, 1)).max(1)[surface.hinge_triangles].max(0)
    quads = surface.hinges[square[0] & square[1] & (length(end - start) > 0.9999 * longest)]
    return quads[:, :2], quads[:, 2:]


def _runs(rest: Floats, threads: Ints) -> tuple[Ints, Ints]:
    """The ends of the runs of two threads, and of four, that go on most nearly straight."""
    both = np.concatenate([threads, threads[:, ::-1]])
    start, end = both[np.argsort(both[:, 0], kind="stable")].T
    way = unit(rest[end] - rest[start])
    counts = np.bincount(start, minlength=len(rest))
    own = np.arange(len(start)).repeat(counts[end])
    other = ranges((counts.cumsum() - counts)[end], counts[end])
    straight = dot(way[own], way[other])
    best = np.lexsort([straight, own])[counts[end].cumsum() - 1]
    onward, goes_on = other[best], straight[best] > 0.3
    twice = onward[onward]

    def distinct(ends: Ints, wanted: Bools) -> Ints:
        return np.unique(np.sort(np.column_stack([start, ends])[wanted & (start != ends)]), axis=0)

    far = goes_on & goes_on[onward] & goes_on[twice]
    return distinct(end[onward], goes_on), distinct(end[onward[twice]], far)


def _nearest_pins(points: Floats, paths: Ints, pinned: Bools, edges: Ints) -> tuple[Ints, Floats]:
    """(tethers, n): the nearest pin of each nearest patch of pins, and how far along the paths.

    Where there is none, a point has itself and infinity.
    """
    patch = components(len(points), *edges[pinned[edges].all(1)].T).tolist()
    neighbours: list[list[tuple[float, int]]] = [[] for _ in points]
    spans = length(points[paths[:, 0]] - points[paths[:, 1]]) + TINY
    for (first, second), span in zip(paths.tolist(), spans.tolist(), strict=True):
        neighbours[first] += [] if pinned[second] else [(span, second)]
        neighbours[second] += [] if pinned[first] else [(span, first)]

    nearest = np.tile(np.arange(len(points)), (MOST_TETHERS, 1))
    distances = np.full(nearest.shape, np.inf)
    reached: list[list[int]] = [[] for _ in points]
    frontier = [(0.0, pin, pin) for pin in np.flatnonzero(pinned).tolist()]
    while frontier:
        distance, point, pin = heapq.heappop(frontier)
        if (rank := len(reached[point])) < MOST_TETHERS and patch[pin] not in reached[point]:
            reached[point].append(patch[pin])
            nearest[rank, point], distances[rank, point] = pin, distance
            for span, other in neighbours[point]:
                if len(reached[other]) < MOST_TETHERS and patch[pin] not in reached[other]:
                    heapq.heappush(frontier, (distance + span, other, pin))
    return nearest, distances
