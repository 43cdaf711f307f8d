"""The frames of a bake."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..errors import SakugaError
from .math.arrays import Floats, Ints, length, unit

MAX_FRAMES = 100_000


@dataclass(frozen=True)
class FrameRange:
    """Frames `start` to `end`, both included, with the output held for `step` frames at a time."""

    start: int
    end: int
    fps: float
    step: int = 1
    lead: int = 0
    """For keys only: frames before the first whole step, so that a clip holds with the scene."""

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
        """Where the shot is among frames that cover it."""
        return slice(self.start - frames.start, self.end - frames.start + 1)

    def inbetweened(self, values: Floats) -> Floats:
        """Values (frames, ...) of an input that holds as the output will, made to flow again.

        A body on twos moves in jerks, which would shake its hair and hide its footfalls.
        """
        flowing = np.array(values) if self.step > 1 else values
        for first, last in pairwise(self.keyed - self.start) if self.step > 1 else ():
            if (values[first + 1 : last] == values[first]).all():
                flowing[first:last] = np.linspace(values[first], values[last], last - first, False)
        return flowing

    def inbetweened_matrices(self, matrices: Floats) -> Floats:
        """Their axes keep their lengths. Over a half turn, they stay held."""
        if self.step == 1:
            return matrices
        flowing = self.inbetweened(matrices)
        axes = flowing[..., :3, :3].swapaxes(-1, -2)
        sizes = self.inbetweened(length(matrices[..., :3, :3].swapaxes(-1, -2)))
        collapsed = (length(axes) < 0.5 * sizes).any(-1)
        axes[:] = unit(axes) * sizes[..., None]
        flowing[collapsed] = matrices[collapsed]
        flowing[self.keyed - self.start] = matrices[self.keyed - self.start]
        return flowing
