"""A path on the ground, as evenly spaced samples of its place, direction, slope and stairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from ..math import filters
from ..math.arrays import Floats, Z, length, unit
from .character import heading_of

Surface = Callable[[Sequence[float]], float]
"""The height of the first surface below a point, or else above it, or NaN."""

HEADROOM = 0.6
"""Leg lengths. A surface that is higher than this above her ground is overhead, and no step."""
_SPACING = 0.04
"""Leg lengths between samples."""
_ROUNDING, _LOOK_AHEAD, _SLOPE_RADIUS = 0.35, 0.7, 0.6
"""Leg lengths over which corners, the direction and stairs are smoothed."""
_RISER, _DEEPEST_TREAD = 0.06, 1.0
"""Leg lengths: the least height of a stair, and the most depth."""


@dataclass(frozen=True)
class PathSamples:
    """Each array has a row for each distance."""

    distances: Floats
    places: Floats
    """On the ground, with its stairs smoothed to a slope."""
    headings: Floats
    curvatures: Floats
    slopes: Floats
    treads: Floats
    """The depth of each tread on a flight of stairs, and 0 elsewhere."""

    def nearest(self, distance: float) -> int:
        return min(int(self.distances.searchsorted(distance)), len(self.distances) - 1)


@dataclass(frozen=True)
class Path:
    """A curve, and the ground under it. An open one goes straight on beyond its ends."""

    line: Floats
    """(points, 3). A closed one ends with its first point."""
    is_closed: bool
    size: float
    surface: Surface | None

    @cached_property
    def _distances(self) -> Floats:
        return np.append(0, length(np.diff(self.line * (1 - Z), axis=0)).cumsum())

    @property
    def length(self) -> float:
        """As seen from above."""
        return float(self._distances[-1])

    def sampled(self, reach: float) -> PathSamples:
        """From a little before its start to a little beyond the distance `reach`."""
        spacing, margin = _SPACING * self.size, 4 * self.size
        distances = np.arange(-margin, reach + margin, spacing)
        inside = distances % self.length if self.is_closed else distances.clip(0, self.length)
        places = self._at(inside)
        if not self.is_closed:
            near = min(spacing, self.length)
            ends = self._at(np.array([0, near, self.length - near, self.length]))
            ways = unit((ends[1::2] - ends[::2]) * (1 - Z))
            places += ways[(distances > 0).astype(int)] * (distances - inside)[:, None]
        if self.surface:
            start = round(margin / spacing)
            places[start:, 2] = ground_along(places[start:], self.surface, self.size)
            places[:start, 2] = places[start, 2]
        treads = _treads(places[:, 2], self.size)
        places[:, 2] = filters.smoothed(places[:, 2], _SLOPE_RADIUS / _SPACING)
        places[:, :2] = filters.smoothed(places[:, :2], _ROUNDING / _SPACING)
        ways = np.gradient(places, spacing, axis=0)
        headings = filters.smoothed(np.unwrap(heading_of(ways)), _LOOK_AHEAD / _SPACING)
        curvatures = filters.envelope(
            np.abs(np.gradient(headings, spacing)), _LOOK_AHEAD / _SPACING
        )
        slopes = filters.smoothed(ways[:, 2], _SLOPE_RADIUS / _SPACING)
        return PathSamples(distances, places, headings, curvatures, slopes, treads)

    def _at(self, distances: Floats) -> Floats:
        return np.column_stack(
            [np.interp(distances, self._distances, axis) for axis in self.line.T]
        )


def ground_along(line: Floats, surface: Surface, size: float) -> Floats:
    """The ground's height at each point of a line.

    It is the ground that she has walked on to, so a bridge over her or a floor under a hill does
    not count, unless the line is drawn to it. Where there is none, she keeps level with the line.
    """
    heights, offset = [], 0.0
    for x, y, z in line.tolist():
        found = surface((x, y, z + max(offset, 0) + HEADROOM * size))
        offset = offset if isnan(found) else found - z
        heights.append(z + offset)
    return np.array(heights)


def _treads(heights: Floats, size: float) -> Floats:
    """For each sample, the mean depth of the treads of its flight, or 0. A flight reaches a tread
    beyond each end, so that she comes to it and leaves it in step."""
    treads = np.zeros(len(heights))
    steep = np.abs(np.diff(heights)) > _RISER * size
    risers = np.array([each.start for each in filters.spans(steep)], int)
    for flight in filters.spans(np.diff(risers) * _SPACING < _DEEPEST_TREAD):
        first, last = risers[flight.start], risers[flight.stop]
        samples = (last - first) / (flight.stop - flight.start)
        treads[max(first - round(samples), 0) : last + round(samples)] = samples * _SPACING * size
    return treads
