"""Gives a joint a longer fade than its join has, if that would turn it faster than the clips do.

A fist that opens or a back that straightens then takes its time, while the legs change gait at
once. Only the mean difference between the clips is faded slowly, so their swings stay in step.
"""

from collections.abc import Sequence

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Ints, dot, smoothstep, unit
from . import transforms
from .character import Character
from .joins import LONGEST_BLEND, MAX_STEP, Entry, Part

CALM_JOINT, CALM_FINGER = np.radians([45, 90])
"""Radians a second at which a joint may always turn, as one that is still in both clips must."""
_INTO_A_GESTURE = 0.5
"""Seconds of a clip that is no cycle, into which a fade may reach."""
_TRIED = 12


def applied(
    character: Character, entries: Sequence[Entry], parts: Sequence[Part], poses: Floats
) -> Floats:
    """The mixed poses (frames, moving bones, 10), with slower fades in the joins that choose their
    own length. The legs, and what carries them, are left to keep their contacts."""
    skeleton, poses = character.skeleton, poses.copy()
    poses[..., transforms.ROTATION] = rotations.continuous(poses[..., transforms.ROTATION])
    ends = [leg.bones[-1] if leg.toe is None else leg.toe for leg in character.legs]
    is_free = ~np.isin(character.bones, skeleton.carrying([character.hips, *ends]))
    is_free[character.carriers] = False
    hands = [bone for role, bone in character.roles.items() if role.startswith("hand")]
    fingers = [bone for hand in hands for bone in skeleton.subtree(hand)[1:]]
    calm = np.where(np.isin(character.bones, fingers), CALM_FINGER, CALM_JOINT)
    for number in range(1, len(parts)):
        old, new = parts[number - 1 : number + 1]
        limits = MAX_STEP * np.maximum(old.clip.largest_turns, new.clip.largest_turns)
        limits = np.maximum(limits, calm / new.clip.fps)
        is_fast = transforms.angles(poses[new.join]).max(0) > limits
        if not entries[number].blend and len(rows := np.flatnonzero(is_fast & is_free)):
            end = parts[number + 1].start if number + 1 < len(parts) else len(poses) - 1
            _slow_down(poses, rows, limits[rows], old, new, end)
    return poses


def _slow_down(poses: Floats, rows: Ints, limits: Floats, old: Part, new: Part, end: int) -> None:
    """Lengthen those rows' fades in place, each by as little as it takes, and not beyond `end`."""
    fps, first, last = new.clip.fps, new.join.start, new.join.stop - 1
    reach = [LONGEST_BLEND if each.clip.is_cycle else _INTO_A_GESTURE for each in (old, new)]
    earliest = min(max(old.start, new.start - round(reach[0] * fps)), first)
    latest = max(min(end, new.start + round(reach[1] * fps)), last)
    frames = np.arange(earliest, latest + 1.0)

    middle = poses[(first + last) // 2, rows]
    leaving = old.clip.at(old.clip.poses, old.times[-len(new.fade) :])[:, rows]
    entering = new.clip.at(new.clip.poses, new.times[: len(new.fade)])[:, rows]
    apart = transforms.aligned(entering, entering, middle)
    apart -= transforms.aligned(leaving, leaving, middle)
    apart = np.average(apart, 0, np.gradient(new.fade))

    own = np.multiply.outer(smoothstep(first, last, frames), apart)
    unfaded = poses[earliest : latest + 1, rows] - own
    slack, tried = _slack(unfaded, apart, limits), [unfaded + own]
    for more in np.linspace(0, max(LONGEST_BLEND * fps - (last - first), 0), _TRIED):
        before = min(max(more / 2, more - (latest - last)), first - earliest)
        even = smoothstep(first - before, min(last + more - before, latest), frames)
        fades = np.vstack([np.zeros(len(rows)), np.sqrt(np.diff(even))[:, None] * slack]).cumsum(0)
        tried.append(unfaded + (fades / fades[-1])[..., None] * apart)
    # What the joins before and after do is not held against this one.
    inside = slice(max(old.join.stop - 1 - earliest, 0), (last + latest) // 2 + 1 - earliest)
    steps = np.array([transforms.angles(each[inside]).max(0) for each in tried])
    chosen = (steps <= np.maximum(limits, 1.02 * steps.min(0))).argmax(0)
    found = np.array(tried)[chosen, :, np.arange(len(rows))]
    poses[earliest : latest + 1, rows] = found.swapaxes(0, 1)


def _slack(poses: Floats, apart: Floats, limits: Floats) -> Floats:
    """(frames - 1, rows): how much of `apart` each step has room for, within its limit.

    So an arm that has to unbend does that while its swing does not unbend it too.
    """
    steps, way = np.diff(poses[..., transforms.ROTATION], axis=0), apart[:, transforms.ROTATION]
    along, most = dot(steps, unit(way)), limits / 2  # A quaternion turns by half the angle.
    room = np.sqrt(np.maximum(along**2 + most**2 - dot(steps, steps), 0)) - along
    return np.clip(room, 0.02 * most, most)
