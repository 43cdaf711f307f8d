"""The ground under walkers on a terrain that changes shape, against its shape on the first frame.

Where it bends gently, as a bridge does, feet are fitted to that first shape and then moved with the
change. Where it bends within a stride, as small waves do, they stand on its present plane.
"""

from typing import Any, NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from .footholds import Places
from .grid import Lattice
from .terrain_surface import TerrainSurface

_PROBES = np.array([0, 1, -1, 0.5j, -0.5j])[:, None]
"""Where the ground is read, along and across an agent's heading, in its reach."""
_GENTLE, _STEEPEST = 0.04, 1.2
"""The most that a gentle change strays from a plane, in that reach; and the steepest slope."""
_MOST_NODES = 200_000


class Deformation(NamedTuple):
    """Arrays are (agents,) for one frame, and (frames, agents) for all."""

    height: Floats
    """Under the agent, or NaN where there is no ground."""
    rise: Floats
    """How much higher that is than it was."""
    tilt: Places
    """Likewise, how much steeper."""
    is_gentle: Bools
    slope: Places
    lift: Floats
    """How far the plane of that slope, through the ground about the feet, is above `height`."""

    def of(self, agents: Ints) -> "Deformation":
        arrays: list[Any] = [each[:, agents] for each in self]
        return Deformation(*arrays)


class Gauge:
    """Reads the ground under agents whose feet `reach` so far. `states` are those of `Paths`."""

    def __init__(self, first: Floats, states: Floats, reach: float) -> None:
        self._reach = reach
        self._first = self._surface(first, states)

    def _surface(self, triangles: Floats, states: Floats) -> TerrainSurface:
        low, high = states[:, :2].min((0, 2)) - self._reach, states[:, :2].max((0, 2)) + self._reach
        corners = triangles[..., :2]
        near = triangles[((corners.max(1) >= low) & (corners.min(1) <= high)).all(1)]
        nodes = min(2 * len(near) + 1, _MOST_NODES)
        return TerrainSurface(near, Lattice.over(low, high, self._reach / 4, nodes))

    def read(self, triangles: Floats, state: Floats) -> Deformation:
        """On one frame."""
        ahead = -1j * np.exp(1j * state[5].astype(float))
        places = state[0] + 1j * state[1] + self._reach * ahead * _PROBES
        now, before = (
            each.heights(places.real, places.imag)
            for each in (self._surface(triangles, state[None]), self._first)
        )
        change = now - before
        (slope, bend), (tilt, bending) = (self._plane(each, ahead) for each in (now, change))
        is_gentle = np.abs(bending) < _GENTLE * self._reach
        rise, lift = np.nan_to_num(change[0]).astype(np.float32), (bend / 2).astype(np.float32)
        return Deformation(now[0], rise, tilt, is_gentle, slope, lift)

    def _plane(self, heights: Floats, ahead: Places) -> tuple[Places, Floats]:
        """The slope at the probes, and how much higher the ends of a stride are than its middle."""
        offsets = heights[1:] - heights[0]
        # Past an edge or a wall, the ground counts as going on as it comes.
        offsets[~(np.abs(offsets) < _STEEPEST * self._reach)] = np.nan
        offsets = np.nan_to_num(np.where(np.isnan(offsets), -offsets[[1, 0, 3, 2]], offsets))
        front, back, left, right = offsets
        slope = ((front - back) / 2 + 1j * (left - right)) / self._reach * ahead
        return slope.astype(np.complex64), (front + back) / 2
