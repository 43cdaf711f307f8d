"""Finds animation that is keyed on twos, threes or fours, and fills in the motion between its keys.

A body that is held and then jumps would shake its hair, or be taken to teleport.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from .math.arrays import Bools, Floats, Ints, length, unit

LONGEST = 1 / 6
"""The longest hold, in seconds. After a longer one, the next pose is a cut."""
CUT_RATIO = 4
"""A change that is this many times as large as those before and after it is a cut."""
_STILL = 1e-5


class Holds(NamedTuple):
    """For each frame of each channel, the two keys that it lies between. All are (frames, n)."""

    first: Ints
    last: Ints
    fraction: Floats
    """From 0 at `first` to 1 at `last`. It is 0 wherever nothing is held."""

    @classmethod
    def of(cls, values: Floats, fps: float) -> "Holds":
        """Find the holds of each channel of `values` (frames, n, ...) by itself."""
        count, frames = len(values), np.arange(len(values))[:, None]
        flat = values.reshape(*values.shape[:2], prod(values.shape[2:]))
        changes = np.abs(np.diff(flat, axis=0, prepend=flat[:1])).max(2, initial=0)
        is_key = changes > _STILL * np.abs(flat[0]).max(1, initial=1)
        first = np.maximum.accumulate(frames * is_key)
        at_or_after = np.minimum.accumulate(np.where(is_key, frames, count)[::-1])[::-1]
        last = np.vstack([at_or_after[1:], np.full_like(first[:1], count)])
        is_short = (last - first <= max(LONGEST * fps, 3) + 1e-6) & (last < count)
        last = np.minimum(last, count - 1)

        def beside(table: Floats) -> Floats:
            """The larger of the values between the two keys before, and the two keys after."""
            before = np.take_along_axis(table, np.maximum(first - 1, 0), 0) * (first > 0)
            return np.maximum(before, np.take_along_axis(table, last, 0))

        steps = np.take_along_axis(changes, last, 0) * is_short
        # One channel may pause by itself in motion on ones, as a knee does when it is straight.
        all_pause = ~is_key.any(1)[:, None] & (first > 0)
        is_stepped = all_pause | (beside(steps * (last - first > 1)) > 0)
        is_held = is_short & is_stepped & (steps < CUT_RATIO * beside(steps))
        return cls(first, last, is_held * (frames - first) / np.maximum(last - first, 1))

    @property
    def held(self) -> Bools:
        return self.fraction > 0

    @property
    def shown(self) -> Ints:
        """The frame that each shows: the first of its hold, or else itself."""
        return np.where(self.held, self.first, np.arange(len(self.first))[:, None])

    def filled(self, values: Floats) -> Floats:
        """`values` (frames, n, ...), interpolated linearly across each hold."""
        frame, channel = np.nonzero(self.held)
        start, end = (values[keys[frame, channel], channel] for keys in (self.first, self.last))
        smooth = values.copy()
        smooth[frame, channel] = start + ((end - start).T * self.fraction[frame, channel]).T
        return smooth

    def filled_matrices(self, matrices: Floats) -> Floats:
        """`filled` for transforms (frames, n, 4, 4), without shrinking their axes.

        A matrix stays held where interpolation would collapse an axis, as in a rotation near 180°.
        """
        smooth, held = self.filled(matrices), self.held
        sizes = self.filled(length(matrices[..., :3, :3].swapaxes(-1, -2)))[held]
        between = smooth[held]
        axes = between[:, :3, :3].swapaxes(1, 2)
        collapsed = (length(axes) - 0.5 * sizes).min(1) < 0
        axes[:] = unit(axes) * sizes[..., None]
        smooth[held] = np.where(collapsed[:, None, None], matrices[held], between)
        return smooth


def filled_matrices(matrices: Floats, fps: float) -> Floats:
    """Transforms (frames, n, 4, 4), each interpolated across its own holds."""
    return Holds.of(matrices, fps).filled_matrices(matrices)
