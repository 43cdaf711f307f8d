"""Where the root goes: freely from where she stands, or along a path, and over the ground."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import cos, exp, remainder, sin, tau

import numpy as np

from ..math import filters, rotations
from ..math.arrays import Floats, Z, length, turned, unit
from . import transforms
from .character import FORWARD, heading_of

Surface = Callable[[Floats], Floats]
"""For points (..., 3), the height of the first surface below each, or else above it, or NaN."""

HEADROOM = 0.6
"""Leg lengths. A surface that is higher than this above her ground is overhead, and no step."""
_SPACING = 0.04
"""Leg lengths between the samples of a path."""
_ROUNDING, _LOOK_AHEAD, _SLOPE_RADIUS = 0.35, 0.7, 0.7
"""Leg lengths over which a path's corners, its direction and its stairs are smoothed."""
_CLIMBING = 2.6
"""How much a slope shortens the stride. On common stairs, it makes one tread of a step."""
_TURNING = 0.25
"""Seconds over which her heading is smoothed."""
_REJOINING = 0.8
"""Leg lengths of travel in which most of a clip's offset from the path is given up."""
_GRAVITY = 11.5
"""Leg lengths a second, each second."""
MAX_LEAN = np.radians(14)


@dataclass(frozen=True)
class Route:
    """The root on each frame."""

    places: Floats
    """(frames, 3), on the ground, with its stairs smoothed to a slope."""
    headings: Floats
    strides: Floats
    """(frames,): how long her steps are, as a multiple of the clips'."""
    overshoot: float = 0
    """How far beyond the path's end she stops, as measured in steps on level ground."""

    @property
    def level_roots(self) -> Floats:
        """(frames, 4, 4), as if the ground were level at a height of zero."""
        return transforms.on_the_floor(self.places * (1 - Z), self.headings)

    def leans(self, size: float, fps: float) -> Floats:
        """(frames, 3): how she leans to balance a turn, as a direction times an angle."""
        places = filters.smoothed(self.places * (1 - Z), _TURNING * fps)
        velocities = np.gradient(places, axis=0) * fps / size
        sideways = np.cross(Z, velocities) * (np.gradient(self.headings) * fps)[:, None]
        pull = filters.smoothed(sideways, _TURNING * fps) / _GRAVITY
        return unit(pull) * MAX_LEAN * np.tanh(length(pull) / MAX_LEAN)[:, None]


@dataclass(frozen=True)
class Path:
    """A curve, evenly sampled. An open one goes straight on beyond its ends."""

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

    def sampled(self, reach: float) -> tuple[Floats, Floats, Floats]:
        """From a little before its start to beyond `reach`: the distances along it, its places on
        the ground, and its headings."""
        spacing, margin = _SPACING * self.size, 2 * _LOOK_AHEAD * self.size
        distances = np.arange(-margin, reach + margin, spacing)
        inside = distances % self.length if self.is_closed else distances.clip(0, self.length)
        places = self._at(inside)
        if not self.is_closed:
            near = min(spacing, self.length)
            ends = self._at(np.array([0, near, self.length - near, self.length]))
            ways = unit((ends[1::2] - ends[::2]) * (1 - Z))
            places += ways[(distances > 0).astype(int)] * (distances - inside)[:, None]
        if self.surface:
            places[:, 2] = ground_along(places, self.surface, self.size, round(margin / spacing))
        places[:, 2] = filters.smoothed(places[:, 2], _SLOPE_RADIUS / _SPACING)
        places[:, :2] = filters.smoothed(places[:, :2], _ROUNDING / _SPACING)
        headings = np.unwrap(heading_of(np.gradient(places, axis=0)))
        return distances, places, filters.smoothed(headings, _LOOK_AHEAD / _SPACING)

    def _at(self, distances: Floats) -> Floats:
        return np.column_stack(
            [np.interp(distances, self._distances, axis) for axis in self.line.T]
        )


def ground_along(line: Floats, surface: Surface, size: float, start: int = 0) -> Floats:
    """The ground's height at each point of a line, from the point `start` on.

    It is the ground that she has walked on to, so a bridge over her or a floor under a hill does
    not count, unless the line is drawn to it. Where there is none, she keeps level with the line.
    """
    heights, offset = line[:, 2].copy(), 0.0
    for index in range(start, len(line)):
        x, y, z = line[index]
        found = surface(np.array([x, y, z + max(offset, 0) + HEADROOM * size]))
        offset = offset if np.isnan(found) else float(found) - z
        heights[index] += offset
    heights[:start] = heights[start]
    return heights


def free(moves: Floats, start: Floats) -> Route:
    """The route of the root's own moves (frames, 3) from a place, on level ground."""
    headings = moves[:, 2].cumsum()
    steps = turned(rotations.about(Z, headings - moves[:, 2]), moves * (1 - Z))
    return Route(start + steps.cumsum(0), headings, np.ones(len(moves)))


def over(route: Route, surface: Surface, size: float, fps: float) -> Route:
    """A free route, laid on the ground."""
    places = route.places.copy()
    places[:, 2] = filters.smoothed(ground_along(places, surface, size), 2 * _TURNING * fps)
    return Route(places, route.headings, route.strides)


def along(path: Path, moves: Floats, courses: Floats, fps: float, stride: float = 1) -> Route:
    """The route along a path, with strides that are `stride` times the clips' on level ground.

    `courses` (frames, 3) are the clips' own. A clip without one moves freely, and may leave her
    beside the path or turned from it. She comes back as she travels on.
    """
    spans = length(moves * (1 - Z))
    distances, places, headings = path.sampled(max(stride * spans.sum(), path.length))
    slopes = np.gradient(places[:, 2], distances)
    strides = 1 / np.hypot(1, _CLIMBING * filters.smoothed(slopes, _SLOPE_RADIUS / _SPACING))
    # Distances in steps on level ground, in which her progress is simply the sum of her moves.
    efforts = (_SPACING * path.size / strides).cumsum()
    efforts -= np.interp(0, distances, efforts)

    progress, asides, turns = _on_a_straight_path(moves * (stride, stride, 1), courses, path.size)
    at = np.column_stack([np.interp(progress, efforts, axis) for axis in places.T])
    ahead = filters.smoothed(np.interp(progress, efforts, headings), _TURNING * fps)
    at += np.cross(Z, turned(rotations.about(Z, ahead), FORWARD)) * asides[:, None]
    overshoot = progress[-1] - np.interp(path.length, distances, efforts)
    scales = 1 + (stride * np.interp(progress, efforts, strides) - 1) * length(courses)
    return Route(at, ahead + turns, scales, float(overshoot))


def _on_a_straight_path(moves: Floats, courses: Floats, size: float) -> Floats:
    """(3, frames): how far she is along the path and to its left, and her heading from it."""
    follows, wanted = length(courses).tolist(), (-heading_of(courses + 1e-9 * FORWARD)).tolist()
    advances = (moves * unit(courses)).sum(1).tolist()
    progress, aside, turn, rows = 0.0, 0.0, wanted[0], []
    for (x, y, spin), follow, course, advance in zip(
        moves.tolist(), follows, wanted, advances, strict=True
    ):
        is_free = follow < 1e-6
        if is_free:
            progress -= x * sin(turn) + y * cos(turn)
            aside += x * cos(turn) - y * sin(turn)
            turn += spin
        else:
            kept = exp(-abs(advance) / (_REJOINING * size))
            progress, aside = progress + advance, aside * kept
            turn += remainder(course - turn, tau) * (1 - kept)
        rows.append((progress, aside, turn))
    return np.array(rows).T
