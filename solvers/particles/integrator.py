"""The Verlet step: apply forces, predict positions, project constraints, derive velocities."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..math import columns
from ..math.arrays import Floats

GRAVITY = 9.81
ZERO, ONE, SMALL, norm = columns.ZERO, columns.ONE, columns.SMALL, columns.norm


@dataclass
class Points:
    """The state of n particles."""

    position: Floats
    """(3, n)."""
    velocity: Floats
    """(3, n)."""
    previous: Floats
    """(3, n): the positions at the start of the current substep."""
    weight: Floats
    """(n,): the inverse of each mass, which is 0 for a pin."""
    dt: float = 1
    """The length of the current substep, in seconds."""

    @classmethod
    def resting(cls, position: Floats, inverse_mass: Floats) -> "Points":
        return cls(position.copy(), np.zeros_like(position), position.copy(), inverse_mass)


Force = Callable[[Points, float], None]
"""Changes the velocities in place, for a substep of the given number of seconds."""
Constraint = Callable[[Points], None]
"""Corrects the positions in place."""


def step(
    particles: Points, dt: float, forces: Iterable[Force], constraints: Iterable[Constraint]
) -> None:
    """Advance the particles by one substep of `dt` seconds.

    Each constraint is projected once: many short substeps are more accurate than a few substeps
    with many iterations (Macklin et al. 2019).
    """
    particles.dt = dt
    for force in forces:
        force(particles, dt)
    particles.previous = particles.position
    particles.position = particles.previous + particles.velocity * dt
    for constraint in constraints:
        constraint(particles)
    particles.velocity = (particles.position - particles.previous) * (1 / dt)
