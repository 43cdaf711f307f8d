"""The description of a rigid-body simulation: bodies, joints and tethers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..math.arrays import Floats
from .mass_properties import Solid

NEVER = 10**9
"""The release frame of a body that always follows its animation."""


class SurfaceMaterial(NamedTuple):
    """The coefficients of friction, restitution (`bounce`) and resistance of a body."""

    friction: float = 0.6
    bounce: float = 0
    damping: float = 0
    """The rate at which its velocity decays, per second."""
    rolling: float = 0.06
    """The coefficient of rolling resistance."""


@dataclass(frozen=True, eq=False)
class RigidBody:
    """A body that follows its animation until it is released, and is simulated from then on."""

    path: Floats
    """(frames, 4, 4): the animated matrices from its local space to world space."""
    release: int = NEVER
    """The last frame, counted from 0, on its path. If negative, it also settles in the pre-roll."""
    mass: float = 1
    spread: Floats = field(default_factory=lambda: np.ones(3))
    """(3,): the standard deviation of the mass along each principal axis."""
    material: SurfaceMaterial = field(default_factory=SurfaceMaterial)
    capsules: Floats = field(default_factory=lambda: np.zeros((0, 2, 4)))
    """(capsules, 2, 4): the local position and radius of each end. Used if `solid` is None."""
    solid: Solid | None = None
    launch: Floats = field(default_factory=lambda: np.zeros((2, 3)))
    """(2, 3): a linear and an angular velocity, in world space, that are added on release."""
    group: object = None
    """Any object that identifies the ragdoll or rope to which it belongs."""
    is_core: bool = False
    """Two bodies of one group pass through each other if both have this set."""
    sleep_distance: float = 1e-3
    """It may fall asleep while it moves no farther than this."""

    @property
    def start(self) -> Floats:
        """Its matrix (4, 4) on the frame of its release."""
        return self.path[min(max(self.release, 0), len(self.path) - 1)]

    @property
    def radius(self) -> float:
        """The radius of its bounding sphere about the centre of mass, or 0 if it has no shape."""
        reach = np.linalg.norm(self.capsules[..., :3], axis=-1) + self.capsules[..., 3]
        return self.solid.radius if self.solid else float(reach.max(initial=0))

    @property
    def area(self) -> float:
        """Its cross-section for wind, averaged over all directions."""
        if self.solid:
            return float(np.pi * 5 / 3 * self.spread @ np.roll(self.spread, 1))
        spans = np.linalg.norm(np.diff(self.capsules[..., :3], axis=1), axis=-1)[:, 0]
        radii = self.capsules[..., 3].mean(1)
        return float(np.pi * radii @ (spans / 2 + radii))


class Anchor(NamedTuple):
    """A point of a rigid body, in that body's local space."""

    part: RigidBody
    point: Floats


class Joint(NamedTuple):
    """Holds two anchors together, and limits the first body's rotation relative to the second."""

    anchors: tuple[Anchor, Anchor]
    frames: Any = (np.eye(3), np.eye(3))
    """The joint's axes (3, 3) in each body's local space. They coincide in mid-range."""
    low: Any = (-np.inf,) * 3
    """The limits on twice the vector part of the quaternion between `frames`: nearly the angles."""
    high: Any = (np.inf,) * 3
    viscosity: float = 0
    """The resisting torque for each radian a second."""
    friction: float = 0
    """The resisting torque that does not depend on speed."""


class Tether(NamedTuple):
    """Keeps two anchors at most `length` apart."""

    anchors: tuple[Anchor, Anchor]
    length: float


class Assembly(NamedTuple):
    """Rigid bodies, with the joints and tethers between them."""

    parts: Sequence[RigidBody]
    joints: Sequence[Joint] = ()
    tethers: Sequence[Tether] = ()

    @classmethod
    def joined(cls, assemblies: Sequence["Assembly"]) -> "Assembly":
        columns: Any = zip(*assemblies, strict=True)
        return cls(*([each for items in column for each in items] for column in columns))
