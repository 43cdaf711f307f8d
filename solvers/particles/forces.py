"""Forces on particles: gravity, springs to the animated shape, damping, drag and wind."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import dot, norm
from .integrator import Points


@dataclass(frozen=True)
class Response:
    """The coefficients of the forces on each particle. Every array is (n,)."""

    frequency: Floats
    """The natural frequency of the spring to the goal, in radians a second."""
    damping: Floats
    """The rate at which velocity relative to the goal decays, per second."""
    drag: Floats
    """The rate at which velocity relative to the air decays, per second."""
    inertia: Floats
    """The fraction of its anchor's motion that causes inertia. The remainder is transport."""
    top_speed: Floats
    """The anchor's speed, in metres a second, above which further motion is transport."""


class LinearForces:
    """Gravity, goal springs, damping and drag, integrated implicitly so that they stay stable."""

    def __init__(self, response: Response, inverse_mass: Floats) -> None:
        self._response, self._pinned = response, inverse_mass == 0

    def begin(self, dt: float, gravity: Floats, goal_velocity: Floats, wind: Floats) -> None:
        """Precompute one frame's coefficients for substeps of `dt`. Vectors are (3, n or 1)."""
        response = self._response
        spring = response.frequency**2
        damping = response.damping + dt * spring
        scale = ~self._pinned / (1 + dt * (damping + response.drag))
        constant = gravity + damping * goal_velocity + response.drag * wind
        self._constant, self._has_springs = constant * (dt * scale), bool(spring.any())
        # With a row for each axis they need no broadcasting, which takes as long as the arithmetic.
        gains = np.array([scale, spring * dt * scale, self._pinned / dt], scale.dtype)
        self._retention, self._spring_gain, self._pin_gain = gains[:, None].repeat(3, 1)

    def apply(self, particles: Points, goal: Floats, next_goal: Floats) -> None:
        """Update the velocities for one substep, in which the goal moves to `next_goal`.

        Pins get the velocity that takes them exactly there.
        """
        velocity = particles.velocity * self._retention
        if self._has_springs:
            velocity += (goal - particles.position) * self._spring_gain
        velocity += self._constant
        velocity += (next_goal - particles.position) * self._pin_gain
        particles.velocity = velocity


class Tension:
    """The tension in a hanging chain, which straightens it and carries waves to its tip.

    It acts as a damped spring between each particle's offset from its goal and its parent's.
    Gravity would cause this tension, but the modelled shape is held up against gravity.
    """

    VISCOSITY = 0.03
    """The ratio of damping to stiffness, in seconds. It damps short waves and leaves long ones."""

    def __init__(self, parents: Ints, stiffness: Floats, inverse_mass: Floats) -> None:
        self._parents, self._stiffness, self._inverse_mass = parents, stiffness, inverse_mass
        self._flat_parents = (parents + len(parents) * np.arange(3)[:, None]).ravel()
        siblings = np.bincount(parents, inverse_mass, len(parents))[parents]
        self._max_gain = (0.25 / np.maximum(siblings, 1)).astype(inverse_mass.dtype)

    def begin(self, dt: float, goal_velocity: Floats) -> None:
        """Precompute one frame's coefficients for substeps of `dt`."""
        # Capped where an explicit step would overshoot.
        self._gain = np.minimum(self._stiffness * dt, self._max_gain / (dt + self.VISCOSITY))
        self._goal_lead = self.VISCOSITY * goal_velocity

    def apply(self, particles: Points, goal: Floats) -> None:
        offset = particles.position + self.VISCOSITY * particles.velocity - goal - self._goal_lead
        pull = (offset - offset.take(self._parents, 1)) * self._gain
        on_parents = np.bincount(self._flat_parents, pull.ravel(), pull.size).reshape(pull.shape)
        particles.velocity += (on_parents - pull) * self._inverse_mass


def tangential_goal(position: Floats, goal: Floats, anchors: Ints) -> Floats:
    """The goal (3, n), moved so that a spring to it only rotates each particle about its anchor.

    A plain spring also pulls toward the anchor, which would crumple a lifted skirt and drag it up
    the thigh.
    """
    anchor = goal.take(anchors, 1)
    now, target = position - anchor, goal - anchor
    now /= norm(now)
    return goal + now * (norm(target) - dot(now, target))


def wind_at(wind: Floats, gusts: float, seconds: float, position: Floats) -> Floats:
    """The air's velocity at `position` (3, n): the mean `wind` (3,) plus gusts that move with it.

    `gusts` is their strength as a fraction of the wind's. Without any, the result is (3, 1).
    """
    speed = float(np.linalg.norm(wind))
    if not speed or not gusts:
        return wind[:, None]
    local_time = seconds - (wind / speed / max(speed, 2) + (0.11, 0.17, 0.13)) @ position
    # Rates with no common period, so that the pattern never seems to repeat.
    slow, quick = np.array([[1.3], [1.9], [2.3]]), np.array([[7.1], [8.9], [6.1]])
    swell = 0.6 * np.sin(1.7 * local_time) + 0.4 * np.sin(4.3 * local_time + 1)
    eddies = np.sin(slow * local_time + 2) * np.sin(quick * local_time)
    velocity = wind[:, None] * (1 + gusts * swell) + 0.5 * gusts * speed * eddies
    return velocity.astype(position.dtype)
