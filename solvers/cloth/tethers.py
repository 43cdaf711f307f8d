"""Tethers, which keep cloth within reach of its pins."""

from itertools import cycle

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, length, ranges
from ..math.columns import gather
from ..math.topology import components
from ..particles.constraints import limit_distance
from ..particles.integrator import Points

MAX_TETHERS = 3
"""The tethers of one particle, each to a separate group of pins.

With only one, cloth tears where the nearest pin changes.
"""
FARTHER_INTERVAL = 3
"""The substeps between two solves of the tethers after the nearest, which are seldom taut."""
ROUNDING = 1e-9
"""A path must be this many metres shorter than another to replace it."""


class Tethers:
    """Long-range attachments: each particle stays within a distance of a pin (Kim et al. 2012).

    Links alone take many substeps to pass a pull down a long chain.
    """

    def __init__(self, pins: Ints, lengths: Floats) -> None:
        """Both are (MAX_TETHERS, n), nearest first, as `nearest_pins` gives them."""
        nearest, *farther = (
            row for row in zip(pins, lengths, strict=True) if np.isfinite(row[1]).any()
        )
        self._schedule = cycle([[*farther[::-1], nearest], *[[nearest]] * (FARTHER_INTERVAL - 1)])

    def measure(self, shape: Floats) -> None:
        """Does nothing: the lengths are given to the constructor."""

    def __call__(self, particles: Points) -> None:
        for pins, lengths in next(self._schedule):
            limit_distance(particles, gather(particles.position, pins), lengths)


def nearest_pins(positions: Floats, paths: Ints, pinned: Bools, edges: Ints) -> tuple[Ints, Floats]:
    """For each vertex, the nearest pin in each of the nearest connected groups of pins.

    Returns the pins and their distances along `paths` (m, 2), both (MAX_TETHERS, n). An unused
    entry has the vertex itself, and infinity. The rows are found in turn. Vertices offer their pins
    to those neighbours that have none of the same group yet, until no offer is an improvement
    (Bellman and Ford).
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
    distances[0, pinned] = 0
    for row, (pins, least) in enumerate(zip(nearest, distances, strict=True)):
        taken_groups = group[nearest[:row]]
        # Entries are numbered as in the flattened arrays.
        entries = np.flatnonzero(np.isfinite(distances))
        while len(entries):
            vertex = entries % count
            steps = ranges(firsts[vertex], degrees[vertex])
            entries, target = entries.repeat(degrees[vertex]), end[steps]
            distance = distances.take(entries) + spans[steps]
            offers = np.flatnonzero(distance < least[target] - ROUNDING)
            pin, target, distance = nearest.take(entries[offers]), target[offers], distance[offers]
            offers = np.flatnonzero((gather(taken_groups, target) != group[pin]).all(0))
            best = offers[_least_of_each(target[offers], distance[offers], count)]
            pins[target[best]], least[target[best]] = pin[best], distance[best]
            entries = row * count + target[best]
    return nearest, distances


def _least_of_each(owners: Ints, values: Floats, count: int) -> Ints:
    """For each of `count` owners that has any of the `values`, the index of its least."""
    least, chosen = np.full(count, np.inf), np.full(count, -1)
    np.minimum.at(least, owners, values)
    candidates = np.flatnonzero(values == least[owners])
    np.maximum.at(chosen, owners[candidates], candidates)
    return chosen[chosen >= 0]
