"""Finds the threads of any mesh, and makes the constraints that hold it together."""

import heapq
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, dot, length, ranges, unit
from ..math.topology import Surface, components
from ..particles.constraints import Links, RestConstraint, Tethers
from ..particles.integrator import GRAVITY
from ..particles.simulation import REAL
from .bending import Bends
from .fabrics import Fabric

MAX_TETHERS = 3
"""To separate pins. With one, cloth tears where the nearest pin changes."""
GIVE = 0.03
"""What even a thread with no Stretch is allowed."""
STIFF = 0.5
"""From this much Bending, links also reach across four edges."""


class ClothConstraints(NamedTuple):
    constraints: list[RestConstraint]
    limit: RestConstraint
    """The most that any edge may stretch."""
    anchors: Ints
    """(n,): the pin that each point hangs from, or itself."""


def weave(
    rest: Floats, surface: Surface, edges: Ints, weight: Floats, fabric: Fabric
) -> ClothConstraints:
    """For points (n, 3) that the edges join."""

    def moving(pairs: Ints) -> Ints:
        return pairs[weight[pairs].any(1)]

    def spans(pairs: Ints) -> Floats:
        return length(rest[pairs[:, 0]] - rest[pairs[:, 1]]).clip(1e-5)

    cut, uncut = _diagonals(rest, surface)
    keys = (len(rest), 1)
    woven = edges[~np.isin(np.sort(edges) @ keys, np.sort(cut) @ keys)]
    threads, diagonals = moving(woven), moving(np.concatenate([cut, uncut]))
    cords, ways = _runs(rest, threads)
    slack = 1 + fabric.stretch / 100

    paths = np.concatenate([threads, diagonals, surface.hinges[:, 2:]])
    pins, ropes = _nearest_pins(rest, paths, weight == 0, edges)
    constraints: list[RestConstraint] = [
        Tethers(row, (lengths * slack).astype(REAL))
        for row, lengths in zip(pins[::-1], ropes[::-1], strict=True)
        if np.isfinite(lengths).any()
    ]
    # Frequencies go by the spans, so that a fabric is the same however fine its mesh is.
    firmness = 1e-4 + 3 * fabric.bending**2 / (1.05 - fabric.bending)
    if fabric.bending > STIFF:
        frequency = 4 * firmness * (fabric.bending - STIFF) / spans(cords) ** 2
        constraints.append(Links(cords, weight, frequency=frequency, most_colours=6))
    constraints += [
        Bends(rest, surface, woven, weight, firmness / 9),
        # Links pass a pull on by one edge a step, so a long thread would stretch without these.
        Links(cords, weight, 0, slack * ways / spans(cords), most_colours=4),
        Links(diagonals, weight, frequency=_wave_speed(fabric.shear) / spans(diagonals)),
        Links(threads, weight, frequency=_wave_speed(fabric.stretch) / spans(threads)),
    ]
    gives = np.repeat([fabric.stretch + fabric.shear, fabric.stretch], [len(cut), len(threads)])
    limit = Links(np.concatenate([cut, threads]), weight, 0, 1 + GIVE + gives / 100)
    return ClothConstraints(constraints, limit, pins[0])


def _wave_speed(percent: float) -> float:
    """For a link's frequency. Each of its ends takes half of a correction, hence the two."""
    return float(np.sqrt(2 * 100 * GRAVITY / (percent + 1e-6)))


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


def _runs(rest: Floats, threads: Ints) -> tuple[Ints, Floats]:
    """The ends and lengths of the runs of four threads that go on most straight."""
    both = np.concatenate([threads, threads[:, ::-1]])
    start, end = both[np.argsort(both[:, 0], kind="stable")].T
    way = unit(rest[end] - rest[start])
    counts = np.bincount(start, minlength=len(rest))
    own = np.arange(len(start)).repeat(counts[end])
    other = ranges((counts.cumsum() - counts)[end], counts[end])
    straight = dot(way[own], way[other])
    best = np.lexsort([straight, own])[counts[end].cumsum() - 1]
    onward, goes_on = other[best], straight[best] > 0.3
    last, spans, whole = np.arange(len(start)), length(rest[end] - rest[start]), start >= 0
    ways = spans
    for _ in range(3):
        whole, last = whole & goes_on[last], onward[last]
        ways = ways + spans[last]
    wanted = whole & (start != end[last])
    ends = np.sort(np.column_stack([start, end[last]])[wanted])
    firsts = np.unique(ends @ (len(rest), 1), return_index=True)[1]
    return ends[firsts], ways[wanted][firsts]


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

    nearest = np.tile(np.arange(len(points)), (MAX_TETHERS, 1))
    distances = np.full(nearest.shape, np.inf)
    reached: list[list[int]] = [[] for _ in points]
    frontier = [(0.0, pin, pin) for pin in np.flatnonzero(pinned).tolist()]
    while frontier:
        distance, point, pin = heapq.heappop(frontier)
        if (rank := len(reached[point])) < MAX_TETHERS and patch[pin] not in reached[point]:
            reached[point].append(patch[pin])
            nearest[rank, point], distances[rank, point] = pin, distance
            for span, other in neighbours[point]:
                if len(reached[other]) < MAX_TETHERS and patch[pin] not in reached[other]:
                    heapq.heappush(frontier, (distance + span, other, pin))
    return nearest, distances
