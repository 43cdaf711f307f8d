"""What drives points: gravity, springs to the animation, and the air."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..math.arrays import Floats, Ints
from .integrator import Points, cross, dot, norm

_UP = np.array([[0], [0], [1]], np.float32)


@dataclass(frozen=True)
class Response:
    """How each point, (n,), answers to what is round it."""

    frequency: Floats
    """Of its spring to the animated shape, in radians a second."""
    damping: Floats
    """Of its motion relative to the animated shape, per second."""
    drag: Floats
    """Of its motion relative to the air, per second."""
    inertia: Floats
    """The part of its anchor's motion that it feels."""
    top_speed: Floats
    """The most of its anchor's speed that it feels."""


class Drive:
    """All the linear forces of one frame. They are integrated implicitly, so none can blow up."""

    def __init__(self, response: Response, weight: Floats) -> None:
        self._response, self._pinned = response, weight == 0

    def begin(self, dt: float, gravity: Floats, goal_velocity: Floats, wind: Floats) -> None:
        """Prepare substeps of `dt`. The vectors are (3, n) or (3, 1)."""
        response = self._response
        spring = response.frequency**2
        damping = response.damping + dt * spring
        scale = ~self._pinned / (1 + dt * (damping + response.drag))
        steady = gravity + damping * goal_velocity + response.drag * wind
        self._keep, self._steady = scale, steady * (dt * scale)
        self._pull, self._snap = spring * dt * scale, (self._pinned / dt).astype(scale.dtype)

    def apply(self, points: Points, goal: Floats, arrival: Floats) -> None:
        """`goal` is the animated shape now, and `arrival` where it is after the substep."""
        free = points.velocity * self._keep + (goal - points.position) * self._pull + self._steady
        points.velocity = free + (arrival - points.position) * self._snap


class Tension:
    """The pull along a hanging chain, which straightens it and carries waves to its tip.

    Gravity would give this, but the modelled shape is held up against gravity.
    """

    VISCOSITY = 0.03
    """Seconds. Takes the shiver out of short waves and leaves long ones."""

    def __init__(self, parents: Ints, stiffness: Floats, weight: Floats) -> None:
        self._parents, self._stiffness, self._weight = parents, stiffness, weight
        self._flat_parents = (parents + len(parents) * np.arange(3)[:, None]).ravel()
        siblings = np.bincount(parents, weight, len(parents))[parents]
        self._most = (0.25 / np.maximum(siblings, 1)).astype(weight.dtype)

    def begin(self, dt: float, goal_velocity: Floats) -> None:
        # Capped where an explicit step would overshoot.
        self._gain = np.minimum(self._stiffness * dt, self._most / (dt + self.VISCOSITY))
        self._lead = self.VISCOSITY * goal_velocity

    def apply(self, points: Points, goal: Floats) -> None:
        astray = points.position + self.VISCOSITY * points.velocity - goal - self._lead
        pull = (astray - astray.take(self._parents, 1)) * self._gain
        on_parents = np.bincount(self._flat_parents, pull.ravel(), pull.size).reshape(pull.shape)
        points.velocity += (on_parents - pull) * self._weight


def swing_only(position: Floats, goal: Floats, anchors: Ints) -> Floats:
    """The goal, moved so that a spring to it swings a point about its anchor without drawing it in.

    A plain spring would crumple a lifted skirt and drag it up the thigh.
    """
    anchor = goal.take(anchors, 1)
    now, wanted = position - anchor, goal - anchor
    now /= norm(now)
    return goal + now * (norm(wanted) - dot(now, wanted))


class Normals:
    """A sheet's normals at its points, however its triangles are wound."""

    def __init__(self, triangles: Ints, rest: Floats) -> None:
        self._triangles, faces = triangles.T, _faces(triangles.T, rest)
        # Of the triangles round a point, one says which way is out.
        chosen = np.zeros_like(rest)
        order = np.argsort(norm(faces))
        chosen[:, triangles[order].ravel()] = faces[:, order].repeat(3, 1)
        self._signs = np.sign(dot(chosen[:, self._triangles], faces[:, None]))

    def __call__(self, position: Floats) -> Floats:
        """(3, n) of length 1, or 0 for a point of no triangle."""
        corners, count = self._triangles.ravel(), position.shape[1]
        faces = (_faces(self._triangles, position)[:, None] * self._signs).reshape(3, -1)
        normals: Any = np.stack([np.bincount(corners, axis, count) for axis in faces])
        return (normals / norm(normals)).astype(position.dtype)


def _faces(triangles: Ints, position: Floats) -> Floats:
    a, b, c = (position.take(corner, 1) for corner in triangles)
    return cross(b - a, c - a)


class FaceDrag:
    """Air that pushes on a surface along its normal, which is what makes cloth billow."""

    WAVELENGTH, FASTEST = 0.65, 2.5
    """Of the eddies that cloth sheds, which run down it as waves, at up to that speed."""
    STALE = 0.05
    """How much air may pass before the normals are found again. Old ones crumple a flag's tip."""

    def __init__(self, normals: Normals, weight: Floats, drag: float, gusts: float) -> None:
        self._normals_of, self._drag = normals, (drag * (weight > 0)).astype(weight.dtype)
        self._gusts, self._drifted = gusts, 0.0

    def begin(self, points: Points, wind: Floats) -> None:
        mean = wind.mean(1, keepdims=True)
        self._speed, self._passed = float(norm(mean)[0]), np.inf
        way, self._drift = mean / self._speed, min(self._speed / 3, self.FASTEST)
        downwind = dot(way + 0.3 * _UP, points.position) - self._drifted
        phase, side = 2 * np.pi / self.WAVELENGTH * downwind, cross(way, _UP)
        eddies = side * np.sin(phase) + cross(side, way) * np.cos(phase)
        self._wind = wind + 1.5 * self._gusts * self._drift * eddies

    def __call__(self, points: Points, dt: float) -> None:
        if self._passed > self.STALE:
            self._normals, self._passed = self._normals_of(points.position), 0
        self._passed += self._speed * dt
        self._drifted += self._drift * dt
        speed = dot(self._wind - points.velocity, self._normals)
        rate = self._drag * dt * (1 + np.abs(speed))
        points.velocity += self._normals * (speed * rate / (1 + rate))


def gusty(wind: Floats, gusts: float, seconds: float, position: Floats) -> Floats:
    """The wind (3,) at positions (3, n), in gusts and eddies that travel along with it."""
    speed = float(np.linalg.norm(wind))
    if not speed or not gusts:
        return wind[:, None]
    local_time = seconds - (wind / speed / max(speed, 2) + (0.11, 0.17, 0.13)) @ position
    # Rates with no common period, so that the pattern never seems to repeat.
    slow, quick = np.array([[1.3], [1.9], [2.3]]), np.array([[7.1], [8.9], [6.1]])
    swell = 0.6 * np.sin(1.7 * local_time) + 0.4 * np.sin(4.3 * local_time + 1)
    eddies = np.sin(slow * local_time + 2) * np.sin(quick * local_time)
    return (wind[:, None] * (1 + gusts * swell) + 0.5 * gusts * speed * eddies).astype(
        position.dtype
    )
