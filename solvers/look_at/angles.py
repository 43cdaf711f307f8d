"""Directions as yaw and pitch, in body space: she faces -Y, with X to her left and Z up."""

import numpy as np

from ..expressions.mapping import GazeRange
from ..math import rotations
from ..math.arrays import Floats, X, Z


def of(directions: Floats) -> Floats:
    """The yaw to her left and the pitch up (..., 2) of directions (..., 3)."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.stack([np.arctan2(x, -y), np.arctan2(z, np.hypot(x, y))], -1)


def facing(turns: Floats) -> Floats:
    """The yaw and pitch to which rotations (..., 3, 3) take her forward direction."""
    return of(-turns[..., 1])


def rotation(angles: Floats) -> Floats:
    """The rotations without roll that take her forward direction to yaw and pitch (..., 2)."""
    return rotations.about(Z, angles[..., 0]) @ rotations.about(X, -angles[..., 1])


def clipped(angles: Floats, limits: GazeRange) -> Floats:
    return angles.clip((-limits.aside, -limits.down), (limits.aside, limits.up))
