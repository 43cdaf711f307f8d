"""Predict, project the constraints, derive the velocity."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats

GRAVITY = 9.81
ZERO, ONE, SMALL = (np.array(each, np.float32) for each in (0, 1, 1e-20))
"""For the inner loop: numpy takes as long to convert a Python number as to add it."""

_NEXT, _ONES = np.array([1, 2, 0]), np.ones(3, np.float32)


@dataclass
class Points:
    position: Floats
    """(3, n)."""
    velocity: Floats
    previous: Floats
    """The position before this step."""
    weight: Floats
    """(n,), the inverse of the mass: 0 for a pinned point."""
    dt: float = 1
    """The seconds that this step lasts."""

    @classmethod
    def resting(cls, position: Floats, weight: Floats) -> "Points":
        return cls(position.copy(), np.zeros_like(position), position.copy(), weight)


Force = Callable[[Points, float], None]
"""Changes the velocity, over that many seconds."""
Constraint = Callable[[Points], None]
"""Changes the position."""


def step(
    points: Points, dt: float, forces: Iterable[Force], constraints: Iterable[Constraint]
) -> None:
    """One substep. Many short steps of one iteration beat few of many (Macklin et al. 2019)."""
    points.dt = dt
    for force in forces:
        force(points, dt)
    points.previous = points.position
    points.position = points.previous + points.velocity * dt
    for constraint in constraints:
        constraint(points)
    points.velocity = (points.position - points.previous) * (1 / dt)


def dot(a: Floats, b: Floats) -> Floats:
    # Half of einsum's time, up to the size at which BLAS starts threads.
    if a.ndim == b.ndim == 2 and a.size < 9000 > b.size:
        return _ONES.dot(a * b)
    return np.einsum("i...,i...->...", a, b)


def cross(a: Floats, b: Floats) -> Floats:
    """`np.cross` for columns, at a quarter of its overhead."""
    return (a * b.take(_NEXT, 0) - a.take(_NEXT, 0) * b).take(_NEXT, 0)


def norm(vectors: Floats) -> Floats:
    """Lengths, never quite zero."""
    return np.sqrt(dot(vectors, vectors) + SMALL)


def clamp(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """`np.clip`, without the overhead that outweighs its work on small arrays."""
    return np.minimum(np.maximum(values, low), high)
