"""Brings points on a skeleton to their targets, with any solver and on all frames at once.

The trunk goes first. Each limb then bends at its one joint, the way it was bending, and least
squares wins back what joint limits took.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, length
from . import SOLVERS, chain, continuity, flip_blending, jacobian, limbs, torso, two_bone
from .chain import ChainProblem
from .effectors import Effector, passes
from .stretching import Stretch
from .tree import Tree
from .working_pose import WorkingPose


def reach(
    posing: WorkingPose, aims: Sequence[Effector], solver: str, hips: int | None, stretch: float = 0
) -> list[Stretch | None]:
    """Turn the bones, and move `hips` if given.

    Returns how each aim's limb is to grow, by `stretch` of its shortfall.
    """
    aims, method = [aim.by_head(hips) for aim in aims], SOLVERS[solver]
    animated = [aim.joints(posing, aim.chain) for aim in aims]
    arms = [aim.limb(posing.skeleton, aims) if method.on_tree else aim.chain for aim in aims]
    growing = [
        arm or (aim.chain if len(aims) == 1 and hips not in aim.chain else [])
        for aim, arm in zip(aims, arms, strict=True)
    ]
    longest = [
        _longest(posing, aim, bones, stretch)
        if bones and (stretch or method.on_tree)
        else aim.weight * 0
        for aim, bones in zip(aims, growing, strict=True)
    ]
    if method.on_tree:
        torso.solve(posing, aims, arms, longest, method.on_tree, hips)

    for aim in (aim for aim, arm in zip(aims, arms, strict=True) if not arm):
        _orient(posing, aim)
    # A hinge has one solution, which the solvers for chains would miss.
    ways = [
        two_bone.solve if aim.hinge(posing.skeleton, arm) else method.on_chain or two_bone.solve
        for aim, arm in zip(aims, arms, strict=True)
    ]
    aims = [
        _along(posing, aim, arm, way) if arm else aim.weighed(joints[:, -1])
        for aim, arm, way, joints in zip(aims, arms, ways, animated, strict=True)
    ]

    bones = sorted({bone for aim in aims for bone in aim.chain})
    is_exact = all(arms) and set(ways) == {two_bone.solve}
    if bones and (posing.is_limited(bones) or (len(aims) == 1 and not is_exact)):
        _finish(posing, aims, bones, hips, np.hstack(animated))
        for aim in aims:
            _face_pole(posing, aim, aims)
    for aim in aims:
        _orient(posing, aim)
    return [
        Stretch.of(bones, aim.bone, aim.joints(posing, bones), aim.target, most)
        if stretch and bones
        else None
        for aim, bones, most in zip(aims, growing, longest, strict=True)
    ]


def _longest(posing: WorkingPose, aim: Effector, bones: list[int], stretch: float) -> Floats:
    """(frames,): how far a limb or chain may reach."""
    joints = aim.joints(posing, bones)
    is_limb = len(limbs.segments(posing.skeleton, bones)) == 2
    problem = ChainProblem(joints, aim.weighed(joints[:, -1]).target, joints[:, 0])
    most = two_bone.reach(problem) if is_limb else problem.reach
    return most + stretch * np.maximum(length(problem.target - joints[:, 0]) - most, 0)


def _along(
    posing: WorkingPose, aim: Effector, bones: list[int], method: Callable[[ChainProblem], Floats]
) -> Effector:
    """Solve one chain. Returns the aim with the target that weight and softness leave."""
    aim = aim.weighed(aim.place(posing))
    if aim.softness:
        aim = replace(aim, target=two_bone.softened(aim.problem(posing, bones), aim.softness))
    for number in passes(posing, [aim]):
        problem = aim.problem(posing, bones)
        if number and (aim.weight < 1).any():  # A part of the way to the pole is gone only once.
            problem = replace(problem, pole=None)
        if len(bones) == 1:
            turns = rotations.between(problem.bones[:, 0], problem.aim)[:, None]
        else:
            turns = continuity.without_whips(problem, method(problem))
        # Near full reach, a gap that is only rounding would still bend a knee by a visible angle.
        is_off = length(problem.target - problem.joints[:, -1]) > jacobian.TOLERANCE * problem.reach
        turns[~((aim.weight > 0) & (is_off | (problem.pole is not None)))] = np.eye(3)
        posing.turn(bones, turns)
    return aim


def _finish(
    posing: WorkingPose,
    aims: Sequence[Effector],
    bones: list[int],
    hips: int | None,
    animated: Floats,
) -> None:
    """Win back what the limits took, and take out switches between solutions."""
    for _ in passes(posing, aims):
        pulls = [aim.pull(posing) for aim in aims if aim.chain]
        tree = Tree.of(posing, bones, pulls, bones[0] == hips)
        allowed = continuity.allowance(tree, animated)
        if len(pulls) > 1 or tree.is_free:
            state = jacobian.solve(tree, tree.start)
        else:
            state = continuity.carried_on(tree, jacobian.with_restarts(tree, tree.start), allowed)
        tree.apply(flip_blending.eased(tree, state, allowed), posing, bones)


def _face_pole(posing: WorkingPose, aim: Effector, aims: Sequence[Effector]) -> None:
    """A hinge that bends the other way has taken the knee off its pole."""
    limb = aim.limb(posing.skeleton, aims) if aim.pole is not None and len(aim.chain) > 1 else []
    if limb and posing.is_limited(limb[1:]) and not posing.is_limited(limb[:1]):
        problem = replace(aim, target=aim.place(posing)).problem(posing, limb)
        side = two_bone.facing(problem)
        roll = chain.roll_to_pole(replace(problem, pole_weight=aim.weight == 1), side)
        posing.turn(limb, continuity.without_whips(problem, np.repeat(roll[:, None], len(limb), 1)))


def _orient(posing: WorkingPose, aim: Effector) -> None:
    if aim.turn is not None:
        change = aim.turn @ rotations.inverse(rotations.orthonormal(posing[aim.bone]))
        posing.turn([aim.bone], rotations.partly(change, aim.weight)[:, None])
