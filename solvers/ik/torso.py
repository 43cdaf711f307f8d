"""Solves all that is above the limbs.

To a trunk, an arm or leg is a rope of its length, which draws it only as far as the rope needs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..math.arrays import Floats, length, turned
from . import ccd_fabrik, chain, jacobian
from .chain import ChainProblem
from .effectors import Effector, passes
from .tree import PositionGoal, Tree, TreeState
from .working_pose import WorkingPose

STANDING = 4.0
"""How much more a leg's goal counts, so that feet stay down when not all can be had."""


def solve(
    posing: WorkingPose,
    aims: Sequence[Effector],
    arms: Sequence[list[int]],
    longest: Sequence[Floats],
    method: Callable[[Tree, TreeState], TreeState],
    hips: int | None,
) -> None:
    """Each aim has its limb in `arms`, or no bones, and that limb's reach in `longest`."""
    aims = [aim.weighed(aim.place(posing)) for aim in aims]
    above = [
        aim.chain[: aim.chain.index(arm[0])] if arm else aim.chain
        for aim, arm in zip(aims, arms, strict=True)
    ]
    if not (bones := sorted({bone for own in above for bone in own})):
        return
    if is_one_chain := len(aims) == 1 and not arms[0] and len(bones) > 1 and bones[0] != hips:
        posing.turn(bones, ccd_fabrik.bow(aims[0].problem(posing, bones)))

    for number in passes(posing, aims):
        pulls = [
            _rope(posing, aim, arm, most) if arm else aim.pull(posing)
            for aim, arm, most, own in zip(aims, arms, longest, above, strict=True)
            if own
        ]
        tree = Tree.of(posing, bones, pulls, bones[0] == hips)
        state = tree.start
        if number == 0 and method is not jacobian.solve:
            frames = np.flatnonzero(tree.misses(state) > jacobian.TOLERANCE)
            if len(frames):
                part = tree.at(frames)
                state.angles[frames], state.shift[frames] = method(part, part.start)
        tree.apply(jacobian.solve(tree, state), posing, bones)

    for _ in passes(posing, aims) if is_one_chain else ():
        posing.turn(bones, _tidied(aims[0].problem(posing, bones)))


def _rope(posing: WorkingPose, aim: Effector, limb: list[int], longest: Floats) -> PositionGoal:
    """What a limb asks of the trunk."""
    skeleton, root = posing.skeleton, posing[limb[0]][:, :3, 3]
    # As the weight fades, so does the goal's hold on a trunk that others move.
    slack = longest * (1 + (1 - aim.weight) ** 4)
    is_leg = skeleton.hips is not None and any(
        leg in (limb[0], *skeleton.ancestors(limb[0])) for leg in skeleton.hips[1]
    )
    weight = aim.weight * (STANDING if is_leg else 1)
    return PositionGoal(int(skeleton.parents[limb[0]]), root, aim.target, slack, weight)


def _tidied(problem: ChainProblem) -> Floats:
    """Turns that face a solved chain to its pole, and quite straighten one that falls short."""
    root, end = problem.joints[:, :1], problem.joints[:, -1]
    along = length(problem.bones).cumsum(1)
    straight = np.concatenate([root, root + problem.aim[:, None] * along[..., None]], 1)
    falls_short = length(problem.target - root[:, 0]) > (1 - 1e-5) * problem.reach
    turns = chain.turns_to(problem.joints, straight)
    turns = np.where(falls_short[:, None, None, None], turns, np.eye(3))
    reached = replace(problem, target=np.where(falls_short[:, None], problem.target, end))
    return chain.roll_to_pole(reached, turned(turns[:, 0], problem.side))[:, None] @ turns
