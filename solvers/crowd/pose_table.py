"""Rounds what the agents play to a small table of distinct poses, which they can share."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, length
from .pose_clips import ClipSet, Playing, PoseClip
from .states.chart import GAIT

_BLENDS = 4
"""Steps from one gait loop to the next."""
_TRIED = 400
"""A level of detail is first tried on this many agents, since all need at least as many poses."""


class _Detail(NamedTuple):
    phases: int
    """Poses in a cycle of the gait, and in two seconds of another clip."""
    finer: int
    """How many times as many an unblended clip gets, or it would judder."""
    weights: int
    """Steps in a cross-fade."""
    tolerance: float
    """The distance between two poses of a clip in a cross-fade, as a fraction of the body."""


def tabulate(clip_set: ClipSet, playing: Playing, most: int) -> tuple[Playing, Ints]:
    """The table's distinct poses, and each entry's row in it.

    Phases are rounded more coarsely until there are no more than `most`, or down to 24 a cycle.
    """
    if len(clip_set.clips) == 1 and len(clip_set.walk.poses) == 1:
        return Playing.of_gait(*np.zeros((2, 1))), np.zeros(playing.phase.shape, np.int32)
    phases = 96 if clip_set.walk.seconds > 2.5 else 48
    details = [
        (phases, 3, 12, 0.04),
        (phases, 2, 10, 0.07),
        (phases, 1, 8, 0.1),
        (phases, 1, 5, 0.2),
    ]
    some = playing.at(np.s_[:, :_TRIED])
    for detail in (*details, (phases // 2, 1, 4, 0.3)):
        steps = _Steps(clip_set, _Detail(*detail))
        distinct, numbers = _rounded(steps, some)
        if len(distinct.phase) <= most and numbers.shape != playing.phase.shape:
            distinct, numbers = _rounded(steps, playing)
        if len(distinct.phase) <= most:
            return distinct, numbers
    return _rounded(_Steps(clip_set, _Detail(24, 1, 3, 0.6)), playing)


class _Steps:
    """Numbers the poses that are no cross-fade: those of the gait, and then each other clip's."""

    def __init__(self, clip_set: ClipSet, detail: _Detail) -> None:
        self._finer, self._phases = detail.finer, detail.phases * detail.finer
        self.weights = detail.weights
        clips = [*clip_set.others, clip_set.walk]  # `GAIT` indexes the last.
        ticks = np.ceil(
            [(1 if clip.stride else min(clip.seconds / 2, 2)) * self._phases for clip in clips]
        )
        ticks[GAIT] = self._phases
        self._ticks = ticks.astype(np.float32)
        ends = np.cumsum(
            [(_BLENDS * (len(clip_set.loops) - 1) + 1) * self._phases, *ticks[:-1] + 1]
        )
        self._starts, self.count = np.append(ends[:-1], 0).astype(np.int32), int(ends[-1])
        self._tolerated = np.array([detail.tolerance / _motion(clip) for clip in clips]) * ticks

    def of(self, playing: Playing) -> Ints:
        row = np.rint(playing.gear * _BLENDS).astype(np.int32)
        # A blend passes quickly, so every second phase is enough for it.
        coarse = np.where(row & _BLENDS - 1, np.float32(2 * self._finer), np.float32(1))
        numbers = self._of_gait(row, playing.phase, coarse)
        if len(self._ticks) == 1:
            return numbers
        tick = np.rint(playing.part * self._ticks.take(playing.clip)).astype(np.int32)
        return np.where(playing.clip == GAIT, numbers, self._starts.take(playing.clip) + tick)

    def in_fade(self, playing: Playing, clip: Ints, part: Floats, weight: Floats) -> Ints:
        """One side of cross-fades. The less it moves and weighs, the more it can be rounded."""
        ticks = self._ticks[clip]
        coarse = np.clip(np.rint(self._tolerated[clip] / weight), 1, ticks)
        tick = np.minimum(np.rint(part * ticks / coarse) * coarse, ticks).astype(np.int32)
        row = 2 * np.rint(playing.gear * (_BLENDS // 2)).astype(np.int32)
        gait = self._of_gait(row, playing.phase, coarse)
        return np.where(clip == GAIT, gait, self._starts[clip] + tick)

    def _of_gait(self, row: Ints, phase: Floats, coarse: Floats) -> Ints:
        tick = (np.rint(phase * self._phases / coarse) * coarse).astype(np.int32)
        return row * self._phases + tick * (tick < self._phases)

    def meaning(self, numbers: Ints) -> tuple[Floats, Floats, Ints, Floats]:
        """The phase, gear, clip and part of those poses. What does not count is zero."""
        clip = self._starts[:-1].searchsorted(numbers, "right") - 1
        row, phase = np.divmod(numbers * (clip == GAIT), self._phases)
        part = (numbers - self._starts[clip]) / self._ticks[clip] * (clip != GAIT)
        return phase / self._phases, row / _BLENDS, clip, part


def _motion(clip: PoseClip) -> float:
    """How far the clip's limbs move in all, as a fraction of the body."""
    points = clip.poses[:, :: clip.poses.shape[1] // 300 + 1]
    moved = np.quantile(length(np.diff(points, axis=0)).sum(0), 0.95)
    return float(moved / (np.ptp(points[0], axis=0).max() or 1)) + 1e-6


def _rounded(steps: _Steps, playing: Playing) -> tuple[Playing, Ints]:
    keys = steps.of(playing)
    fading = np.nonzero(playing.weight < 1 - 0.5 / steps.weights)
    own = playing.at(fading)
    level = np.clip(np.rint(own.weight * steps.weights), 1, steps.weights - 1).astype(np.int64)
    coming = steps.in_fade(own, own.clip, own.part, level / steps.weights)
    going = steps.in_fade(own, own.former, own.former_part, 1 - level / steps.weights)
    fades, which = np.unique(
        (level * steps.count + coming) * steps.count + going, return_inverse=True
    )
    keys[fading] = steps.count + which
    has_begun = own.weight > 0.5 / steps.weights
    early = own.at(~has_begun)
    keys[tuple(each[~has_begun] for each in fading)] = steps.of(
        early._replace(clip=early.former, part=early.former_part)
    )

    is_used = np.bincount(keys.ravel(), minlength=steps.count + len(fades)) > 0
    plain = np.flatnonzero(is_used[: steps.count])
    level, coming, going = np.unravel_index(
        fades[is_used[steps.count :]], (steps.weights, steps.count, steps.count)
    )
    phase, gear, clip, part = steps.meaning(np.append(plain, coming))
    former_phase, former_gear, former, former_part = steps.meaning(np.append(0 * plain, going))
    weight = np.append(np.ones(len(plain)), level / steps.weights)
    distinct = Playing(
        phase + former_phase, gear + former_gear, clip, part, former, former_part, weight
    )
    return distinct, (is_used.cumsum(dtype=np.int32) - 1).take(keys)
