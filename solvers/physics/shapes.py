"""The parts' shapes, gathered into one table for each kind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, length
from .bodies import Bodies
from .hull_collision import Hulls
from .model import RigidBody

SPACING = 0.4
"""Between the points of a hull that feel for meshes, as a part of its radius."""


class Balls(NamedTuple):
    """Points of bodies, each with a radius."""

    owners: Ints
    centres: Floats
    radii: Floats

    @classmethod
    def of(cls, by_part: Sequence[Floats]) -> "Balls":
        rows = np.concatenate(by_part)
        owners = np.arange(len(by_part)).repeat([len(each) for each in by_part])
        return cls(owners, rows[:, :3], rows[:, 3])


class ContactPoints(NamedTuple):
    """Points at which bodies near each other, or the ground: all that is not simulated."""

    ends: Ints
    """(m, 2)."""
    key: Ints
    """Tells them apart, from one step to the next."""
    point: Floats
    normal: Floats
    """Toward the first body."""
    gap: Floats
    drift: Floats
    """(m, 3): the ground's own velocity there."""


def key(kind: int, first: Ints, second: Ints | int, feature: Ints | int = 0) -> Ints:
    return (((first << 14) + second << 12) + feature << 3) + kind


class Shapes:
    def __init__(self, parts: Sequence[RigidBody]) -> None:
        """The last part is the ground."""
        self.ground = len(parts) - 1
        self.radii = np.array([part.radius for part in parts])
        capsules = [_capsules(part) for part in parts]
        self.capsules = np.concatenate(capsules)
        self.capsule_owners = np.arange(len(parts)).repeat([len(each) for each in capsules])
        hulls = [part.solid.hull if part.solid else None for part in parts]
        self.hull_owners = np.flatnonzero([hull is not None for hull in hulls])
        self.hulls = Hulls.of([*filter(None, hulls)]) if any(hulls) else None
        self.tips = Balls.of([_tips(part) for part in parts])
        """All that can be lowest."""
        self.feelers = Balls.of([_feelers(part) for part in parts])
        """Spread over each shape."""

    def packed(self, bodies: Bodies) -> Floats:
        """The capsules in the world, as the core has them."""
        ends = bodies.placed(self.capsule_owners[:, None], self.capsules[..., :3])
        return np.concatenate([ends[:, 0], ends[:, 1] - ends[:, 0], self.capsules[..., 3]], 1).T

    def placed(self, bodies: Bodies) -> Hulls | None:
        owners = self.hull_owners
        return self.hulls and self.hulls.placed(bodies.turn[owners], bodies.centre[owners])


def _capsules(part: RigidBody) -> Floats:
    if part.solid and not part.solid.hull:
        return np.array([[(0, 0, 0, part.solid.radius)] * 2])
    return part.capsules


def _tips(part: RigidBody) -> Floats:
    if part.solid and part.solid.outline is not None:
        return np.pad(part.solid.outline, ((0, 0), (0, 1)))
    return np.unique(_capsules(part).reshape(-1, 4), axis=0)


def _feelers(part: RigidBody) -> Floats:
    if part.solid and (hull := part.solid.hull):
        points = np.vstack([hull.corners, hull.samples(SPACING * part.solid.radius)])
        return np.pad(points, ((0, 0), (0, 1)))
    rows: list[Floats] = [np.zeros((0, 4))]
    for start, end in _capsules(part):
        count = np.ceil(length(end[:3] - start[:3]) / max(start[3], end[3], 1e-6))
        rows.append(np.linspace(start, end, min(int(count), 5) + 1))
    return np.concatenate(rows)
