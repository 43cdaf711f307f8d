"""Makes a character who grows from nothing, or shrinks away, keep her full size for a simulation.

Hair then swings in proportion at every size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, inverted, mean_scale
from .skeleton import Motion

SMALLEST = 1e-3
"""Below this fraction of her full size, a frame's matrices are too inexact to be used."""


class Growth(NamedTuple):
    """For each frame, the nearest on which she has a size, and what enlarges her to the full."""

    frames: Ints
    matrices: Floats
    """(frames, 4, 4)."""

    @classmethod
    def of(cls, sizes: Floats, pivots: Floats) -> "Growth | None":
        """From her scale and its centre on each frame. None if she never loses half her size."""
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
    def of_object(cls, world: Floats) -> "Growth | None":
        return cls.of(mean_scale(world), world[:, :3, 3])


def at_full_size(motion: Motion) -> Motion:
    return undone(motion)[0]


def undone(motion: Motion) -> tuple[Motion, Growth | None]:
    """The motion at full size, and the growth in the world of what she wears, if she grows.

    She may be scaled as an object, about its origin, or by a root bone, about its head.
    """
    frames: Ints = np.arange(len(motion.pose))
    matrices: Floats = np.eye(4)
    if by_object := Growth.of_object(motion.world):
        frames, matrices = by_object
        motion = motion.at(frames).placed(matrices)
    scales = mean_scale(motion.pose)
    root = int(np.argmax(scales.min(0) < scales.max(0) / 2))
    if by_bone := Growth.of(np.median(scales, 1), motion.pose[:, root, :3, 3]):
        motion, frames = motion.at(by_bone.frames), frames[by_bone.frames]
        motion = replace(motion, pose=by_bone.matrices[:, None] @ motion.pose)
        before = matrices[by_bone.frames] if by_object else matrices
        matrices = motion.world @ by_bone.matrices @ inverted(motion.world) @ before
    return motion, Growth(frames, matrices) if by_object or by_bone else None
