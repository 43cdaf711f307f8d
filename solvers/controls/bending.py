"""The nearest pose to a wanted one that a limb in Blender's IK can take. It bends as a hinge.

Joints are (3, frames, 3): the limb's root, middle and end.
"""

from typing import NamedTuple

import numpy as np

from .. import rotations
from ..arrays import Floats, across, cross, dot, length, smoothstep, turned, unit
from ..ik import hinges
from ..motion import tracks

STRAIGHT = 0.15
"""Radians of bend below which a limb's plane is told by its upper bone instead."""
OVERSTRETCHED = np.radians([10, 25])
"""From the backward bend that is given up, to the one that the limb rolls over to follow."""


class Bend(NamedTuple):
    """Shifts, (frames, 4, 4)."""

    plane: Floats
    upper: Floats
    lower: Floats


def plane_normal(joints: Floats, guess: Floats) -> Floats:
    """What a limb without a limit bends about: its plane's normal, or near straight the guess."""
    normal = cross(*unit(np.diff(joints, axis=0)))
    doubt = np.maximum(STRAIGHT - length(normal), 0)[:, None]
    normal *= np.where((doubt > 0) & (dot(normal, guess) < 0)[:, None], -1, 1)
    return unit(normal + unit(guess) * doubt)


def hinged(old: Floats, wanted: Floats, shift: Floats, axis: Floats, least: float) -> Bend:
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
    )
    aimed = rotations.about(line, roll) @ swing
    before, after = _frame(old[2] - old[0], axis), _frame(line, turned(aimed, carried))
    first, second = aimed @ shift[..., :3, :3], aimed @ flex @ shift[..., :3, :3]
    return Bend(
        about_point(after @ rotations.inverse(before), old[0], wanted[0]),
        about_point(first, old[0], wanted[0]),
        about_point(second, old[1], wanted[0] + turned(aimed, upper)),
    )


def _roll(angles: Floats, flexion: Floats, sideways: Floats) -> Floats:
    """The part of the angles, from the hinge's middle joint to the wanted one, that is followed.

    A limb that is well bent follows all of it, even backward. One that is nearly straight would
    twist a long way to move its middle joint very little, and so keeps its twist.
    """
    backward = np.sin(angles / 2) ** 4
    begins, ends = OVERSTRETCHED[:, None] * backward
    share = smoothstep(begins, np.maximum(ends, np.maximum(STRAIGHT, 4 * sideways)), flexion)
    # A part of +180° is not a part of -180°, so a limb keeps to one way round.
    for span in tracks.spans((share > 0) & (share < 1)):
        if np.abs(np.diff(angles[span])).max(initial=0) > np.pi:
            run = np.unwrap(angles[span])
            most = run[share[span].argmax()]
            angles[span] = run - 2 * np.pi * np.round(most / (2 * np.pi))
    return angles * share


def affine(axes: Floats, origin: Floats) -> Floats:
    matrices = np.zeros((*origin.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = axes, origin, 1
    return matrices


def about_point(turn: Floats, old: Floats, new: Floats) -> Floats:
    """The shifts that turn about a point, and take it from `old` to `new`."""
    return affine(turn, new - turned(turn, old))


def _frame(along: Floats, normal: Floats) -> Floats:
    y = unit(along)
    z = unit(across(normal, y))
    return np.stack([cross(y, z), y, z], -1)
