"""Finds where walkers' feet stand on uneven ground, such as stairs, and lifts them in between.

Lengths are in metres for a character of human height. A level place or direction is a complex
number, x + iy, and so is a slope, which points uphill.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..math.arrays import Bools, Floats, smoothstep

Places = NDArray[Any]
Heights = Callable[[Places, Floats], Floats]
"""The ground's height at places, given the height of the agent that steps there."""

HEEL, TOE = 0, 1
"""Among the points of a sole."""
DOWN = 0.03
"""A foot is on the ground below this height, unless it swings forward."""
LONGEST_SWING = 1.0
"""Seconds. A foot that is in the air for longer follows the ground under it."""
DRIFT = 0.02
"""A foot that has slid this far looks for a foothold again."""
FASTEST_LIFT = 2.2
"""Metres a second, at which a foot starts to rise before a step's edge."""
MARGIN, _EVEN = 0.025, 0.008
"""How far a foothold keeps from a step's edge, and how uneven it may be at no cost."""
_UNEVEN_COST, _OVERHANG_COST, _CLIMB_COST, _CHANGE_COST = 6, 0.5, 0.4, 1.5
"""Beside a cost of 1 for each metre that the foot is moved."""
_SOLE = (np.linspace(-1, 1, 5)[:, None] + (-1j, 0, 1j)).ravel()
_SHIFTS = (
    0.025 * np.array([-2, -1, 1, 2]),
    0.025 * np.array([-4, -3, 3, 4]),
    0.025 * np.array([-7, -6, -5, 5, 6, 7]),
    0.025j * np.array([-5, -3.5, -2, -1, 1, 2, 3.5, 5]),
)
"""Those that are tried in turn, along the foot and then across it."""
_FARTHEST = 0.175


class Soles(NamedTuple):
    """Feet as their clips have them, over a level floor. Arrays begin with (frames, feet)."""

    places: Places
    """(..., points): of points under each foot."""
    heights: Floats
    """(..., points): of those, above the floor."""
    forward: Places
    """The direction in which the foot's agent faces."""
    level: Floats
    """The height of the ground under the foot's agent."""
    pace: Floats
    """The speed of the foot's agent."""
    width: float


class Footholds(NamedTuple):
    """The plane that is to be each foot's floor. Arrays are (frames, feet)."""

    centre: Places
    """Where the clip has the middle of the foot, if it is laid flat."""
    shift: Places
    """How far it is moved from there, to be clear of an edge."""
    height: Floats
    """The plane's, under the moved centre."""
    slope: Places


def rise(slope: Places, offset: Places) -> Floats:
    return slope.real * offset.real + slope.imag * offset.imag


def find(soles: Soles, ground: Heights, fps: float) -> Footholds:
    centre, half = footprints(soles.places, soles.heights, soles.forward)
    is_planted = _planted(soles, centre, fps)
    held = Footholds(centre, *(np.zeros(centre.shape, kind) for kind in (complex, float, complex)))
    chosen_at = np.full(centre.shape[1], np.inf, complex)
    for frame, down in enumerate(is_planted):
        for values in held[1:]:
            values[frame] = values[frame - 1]
        chosen_at[~down] = np.inf
        some = np.flatnonzero(down & (np.abs(centre[frame] - chosen_at) > DRIFT))
        if len(some):
            own, lands = (frame, some), np.isinf(chosen_at[some])
            before, shift = np.where(lands, np.nan, held.height[own]), held.shift[own] * ~lands
            shift /= np.maximum(np.abs(shift) / _FARTHEST, 1)
            chosen_at[some] = centre[own]
            further, held.height[own], held.slope[own] = _best(
                ground, centre[own] + shift, half[own], soles.width, soles.level[own], before
            )
            held.shift[own] = shift + further
    return _clear_of_edges(_swung(held, is_planted), soles, ground, is_planted, fps)


def footprints(places: Places, heights: Floats, forward: Places) -> tuple[Places, Places]:
    """The middle of each foot and the way from there to its toe, if it is laid flat.

    It is laid down about its lower end, so the middle stays still while the foot rolls.
    """
    heel, toe = places[..., HEEL], places[..., TOE]
    pitch = heights[..., HEEL] - heights[..., TOE]
    size = np.hypot(np.abs(toe - heel), pitch).max(0)  # It is shorter while the toes are bent.
    ahead = toe - heel + forward * np.abs(pitch)
    ahead /= np.abs(ahead) + 1e-9
    on_toe = smoothstep(-0.02, 0.02, pitch)
    tip = (heel + ahead * size) * (1 - on_toe) + toe * on_toe
    # A thick shoe reaches past its tip as it rolls over that.
    beyond = rise(ahead[..., None], places - tip[..., None]) * (heights < 2 * DOWN)
    beyond = np.clip(beyond.max((0, -1)), 0, size / 4)
    return tip + ahead * (beyond - size) / 2, ahead * (size + beyond) / 2


def _planted(soles: Soles, centre: Places, fps: float) -> Bools:
    moves = np.pad(np.abs(np.diff(centre, axis=0)), ((1, 1), (0, 0)))
    is_slow = np.minimum(moves[:-1], moves[1:]) * fps < 0.8 * soles.pace + 0.15
    is_planted = (soles.heights.min(2) < DOWN) & is_slow
    is_planted[[0, -1]] = True
    before, after = _neighbours(is_planted)
    return is_planted | (after - before > LONGEST_SWING * fps)


