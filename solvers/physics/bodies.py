"""The state of all rigid bodies, and its integration over time.

Each body is also four particles with its mass, centre of mass and inertia, so that the forces of
the particle solver apply to it.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Bools, Floats, Ints, cross, dot, length
from ..particles import integrator
from ..particles.integrator import Force, Points

_CORNERS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)], float)
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
_SKEW = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).reshape(3, 9)

Resolve = Callable[[Floats], tuple[Floats, Floats]]
"""Maps the unconstrained twists to those that move the bodies in this step, and those they keep."""


def skew(vectors: Floats) -> Floats:
    """The matrices (..., 3, 3) that take the cross product of each vector with another."""
    return (vectors.reshape(-1, 3) @ _SKEW).reshape(*vectors.shape, 3)


class BodyStates:
    """The masses, poses and twists of n bodies. `centre` and `rotation` are in world space."""

    def __init__(self, mass: Floats, spread: Floats, pose: Floats) -> None:
        """`spread` (n, 3) is the standard deviation of the mass along each principal axis.

        `pose` (n, 4, 4) leads from local space to world space.
        """
        squares = spread * spread
        self._inertia = squares.sum(1, keepdims=True) - squares
        self._gyroscopic = (self._inertia[:, _NEXT] - self._inertia[:, _LAST]) / self._inertia
        self._corners = _CORNERS * spread[:, None]
        self._levers = -skew(self._corners).reshape(-1, 12, 3)
        self.mass = mass[:, None] * np.hstack([np.ones_like(spread), self._inertia])
        """(n, 6): the mass three times, then the principal moments of inertia."""
        self.centre, self.rotation = pose[:, :3, 3].copy(), pose[:, :3, :3].copy()
        self.twist = np.zeros_like(self.mass)
        self.free: Bools = np.ones(len(mass), bool)
        """Which are simulated now. The others keep their twists, whatever they collide with."""
        self.particles = Points.resting(self._positions(), np.repeat(4 / mass, 4))

    def to_world(self, bodies: Ints, local: Floats) -> Floats:
        """Transform points (..., 3) from the local spaces of `bodies` (...) to world space."""
        return (self.rotation.take(bodies, 0) @ local[..., None])[..., 0] + self.centre.take(
            bodies, 0
        )

    def set_state(self, which: Bools, pose: Floats, twist: Floats) -> None:
        """Set the pose and twist of the bodies `which`, from arrays with a row for every body."""
        self.centre[which], self.rotation[which] = pose[which, :3, 3], pose[which, :3, :3]
        self.twist[which] = twist[which]
        self.particles.position, self.particles.velocity = self._positions(), self._velocities()

    def stop(self, which: Bools) -> None:
        self.twist[which] = 0
        self.particles.velocity = self._velocities()

    def step(self, dt: float, forces: Iterable[Force], resolve: Resolve) -> None:
        """Advance by `dt` seconds: apply `forces`, let `resolve` constrain the twists, and move."""

        def keep_shape(particles: Points) -> None:
            moving, self.twist = resolve(
                self._twists((particles.position - particles.previous) / dt)
            )
            self._integrate(moving, dt)
            particles.position = self._positions()

        integrator.step(self.particles, dt, forces, [keep_shape])
        # Verlet's velocities are chords of the particles' arcs, so they would lose angular velocity
        # and never bounce.
        self.particles.velocity = self._velocities()

    def _integrate(self, twist: Floats, dt: float) -> None:
        """Move by `twist`, and integrate Euler's equations by an energy-keeping midpoint rule."""
        rate, angular = self._gyroscopic * (dt * self.free[:, None]), self.twist[:, 3:]
        step_angular = twist[:, 3:]
        if rate.any():
            early = rate * angular[:, _NEXT] * angular[:, _LAST] / 2
            early /= np.maximum(length(early) / (0.25 * length(angular) + TINY), 1)[:, None]
            step_angular, middle = step_angular + early, angular + early
            late = angular + rate * middle[:, _NEXT] * middle[:, _LAST]
            before, after = (dot(each * each, self._inertia) for each in (angular, late))
            self.twist[:, 3:] = late * np.sqrt(before / (after + TINY))[:, None]
        speed = length(step_angular)[:, None] + TINY
        half = speed * (dt / 2)
        quaternion = np.concatenate([np.cos(half), step_angular * (np.sin(half) / speed)], 1)
        self.rotation = self.rotation @ rotations.from_quaternion(quaternion)
        self.centre = self.centre + twist[:, :3] * dt

    def _positions(self) -> Floats:
        return self._in_world(self._corners, self.centre)

    def _velocities(self) -> Floats:
        return self._in_world(cross(self.twist[:, None, 3:], self._corners), self.twist[:, :3])

    def _in_world(self, local: Floats, offset: Floats) -> Floats:
        return (local @ self.rotation.swapaxes(1, 2) + offset[:, None]).reshape(-1, 3).T

    def _twists(self, velocity: Floats) -> Floats:
        """The twists with the linear and angular momentum of particle velocities (3, 4n)."""
        quarters = velocity.T.reshape(-1, 4, 3) / 4
        momentum = (quarters @ self.rotation).reshape(-1, 1, 12) @ self._levers
        return np.concatenate([quarters.sum(1), momentum[:, 0] / self._inertia], 1)
