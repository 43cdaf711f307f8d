"""Makes a character who grows from nothing, or shrinks away, keep her full size for a simulation.

Hair then swings in proportion at every size.
"""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, mean_scale
from .skeleton import Motion

SMALLEST = 1e-3
"""Below this fraction of her full size, a frame's matrices are too inexact to be used."""


class Growth(NamedTuple):
    """For each frame, the nearest on which she has a size, and what enlarges her to the full."""

    frames: Ints
    matrices: Floats
    """(frames, 4, 4), from the world to the world."""

    @classmethod
    def of(cls, sizes: Floats, pivots: Floats) -> "Growth | None":
        """From her scale and position on each frame. None if she never loses half her size."""
        if not sizes.min() < sizes.max() / 2:
            return None
        usable = np.flatnonzero(sizes > SMALLEST * sizes.max())
        frames = usable[np.searchsorted((usable[1:] + usable[:-1]) / 2, np.arange(len(sizes)))]
        factors = (sizes.max() / sizes[frames])[:, None]
        matrices = np.tile(np.eye(4), (len(frames), 1, 1))
        matrices[:, :3, :3] *= factors[..., None]
        matrices[:, :3, 3] = pivots[frames] * (1 - factors)
        return cls(frames, matrices)

    @classmethod
    def of_motion(cls, motion: Motion) -> "Growth | None":
        """She may be scaled as an object, about its origin, or by a root bone, about its head."""
        bones = np.median(mean_scale(motion.pose), 1)
        root = int(np.argmin(mean_scale(motion.pose).min(0) > bones.max() / 2))
        by_bone = bones.min() < bones.max() / 2
        pivots = motion.to_world([root])[:, 0] if by_bone else motion.world
        return cls.of(mean_scale(motion.world) * bones, pivots[:, :3, 3])

    def undone(self, world: Floats) -> Floats:
        """World matrices (frames, 4, 4) of something that grows with her, at the full size."""
        return self.matrices @ world[self.frames]

    def undone_in(self, motion: Motion) -> Motion:
        return motion.at(self.frames).placed(self.matrices)


def at_full_size(motion: Motion) -> Motion:
    growth = Growth.of_motion(motion)
    return growth.undone_in(motion) if growth else motion
