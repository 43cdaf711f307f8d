"""Where a shot is cut into takes, and how the limbs come to the first pose of each."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, length, smoothstep
from ..rig.skeleton import Motion

LEAD_IN = 0.35
"""Seconds in which the limbs go from rest to their first pose, lifting what hangs over them."""
JUMP, SPIN = 0.5, np.radians(60)
"""A frame that moves or turns this much more than both its neighbours is a teleport."""


def takes(places: Floats, holder: Floats, resets: Bools) -> list[slice]:
    """The runs of frames between teleports and resets. Each is simulated by itself.

    `places` (frames, 3) is where the pins are, and `holder` (frames, 4, 4) what turns them.
    """
    moves, facing = np.diff(places, axis=0), rotations.orthonormal(holder)
    cosines = (np.einsum("fij,fij->f", facing[1:], facing[:-1]) - 1) / 2
    turns = np.arccos(np.clip(cosines, -1, 1))[:, None]

    def sudden(changes: Floats, limit: float) -> Bools:
        padded = np.pad(changes, ((1, 1), (0, 0)), "reflect" if len(changes) > 1 else "constant")
        return np.minimum(length(changes - padded[2:]), length(changes - padded[:-2])) > limit

    cuts = sudden(moves, JUMP) & (length(moves) > JUMP) | sudden(turns, SPIN) & (turns[:, 0] > SPIN)
    cuts |= np.diff(resets)
    bounds = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(places)]
    return [slice(start, stop) for start, stop in pairwise(bounds) if not resets[start]]


def easing(fps: float) -> Floats:
    """How much of the rest pose is left on each frame of a lead-in."""
    count = max(round(LEAD_IN * fps), 2)
    return 1 - smoothstep(0, count - 1, np.arange(float(count)))


def from_rest(motion: Motion, frame: int, held: Iterable[int], amount: Floats) -> Floats:
    """(amounts, bones, 4, 4) in the world: the frame's pose, with that much of the rest pose.

    Starting in a kick would start with the leg through the skirt. `held` bones keep their pose.
    """
    skeleton = motion.skeleton
    posed = skeleton.relative(motion.pose[frame].astype(float))
    back = rotations.orthonormal(skeleton.relative(skeleton.rest))
    back = back @ rotations.inverse(rotations.orthonormal(posed))
    back[list(held)] = np.eye(3)
    eased = np.repeat(posed[None], len(amount), 0)
    eased[..., :3, :3] = rotations.partly(back, amount[:, None]) @ posed[:, :3, :3]
    return motion.world[frame] @ skeleton.absolute(eased)
