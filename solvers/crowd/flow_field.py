"""Gives agents their direction: along a flow field around obstacles, or along a curve."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from ..math.arrays import TINY, Bools, Floats, length, unit
from ..math.columns import dot, gather
from .grid import Field

_NEVER = 1e9
_WALL_MARGIN = 5
"""In body radii: a route keeps this far from walls where it can, so a crowd has room at corners."""
_STATIONS = 512


class Route:
    """The shortest way from everywhere to one place, as a flow field."""

    def __init__(
        self, clearance: Field, radius: float, place: Floats, delay: Floats | float = 0
    ) -> None:
        """`delay` is added to the cost of crossing each node, which is 1 on open ground.

        With several places (2, n), the way is to the nearest.
        """
        lattice, room = clearance.lattice, clearance.values
        self.place = place
        tightness = np.clip(1 - room / min(_WALL_MARGIN * radius, room.max() + TINY), 0, 1)
        cost = np.where(room > 0.9 * radius, 1 + 2 * tightness**2 + delay, _NEVER)
        cost = cost.astype(np.float32)
        distance = np.full(lattice.shape, _NEVER, np.float32)
        if place.ndim == 2:
            distance[lattice.nearest(place)] = 0
        else:  # The place may be too near a wall to stand on, but not inside one.
            x, y = np.ogrid[: lattice.shape[0], : lattice.shape[1]]
            at = lattice.steps(place[:, None])[:, 0]
            off = np.where(cost < _NEVER, np.hypot(x - at[0], y - at[1]), _NEVER)
            if off.min() < radius / lattice.cell + 2:
                distance.flat[off.argmin()] = 0
        if not distance.all():
            _march(distance, cost)
        reached = distance < _NEVER
        self._reached = Field(lattice, reached.astype(np.float32))
        self._ways = [Field(lattice, _downhill(distance, axis) * reached) for axis in (0, 1)]

    def reaches(self, points: Floats) -> Bools:
        return self._reached.at(points) > 0

    def way(self, points: Floats) -> Floats:
        """The direction (2, n) to walk in at each point, not normalised.

        Zero where there is no way.
        """
        return np.array([each.at(points) for each in self._ways])


def _march(distance: Floats, cost: Floats) -> None:
    """Solve the eikonal equation in place, by sweeps in four directions until nothing improves."""
    total = np.inf
    while total - (total := distance.sum(dtype=float)) > 0.05 * distance.size:
        for rows, costs in ((distance, cost), (distance.T, cost.T)):
            swept, costs = np.ascontiguousarray(rows), np.ascontiguousarray(costs)
            _sweep(swept, costs)
            _sweep(swept[::-1], costs[::-1])
            rows[:] = swept


def _sweep(rows: Floats, costs: Floats) -> None:
    """Update each row from any point on the row before (Tsitsiklis 1995), so no direction is
    favoured.
    """
    aside = np.full(rows.shape[1], _NEVER, np.float32)
    for last, row, cost, most, square in zip(
        rows, rows[1:], costs[1:], costs[1:] / sqrt(2), costs[1:] ** 2, strict=False
    ):
        np.minimum(last[:-2], last[2:], out=aside[1:-1])
        lowest = np.minimum(aside, last)
        drop = np.minimum(last - lowest, most)
        np.minimum(row, lowest + np.maximum(drop + np.sqrt(square - drop * drop), cost), out=row)


def _downhill(distance: Floats, axis: int) -> Floats:
    lines = np.pad(distance.swapaxes(0, axis), ((1, 1), (0, 0)), constant_values=_NEVER)
    back, on = (np.maximum(lines[1:-1] - beside, 0) for beside in (lines[:-2], lines[2:]))
    return np.ascontiguousarray(np.where(on >= back, on, -back).swapaxes(0, axis))


@dataclass(frozen=True)
class Trail:
    """A curve to follow, resampled to evenly spaced points, called stations."""

    points: Floats
    """(3, stations)."""
    tangents: Floats
    spacing: float
    is_closed: bool
    track: Floats | None = None
    """(frames, 3, stations): the points on every frame, if the curve moves."""

    @classmethod
    def moving_through(cls, lines: Floats, is_closed: bool) -> "Trail":
        """The trail of a line on each frame (frames, n, 3). Its `points` are the first frame's."""
        first = cls.through(lines[0], is_closed)
        if np.abs(lines - lines[0]).max() < 0.1 * first.spacing:
            return first
        track = np.array([cls.through(each, is_closed).points for each in lines])
        return replace(first, track=track)

    @classmethod
    def through(cls, points: Floats, is_closed: bool) -> "Trail":
        """The trail of a line of points (n, 3)."""
        points = np.vstack([points, points[:1]]) if is_closed else points
        along = np.append(np.zeros(1), length(np.diff(points, axis=0)).cumsum())
        even = np.linspace(0, along[-1], _STATIONS, endpoint=not is_closed)
        stations = np.array([np.interp(even, along, axis) for axis in points.T], np.float32)
        tangents = np.ascontiguousarray(unit(np.gradient(stations.T, axis=0)).T)
        return cls(stations, tangents, float(even[1]), is_closed)

    def nearest(self, points: Floats) -> Floats:
        """The number of a station that is about the nearest to each point (axes, n)."""
        stations = self.points[: len(points), ::8].T
        gaps = [dot(points - each[:, None], points - each[:, None]) for each in stations]
        return 8.0 * np.argmin(gaps, 0)

    def at(self, station: Floats, axes: int) -> tuple[Floats, Floats]:
        """Places and tangents, each (axes, n)."""
        index = (station if self.is_closed else np.clip(station, 0, _STATIONS - 1)).astype(int)
        return gather(self.points[:axes], index), gather(self.tangents[:axes], index)

    def abreast(self, station: Floats, points: Floats) -> Floats:
        """Advance each agent's station to keep up with its point.

        So a crossing is never a short cut.
        """
        place, tangent = self.at(station, len(points))
        ahead = np.maximum(dot(points - place, tangent), 0) / self.spacing
        station = np.maximum(station, np.floor(station) + ahead)
        return station % _STATIONS if self.is_closed else np.minimum(station, _STATIONS - 1)

    def left(self, station: Floats) -> Floats:
        """The distance from each station to the curve's end."""
        return (_STATIONS - 1 - station) * self.spacing + (_NEVER if self.is_closed else 0)
