"""Moves feet that are planted on a level floor onto slopes and stairs.

Each stance is moved as a whole, to the nearest place where the sole lies flat, so it stays planted.
"""

from dataclasses import dataclass

import numpy as np

from ..foot_lock.gait import is_down
from ..math import filters, rotations
from ..math.arrays import Bools, Floats, Ints, Z, cross, dot, length, smoothstep, turned, unit
from .path import HEADROOM, Surface

_SAMPLES = 9
"""Along a sole."""
_SHIFTS = 8
"""How many of those samples a foot may move forward or back, to get off an edge."""
_FARTHEST = 0.5
"""Leg lengths. A short leg with a long shoe could not reach a foot that is moved further."""
_SHIFT_COST, _PERSISTENCE = 0.1, 0.6
"""The gap under a sole that is as bad as a unit of shift, and how much of a shift carries on."""
_STEEPEST = np.radians(35)
_FLAT = 0.01
"""Leg lengths. A sole that is this near to the ground everywhere lies flat."""
_STAIR, _WAITING = 0.06, 0.3
"""The lowest stair in leg lengths, and the part of a step for which the foot only climbs."""
_CARRYING = 0.25
"""Seconds over which the pelvis's following of the feet is smoothed."""
_MARGINS = np.array([-0.045, 0.06])
"""Leg lengths behind a sole and ahead of it, into which the shoe leans as it rolls."""
_LEAST_BEHIND = 0.15
"""The margin behind a large shoe, in its own lengths."""


@dataclass(frozen=True)
class Terrain:
    surface: Surface | None
    places: Floats
    """(frames, 3): the root, on the ground."""
    gradients: Floats
    """(frames, 3): the way that the ground rises there, times its slope."""
    size: float
    fps: float

    def heights(self, points: Floats, frames: Ints) -> Floats:
        """The ground's height at points (frames, ..., 3).

        Over a drop, under a ledge or without any ground, it goes on as it does under the root.
        """
        frames = frames.reshape(-1, *[1] * (points.ndim - 2))
        places, reach = self.places[frames], HEADROOM * self.size
        levels = places[..., 2] + dot(points - places, self.gradients[frames])
        if self.surface is None:
            return levels
        above = points * (1 - Z) + (levels + reach)[..., None] * Z
        found = np.reshape(list(map(self.surface, above.reshape(-1, 3).tolist())), levels.shape)
        return np.where(np.abs(found - levels) <= 1.5 * reach, found, levels)


def on_terrain(
    terrain: Terrain, points: Floats, soles: Floats, contacts: Bools
) -> tuple[Floats, Floats]:
    """The heels and toes (frames, legs, 2, 3) on the terrain, from those on a floor at zero, and
    how far (frames, 3) the pelvis moves with them.

    `soles` (legs, 2, 2) are where each starts and ends, across and along, from the ankle.
    """
    down, offsets = is_down(contacts), np.zeros_like(points)
    aims = points[:, :, 1] - points[:, :, 0]
    flatness = contacts.sum(2) + length(unit(aims) * (1 - Z))
    stances = [(each, leg) for leg in range(down.shape[1]) for each in filters.spans(down[:, leg])]
    shift = 0.0
    for stance, leg in sorted(stances, key=lambda each: each[0].start):
        flattest = stance.start + int(flatness[stance, leg].argmax())
        own, flat = points[stance, leg], points[flattest, leg]
        moved, shift = _on_foothold(terrain, own, flat, soles[leg], flattest, shift)
        offsets[stance, leg] = moved - own
    for leg in range(down.shape[1]):
        for swing in filters.spans(~down[:, leg]):
            offsets[swing, leg] = _in_swing(terrain, points[:, leg], offsets[:, leg], swing)
    moved = points + offsets
    for leg in range(down.shape[1]):
        for swing in filters.spans(~down[:, leg]):
            if swing.start and swing.stop < len(down):
                _go_round_the_edge(
                    terrain, moved[swing.start - 1 : swing.stop + 1, leg], swing.start
                )
    moved[:, :, 1] = (
        moved[:, :, 0] + unit(moved[:, :, 1] - moved[:, :, 0]) * length(aims)[..., None]
    )
    return moved, filters.smoothed(offsets.mean((1, 2)), _CARRYING * terrain.fps)


