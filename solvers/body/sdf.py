"""The signed distance to a body of blended, tapered capsules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints, fraction_along, length

_PATCHES = 12
"""The number of grid cells along the longest side of the points' bounds, in `patches`."""


@dataclass(frozen=True)
class Capsule:
    """A tapered capsule that belongs to a bone."""

    bone: int
    start: Floats
    end: Floats
    start_radius: float
    end_radius: float
    blend: float = 0.0
    """The width of the fillet that joins it to the capsules before it."""
    flatten: tuple[float, float, float] = (1, 1, 1)
    """Its thickness along X, Y and Z, as a fraction of the radius."""

    def distance(self, points: Floats) -> Floats:
        """The approximate signed distance from each point (n, 3), negative inside."""
        along = fraction_along(points, self.start, self.end)
        offset = points - self.start - along[:, None] * (self.end - self.start)
        radius = self.start_radius + along * (self.end_radius - self.start_radius)
        return length(offset / self.flatten) - radius


def distance(capsules: Sequence[Capsule], points: Floats) -> Floats:
    """The signed distance from each point (n, 3) to the blended capsules, negative inside."""
    distances = np.empty(len(points))
    for patch, near in patches(capsules, points):
        distances[patch] = _blended(near, points[patch])
    return distances


def patches(capsules: Sequence[Capsule], points: Floats) -> Iterator[tuple[Ints, list[Capsule]]]:
    """Group the points by grid cell. Yields their indices, and the capsules that can
    affect them.
    """
    extent = np.ptp(points, axis=0).max() + 1e-30
    cells = ((points - points.min(0)) * (_PATCHES / extent)).astype(int) @ (
        _PATCHES + 1
    ) ** np.arange(3)
    order = np.argsort(cells, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    centres = np.array([points[group].mean(0) for group in groups])
    apart = np.array([capsule.distance(centres) for capsule in capsules]).T
    slack = 2 * max(capsule.blend for capsule in capsules)
    steepest = 1 / min(min(capsule.flatten) for capsule in capsules)
    for group, centre, gaps in zip(groups, centres, apart, strict=True):
        limit = gaps.min() + slack + 2 * steepest * length(points[group] - centre).max()
        yield group, [capsule for capsule, gap in zip(capsules, gaps, strict=True) if gap <= limit]


def _blended(capsules: Sequence[Capsule], points: Floats) -> Floats:
    nearest = capsules[0].distance(points)
    for capsule in capsules[1:]:
        own = capsule.distance(points)
        # The quadratic smooth minimum: a fillet where the two distances are within `blend`.
        overlap = np.maximum(capsule.blend - np.abs(nearest - own), 0)
        nearest = np.minimum(nearest, own) - overlap * overlap / (4 * capsule.blend or 1)
    return nearest


def bounds(capsules: Sequence[Capsule]) -> tuple[Floats, Floats]:
    """The low and high corners of a box round the body."""
    ends = np.array([(capsule.start, capsule.end) for capsule in capsules])
    room = np.array([max(each.start_radius, each.end_radius) + each.blend for each in capsules])
    return (ends.min(1) - room[:, None]).min(0), (ends.max(1) + room[:, None]).max(0)
