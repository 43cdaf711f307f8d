"""Position constraints between particles: distances and cone limits."""

from typing import Protocol

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import ONE, SMALL, ZERO, clamp, dot, gather, norm
from .integrator import Points


class RestConstraint(Protocol):
    """A constraint whose rest lengths or directions are measured from a shape."""

    def measure(self, shape: Floats) -> None:
        """Measure the rest lengths or directions from positions (3, n)."""

    def __call__(self, particles: Points) -> None: ...


def colour(pairs: Ints, count: int) -> Ints:
    """Greedily number the `pairs` (m, 2) so that no two with the same colour share a particle."""
    taken, colours = [0] * count, []
    for first, second in zip(*pairs.T.tolist(), strict=True):
        used = taken[first] | taken[second]
        lowest_free = ~used & (used + 1)
        taken[first] |= lowest_free
        taken[second] |= lowest_free
        colours.append(lowest_free.bit_length() - 1)
    return np.array(colours, int)


class Links:
    """Distance constraints, which keep each pair between two multiples of its rest length.

    The links of one colour share no particle and are solved together. Each colour is stored as a
    permutation that swaps partners, so solving it takes one gather and no scatter.
    """

    def __init__(
        self,
        pairs: Ints,
        inverse_mass: Floats,
        shortest: Floats | float = 1,
        longest: Floats | float = 1,
        frequency: Floats | float = np.inf,
    ) -> None:
        """`shortest` and `longest` are the multiples, for all `pairs` (m, 2) or for each.

        A link with a finite `frequency`, in radians a second, is a spring.
        """
        colours = colour(pairs, len(inverse_mass))
        shape = (colours.max(initial=-1) + 1, len(inverse_mass))
        self._partners = np.broadcast_to(np.arange(len(inverse_mass)), shape).copy()
        table = np.zeros((4, *shape), inverse_mass.dtype)
        for end, other in (pairs.T, pairs.T[::-1]):
            self._partners[colours, end] = other
            share = inverse_mass[end] / (inverse_mass[end] + inverse_mass[other] + SMALL)
            columns = share, np.power(frequency, -2.0), shortest, longest
            table[:, colours, end] = np.broadcast_arrays(*columns)
        self._share, self._compliance, self._shortest, self._longest = table
        self._is_fixed_length = bool(np.all(np.equal(shortest, longest)))
        self._gains: dict[float, Floats] = {}

    def measure(self, shape: Floats) -> None:
        rest = norm(shape[:, self._partners] - shape[:, None])
        self._limits = rest * self._shortest, rest * self._longest

    def __call__(self, particles: Points) -> None:
        position, dt = particles.position, particles.dt
        if dt not in self._gains:
            self._gains[dt] = self._share / (1 + self._compliance / dt**2)
        for partner, gain, shortest, longest in zip(
            self._partners, self._gains[dt], *self._limits, strict=True
        ):
            span = gather(position, partner)
            span -= position
            distance = norm(span)
            target = longest if self._is_fixed_length else clamp(distance, shortest, longest)
            span *= gain * (ONE - target / distance)
            position += span


def limit_distance(particles: Points, goal: Floats, max_distance: Floats) -> None:
    """Move each particle to within `max_distance` (n,) of its position in `goal` (3, n)."""
    offset = particles.position - goal
    particles.position -= offset * np.maximum(ONE - max_distance / norm(offset), ZERO)


class Cones:
    """Keeps the direction from each particle's parent to it within a cone about its rest direction.

    `angles` (n,) are the cones' half-angles, in radians.
    """

    def __init__(self, parents: Ints, angles: Floats) -> None:
        self._parents, self._cosine, self._sine = parents, np.cos(angles), np.sin(angles)

    def measure(self, shape: Floats) -> None:
        axis = shape - shape.take(self._parents, 1)
        self._axis = axis / norm(axis)

    def __call__(self, particles: Points) -> None:
        span = particles.position - particles.position.take(self._parents, 1)
        distance, along = norm(span), dot(span, self._axis)
        outside = along < distance * self._cosine - 1e-9
        if np.count_nonzero(outside):
            side = span - self._axis * along
            rim = (self._axis * self._cosine + side * (self._sine / norm(side))) * distance
            particles.position += (rim - span) * outside
