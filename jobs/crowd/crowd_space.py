"""How a crowd object's transform bears on its agents.

Its tilt and its uneven scale shape its box only: agents stay upright and keep their proportions.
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
    """The object's own, on the scene's first frame."""
    flies: bool

    @classmethod
    def of(cls, crowd: Object) -> "CrowdSpace":
        return cls(pose.reference_matrix(crowd), CrowdSettings.of(crowd).mode == "AIR")

    @property
    def scale(self) -> float:
        """Of the agents, and of all lengths and speeds."""
        return float(length(self.matrix[:3, 2]))

    @property
    def stretch(self) -> Floats:
        """How much more than that each side of a box is scaled."""
        return length(self.matrix[:3, :3].T) / self.scale

    @property
    def yaw(self) -> float:
        return float(yaw_of(turned(self.matrix, -Y)))

    @property
    def hand(self) -> float:
        """-1 if it is mirrored."""
        return float(np.sign(np.linalg.det(self.matrix)))

    @property
    def axes(self) -> Floats:
        """(3, 3), columns: of its boxes. Those of walkers are level."""
        own = self.matrix[:3, :3]
        return rotations.orthonormal(own) if self.flies else rotations.about(Z, self.yaw)

    @property
    def box(self) -> Floats:
        """From the evenly scaled space of its boxes to the world."""
        return self._evenly(self.axes)

    @property
    def upright(self) -> Floats:
        """From the level, evenly scaled space that agents are turned in to the world."""
        return self._evenly(rotations.about(Z, self.yaw))

    @property
    def correction(self) -> Floats:
        """(3, 3): from that space to the object's own. Rounded, so that none is exactly none."""
        return (inverted(self.matrix) @ self.upright)[:3, :3].round(5) + 0

    def _evenly(self, axes: Floats) -> Floats:
        matrix = self.matrix.copy()
        matrix[:3, :3] = axes * (self.hand, 1, 1) * self.scale
        return matrix
