"""The collision shapes of all bodies, gathered into one table for each kind of shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, length
from .bodies import BodyStates
from .hull_collision import Hulls
from .model import RigidBody

SPACING = 0.4
"""The distance between a hull's samples for mesh collision, as a fraction of its radius."""


class Spheres(NamedTuple):
    """Spheres, each in the local space of the body that owns it. A radius may be 0."""

    owners: Ints
    centres: Floats
    radii: Floats

    @classmethod
    def of(cls, by_body: Sequence[Floats]) -> "Spheres":
        rows = np.concatenate(by_body)
        owners = np.arange(len(by_body)).repeat([len(each) for each in by_body])
        return cls(owners, rows[:, :3], rows[:, 3])


class ContactPoints(NamedTuple):
    """Points at which two bodies touch, or nearly touch. All vectors are in world space."""

    ends: Ints
    """(m, 2): body indices. Either may be the ground."""
    key: Ints
    """Identifies each contact from one step to the next, for warm starting."""
    point: Floats
    normal: Floats
    """Points toward the first body."""
    gap: Floats
    """The distance between the surfaces, which is negative where they overlap."""
    surface_velocity: Floats
    """(m, 3): the velocity of the collider at a contact with the ground."""


def contact_key(kind: int, first: Ints, second: Ints | int, feature: Ints | int = 0) -> Ints:
    """Pack a contact's kind, its two shapes and its feature into one integer."""
    return (((first << 14) + second << 12) + feature << 3) + kind


class Shapes:
    """The capsules, hulls and sample points of the bodies, in their local spaces."""

    def __init__(self, rigid_bodies: Sequence[RigidBody]) -> None:
        """The last body is the ground."""
        self.ground = len(rigid_bodies) - 1
        self.radii = np.array([body.radius for body in rigid_bodies])
        capsules = [_capsules(body) for body in rigid_bodies]
        self.capsules = np.concatenate(capsules)
        self.capsule_owners = np.arange(len(rigid_bodies)).repeat([len(each) for each in capsules])
        hulls = [body.solid.hull if body.solid else None for body in rigid_bodies]
        self.hull_owners = np.flatnonzero([hull is not None for hull in hulls])
        self.hulls = Hulls.of([*filter(None, hulls)]) if any(hulls) else None
        self.extremes = Spheres.of([_extremes(body) for body in rigid_bodies])
        """The hull corners and capsule ends, which are all that can touch a plane first."""
        self.samples = Spheres.of([_samples(body) for body in rigid_bodies])
        """Spheres spread over each shape, which collide with meshes."""

    def packed(self, bodies: BodyStates) -> Floats:
        """The capsules in world space, in the layout of `Capsules.packed`."""
        ends = bodies.to_world(self.capsule_owners[:, None], self.capsules[..., :3])
        return np.concatenate([ends[:, 0], ends[:, 1] - ends[:, 0], self.capsules[..., 3]], 1).T

    def world_hulls(self, bodies: BodyStates) -> Hulls | None:
        owners = self.hull_owners
        return self.hulls and self.hulls.transformed(bodies.rotation[owners], bodies.centre[owners])


def _capsules(body: RigidBody) -> Floats:
    if body.solid and not body.solid.hull:
        return np.array([[(0, 0, 0, body.solid.radius)] * 2])
    return body.capsules


def _extremes(body: RigidBody) -> Floats:
    if body.solid and body.solid.outline is not None:
        return np.pad(body.solid.outline, ((0, 0), (0, 1)))
    return np.unique(_capsules(body).reshape(-1, 4), axis=0)


def _samples(body: RigidBody) -> Floats:
    if body.solid and (hull := body.solid.hull):
        points = np.vstack([hull.corners, hull.samples(SPACING * body.solid.radius)])
        return np.pad(points, ((0, 0), (0, 1)))
    rows: list[Floats] = [np.zeros((0, 4))]
    for start, end in _capsules(body):
        count = np.ceil(length(end[:3] - start[:3]) / max(start[3], end[3], 1e-6))
        rows.append(np.linspace(start, end, min(int(count), 5) + 1))
    return np.concatenate(rows)
