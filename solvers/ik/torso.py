"""Solves the spine and hips.

Each limb is a maximum-distance constraint from its root to its target, so the torso moves only when
a target is out of the limb's reach.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..math.arrays import Floats, length, turned
from . import ccd_fabrik, chain, jacobian
from .chain import ChainProblem
from .effectors import Effector, passes
from .tree import BoneTree, PositionGoal, TreeState
from .working_pose import WorkingPose

LEG_WEIGHT = 4.0
"""The weight of a leg's goal relative to others, so that feet stay planted when goals conflict."""


def solve(
    working: WorkingPose,
    effectors: Sequence[Effector],
    limbs: Sequence[list[int]],
    max_reaches: Sequence[Floats],
    method: Callable[[BoneTree, TreeState], TreeState],
    hips: int | None,
) -> None:
    """Rotate the bones of the effectors' chains that lie above their limbs, and move `hips`.

    For each effector, `limbs` has its limb's bones or [], and `max_reaches` that limb's length
    (frames,). `method` gives a first solution, which the Jacobian solver refines.
    """
    effectors = [effector.weighted(effector.place(working)) for effector in effectors]
    torso_chains = [
        effector.chain[: effector.chain.index(limb[0])] if limb else effector.chain
        for effector, limb in zip(effectors, limbs, strict=True)
    ]
    if not (bones := sorted({bone for torso_bones in torso_chains for bone in torso_bones})):
        return
    if is_one_chain := len(effectors) == 1 and not limbs[0] and len(bones) > 1 and bones[0] != hips:
        working.rotate(bones, ccd_fabrik.bend_into_arc(effectors[0].problem(working, bones)))

    for number in passes(working, effectors):
        goals = [
            _distance_limit(working, effector, limb, max_reach) if limb else effector.goal(working)
            for effector, limb, max_reach, torso_bones in zip(
                effectors, limbs, max_reaches, torso_chains, strict=True
            )
            if torso_bones
        ]
        tree = BoneTree.of(working, bones, goals, bones[0] == hips)
        state = tree.start
        if number == 0 and method is not jacobian.solve:
            frames = np.flatnonzero(tree.errors(state) > jacobian.TOLERANCE)
            if len(frames):
                subset = tree.at(frames)
                state.angles[frames], state.offset[frames] = method(subset, subset.start)
        tree.apply(jacobian.solve(tree, state), working, bones)

    for _ in passes(working, effectors) if is_one_chain else ():
        working.rotate(bones, _straighten_and_roll(effectors[0].problem(working, bones)))


def _distance_limit(
    working: WorkingPose, effector: Effector, limb: list[int], max_reach: Floats
) -> PositionGoal:
    """The goal that keeps the limb's root within `max_reach` of the effector's target."""
    skeleton, root = working.skeleton, working[limb[0]][:, :3, 3]
    # The limit loosens as the weight fades, so that other goals can move the torso freely.
    max_distance = max_reach * (1 + (1 - effector.weight) ** 4)
    is_leg = skeleton.hips is not None and any(
        leg in (limb[0], *skeleton.ancestors(limb[0])) for leg in skeleton.hips[1]
    )
    weight = effector.weight * (LEG_WEIGHT if is_leg else 1)
    return PositionGoal(int(skeleton.parents[limb[0]]), root, effector.target, max_distance, weight)


def _straighten_and_roll(problem: ChainProblem) -> Floats:
    """Delta rotations that roll a solved chain to its pole, and straighten one that falls short."""
    root, end = problem.joints[:, :1], problem.joints[:, -1]
    along = length(problem.bones).cumsum(1)
    straight = np.concatenate([root, root + problem.direction[:, None] * along[..., None]], 1)
    falls_short = length(problem.target - root[:, 0]) > (1 - 1e-5) * problem.reach
    deltas = chain.deltas_between(problem.joints, straight)
    deltas = np.where(falls_short[:, None, None, None], deltas, np.eye(3))
    reached = replace(problem, target=np.where(falls_short[:, None], problem.target, end))
    return chain.roll_to_pole(reached, turned(deltas[:, 0], problem.side))[:, None] @ deltas
