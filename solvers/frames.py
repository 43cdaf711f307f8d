"""The frame range of a bake, and the stepping of animation on twos or threes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..errors import SakugaError
from .math.arrays import Floats, Ints, length, unit

MAX_FRAMES = 100_000


@dataclass(frozen=True)
class FrameRange:
    """Frames `start` to `end` inclusive. The output changes only on every `step`-th frame."""

    start: int
    end: int
    fps: float
    step: int = 1
    lead: int = 0
    """The number of frames before the first whole step, which aligns a clip's steps with the
    scene's. It affects only the keys that are written."""

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise SakugaError(
                "The range ends ({}) before it starts ({}): swap them", self.end, self.start
            )
        if len(self) > MAX_FRAMES:
            raise SakugaError(
                "The range has {} frames: shorten it to {} or fewer",
                f"{len(self):,}",
                f"{MAX_FRAMES:,}",
            )

    def __len__(self) -> int:
        return self.end - self.start + 1

    @property
    def frames(self) -> range:
        return range(self.start, self.end + 1)

    @property
    def all(self) -> Ints:
        return np.arange(self.start, self.end + 1)

    @property
    def keyed(self) -> Ints:
        """The frames on which the output changes."""
        return np.union1d(self.start, np.arange(self.start + self.lead, self.end + 1, self.step))

    def within(self, frames: range) -> slice:
        """The slice that selects this range from an array that is sampled on `frames`."""
        return slice(self.start - frames.start, self.end - frames.start + 1)

    def inbetweened(self, values: Floats) -> Floats:
        """`values` (frames, ...), interpolated linearly across each step that holds them.

        This undoes the stepping of an input. A body that is animated on twos moves in jerks, which
        would shake its hair and hide its foot contacts.
        """
        smooth = np.array(values) if self.step > 1 else values
        for first, last in pairwise(self.keyed - self.start) if self.step > 1 else ():
            if (values[first + 1 : last] == values[first]).all():
                smooth[first:last] = np.linspace(values[first], values[last], last - first, False)
        return smooth

    def inbetweened_matrices(self, matrices: Floats) -> Floats:
        """`inbetweened` for transforms (frames, ..., 4, 4), without shrinking their axes.

        A matrix stays held where interpolation would collapse an axis, as in a rotation near 180°.
        """
        if self.step == 1:
            return matrices
        smooth = self.inbetweened(matrices)
        axes = smooth[..., :3, :3].swapaxes(-1, -2)
        sizes = self.inbetweened(length(matrices[..., :3, :3].swapaxes(-1, -2)))
        collapsed = (length(axes) < 0.5 * sizes).any(-1)
        axes[:] = unit(axes) * sizes[..., None]
        smooth[collapsed] = matrices[collapsed]
        smooth[self.keyed - self.start] = matrices[self.keyed - self.start]
        return smooth
