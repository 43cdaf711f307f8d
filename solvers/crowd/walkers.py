"""What footing is fitted from and to: a character's feet, its walkers, and their footing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, turned
from .footholds import Places
from .model import Paths


class Feet(NamedTuple):
    """A character's feet, in its own space, for each pose in its table."""

    soles: Floats
    """(poses, 2, points, 3): points under the left and the right foot, heel and toe first."""
    shoes: Floats
    """Likewise, more points all over the lower part of each foot."""
    joints: Floats | None
    """(poses, 2, 3, 3): the hip, the knee and the ankle of each leg, if those can be bent."""
    upright: Floats
    """(poses,): 1 for a pose on its feet, and 0 for one that lies."""
    floor: float
    """The height of the soles when they are down."""
    width: float
    """Of a foot."""
    height: float
    """Of the character."""


class Walkers(NamedTuple):
    """Agents of one character."""

    paths: Paths
    poses: Ints
    """(frames, agents)."""
    scale: Floats
    """(agents, 3). X is negative for a mirrored one."""
    strides: Floats
    """(frames, agents): their strides, as shares of their poses'."""

    def of(self, agents: Ints, frames: slice = slice(None)) -> "Walkers":
        resting = None if self.paths.resting is None else self.paths.resting[frames]
        paths = Paths(self.paths.states[frames], None, resting).of(agents)
        return Walkers(
            paths, self.poses[frames, agents], self.scale[agents], self.strides[frames, agents]
        )

    def upright(self, feet: Feet) -> Floats:
        """(frames, agents): 1 for those on their feet, and 0 for those that lie."""
        upright = feet.upright.astype(np.float32)[self.poses]
        return upright if self.paths.resting is None else upright * np.isnan(self.paths.resting)


@dataclass
class Footing:
    """Arrays begin with (frames, agents)."""

    slope: Places
    """In the agent's own space, as x + iy."""
    move: Floats | None = None
    """(..., 3): how far its origin is moved from its path, in the world."""
    steps: Ints | None = None
    """(..., 2, 2): for each foot, its offset from the plane and its change of slope, packed.

    The third part of a change of slope is how far the hips are above the mean of the feet's floors.
    """

    def put(self, agents: Ints | slice, part: "Footing") -> None:
        """Take over the values of some of the agents."""
        for name, values in vars(part).items():
            if values is not None:
                if getattr(self, name) is None:
                    setattr(self, name, np.zeros(self.slope.shape + values.shape[2:], values.dtype))
                getattr(self, name)[:, agents] = values

    def at_start(self, matrix: Floats) -> "Footing":
        """Its first frame, with the move turned by the matrix."""
        move = None if self.move is None else turned(matrix, self.move[:1])
        return Footing(self.slope[:1], move, None if self.steps is None else self.steps[:1])


def headings(paths: Paths) -> Places:
    """The rotation from each agent's space to the world."""
    yaw = paths.states[:, 5]
    return np.cos(yaw) + np.complex64(1j) * np.sin(yaw)


def world_places(walkers: Walkers, points: Floats) -> Places:
    """Where points (poses, ..., 3) of the agents are in the world, as (frames, agents, ...)."""
    x, y = walkers.paths.states[:, :2].swapaxes(0, 1).astype(float)
    return (x + 1j * y)[..., *[None] * (points.ndim - 2)] + world_offsets(walkers, points)


def world_offsets(walkers: Walkers, points: Floats) -> Places:
    """As `world_places`, but from each agent's origin."""
    spread = (..., *[None] * (points.ndim - 2))
    own = (points[..., 0] + 1j * points[..., 1]).astype(np.complex64)[walkers.poses]
    wide, deep, _ = walkers.scale.T.astype(np.float32)
    own.real *= wide[spread]
    own.imag *= deep[spread]
    return own * headings(walkers.paths)[spread]
