"""The moving planes that stand in for a mesh between two looks at it."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.neighbours import gather
from .integrator import ONE, ZERO, Points, clamp, dot, norm

BLUNT, SHARP = 0.85, -0.3
"""The cosines between two planes that make a ridge. Sharper, they meet too far from the mesh."""


class Planes(NamedTuple):
    """One for each of some points. Time goes from 0 to 1 in the frame."""

    points: Ints
    normal: Floats
    level: Floats
    """The least height along the normal, at time 0."""
    velocity: Floats
    rise: Floats
    """The velocity along the normal."""

    def depth(self, position: Floats, time: float) -> Floats:
        return np.maximum(self.level + self.rise * time - dot(self.normal, position), ZERO)

    def pushes(
        self, depth: Floats, move: Floats, slip: float, friction: Floats
    ) -> tuple[Floats, Floats]:
        """What to add to the previous and the present position, after a move in `slip` of time."""
        slide = move - self.velocity * slip
        rising = dot(slide, self.normal)
        # Only the depth of this substep's making is felt. The rest comes of a new plane.
        felt = clamp(-rising, ZERO, depth)
        slide -= self.normal * rising
        slide *= np.minimum(friction * felt / norm(slide), ONE)
        return self.normal * (depth - felt), self.normal * depth - slide


class Ridges(NamedTuple):
    """Keeps edges off the line where their two ends' planes meet, as at the rim of a table."""

    planes: Planes
    """Their points are (2, edges)."""
    shares: Floats
    """(2, edges): where along each edge it crosses the ridge."""
    friction: Floats

    @classmethod
    def under(
        cls,
        edges: Ints,
        held: Planes,
        position: Floats,
        reach: Floats,
        friction: Floats,
        time: float,
    ) -> "Ridges | None":
        row = np.full(len(reach), -1)
        row[held.points] = np.arange(len(held.points))
        rows = gather(row, edges)
        rows = rows[:, np.minimum(*rows) >= 0]
        cosine = dot(gather(held.normal, rows[0]), gather(held.normal, rows[1]))
        rows = rows[:, (cosine < BLUNT) & (cosine > SHARP)]
        if not rows.size:
            return None

        # Over a ridge, each end is above its own plane and below the other's.
        ends, normals = held.points[rows], gather(held.normal, rows)
        levels, at = held.level[rows] - reach[ends], gather(position, ends)
        own, other = (
            dot(normals, each) - levels - held.rise[rows] * time for each in (at, at[:, ::-1])
        )
        over = (own > other).all(0) & (own > other[::-1]).all(0)
        if not over.any():
            return None
        rows, ends, own, other = (each[:, over] for each in (rows, ends, own, other))
        shares = (own - other[::-1])[::-1]
        shares /= shares.sum(0)

        # The blend of the two planes that lies along the edge.
        blend = (own - other)[::-1]
        blend /= norm((normals[..., over] * blend).sum(1))
        normal = (normals[..., over] * blend).sum(1)
        level = (levels[:, over] * blend).sum(0) + reach[ends[0]]
        rise, velocity = (held.rise[rows] * blend).sum(0), gather(held.velocity, rows).mean(1)
        return cls(Planes(ends, normal, level, velocity, rise), shares, friction[ends[0]])

    def push(self, points: Points, time: float, slip: float, carried: Floats) -> None:
        ends, count = self.planes.points, points.position.shape[1]
        position = (gather(points.position, ends) * self.shares).sum(1)
        if not (depth := self.planes.depth(position, time)).any():
            return
        move = position + (gather(carried - points.previous, ends) * self.shares).sum(1)
        pushes = np.concatenate(self.planes.pushes(depth, move, slip, self.friction))
        # A point at the end of several such edges takes the mean of their pushes.
        crowd = np.bincount(ends.ravel(), (self.shares * (depth > 0)).ravel(), count)
        levers = self.shares / np.maximum(crowd[ends], (self.shares**2).sum(0))
        for axis, push in zip((*points.previous, *points.position), pushes, strict=True):
            axis += np.bincount(ends.ravel(), (push * levers).ravel(), count)
