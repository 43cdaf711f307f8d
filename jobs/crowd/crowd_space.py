"""Splits a crowd object's transform into what affects its box and what affects its agents.

Tilt and uneven scale shape the box only: agents stay upright and keep their proportions.
"""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...properties.crowd import CrowdSettings
from ...solvers.crowd.model import yaw_of
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Y, Z, inverted, length, turned


@dataclass(frozen=True)
class CrowdSpace:
    matrix: Floats
    """The crowd object's world matrix on the scene's first frame."""
    flies: bool

    @classmethod
    def of(cls, crowd: Object) -> "CrowdSpace":
        return cls(pose.reference_matrix(crowd), CrowdSettings.of(crowd).mode == "AIR")

    @property
    def scale(self) -> float:
        """The uniform scale of the agents, and of all lengths and speeds."""
        return float(length(self.matrix[:3, 2]))

    @property
    def stretch(self) -> Floats:
        """The box's scale on each axis, relative to `scale`."""
        return length(self.matrix[:3, :3].T) / self.scale

    @property
    def yaw(self) -> float:
        return float(yaw_of(turned(self.matrix, -Y)))

    @property
    def handedness(self) -> float:
        """-1 if the object is mirrored, and otherwise 1."""
        return float(np.sign(np.linalg.det(self.matrix)))

    @property
    def axes(self) -> Floats:
        """The axes of the box, as the columns of a 3×3 matrix. Those of walkers are level."""
        own = self.matrix[:3, :3]
        return rotations.orthonormal(own) if self.flies else rotations.about(Z, self.yaw)

    @property
    def box(self) -> Floats:
        """The 4×4 matrix from the uniformly scaled space of the box to the world."""
        return self._evenly(self.axes)

    @property
    def upright(self) -> Floats:
        """The 4×4 matrix from the level, uniformly scaled space of the agents to the world."""
        return self._evenly(rotations.about(Z, self.yaw))

    @property
    def correction(self) -> Floats:
        """The 3×3 matrix from `upright` space to the object's.

        Rounded, so that identity is exact.
        """
        return (inverted(self.matrix) @ self.upright)[:3, :3].round(5) + 0

    def _evenly(self, axes: Floats) -> Floats:
        matrix = self.matrix.copy()
        matrix[:3, :3] = axes * (self.handedness, 1, 1) * self.scale
        return matrix
