"""The signed distance to a body of blended, tapered capsules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, fraction_along, length


@dataclass(frozen=True)
class Capsule:
    bone: int
    start: Floats
    end: Floats
    start_radius: float
    end_radius: float
    blend: float = 0.0
    """How wide a fillet joins it to the capsules before it."""
    flatten: tuple[float, float, float] = (1, 1, 1)
    """Its thickness along each axis, as a part of the radius."""

    def distance(self, points: Floats) -> Floats:
        along = fraction_along(points, self.start, self.end)
        offset = points - self.start - along[:, None] * (self.end - self.start)
        radius = self.start_radius + along * (self.end_radius - self.start_radius)
        return length(offset / self.flatten) - radius


def distance(capsules: Sequence[Capsule], points: Floats) -> Floats:
    """Negative inside the body. `points` is (n, 3)."""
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