def _on_foothold(
    terrain: Terrain, stance: Floats, flat: Floats, sole: Floats, frame: int, last_shift: float
) -> tuple[Floats, float]:
    """A stance's points (frames, 2, 3), moved and tilted onto the best ground near `flat`.

    Also returns how far forward that is. Nearly the shift of the step before is preferred, so that
    she takes each tread in turn.
    """
    heel, toe = flat * (1 - Z)
    way, (back, front) = unit(toe - heel), sole[1] + _MARGINS * terrain.size
    back = min(back, sole[1, 0] - _LEAST_BEHIND * np.ptp(sole[1]))
    spacing, middle = (front - back) / (_SAMPLES - 1), heel + way * (back + front) / 2
    reach = _SAMPLES // 2 + _SHIFTS
    line = middle + np.outer(np.arange(-reach, reach + 1) * spacing, way)
    edges = terrain.heights(line + np.outer(sole[0], cross(Z, way))[:, None], np.array([frame] * 2))
    # Across a slope the middle of the sole counts, and along a stair's edge its higher side.
    profile = edges.max(0) - np.median(np.ptp(edges, axis=0)) / 2
    soles = np.lib.stride_tricks.sliding_window_view(profile, _SAMPLES)

    along = (np.arange(_SAMPLES) - _SAMPLES // 2) * spacing
    # The median ignores an edge, so that a foot lies level on a stair and does not bridge two.
    slopes = np.median(np.diff(soles), axis=1) / spacing
    slopes = slopes.clip(-np.tan(_STEEPEST), np.tan(_STEEPEST))
    residuals = soles - np.outer(slopes, along)
    heights = residuals.max(1)
    under = residuals[:, 1:-1]  # The margins may overhang.
    gaps = np.maximum((heights[:, None] - under).mean(1) / terrain.size - _FLAT / 2, 0)
    shifts = np.arange(-_SHIFTS, _SHIFTS + 1) * spacing
    gaps[np.abs(shifts) > _FARTHEST * terrain.size] = np.inf
    best = (gaps + _SHIFT_COST * np.abs(shifts - _PERSISTENCE * last_shift) / terrain.size).argmin()

    tilt = rotations.about(cross(way, Z), np.arctan(slopes[best]))
    place = middle + shifts[best] * way + heights[best] * Z
    return place + turned(tilt, stance - middle), float(shifts[best])


def _in_swing(terrain: Terrain, points: Floats, offsets: Floats, swing: slice) -> Floats:
    """The offsets between two stances. The foot keeps pace with its way from one to the other.

    In a long flight, or with no stance at an end, it is level with the root.
    """
    frames = np.arange(swing.start, swing.stop)
    before, after = swing.start - 1, swing.stop
    levels = (terrain.places * Z)[:, None]
    if before >= 0 and after < len(points) and after - before < 1.5 * terrain.fps:
        steps = length(np.diff(points[before : after + 1].mean(1), axis=0)) + 1e-6 * terrain.size
        weights = (steps.cumsum() / steps.sum())[:-1, None, None]
        return offsets[before] + (offsets[after] - offsets[before]) * weights
    found = levels[frames].repeat(2, 1)
    for end in (end for end in (before, after) if 0 <= end < len(points)):
        weights = smoothstep(min(0.5 * terrain.fps, after - before), 0, np.abs(frames - end) * 1.0)
        found += (offsets[end] - levels[end]) * weights[:, None, None]
    return found


def _go_round_the_edge(terrain: Terrain, step: Floats, frame: int) -> None:
    """Retime a step (frames, 2, 3) over a stair in place, so that the foot has time to clear it.

    Going up, it rises before it moves on. Going down, it is over its tread before it sinks.
    """
    track, times = step.mean(1), np.linspace(0, 1, len(step))
    if abs(track[-1, 2] - track[0, 2]) < _STAIR * terrain.size:
        return
    line = np.linspace(track[0], track[-1], 2 * _SAMPLES)
    rises = np.diff(terrain.heights(line[None], np.array([frame]))[0])
    if np.ptp(rises) > _STAIR * terrain.size:
        retimed = (times - _WAITING * (rises.sum() > 0)) / (1 - _WAITING)
        for axis in range(2):
            step[..., axis] += (np.interp(retimed, times, track[:, axis]) - track[:, axis])[:, None]
