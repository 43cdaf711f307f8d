"""Tethers, which keep cloth within reach of its pins."""

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, length, ranges, taken
from ..math.columns import gather
from ..math.topology import components
from ..particles.constraints import limit_distance
from ..particles.integrator import Points

MAX_TETHERS = 3
"""The tethers of one particle, each to a separate group of pins.

With only one, cloth tears where the nearest pin changes.
"""
ROUNDING = 1e-9
"""A path must be this many metres shorter than another to replace it."""


class Tethers:
    """Long-range attachments: each particle stays within a distance of a pin (Kim et al. 2012).

    Links alone take many substeps to pass a pull down a long chain. `pins` and `lengths` are (n,).
    """

    def __init__(self, pins: Ints, lengths: Floats) -> None:
        self._pins, self._lengths = pins, lengths

    def measure(self, shape: Floats) -> None:
        """Does nothing: the lengths are given to the constructor."""

    def __call__(self, particles: Points) -> None:
        limit_distance(particles, gather(particles.position, self._pins), self._lengths)


def nearest_pins(positions: Floats, paths: Ints, pinned: Bools, edges: Ints) -> tuple[Ints, Floats]:
    """For each vertex, the nearest pin in each of the nearest connected groups of pins.

    Returns the pins and their distances along `paths` (m, 2), both (MAX_TETHERS, n). An unused
    entry has the vertex itself, and infinity. Every entry that improves is offered to the vertex's
    neighbours, until none does (Bellman and Ford).
    """
    count = len(positions)
    group = components(count, *edges[pinned[edges].all(1)].T)
    start, end = np.concatenate([paths, paths[:, ::-1]]).T
    onward = np.flatnonzero(~pinned[end])
    start, end = (each[onward[np.argsort(start[onward], kind="stable")]] for each in (start, end))
    spans = length(positions[start] - positions[end]) + TINY
    degrees = np.bincount(start, minlength=count)
    firsts = degrees.cumsum() - degrees

    nearest = np.tile(np.arange(count), (MAX_TETHERS, 1))
    distances = np.full(nearest.shape, np.inf)
    vertex = pin = np.flatnonzero(pinned)
    distance = np.zeros(len(vertex))
    while len(vertex):
        # Each vertex takes its best offer in this round, and the others wait for the next.
        best = _least_of_each(vertex, distance, count)
        at, waiting = vertex[best], np.delete(np.arange(len(vertex)), best)
        row = _rivals(gather(group, gather(nearest, at)), group[pin[best]])
        nearest[row, at], distances[row, at] = pin[best], distance[best]
        ranks = np.argsort(gather(distances, at), 0, kind="stable")
        nearest[:, at], distances[:, at] = nearest[ranks, at], distances[ranks, at]

        steps, passed = ranges(firsts[at], degrees[at]), best.repeat(degrees[at])
        vertex = np.concatenate([vertex[waiting], end[steps]])
        pin = np.concatenate([pin[waiting], pin[passed]])
        distance = np.concatenate([distance[waiting], distance[passed] + spans[steps]])
        row = _rivals(gather(group, gather(nearest, vertex)), group[pin])
        vertex, pin, distance = taken(
            (vertex, pin, distance), np.flatnonzero(distance < distances[row, vertex] - ROUNDING)
        )
    return nearest, distances


def _least_of_each(owners: Ints, values: Floats, count: int) -> Ints:
    """For each of `count` owners that has any of the `values`, the index of its least."""
    least, chosen = np.full(count, np.inf), np.full(count, -1)
    np.minimum.at(least, owners, values)
    candidates = np.flatnonzero(values == least[owners])
    np.maximum.at(chosen, owners[candidates], candidates)
    return chosen[chosen >= 0]


def _rivals(groups: Ints, offered: Ints) -> Ints:
    """The row of `groups` (MAX_TETHERS, n) that each offer may replace: its own, or the last."""
    return np.select([*(groups[:-1] == offered)], range(MAX_TETHERS - 1), MAX_TETHERS - 1)
