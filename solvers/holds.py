"""Finds animation that is keyed on twos, threes or fours, and fills in the motion between its keys.

A body that is held and then jumps would shake its hair, or be taken for a series of cuts.
"""

from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from .math.arrays import Floats, Ints, length, unit

LONGEST = 1 / 6
"""The longest hold, in seconds. After a longer one, the next pose is a cut."""
CUT_RATIO = 4
"""A step is a cut if it differs from its neighbours this many times as much as they do."""
_STILL = 1e-5


class Holds(NamedTuple):
    """The frames of channels that are held, and two keys from which each can be interpolated."""

    frames: Ints
    channels: Ints
    first: Ints
    last: Ints
    fractions: Floats
    """From 0 at `first` to 1 at `last`. Before a cut it is over 1, so the motion carries on."""
    shown: Ints
    """(all frames, all channels): the first frame of each hold, and elsewhere the frame itself."""

    @classmethod
    def of(cls, values: Floats, fps: float) -> "Holds":
        """Find the holds of each channel of `values` (frames, n, ...) by itself."""
        flat = values.reshape(*values.shape[:2], prod(values.shape[2:]))
        frame, channel, keys = _between_keys(flat, max(LONGEST * fps, 3) + 1e-6)
        earlier, first, last, _ = keys
        before, velocity, after = (
            (flat[end, channel] - flat[start, channel]) / np.maximum(end - start, 1)[:, None]
            for start, end in pairwise(keys)
        )
        jumps = length(np.array([velocity, velocity - before, velocity - after])).min(0)
        fastest = np.maximum(length(before), length(after))
        is_cut = jumps > np.maximum(CUT_RATIO * length(before - after), 2 * fastest)
        start, end = np.where(is_cut, [earlier, first], [first, last])
        kept = end > start
        frame, channel, start, end, first = (
            each[kept] for each in (frame, channel, start, end, first)
        )
        shown = np.indices(values.shape[:2])[0]
        shown[frame, channel] = first
        return cls(frame, channel, start, end, (frame - start) / (end - start), shown)

    def filled(self, values: Floats) -> Floats:
        """`values` (frames, n, ...), interpolated linearly across each hold."""
        start, end = values[self.first, self.channels], values[self.last, self.channels]
        smooth = values.copy()
        smooth[self.frames, self.channels] = start + ((end - start).T * self.fractions).T
        return smooth

    def filled_matrices(self, matrices: Floats) -> Floats:
        """`filled` for transforms (frames, n, 4, 4), without shrinking their axes.

        A matrix stays held where interpolation would collapse an axis, as in a rotation near 180°.
        """
        smooth, held = self.filled(matrices), (self.frames, self.channels)
        sizes = self.filled(length(matrices[..., :3, :3].swapaxes(-1, -2)))[held]
        between = smooth[held]
        axes = between[:, :3, :3].swapaxes(1, 2)
        collapsed = (length(axes) - 0.5 * sizes).min(1) < 0
        axes[:] = unit(axes) * sizes[..., None]
        smooth[held] = np.where(collapsed[:, None, None], matrices[held], between)
        return smooth


def _between_keys(flat: Floats, longest: float) -> tuple[Ints, Ints, Ints]:
    """The frame and channel of each held value in `flat` (frames, n, k), and the keys around it.

    The keys are (4, held): two before and two after. An outer one repeats the inner one if they are
    more than `longest` frames apart.
    """
    count, frames = len(flat), np.arange(len(flat))[:, None]
    changes = np.abs(np.diff(flat, axis=0, prepend=flat[:1])).max(2, initial=0)
    is_key = changes > _STILL * np.abs(flat[0]).max(1, initial=1)
    previous = np.maximum.accumulate(frames * is_key)
    following = np.minimum.accumulate(np.where(is_key, frames, count)[::-1])[::-1]
    following = np.vstack([following[1:], np.full_like(previous[:1], count)])

    frame, channel = np.nonzero(~is_key & (following < count))
    first, last = previous[frame, channel], following[frame, channel]
    earlier, later = previous[np.maximum(first - 1, 0), channel], following[last, channel]
    earlier = np.where(first - earlier > longest, first, earlier)
    later = np.where((later - last > longest) | (later == count), last, later)
    # Motion that sets off from a long hold takes as long over its first step as over its second.
    is_long = last - first > longest
    first = np.where(is_long, 2 * last - later, first)
    earlier = np.where(is_long, first, earlier)
    # One channel may pause by itself in motion on ones, as a knee does when it is straight.
    all_pause = ~is_key.any(1)[frame] & (first > earlier) & (later > last)
    kept = (frame > first) & (all_pause | (first - earlier > 1) | (later - last > 1))
    return frame[kept], channel[kept], np.array([earlier, first, last, later])[:, kept]


def filled_matrices(matrices: Floats, fps: float) -> Floats:
    """Transforms (frames, n, 4, 4), each interpolated across its own holds."""
    return Holds.of(matrices, fps).filled_matrices(matrices)
