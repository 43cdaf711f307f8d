"""Finds the pose nearest to a wanted one that a limb can take under Blender's IK, as a hinge.

Joints are (3, frames, 3): the limb's root, middle and end, in armature space.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..ik import hinges
from ..math import filters, rotations
from ..math.arrays import (
    TINY,
    Floats,
    X,
    across,
    cross,
    dot,
    length,
    smoothstep,
    transformed,
    turned,
    unit,
)
from ..rig.skeleton import Skeleton
from .spaces import about_point

STRAIGHT = 0.15
"""Below this bend, in radians, a limb's plane is taken from its upper bone, not from its joints."""
HYPEREXTENSION = np.radians([10, 25])
"""A backward bend is ignored below the first angle. Above the second, the limb rolls to follow
it."""
TOLERANCE = np.radians(2.5)
"""How far half of a limb may point from its wanted direction, if that avoids twisting the limb."""
ROLL_FADE_FRAMES = 4
"""The number of frames over which a limb's roll fades once it has straightened."""


class Bend(NamedTuple):
    """The delta transforms (frames, 4, 4) of a limb's bend plane and of its two halves."""

    plane: Floats
    upper: Floats
    lower: Floats


def middle(rig: Skeleton, bones: Sequence[int]) -> int:
    """The index in `bones` of the bone at whose head the chain bends.

    It is the only bone whose IK limits make a hinge, or else the one half way along.
    """
    limited = [index for index in range(1, len(bones)) if hinges.limit_of(rig, bones[index])]
    return limited[0] if len(limited) == 1 else len(bones) // 2


def limit_hinge(rig: Skeleton, bones: Sequence[int]) -> hinges.Hinge | None:
    """The hinge at the chain's middle joint, if IK limits define one."""
    bone = bones[middle(rig, bones)]
    if len(bones) < 2 or not hinges.limit_of(rig, bone):
        return None
    return hinges.find(rig, bones[0], bone, rig.tails[bones[-1]])


def of_chain(
    rig: Skeleton,
    bones: Sequence[int],
    old_pose: Callable[[int], Floats],
    delta: Callable[[int], Floats],
    is_exact: bool,
) -> Bend:
    """The hinged pose of a chain that is nearest to the wanted pose.

    `old_pose` gives a bone's current pose, and `delta` its wanted delta transform. With `is_exact`,
    the halves then swing off the hinge as far as needed to match the wanted joints.
    """
    ends = [bones[0], bones[middle(rig, bones)], bones[-1]]
    rest = np.vstack([rig.heads[ends[:2]], rig.tails[ends[2]]])
    old = np.stack([*map(transformed, map(old_pose, ends), rig.local(np.array(ends), rest))])
    wanted = np.stack([*map(transformed, map(delta, ends), old)])
    if hinge := limit_hinge(rig, bones):
        axis = hinge.axes(old_pose(hinge.parent), *np.diff(old, axis=0))
    else:
        normal = cross(*unit(np.diff(rest, axis=0)))
        guess = rig.rest[bones[0], :3, :3].T @ unit(normal) if length(normal) > 1e-3 else X
        axis = _plane_normal(old, turned(old_pose(bones[0]), guess))
    plane, *halves = _fit_hinge(
        old, wanted, delta(bones[0]), axis, hinge.min_flexion if hinge else -np.inf
    )
    for half in range(2) if is_exact else ():
        now = turned(halves[half], old[half + 1] - old[half])
        rotation = rotations.between(now, wanted[half + 1] - wanted[half]) @ halves[half][:, :3, :3]
        halves[half] = about_point(rotation, old[half], wanted[half])
    return Bend(plane, *halves)


def _plane_normal(joints: Floats, guess: Floats) -> Floats:
    """The flexion axis of a limb without limits: its plane's normal, or `guess` when near
    straight."""
    normal = cross(*unit(np.diff(joints, axis=0)))
    guess_weight = np.maximum(STRAIGHT - length(normal), 0)[:, None]
    normal *= np.where((guess_weight > 0) & (dot(normal, guess) < 0)[:, None], -1, 1)
    return unit(normal + unit(guess) * guess_weight)


