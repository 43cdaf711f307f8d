"""The nearest pose to a wanted one that a limb in Blender's IK can take. It bends as a hinge.

Joints are (3, frames, 3): the limb's root, middle and end.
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
"""Radians of bend below which a limb's plane is told by its upper bone instead."""
OVERSTRETCHED = np.radians([10, 25])
"""From the backward bend that is given up, to the one that the limb rolls over to follow."""
TOLERANCE = np.radians(2.5)
"""How far a half of a limb may point from where it is wanted, to spare the limb a twist."""
LINGER = 4
"""Frames over which a limb that has straightened gives up its roll."""


class Bend(NamedTuple):
    """Shifts, (frames, 4, 4)."""

    plane: Floats
    upper: Floats
    lower: Floats


def middle(rig: Skeleton, bones: Sequence[int]) -> int:
    """The place of the bone that bends a chain: the only one that limits make a hinge, or else
    the one half way along."""
    limited = [place for place in range(1, len(bones)) if hinges.limit_of(rig, bones[place])]
    return limited[0] if len(limited) == 1 else len(bones) // 2


def limit(rig: Skeleton, bones: Sequence[int]) -> hinges.Hinge | None:
    """The hinge that IK limits make of the chain's middle joint."""
    bone = bones[middle(rig, bones)]
    if len(bones) < 2 or not hinges.limit_of(rig, bone):
        return None
    return hinges.find(rig, bones[0], bone, rig.tails[bones[-1]])


def of_chain(
    rig: Skeleton,
    bones: Sequence[int],
    old_pose: Callable[[int], Floats],
    shift: Callable[[int], Floats],
    is_exact: bool,
) -> Bend:
    """From the bones' present poses, and the shifts that are wanted for them.

    With `is_exact`, the halves then swing off the hinge, as far as the wanted joints need.
    """
    ends = [bones[0], bones[middle(rig, bones)], bones[-1]]
    rest = np.vstack([rig.heads[ends[:2]], rig.tails[ends[2]]])
    old = np.stack([*map(transformed, map(old_pose, ends), rig.local(np.array(ends), rest))])
    wanted = np.stack([*map(transformed, map(shift, ends), old)])
    if hinge := limit(rig, bones):
        axis = hinge.axes(old_pose(hinge.carrier), *np.diff(old, axis=0))
    else:
        normal = cross(*unit(np.diff(rest, axis=0)))
        guess = rig.rest[bones[0], :3, :3].T @ unit(normal) if length(normal) > 1e-3 else X
        axis = _plane_normal(old, turned(old_pose(bones[0]), guess))
    plane, *halves = _hinged(old, wanted, shift(bones[0]), axis, hinge.least if hinge else -np.inf)
    for half in range(2) if is_exact else ():
        now = turned(halves[half], old[half + 1] - old[half])
        turn = rotations.between(now, wanted[half + 1] - wanted[half]) @ halves[half][:, :3, :3]
        halves[half] = about_point(turn, old[half], wanted[half])
    return Bend(plane, *halves)


def _plane_normal(joints: Floats, guess: Floats) -> Floats:
    """What a limb without a limit bends about: its plane's normal, or near straight the guess."""
    normal = cross(*unit(np.diff(joints, axis=0)))
    doubt = np.maximum(STRAIGHT - length(normal), 0)[:, None]
    normal *= np.where((doubt > 0) & (dot(normal, guess) < 0)[:, None], -1, 1)
    return unit(normal + unit(guess) * doubt)


def _hinged(old: Floats, wanted: Floats, shift: Floats, axis: Floats, least: float) -> Bend:
    """The limb is flexed about its `axis` until its ends are on the wanted ones, and then rolled
    toward the wanted middle joint. `shift` is the one that is wanted for the upper half."""
    upper, lower = turned(shift, np.diff(old, axis=0))
    carried, span = unit(turned(shift, axis)), wanted[2] - wanted[0]
    flex = hinges.flexed(upper, lower, carried, length(span), least)
    lower, line = turned(flex, lower), unit(span)
    swing = rotations.between(upper + lower, line)
    roll = _roll(
        rotations.angle_about(line, turned(swing, upper), wanted[1] - wanted[0]),
        np.minimum(
            np.abs(hinges.flexion(upper, lower, carried)), hinges.bend(*np.diff(wanted, axis=0))
        ),
        hinges.sideways_bend(upper, lower, carried),
        _spare_roll(hinges.bend(upper, lower), hinges.bend(*np.diff(wanted, axis=0))),
    )
    aimed = rotations.about(line, roll) @ swing
    before, after = _frame(old[2] - old[0], axis), _frame(line, turned(aimed, carried))
    first, second = aimed @ shift[..., :3, :3], aimed @ flex @ shift[..., :3, :3]
    return Bend(
        about_point(after @ rotations.inverse(before), old[0], wanted[0]),
        about_point(first, old[0], wanted[0]),
        about_point(second, old[1], wanted[0] + turned(aimed, upper)),
    )


def _spare_roll(bend: Floats, wanted_bend: Floats) -> Floats:
    """The angle between the planes of two limbs so bent at which their halves are `TOLERANCE`
    apart, by the law of cosines. Each half leaves the line between the ends by half the bend."""
    own, other = bend / 2, wanted_bend / 2
    return np.arccos(np.clip((own**2 + other**2 - TOLERANCE**2) / (2 * own * other + TINY), -1, 1))


def _roll(angles: Floats, flexion: Floats, sideways: Floats, spare: Floats) -> Floats:
    """The part of the angles, from the hinge's middle joint to the wanted one, that is followed.

    A limb that is well bent follows all of it, even backward. One that is nearly straight would
    twist a long way to move its middle joint very little, and so keeps its twist. One that is
    modelled with a `sideways` bend keeps it for longer, but leaves out no more than `spare`.
    """
    backward = np.sin(angles / 2) ** 4
    begins, ends = OVERSTRETCHED[:, None] * backward
    most, least = (
        smoothstep(begins, np.maximum(ends, straight), flexion)
        for straight in (STRAIGHT, np.maximum(STRAIGHT, 4 * sideways))
    )
    share = np.clip(1 - spare / (np.abs(angles) + TINY), least, most)
    # A loop is solved as the middle one of three, so that its ends still meet.
    period = len(angles) - 1
    if period > 1 and max(abs(each[0] - each[-1]) for each in (angles * share, flexion)) < 1e-3:
        frames = np.arange(3 * period + 1) % period
        return _eased(angles[frames], share[frames])[period : 2 * period + 1]
    return _eased(angles, share)


def _eased(angles: Floats, share: Floats) -> Floats:
    """That share of the angles. A limb that is straight only briefly keeps the roll that it had."""
    eased = angles.copy()
    for gap in filters.spans(share < 1):
        around = slice(max(gap.start - 1, 0), gap.stop + 1)
        run, shares = angles[around].copy(), share[around]
        # A part of +180° is not a part of -180°, so the limb keeps to one way round.
        for span in filters.spans(shares > 0) if np.ptp(run) > np.pi else ():
            whole = np.unwrap(run[span])
            run[span] = whole - 2 * np.pi * np.round(whole[shares[span].argmax()] / (2 * np.pi))
        eased[around] = filters.relaxed(run * shares, LINGER * (1 - shares))
    return eased


def _frame(along: Floats, normal: Floats) -> Floats:
    y = unit(along)
    z = unit(across(normal, y))
    return np.stack([cross(y, z), y, z], -1)