def _neighbours(is_planted: Bools) -> tuple[Any, Any]:
    """For each frame, the nearest ones before and after it on which the foot is planted."""
    frames = np.arange(len(is_planted))[:, None]
    after = np.minimum.accumulate(np.where(is_planted, frames, len(frames))[::-1])[::-1]
    return np.maximum.accumulate(frames * is_planted), after


def _best(
    ground: Heights, centre: Places, half: Places, width: float, level: Floats, before: Floats
) -> tuple[Places, Floats, Places]:
    """The shift, height and slope of the best foothold near each footprint.

    `before` is the height of the one that the foot is on, or NaN.
    """
    size = np.abs(half) + 1e-9
    ahead = (half + 1e-9) / size
    outline = (size[:, None] + MARGIN) * _SOLE.real + 1j * (width + MARGIN) / 2 * _SOLE.imag
    outline = outline * ahead[:, None]
    cost, height, slope = _fitted(ground(centre[:, None] + outline, level[:, None]), outline)
    shift = np.zeros_like(centre)
    least = cost + _CHANGE_COST * np.nan_to_num(np.abs(height - before))
    least += _CLIMB_COST * np.abs(height - level)
    least *= (cost > 0) | (np.abs(height - before) > 3 * DRIFT)
    for tried in _SHIFTS:
        # A foot goes sideways only if no place along it is even.
        may_gain = (least > np.abs(tried).min()) & ((cost > 0) | np.isrealobj(tried))
        if not len(some := np.flatnonzero(may_gain)):
            continue
        shifts, around = ahead[some, None] * tried, outline[some, None]
        places = (centre[some, None] + shifts)[..., None] + around
        own, heights, slopes = _fitted(ground(places, level[some, None, None]), around)
        costs = own + np.abs(tried) + _CLIMB_COST * np.abs(heights - level[some, None])
        costs += _CHANGE_COST * np.nan_to_num(np.abs(heights - before[some, None]))
        rows = np.flatnonzero(costs.min(1) < least[some])
        some, best = some[rows], (rows, costs[rows].argmin(1))
        shift[some], height[some], slope[some] = shifts[best], heights[best], slopes[best]
        least[some], cost[some] = costs[best], own[best]
    return shift, height, slope


def _fitted(heights: Floats, outline: Places) -> tuple[Floats, Floats, Places]:
    """The cost, height and slope of a foot on ground of those heights (..., points).

    It either lies along the ground, or stands level on the highest part and overhangs the rest.
    """
    slope = plane_slope(outline, heights - heights.mean(-1, keepdims=True))
    above = heights - rise(slope[..., None], outline)
    along = _UNEVEN_COST * np.maximum(np.ptp(above, axis=-1) - 2 * _EVEN, 0)
    top = heights.max(-1)
    level = _OVERHANG_COST * (heights < top[..., None] - _EVEN).mean(-1)
    is_level = level < along
    return np.minimum(level, along), np.where(is_level, top, above.max(-1)), slope * ~is_level


def plane_slope(offsets: Places, heights: Floats) -> Places:
    """The least-squares slope through points (..., points) whose mean is zero."""
    moments = (np.abs(offsets) ** 2).mean(-1), (offsets**2).mean(-1), (offsets * heights).mean(-1)
    return slope_from(*moments)


def slope_from(spread: Floats, skew: Places, climb: Places) -> Places:
    """The least-squares slope from the means of |offset|², offset² and offset × height."""
    return 2 * (spread * climb - skew * climb.conj()) / (spread**2 - np.abs(skew) ** 2 + 1e-15)


def _swung(held: Footholds, is_planted: Bools) -> Footholds:
    """With each foot in the air on its way from one foothold to the next."""
    before, after = _neighbours(is_planted)
    way = (np.abs(np.diff(held.centre, axis=0, prepend=held.centre[:1])) + 1e-4).cumsum(0)
    start, end = (np.take_along_axis(way, each, 0) for each in (before, after))
    part = (way - start) / (end - start + 1e-9)

    def between(values: Places) -> Places:
        first, last = (np.take_along_axis(values, each, 0) for each in (before, after))
        return first + (last - first) * part

    return Footholds(held.centre, *map(between, held[1:]))


def _clear_of_edges(
    held: Footholds, soles: Soles, ground: Heights, is_planted: Bools, fps: float
) -> Footholds:
    """With the feet in the air raised over whatever lies between their footholds."""
    swings = np.nonzero(~is_planted)
    places, own = soles.places[swings], Footholds(*(each[swings][:, None] for each in held))
    outward = places - places.mean(1, keepdims=True)
    places = places + outward * (MARGIN / (np.abs(outward) + MARGIN))
    floor = ground(places + own.shift, soles.level[swings][:, None])
    needed = floor - rise(own.slope, places - own.centre)
    needed += np.clip(needed - own.height, 0, DOWN) - soles.heights[swings].clip(0)
    height = held.height.copy()
    height[swings] = np.maximum(height[swings], needed.max(1))
    beside = np.pad(height, ((1, 1), (0, 0)), "edge")
    early = np.maximum(beside[:-2], beside[2:]) - FASTEST_LIFT / fps
    return held._replace(height=np.where(is_planted, height, np.maximum(height, early)))
