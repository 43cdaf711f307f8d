"""The frames of a bake."""

from dataclasses import dataclass

import numpy as np

from ..errors import SakugaError
from .arrays import Ints

MOST_FRAMES = 100_000


@dataclass(frozen=True)
class Shot:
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
                f"The range ends ({self.end}) before it starts ({self.start}): swap them"
            )
        if len(self) > MOST_FRAMES:
            raise SakugaError(
                f"The range has {len(self):,} frames: shorten it to {MOST_FRAMES:,} or fewer"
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
