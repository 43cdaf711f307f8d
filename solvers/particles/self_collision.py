"""Keeps a sheet from passing through itself.

Each point is a ball that is wide enough to close the gaps between it and its neighbours.
"""

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.neighbours import gather, pairs_within
from .integrator import ONE, SMALL, Points, dot, norm

PARTING = 0.6
"""The speed at which points that overlap come apart. All at once, they would be shot apart."""
FARTHEST = 0.06
"""The most that is searched round a point for the sake of its speed."""


class SelfContacts:
    def __init__(self, rest: Floats, edges: Ints, weight: Floats, thickness: float) -> None:
        """`rest` is (3, n)."""
        spans, count = norm(rest[:, edges[:, 0]] - rest[:, edges[:, 1]]), len(weight)
        degrees = np.bincount(edges.ravel(), minlength=count).clip(1)
        spacing = np.bincount(edges.ravel(), spans.repeat(2), count) / degrees
        # One long edge must not widen the search for all.
        spacing = np.minimum(spacing, 2 * np.median(spacing))
        self._radius = np.maximum(0.62 * spacing, min(thickness / 2, spacing.max())).astype(
            rest.dtype
        )
        self._rest, self._weight = rest.copy(), weight

    def pace(self, position: Floats, ahead: Floats) -> float:
        """How far points go past each other, if they go `ahead` (3, n)."""
        return float(norm(ahead - ahead.mean(1, keepdims=True)).max())

    def look(self, position: Floats, ahead: Floats) -> None:
        """Pick the pairs that may meet while the points go `ahead` (3, n)."""
        reach = 2.3 * float(self._radius.max()) + min(self.pace(position, ahead), FARTHEST)
        first, second = pairs_within((position + ahead / 2).T, reach, 64)
        modelled = norm(gather(self._rest, first) - gather(self._rest, second))
        touch = np.minimum(self._radius[first] + self._radius[second], 0.8 * modelled)

        gap = gather(position, second) - gather(position, first)
        closing = gather(ahead, first) - gather(ahead, second)
        gap -= closing * np.clip(dot(gap, closing) / (dot(closing, closing) + SMALL), 0, 1)
        weights = self._weight[first], self._weight[second]
        near = norm(gap) < np.minimum(1.5 * touch, 0.5 * (touch + modelled))
        near = (near & (weights[0] + weights[1] > 0)).nonzero()[0]
        self._ends, self._touch = np.array([first[near], second[near]]), touch[near]
        self._shares = self._weight[self._ends] * np.array([[-1], [1]], position.dtype)
        self._shares /= np.abs(self._shares).sum(0)

    def push(self, points: Points) -> None:
        first, second = self._ends
        gap = gather(points.position, second) - gather(points.position, first)
        distance = norm(gap)
        hits = (distance < self._touch).nonzero()[0]
        if not len(hits):
            return
        ends, count = gather(self._ends, hits), len(self._weight)
        before = norm(np.diff(gather(points.previous, ends), axis=1)[:, 0])
        wanted = np.minimum(
            self._touch[hits], np.maximum(before, distance[hits]) + PARTING * points.dt
        )
        apart, ends = gather(gap, hits) * (wanted / distance[hits] - ONE), ends.ravel()
        pushes = (apart[:, None] * gather(self._shares, hits)).reshape(3, -1)
        # A point that lies on several others is pushed the same way by each.
        pushes /= np.maximum(np.bincount(ends, minlength=count) / 2, 1)[ends]
        for axis, push in zip(points.position, pushes, strict=True):
            axis += np.bincount(ends, push, count)
