"""Joins or splits a frame range at its cuts, and builds the lead-in poses that start each piece."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ..holds import CUT_RATIO
from ..math import rotations
from ..math.arrays import Bools, Floats, Z, length, smoothstep, transformed
from ..rig.skeleton import Motion

LEAD_IN = 0.35
"""The seconds in which limbs move from rest to their first pose, lifting what hangs over them."""
SMALLEST_CUT = 0.08
"""In metres. A turn counts as far as it moves points that are `_ARM` from the pins."""
CERTAIN_CUT = 0.5
"""A jump of this many metres is a cut even if the motion around it is rough."""
_ARM = 0.4


def takes(positions: Floats, matrices: Floats, resets: Bools) -> list[slice]:
    """The runs of frames between cuts, each of which is simulated separately.

    `positions` (frames, 3) is the centre of the pins, and `matrices` (frames, n, 4, 4) are those of
    the bones that carry them. Frames on which `resets` is true belong to no run.
    """
    breaks = _are_cuts(positions, matrices) | np.diff(resets)
    bounds = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(positions)]
    return [slice(start, stop) for start, stop in pairwise(bounds) if not resets[start]]


def joining(positions: Floats, matrices: Floats, limbs: Floats) -> Floats | None:
    """World transforms (frames, 4, 4) that undo the cuts that only move and turn her on the spot.

    The swing then carries on across those. `limbs` (frames, m, 3) are points that tell whether her
    pose changes too, and the other arguments are those of `takes`. Without such a cut it is None.
    """
    found, axes = None, rotations.orthonormal(matrices)
    points = np.concatenate([positions[:, None], limbs], 1)
    for frame in (np.flatnonzero(_are_cuts(positions, matrices)) + 1).tolist():
        before, earlier = frame - 1, max(frame - 2, 0)
        expected = 2 * points[before] - points[earlier]
        turn = ((2 * axes[before] - axes[earlier]) @ rotations.inverse(axes[frame])).sum(0)
        undo = np.eye(4)
        undo[:3, :3] = rotations.about(
            Z, np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
        )
        undo[:3, 3] = expected[0] - undo[:3, :3] @ positions[frame]
        if length(transformed(undo, points[frame]) - expected).max() < 2 * SMALLEST_CUT:
            found = np.tile(np.eye(4), (len(positions), 1, 1)) if found is None else found
            found[frame:] = found[frame] @ undo
    return found


def _are_cuts(positions: Floats, matrices: Floats) -> Bools:
    """For each step from one frame to the next, whether it is a cut.

    A cut stands alone: it is unlike the steps before and after it, by much more than those differ
    among themselves. Fast motion has several large steps in a row.
    """
    axes = rotations.orthonormal(matrices).reshape(len(matrices), -1)
    places = np.hstack([positions, axes * (_ARM / np.sqrt(3 * matrices.shape[1]))])
    steps = np.diff(places, axis=0)
    if len(steps) > 2:
        padded = np.vstack([steps[[2, 1]], steps, steps[[-2, -3]]])
    else:
        padded = np.pad(steps, ((2, 2), (0, 0)))
    earlier, before, after, later = (padded[each : each + len(steps)] for each in (0, 1, 3, 4))
    jumps = length(np.array([steps, steps - before, steps - after])).min(0)
    roughness = np.median(length(np.array([earlier - before, before - after, after - later])), 0)
    return jumps > np.clip(CUT_RATIO * roughness, SMALLEST_CUT, CERTAIN_CUT)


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
