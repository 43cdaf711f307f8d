"""Splits a frame range at teleports, and builds the lead-in poses that start each piece."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, length, smoothstep
from ..rig.skeleton import Motion

LEAD_IN = 0.35
"""The seconds in which limbs move from rest to their first pose, lifting what hangs over them."""
TELEPORT_DISTANCE, TELEPORT_ANGLE = 0.5, np.radians(60)
"""A teleport is a step between frames that exceeds this, and differs as much from both neighbours.
"""


def takes(positions: Floats, matrices: Floats, resets: Bools) -> list[slice]:
    """The runs of frames between teleports, each of which is simulated separately.

    `positions` (frames, 3) is the centre of the pins, and `matrices` (frames, 4, 4) give their
    rotation. Frames on which `resets` is true belong to no run.
    """
    moves, facing = np.diff(positions, axis=0), rotations.orthonormal(matrices)
    cosines = (np.einsum("fij,fij->f", facing[1:], facing[:-1]) - 1) / 2
    angles = np.arccos(np.clip(cosines, -1, 1))[:, None]

    def sudden(changes: Floats, limit: float) -> Bools:
        padded = np.pad(changes, ((1, 1), (0, 0)), "reflect" if len(changes) > 1 else "constant")
        differences = np.array([changes, changes - padded[2:], changes - padded[:-2]])
        return length(differences).min(0) > limit

    breaks = sudden(moves, TELEPORT_DISTANCE) | sudden(angles, TELEPORT_ANGLE) | np.diff(resets)
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(positions)]
    return [slice(start, stop) for start, stop in pairwise(bounds) if not resets[start]]


def easing(fps: float) -> Floats:
    """The weight of the rest pose on each frame of a lead-in, which eases from 1 to 0."""
    count = max(round(LEAD_IN * fps), 2)
    return 1 - smoothstep(0, count - 1, np.arange(float(count)))


def from_rest(motion: Motion, frame: int, fixed_bones: Iterable[int], amount: Floats) -> Floats:
    """World matrices (amounts, bones, 4, 4) of the pose on `frame`, blended toward the rest pose.

    Each `amount` is a weight of the rest rotations; `fixed_bones` keep their pose. Without this
    lead-in, a motion that starts in a kick would start with the leg through the skirt.
    """
    skeleton = motion.skeleton
    posed = skeleton.relative(motion.pose[frame].astype(float))
    to_rest = rotations.orthonormal(skeleton.relative(skeleton.rest))
    to_rest = to_rest @ rotations.inverse(rotations.orthonormal(posed))
    to_rest[list(fixed_bones)] = np.eye(3)
    blended = np.repeat(posed[None], len(amount), 0)
    blended[..., :3, :3] = rotations.partly(to_rest, amount[:, None]) @ posed[:, :3, :3]
    return motion.world[frame] @ skeleton.absolute(blended)
