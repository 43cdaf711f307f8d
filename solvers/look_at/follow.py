"""Shares a look between the eyes and the head, over all frames at once.

Everything is in the chest's frame, with the axes of body space. The result is an offset from the
animation, so that its nods and tilts remain.
"""

from dataclasses import dataclass

import numpy as np

from ..expressions.mapping import GazeRange
from ..math import filters, rotations
from ..math.arrays import TINY, Bools, Floats, length, smoothstep, turned
from . import angles

LAG = 0.15
"""Seconds by which the head follows the eyes."""
TURN, LET_GO = 0.4, 0.8
"""Seconds that the head takes to a target that has jumped, and back to the animation."""
LINGER = np.radians(15)
"""How far a target may go beyond the limits before she lets go of it."""
EASE = np.radians(6)
"""How far before a limit the head begins to slow."""
FASTEST = np.radians(450)
"""Per second. She does not follow what passes faster, as the whole room does in a spin."""
SHORTEST_LOOK = 0.25
"""Seconds for which a target must stay in reach to be worth a look."""
JUMP = np.radians(8)
"""By how much a step of the target must stand out from those around it to be a jump."""
EYE_MARGIN = 0.9
"""The share of the eyes' range that the head counts on. They need the rest to converge."""


@dataclass(frozen=True)
class LookSettings:
    head_share: float
    """How much of the way to the target the head turns, where the eyes could do the rest."""
    head_range: GazeRange
    eye_range: GazeRange
    """All 0 for a face whose eyes cannot move."""


@dataclass(frozen=True)
class HeadMotion:
    """The animated head, and the point between its eyes."""

    turns: Floats
    """(frames, 3, 3), from its rest pose."""
    pivot: Floats
    """(frames, 3): the point about which the head and neck turn it."""
    eyes: Floats
    """(frames, 3)."""

    def eyes_after(self, turns: Floats) -> Floats:
        return self.pivot + turned(turns, self.eyes - self.pivot)


def turn_head(
    head: HeadMotion, target: Floats, weight: Floats, settings: LookSettings, fps: float
) -> tuple[Floats, Bools]:
    """The rotations (frames, 3, 3) to add to the head, and the frames on which she is looking.

    `target` is (frames, 3). The head trails the eyes, but never by more than they can make up for.
    """
    facing, toward = angles.facing(head.turns), angles.of(target - head.eyes)
    jumps = _jumps(toward)
    is_seen = _is_seen(toward, jumps, settings, fps)
    eye_range = GazeRange(*np.multiply(settings.eye_range, EYE_MARGIN))
    limits = np.array(settings.head_range)
    # The offsets that reach the limits. An animation that is past one is not pulled back.
    low, high = np.minimum(-limits[[0, 2]] - facing, 0), np.maximum(limits[:2] - facing, 0)

    def turns(offset: Floats) -> Floats:
        return angles.rotation(facing + offset) @ rotations.inverse(angles.rotation(facing))

    share = (settings.head_share * (toward - facing)).clip(low, high)
    offset = _trailing(share, is_seen, jumps, LAG * fps)
    for _ in range(4):  # The eyes move with the head, and the head may be tilted.
        added = turns(offset)
        now, direction = added @ head.turns, target - head.eyes_after(added)
        needed = angles.of(turned(rotations.inverse(now), direction))
        reached = turned(now, -angles.rotation(angles.clipped(needed, eye_range))[..., 1])
        offset = (offset + angles.of(direction) - angles.of(reached)).clip(low - EASE, high + EASE)
    offset = filters.faded(_eased_into(offset, low, high), is_seen, LET_GO * fps)
    offset = _rounded(_without_jumps(offset, jumps, TURN * fps), is_seen, fps)
    return turns(offset.clip(low, high) * weight[:, None]), is_seen


def _eased_into(offset: Floats, low: Floats, high: Floats) -> Floats:
    """The offsets, slowing to a stop at the limits. They are unchanged farther than `EASE` away."""
    size, limit = np.abs(offset), np.where(offset < 0, -low, high)
    ease = np.minimum(limit, EASE) + TINY
    past = (size - limit + ease).clip(0, 2 * ease)
    return np.sign(offset) * (np.minimum(size, limit + ease) - past**2 / (4 * ease))


def _steps(toward: Floats) -> Floats:
    """(frames,): the angle by which the direction has moved since the frame before."""
    change = np.diff(toward, axis=0, prepend=toward[:1])
    change[:, 0] = (change[:, 0] + np.pi) % (2 * np.pi) - np.pi
    return length(change)


def _jumps(toward: Floats) -> Bools:
    """The frames on which the target is suddenly elsewhere, as after a cut."""
    steps = np.pad(_steps(toward), 1)
    return steps[1:-1] > JUMP + 3 * np.maximum(steps[:-2], steps[2:])


def _is_seen(toward: Floats, jumps: Bools, settings: LookSettings, fps: float) -> Bools:
    reach = GazeRange(*np.add(settings.head_range, settings.eye_range) + LINGER)
    speed = filters.smoothed(_steps(toward) * ~jumps * fps, 0.1 * fps)
    is_seen: Bools = (angles.clipped(toward, reach) == toward).all(1) & (speed < FASTEST)
    for span in filters.spans(is_seen):
        is_passing = span.start > 0 and span.stop < len(is_seen)
        if is_passing and span.stop - span.start < SHORTEST_LOOK * fps:
            is_seen[span] = False
    return is_seen


def _trailing(values: Floats, is_seen: Bools, jumps: Bools, lag: float) -> Floats:
    """The values (frames, 2), delayed and smoothed by about `lag` frames within each look."""
    weights = np.hanning(2 * round(lag) + 3)[1:-1]
    starts = np.where(jumps | np.diff(is_seen, prepend=False), np.arange(len(values)), 0)
    earlier = np.arange(len(values))[:, None] - np.arange(len(weights))
    windows = values[np.maximum(earlier, np.maximum.accumulate(starts)[:, None])]
    return np.einsum("fwi,w->fi", windows, weights / weights.sum())


def _without_jumps(offset: Floats, jumps: Bools, frames: float) -> Floats:
    """The offsets, with each jump spread over the frames that follow it."""
    eased = offset.copy()
    for jump in np.flatnonzero(jumps).tolist():
        since = np.arange(min(int(frames) + 1, len(offset) - jump))
        eased[jump + since] -= np.outer(
            smoothstep(frames, 0, since), offset[jump] - offset[jump - 1]
        )
    return eased


def _rounded(offset: Floats, is_seen: Bools, fps: float) -> Floats:
    """The offsets, smoothed where she takes up or lets go of the target, so that no speed jumps."""
    away = filters.smoothed((~is_seen).astype(float), 0.1 * fps)
    smooth = filters.smoothed(offset, 0.1 * fps)
    return offset + (smooth - offset) * np.minimum(2 * away, 1)[:, None]