def _fit_hinge(
    old: Floats, wanted: Floats, delta: Floats, axis: Floats, min_flexion: float
) -> Bend:
    """Flex the limb about `axis` to the wanted ends, and roll it toward the wanted middle joint.

    `delta` is the wanted delta transform of the upper half.
    """
    upper, lower = turned(delta, np.diff(old, axis=0))
    carried, span = unit(turned(delta, axis)), wanted[2] - wanted[0]
    flex = hinges.flex_rotation(upper, lower, carried, length(span), min_flexion)
    lower, line = turned(flex, lower), unit(span)
    swing = rotations.between(upper + lower, line)
    roll = _roll(
        rotations.angle_about(line, turned(swing, upper), wanted[1] - wanted[0]),
        np.minimum(
            np.abs(hinges.flexion(upper, lower, carried)), hinges.bend(*np.diff(wanted, axis=0))
        ),
        hinges.sideways_bend(upper, lower, carried),
        _roll_tolerance(hinges.bend(upper, lower), hinges.bend(*np.diff(wanted, axis=0))),
    )
    aimed = rotations.about(line, roll) @ swing
    before, after = _frame(old[2] - old[0], axis), _frame(line, turned(aimed, carried))
    first, second = aimed @ delta[..., :3, :3], aimed @ flex @ delta[..., :3, :3]
    return Bend(
        about_point(after @ rotations.inverse(before), old[0], wanted[0]),
        about_point(first, old[0], wanted[0]),
        about_point(second, old[1], wanted[0] + turned(aimed, upper)),
    )


def _roll_tolerance(bend: Floats, wanted_bend: Floats) -> Floats:
    """The roll between two limbs with these bends at which their halves are `TOLERANCE` apart.

    It follows from the law of cosines, as each half leaves the end-to-end line by half the bend.
    """
    current, wanted = bend / 2, wanted_bend / 2
    return np.arccos(
        np.clip((current**2 + wanted**2 - TOLERANCE**2) / (2 * current * wanted + TINY), -1, 1)
    )


def _roll(angles: Floats, flexion: Floats, sideways: Floats, tolerance: Floats) -> Floats:
    """The roll to apply, given the `angles` from the hinge's middle joint to the wanted one.

    A well bent limb rolls by the full angle, even to bend backward. A nearly straight one would
    twist far to move its middle joint very little, and so does not roll. One that is modelled with
    a `sideways` bend starts to roll later, but omits no more than `tolerance`.
    """
    backward = np.sin(angles / 2) ** 4
    begins, ends = HYPEREXTENSION[:, None] * backward
    high, low = (
        smoothstep(begins, np.maximum(ends, straight), flexion)
        for straight in (STRAIGHT, np.maximum(STRAIGHT, 4 * sideways))
    )
    fraction = np.clip(1 - tolerance / (np.abs(angles) + TINY), low, high)
    # A loop is solved as the middle one of three, so that its ends still meet.
    period = len(angles) - 1
    if period > 1 and max(abs(each[0] - each[-1]) for each in (angles * fraction, flexion)) < 1e-3:
        frames = np.arange(3 * period + 1) % period
        return _smoothed_roll(angles[frames], fraction[frames])[period : 2 * period + 1]
    return _smoothed_roll(angles, fraction)


def _smoothed_roll(angles: Floats, fraction: Floats) -> Floats:
    """`angles` times `fraction`, smoothed so that a limb that is straight only briefly keeps its
    roll."""
    rolls = angles.copy()
    for gap in filters.spans(fraction < 1):
        around = slice(max(gap.start - 1, 0), gap.stop + 1)
        run, fractions = angles[around].copy(), fraction[around]
        # A fraction of +180° differs from that of -180°, so the limb keeps one roll direction.
        for span in filters.spans(fractions > 0) if np.ptp(run) > np.pi else ():
            unwrapped = np.unwrap(run[span])
            run[span] = unwrapped - 2 * np.pi * np.round(
                unwrapped[fractions[span].argmax()] / (2 * np.pi)
            )
        rolls[around] = filters.relaxed(run * fractions, ROLL_FADE_FRAMES * (1 - fractions))
    return rolls


def _frame(along: Floats, normal: Floats) -> Floats:
    """The rotation with its Y axis on `head_tail` and its Z axis nearest to `normal`."""
    y = unit(along)
    z = unit(across(normal, y))
    return np.stack([cross(y, z), y, z], -1)
