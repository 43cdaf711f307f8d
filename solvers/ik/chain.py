"""What the IK solvers take and give.

A solver works on all frames at once. It returns `turns`, (frames, bones, 3, 3): the whole rotation
of each bone, in the space of the joints.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, any_across, length, smoothstep, turned, unit

STRAIGHT = 0.01
"""A chain that bulges less than this part of its length says little about how it bends."""


@dataclass(frozen=True)
class ChainProblem:
    joints: Floats
    """(frames, bones + 1, 3): the root first, the effector last."""
    target: Floats
    """(frames, 3)."""
    bends_toward: Floats
    """(frames, 3): where the middle joints go if the chain is straight."""
    pole: Floats | None = None
    """(frames, 3): a place that the middle joints point at."""
    pole_weight: Floats | float = 1
    """(frames,): how much of the way they turn toward it."""
    hinge: Floats | None = None
    """(frames, 3): the unit axis that a limb flexes about. Zero where its plane tells that."""

    @cached_property
    def side(self) -> Floats:
        """The way that the chain bends now."""
        return bulge(self.joints, self.bends_toward)

    @cached_property
    def bones(self) -> Floats:
        return self.joints[:, 1:] - self.joints[:, :-1]

    @property
    def reach(self) -> Floats:
        return length(self.bones).sum(1)

    @cached_property
    def aim(self) -> Floats:
        """The unit direction from the root to the target, or to the effector if they coincide."""
        root = self.joints[:, 0]
        return unit(self.target - root + 1e-12 * (self.joints[:, -1] - root))


def joints_after(problem: ChainProblem, turns: Floats) -> Floats:
    root = problem.joints[:, :1]
    return np.concatenate([root, root + turned(turns, problem.bones).cumsum(1)], 1)


def turns_to(before: Floats, after: Floats) -> Floats:
    """Turns that take joints from one place to another, each bone swinging from its parent.

    No bone twists about its own axis relative to its parent.
    """
    old, new = np.diff(before, axis=1), np.diff(after, axis=1)
    turns = [np.eye(3)]
    for bone in range(old.shape[1]):
        turns.append(rotations.between(turned(turns[-1], old[:, bone]), new[:, bone]) @ turns[-1])
    return np.stack(turns[1:], 1)


def bulge(joints: Floats, otherwise: Floats) -> Floats:
    """The unit direction in which the middle joints leave the line from root to effector.

    As the chain straightens, this fades to `otherwise`.
    """
    axis = unit(joints[:, -1] - joints[:, 0])
    reach = length(np.diff(joints, axis=1)).sum(1)[:, None]
    away = across((joints[:, 1:-1] - joints[:, :1]).sum(1), axis) / (reach + TINY)
    if (length(away) > STRAIGHT).all():
        return unit(away)
    doubt = 1 - smoothstep(0, STRAIGHT, length(away))[:, None]
    hint = unit(across(otherwise, axis) + 1e-6 * any_across(axis))
    return unit(away + hint * doubt * STRAIGHT)


def roll_to_pole(problem: ChainProblem, bulges: Floats) -> Floats:
    """(frames, 3, 3): the roll about the line to the target that points `bulges` at the pole."""
    if problem.pole is None:
        return np.broadcast_to(np.eye(3), (len(bulges), 3, 3))
    aim, to_pole = problem.aim, problem.pole - problem.joints[:, 0]
    # A pole on the line says nothing, so the chain's own side takes over near it.
    doubt = 1 - smoothstep(0, 0.05, length(across(unit(to_pole), aim)))[:, None]
    wanted = across(unit(to_pole), aim) + 0.05 * doubt * bulges
    return rotations.about(aim, rotations.angle_about(aim, bulges, wanted) * problem.pole_weight)
