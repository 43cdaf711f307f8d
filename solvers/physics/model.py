"""What a simulation is made of: bodies, and what ties them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..math.arrays import Floats
from .mass_properties import Solid

NEVER = 10**9


class SurfaceMaterial(NamedTuple):
    friction: float = 0.6
    bounce: float = 0
    damping: float = 0
    """Of its motion through the air, per second."""
    rolling: float = 0.06
    """How much its rolling is resisted, as a part of what presses on it."""


@dataclass(frozen=True, eq=False)
class RigidBody:
    """One rigid body. Its own space has the centre of mass and the principal axes."""

    path: Floats
    """(frames, 4, 4): its space in the world, as it is animated."""
    release: int = NEVER
    """The frame, counted from 0, after which it leaves its path. Below 0 it settles first."""
    mass: float = 1
    spread: Floats = field(default_factory=lambda: np.ones(3))
    material: SurfaceMaterial = field(default_factory=SurfaceMaterial)
    capsules: Floats = field(default_factory=lambda: np.zeros((0, 2, 4)))
    """(capsules, 2, 4): each end, and the radius there."""
    solid: Solid | None = None
    launch: Floats = field(default_factory=lambda: np.zeros((2, 3)))
    """A velocity and a spin, in the world, that are added on release."""
    figure: object = None
    """What it is a part of: a body or a rope."""
    is_core: bool = False
    """A figure's core parts pass through each other."""
    still: float = 1e-3
    """It is at rest if it strays no farther than this."""

    @property
    def start(self) -> Floats:
        """Its pose on release."""
        return self.path[min(max(self.release, 0), len(self.path) - 1)]

    @property
    def radius(self) -> float:
        reach = np.linalg.norm(self.capsules[..., :3], axis=-1) + self.capsules[..., 3]
        return self.solid.radius if self.solid else float(reach.max(initial=0))

    @property
    def area(self) -> float:
        """That the wind sees, averaged over all ways."""
        if self.solid:
            return float(np.pi * 5 / 3 * self.spread @ np.roll(self.spread, 1))
        spans = np.linalg.norm(np.diff(self.capsules[..., :3], axis=1), axis=-1)[:, 0]
        radii = self.capsules[..., 3].mean(1)
        return float(np.pi * radii @ (spans / 2 + radii))


class Anchor(NamedTuple):
    """A point of a part, in that part's space."""

    part: RigidBody
    point: Floats


class Joint(NamedTuple):
    """Holds two spots together, and limits how the first part turns against the second."""

    spots: tuple[Anchor, Anchor]
    frames: Any = (np.eye(3), np.eye(3))
    """Axes in each part's space, which agree in the middle of the joint's range."""
    low: Any = (-np.inf,) * 3
    """Twice the vector of the quaternion between the frames: for small turns, the angles."""
    high: Any = (np.inf,) * 3
    viscosity: float = 0
    """Torque for each radian a second."""
    friction: float = 0
    """Torque."""


class Tether(NamedTuple):
    """Keeps two spots within a length of each other."""

    spots: tuple[Anchor, Anchor]
    length: float


class Assembly(NamedTuple):
    parts: Sequence[RigidBody]
    joints: Sequence[Joint] = ()
    tethers: Sequence[Tether] = ()

    @classmethod
    def joined(cls, assemblies: Sequence["Assembly"]) -> "Assembly":
        columns: Any = zip(*assemblies, strict=True)
        return cls(*([each for own in column for each in own] for column in columns))
