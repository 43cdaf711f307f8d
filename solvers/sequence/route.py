"""Where the root goes: freely from where she stands, or along a path, and over the ground."""

from dataclasses import dataclass
from math import cos, exp, hypot, remainder, sin, tau
from typing import NamedTuple

import numpy as np

from ..math import filters, rotations
from ..math.arrays import Floats, Z, dot, length, turned, unit
from . import transforms
from .character import FORWARD, heading_of
from .path import Path, PathSamples, Surface, ground_along

_WALKING_RISE, _RUNNING_RISE = 0.27, 0.5
"""Leg lengths: the most that one step climbs or descends."""
_LONGEST_STRIDE = 1.2
"""As a multiple of the clip's, to take a whole tread."""
_CHANGE_OF_STRIDE = 0.15
"""Seconds in which most of a change of stride is made."""
_TURNING = 0.25
"""Seconds over which her heading is smoothed."""
_REJOINING = 0.8
"""Leg lengths of travel in which most of a clip's offset from the path is given up."""
_GRAVITY = 11.5
"""Leg lengths a second, each second."""
_GRIP = 1.2
"""The hardest turn, in multiples of gravity. For a harder one she shortens her stride."""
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
    """How far beyond the path's end she stops."""

    @property
    def level_roots(self) -> Floats:
        """(frames, 4, 4), as if the ground were level at a height of zero."""
        return transforms.on_the_floor(self.places * (1 - Z), self.headings)

    def gradients(self, size: float) -> Floats:
        """(frames, 3): the way that the ground rises along her travel, times its slope."""
        moves = np.gradient(self.places, axis=0)
        level = moves * (1 - Z)
        frames = np.flatnonzero(length(level) > 1e-3 * size)
        if not len(frames):
            return np.zeros_like(moves)
        known = (
            unit(level[frames]) * (moves[frames, 2] / length(level[frames])).clip(-1, 1)[:, None]
        )
        return np.column_stack([np.interp(np.arange(len(moves)), frames, axis) for axis in known.T])

    def leans(self, size: float, fps: float) -> Floats:
        """(frames, 3): how she leans to balance a turn, as a direction times an angle."""
        places = filters.smoothed(self.places * (1 - Z), _TURNING * fps)
        velocities = np.gradient(places, axis=0) * fps / size
        sideways = np.cross(Z, velocities) * (np.gradient(self.headings) * fps)[:, None]
        pull = filters.smoothed(sideways, _TURNING * fps) / _GRAVITY
        return unit(pull) * MAX_LEAN * np.tanh(length(pull) / MAX_LEAN)[:, None]


class Travel(NamedTuple):
    """What the clips do on each frame."""

    moves: Floats
    """(frames, 3): along the root's own X and Y, and its turn."""
    courses: Floats
    """(frames, 3): the clips' own, or zero where they go nowhere."""
    steps: Floats
    """The length of a step."""
    flights: Floats
    """The fraction of the time for which she is in the air."""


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


def along(path: Path, travel: Travel, fps: float, stride: float = 1) -> Route:
    """The route along a path, with strides that are `stride` times the clips' on level ground.

    A clip that goes nowhere moves freely, and may leave her beside the path or turned from it. She
    comes back as she travels on.
    """
    samples = path.sampled(_LONGEST_STRIDE * stride * length(travel.moves * (1 - Z)).sum())
    progress, asides, turns, strides = _followed(samples, travel, path.size, fps, stride)
    at = np.column_stack(
        [np.interp(progress, samples.distances, axis) for axis in samples.places.T]
    )
    ahead = np.interp(progress, samples.distances, samples.headings)
    ahead = filters.smoothed(ahead, _TURNING * fps)
    at += np.cross(Z, turned(rotations.about(Z, ahead), FORWARD)) * asides[:, None]
    strides = 1 + (strides - 1) * length(travel.courses)
    return Route(at, ahead + turns, strides, float(progress[-1] - path.length))


def _followed(
    samples: PathSamples, travel: Travel, size: float, fps: float, stride: float
) -> Floats:
    """(4, frames): how far she is along the path and to its left, her heading, and her stride."""
    courses = -heading_of(travel.courses + 1e-9 * FORWARD)
    advances = dot(travel.moves, unit(travel.courses))
    rises = size * (
        _WALKING_RISE + (_RUNNING_RISE - _WALKING_RISE) * np.minimum(2 * travel.flights, 1)
    )
    columns = travel.moves, travel.courses.any(1), courses, advances, travel.steps * stride, rises
    progress, aside, turn, rows = 0.0, 0.0, float(courses[0]), []
    scale, easing = 1.0, 1 - exp(-1 / (_CHANGE_OF_STRIDE * fps))
    for (x, y, spin), travels, course, advance, step, rise in zip(
        *(each.tolist() for each in columns), strict=True
    ):
        if travels:
            sample = samples.nearest(progress + scale * advance / easing)
            pull = (
                (advance * stride * fps) ** 2
                * samples.curvatures[sample]
                / (_GRIP * _GRAVITY * size)
            )
            wanted = _climbing_stride(samples.slopes[sample], samples.treads[sample], step, rise)
            scale += (min(wanted, max(pull, 1e-9) ** -0.5) - scale) * easing
            kept = exp(-abs(advance) / (_REJOINING * size))
            progress, aside = progress + advance * scale * stride, aside * kept
            turn += remainder(course - turn, tau) * (1 - kept)
        else:
            progress -= x * sin(turn) + y * cos(turn)
            aside += x * cos(turn) - y * sin(turn)
            turn += spin
        rows.append((progress, aside, turn, scale * stride))
    return np.array(rows).T


def _climbing_stride(slope: float, tread: float, step: float, rise: float) -> float:
    """By how much a step is scaled, to climb no more than `rise` and to take whole treads."""
    scale = 1 / hypot(1, slope * step / rise)
    if tread and step:
        return min(max(round(scale * step / tread - 0.25), 1) * tread / step, _LONGEST_STRIDE)
    return scale
