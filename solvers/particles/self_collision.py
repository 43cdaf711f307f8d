"""Self-collision of a sheet of particles.

Each particle is a sphere that is wide enough to close the gaps between it and its neighbours.
"""

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import ONE, SMALL, dot, gather, norm, scatter_add
from ..math.neighbours import pairs_within
from .integrator import Points

SEPARATION_SPEED = 0.6
"""Overlapping particles separate at this many metres a second. Instant separation would explode."""
MAX_SEARCH_TRAVEL = 0.06
"""The most that the search radius is widened for fast particles."""


class SelfContacts:
    """Pushes overlapping particles apart. Call `find_contacts` before `push`."""

    def __init__(self, rest: Floats, edges: Ints, inverse_mass: Floats, thickness: float) -> None:
        """`rest` (3, n) is the rest shape, whose `edges` (m, 2) give the particles their radii."""
        spans, count = norm(rest[:, edges[:, 0]] - rest[:, edges[:, 1]]), len(inverse_mass)
        degrees = np.bincount(edges.ravel(), minlength=count).clip(1)
        spacing = np.bincount(edges.ravel(), spans.repeat(2), count) / degrees
        # One long edge must not widen the search for all.
        spacing = np.minimum(spacing, 2 * np.median(spacing))
        radius = np.maximum(0.62 * spacing, min(thickness / 2, spacing.max()))
        self._radius = radius.astype(rest.dtype)
        self._rest, self._inverse_mass = rest.copy(), inverse_mass

    def relative_travel(self, position: Floats, displacement: Floats) -> float:
        """The largest `displacement` (3, n) of a particle relative to the mean of all."""
        return float(norm(displacement - displacement.mean(1, keepdims=True)).max())

    def find_contacts(self, position: Floats, displacement: Floats) -> None:
        """Find the pairs that may touch while the particles move by `displacement` (3, n)."""
        search_radius = 2.3 * float(self._radius.max()) + min(
            self.relative_travel(position, displacement), MAX_SEARCH_TRAVEL
        )
        first, second = pairs_within((position + displacement / 2).T, search_radius, 64)
        rest_distance = norm(gather(self._rest, first) - gather(self._rest, second))
        min_distance = np.minimum(self._radius[first] + self._radius[second], 0.8 * rest_distance)

        gap = gather(position, second) - gather(position, first)
        closing = gather(displacement, first) - gather(displacement, second)
        gap -= closing * np.clip(dot(gap, closing) / (dot(closing, closing) + SMALL), 0, 1)
        weights = self._inverse_mass[first], self._inverse_mass[second]
        near = norm(gap) < np.minimum(1.5 * min_distance, 0.5 * (min_distance + rest_distance))
        near = (near & (weights[0] + weights[1] > 0)).nonzero()[0]
        self._ends, self._min_distance = np.array([first[near], second[near]]), min_distance[near]
        self._shares = self._inverse_mass[self._ends] * np.array([[-1], [1]], position.dtype)
        self._shares /= np.abs(self._shares).sum(0)

    def push(self, particles: Points) -> None:
        first, second = self._ends
        gap = gather(particles.position, second) - gather(particles.position, first)
        distance = norm(gap)
        hits = (distance < self._min_distance).nonzero()[0]
        if not len(hits):
            return
        ends, count = gather(self._ends, hits), len(self._inverse_mass)
        before = norm(np.diff(gather(particles.previous, ends), axis=1)[:, 0])
        target = np.minimum(
            self._min_distance[hits],
            np.maximum(before, distance[hits]) + SEPARATION_SPEED * particles.dt,
        )
        apart, ends = gather(gap, hits) * (target / distance[hits] - ONE), ends.ravel()
        pushes = (apart[:, None] * gather(self._shares, hits)).reshape(3, -1)
        # A particle that lies on several others is pushed the same way by each, so average them.
        pushes /= np.maximum(np.bincount(ends, minlength=count) / 2, 1)[ends]
        scatter_add(particles.position, ends, pushes)
