"""What holds points together. Each takes its sizes from the animated shape in `measure`."""

from typing import Protocol

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.neighbours import gather
from .integrator import ONE, SMALL, ZERO, Points, clamp, dot, norm


class RestConstraint(Protocol):
    def measure(self, shape: Floats) -> None:
        """Take rest sizes from positions (3, n)."""

    def __call__(self, points: Points) -> None: ...


def colour(pairs: Ints, count: int) -> Ints:
    """A colour for each pair, such that no two of one colour share a point."""
    taken, colours = [0] * count, []
    for first, second in pairs.tolist():
        used = taken[first] | taken[second]
        lowest_free = ~used & (used + 1)
        taken[first] |= lowest_free
        taken[second] |= lowest_free
        colours.append(lowest_free.bit_length() - 1)
    return np.array(colours, int)


class Links:
    """Keeps the distance within each pair between two multiples of its rest length.

    A colour is a permutation that swaps partners, so solving it is one gather and no scatter.
    """

    def __init__(
        self,
        pairs: Ints,
        weight: Floats,
        shortest: Floats | float = 1,
        longest: Floats | float = 1,
        frequency: Floats | float = np.inf,
        most_colours: int | None = None,
    ) -> None:
        """A link with a finite `frequency`, in radians a second, is a spring.

        Each colour costs the same, and `most_colours` leaves out the few links of the later ones.
        """
        colours = colour(pairs, len(weight))
        shape = (colours.max(initial=-1) + 1, len(weight))
        partners = np.broadcast_to(np.arange(len(weight)), shape).copy()
        table = np.zeros((4, *shape), weight.dtype)
        for own, other in (pairs.T, pairs.T[::-1]):
            partners[colours, own] = other
            share = weight[own] / (weight[own] + weight[other] + SMALL)
            columns = share, np.power(frequency, -2.0), shortest, longest
            table[:, colours, own] = np.broadcast_arrays(*columns)
        self._partners = partners[:most_colours]
        self._share, self._give, self._shortest, self._longest = table[:, :most_colours]
        self._exact = bool(np.all(np.equal(shortest, longest)))
        self._gains: dict[float, Floats] = {}

    def measure(self, shape: Floats) -> None:
        rest = norm(shape[:, self._partners] - shape[:, None])
        self._limits = rest * self._shortest, rest * self._longest

    def __call__(self, points: Points) -> None:
        position, dt = points.position, points.dt
        if dt not in self._gains:
            self._gains[dt] = self._share / (1 + self._give / dt**2)
        for partner, gain, shortest, longest in zip(
            self._partners, self._gains[dt], *self._limits, strict=True
        ):
            span = gather(position, partner)
            span -= position
            distance = norm(span)
            wanted = longest if self._exact else clamp(distance, shortest, longest)
            span *= gain * (ONE - wanted / distance)
            position += span


class Tethers:
    """Keeps each point within its rope's length of a pin (Kim et al. 2012).

    Links alone take many steps to pass a pull down a long chain.
    """

    def __init__(self, pins: Ints, lengths: Floats) -> None:
        self._pins, self._lengths = pins, lengths

    def measure(self, shape: Floats) -> None:
        """A rope keeps its length, whatever the shape."""

    def __call__(self, points: Points) -> None:
        keep_near(points, gather(points.position, self._pins), self._lengths)


def keep_near(points: Points, goal: Floats, leash: Floats) -> None:
    """Keep each point within a distance (n,) of its place in `goal` (3, n)."""
    astray = points.position - goal
    points.position -= astray * np.maximum(ONE - leash / norm(astray), ZERO)


class Cones:
    """Keeps the line from each point's parent to it within an angle of its animated direction."""

    def __init__(self, parents: Ints, angles: Floats) -> None:
        self._parents, self._cosine, self._sine = parents, np.cos(angles), np.sin(angles)

    def measure(self, shape: Floats) -> None:
        axis = shape - shape.take(self._parents, 1)
        self._axis = axis / norm(axis)

    def __call__(self, points: Points) -> None:
        span = points.position - points.position.take(self._parents, 1)
        distance, along = norm(span), dot(span, self._axis)
        outside = along < distance * self._cosine - 1e-9
        if outside.any():
            side = span - self._axis * along
            rim = (self._axis * self._cosine + side * (self._sine / norm(side))) * distance
            points.position += (rim - span) * outside
