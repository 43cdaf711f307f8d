"""The input of the chain solvers, and the geometry that they share.

A chain solver works on all frames at once, and returns delta rotations (frames, bones, 3, 3). Each
is a bone's whole change, including what it inherits, in the space of the joints.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, any_across, length, smoothstep, turned, unit

STRAIGHT = 0.01
"""A chain that bulges by less than this fraction of its length has no reliable bend direction."""


@dataclass(frozen=True)
class ChainProblem:
    """A chain of joints whose last is to reach a target. All vectors are in one space."""

    joints: Floats
    """(frames, bones + 1, 3): the root first, the effector last."""
    target: Floats
    """(frames, 3)."""
    bends_toward: Floats
    """(frames, 3): the direction in which the middle joints move if the chain starts straight."""
    pole: Floats | None = None
    """(frames, 3): a position for the middle joints to point at."""
    pole_weight: Floats | float = 1
    """(frames,): the fraction of the roll toward the pole that is applied."""
    hinge: Floats | None = None
    """(frames, 3): the unit axis that a limb flexes about. Where it is zero, the limb bends in its
    current plane."""

    @cached_property
    def side(self) -> Floats:
        """(frames, 3): the unit direction in which the chain currently bends."""
        return bulge(self.joints, self.bends_toward)

    @cached_property
    def bones(self) -> Floats:
        """(frames, bones, 3): the vector from each joint to the next."""
        return self.joints[:, 1:] - self.joints[:, :-1]

    @property
    def reach(self) -> Floats:
        """(frames,): the chain's length."""
        return length(self.bones).sum(1)

    @cached_property
    def direction(self) -> Floats:
        """The unit direction from the root to the target, or to the effector if they coincide."""
        root = self.joints[:, 0]
        return unit(self.target - root + 1e-12 * (self.joints[:, -1] - root))


def joints_after(problem: ChainProblem, deltas: Floats) -> Floats:
    """The joint positions after applying a solver's delta rotations."""
    root = problem.joints[:, :1]
    return np.concatenate([root, root + turned(deltas, problem.bones).cumsum(1)], 1)


def deltas_between(before: Floats, after: Floats) -> Floats:
    """The delta rotations that take the joints from the positions `before` to `after`.

    Each bone swings without twisting relative to its parent.
    """
    old, new = np.diff(before, axis=1), np.diff(after, axis=1)
    deltas = [np.eye(3)]
    for bone in range(old.shape[1]):
        deltas.append(
            rotations.between(turned(deltas[-1], old[:, bone]), new[:, bone]) @ deltas[-1]
        )
    return np.stack(deltas[1:], 1)


def bulge(joints: Floats, otherwise: Floats) -> Floats:
    """The unit direction in which the middle joints leave the line from root to effector.

    As the chain straightens, this fades to `otherwise`.
    """
    axis = unit(joints[:, -1] - joints[:, 0])
    reach = length(np.diff(joints, axis=1)).sum(1)[:, None]
    away = across((joints[:, 1:-1] - joints[:, :1]).sum(1), axis) / (reach + TINY)
    if (length(away) > STRAIGHT).all():
        return unit(away)
    fallback_weight = 1 - smoothstep(0, STRAIGHT, length(away))[:, None]
    hint = unit(across(otherwise, axis) + 1e-6 * any_across(axis))
    return unit(away + hint * fallback_weight * STRAIGHT)


def roll_to_pole(problem: ChainProblem, bulges: Floats) -> Floats:
    """(frames, 3, 3): the roll about the root-to-target line that points `bulges` at the pole."""
    if problem.pole is None:
        return np.broadcast_to(np.eye(3), (len(bulges), 3, 3))
    direction, to_pole = problem.direction, problem.pole - problem.joints[:, 0]
    # A pole on that line gives no direction, so near it the chain's current bend takes over.
    fallback_weight = 1 - smoothstep(0, 0.05, length(across(unit(to_pole), direction)))[:, None]
    wanted = across(unit(to_pole), direction) + 0.05 * fallback_weight * bulges
    return rotations.about(
        direction, rotations.angle_about(direction, bulges, wanted) * problem.pole_weight
    )
