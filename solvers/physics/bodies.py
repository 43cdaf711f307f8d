"""Rigid bodies on the core: each is four points that keep their shape.

The points have the body's mass, centre and inertia, so whatever drives points drives bodies.
Here vectors are rows. A *twist* is a body's velocity in the world, then its spin in its own axes.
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
"""From the twists that nothing hinders: those that move the bodies, and those that they keep."""


def skew(vectors: Floats) -> Floats:
    """The matrices that take the cross product with the vectors."""
    return (vectors.reshape(-1, 3) @ _SKEW).reshape(*vectors.shape, 3)


class Bodies:
    def __init__(self, mass: Floats, spread: Floats, pose: Floats) -> None:
        """`spread` (n, 3) is the standard deviation of the mass along each principal axis.

        `pose` (n, 4, 4) puts the centre of mass and those axes in the world.
        """
        squares = spread * spread
        self._inertia = squares.sum(1, keepdims=True) - squares
        self._wobble = (self._inertia[:, _NEXT] - self._inertia[:, _LAST]) / self._inertia
        self._corners = _CORNERS * spread[:, None]
        self._levers = -skew(self._corners).reshape(-1, 12, 3)
        self.mass = mass[:, None] * np.hstack([np.ones_like(spread), self._inertia])
        """(n, 6), for each part of a twist."""
        self.centre, self.turn = pose[:, :3, 3].copy(), pose[:, :3, :3].copy()
        self.twist = np.zeros_like(self.mass)
        self.free: Bools = np.ones(len(mass), bool)
        """The others keep their twists, whatever they meet."""
        self.points = Points.resting(self._positions(), np.repeat(4 / mass, 4))

    def placed(self, bodies: Ints, local: Floats) -> Floats:
        """Points (..., 3) of those bodies (...), in the world."""
        return (self.turn.take(bodies, 0) @ local[..., None])[..., 0] + self.centre.take(bodies, 0)

    def put(self, which: Bools, pose: Floats, twist: Floats) -> None:
        """Set some of the bodies, from arrays for all of them."""
        self.centre[which], self.turn[which] = pose[which, :3, 3], pose[which, :3, :3]
        self.twist[which] = twist[which]
        self.points.position, self.points.velocity = self._positions(), self._velocities()

    def stop(self, which: Bools) -> None:
        self.twist[which] = 0
        self.points.velocity = self._velocities()

    def step(self, dt: float, forces: Iterable[Force], resolve: Resolve) -> None:
        def keep_shape(points: Points) -> None:
            moving, self.twist = resolve(self._twists((points.position - points.previous) / dt))
            self._move(moving, dt)
            points.position = self._positions()

        integrator.step(self.points, dt, forces, [keep_shape])
        # The core's velocities are chords of the points' arcs, which lose spin and never bounce.
        self.points.velocity = self._velocities()

    def _move(self, twist: Floats, dt: float) -> None:
        """Euler's equations by the midpoint rule, at constant energy."""
        rate, spin = self._wobble * (dt * self.free[:, None]), self.twist[:, 3:]
        turning = twist[:, 3:]
        if rate.any():
            early = rate * spin[:, _NEXT] * spin[:, _LAST] / 2
            early /= np.maximum(length(early) / (0.25 * length(spin) + TINY), 1)[:, None]
            turning, middle = turning + early, spin + early
            late = spin + rate * middle[:, _NEXT] * middle[:, _LAST]
            before, after = (dot(each * each, self._inertia) for each in (spin, late))
            self.twist[:, 3:] = late * np.sqrt(before / (after + TINY))[:, None]
        speed = length(turning)[:, None] + TINY
        half = speed * (dt / 2)
        quaternion = np.concatenate([np.cos(half), turning * (np.sin(half) / speed)], 1)
        self.turn = self.turn @ rotations.from_quaternion(quaternion)
        self.centre = self.centre + twist[:, :3] * dt

    def _positions(self) -> Floats:
        return self._in_world(self._corners, self.centre)

    def _velocities(self) -> Floats:
        return self._in_world(cross(self.twist[:, None, 3:], self._corners), self.twist[:, :3])

    def _in_world(self, local: Floats, offset: Floats) -> Floats:
        return (local @ self.turn.swapaxes(1, 2) + offset[:, None]).reshape(-1, 3).T

    def _twists(self, velocity: Floats) -> Floats:
        """The rigid motions that have the points' momentum and angular momentum."""
        quarters = velocity.T.reshape(-1, 4, 3) / 4
        momentum = (quarters @ self.turn).reshape(-1, 1, 12) @ self._levers
        return np.concatenate([quarters.sum(1), momentum[:, 0] / self._inertia], 1)
