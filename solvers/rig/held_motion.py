"""Fills in the holds of a motion. The object and each bone may be held by themselves."""

from dataclasses import replace

import numpy as np

from .. import holds
from ..math.arrays import Floats, Ints, inverted, mean_scale
from .skeleton import Motion


def filled(motion: Motion, fps: float) -> tuple[Motion, Ints]:
    """The motion without its holds, and for each frame the one whose pose it shows.

    A frame shows an earlier one only where the whole pose is held.
    """
    every_bone, count = np.arange(motion.pose.shape[1]), len(motion.pose)
    motion = replace(motion, world=holds.filled_matrices(motion.world[:, None], fps)[:, 0])
    # Most bones only follow their parents. A few frames tell which ones a constraint moves.
    some = _in_parents(motion.at(slice(None, None, count // 16 + 1)), every_bone)
    is_keyed = (motion.basis != motion.basis[0]).any((0, 2, 3))
    moving = np.flatnonzero(is_keyed | (np.ptp(some, axis=0).max((1, 2)) > 1e-3))
    found = holds.Holds.of(own := _in_parents(motion, moving), fps)
    if not len(found.frames):
        return motion, np.arange(count)
    relative = _in_parents(motion, every_bone)
    relative[:, moving] = found.filled_matrices(own)
    shown = holds.Holds.of(motion.pose[:, None], fps).shown[:, 0]
    return replace(motion, pose=motion.skeleton.absolute(relative)), shown


def _in_parents(motion: Motion, bones: Ints) -> Floats:
    """The poses (frames, bones, 4, 4) in their parents' spaces."""
    above = motion.skeleton.parents[bones]
    parents = motion.pose[:, above].astype(float)
    parents[(above < 0) | (mean_scale(parents) < 1e-6)] = np.eye(4)
    return inverted(parents) @ motion.pose[:, bones]
