"""The IK pipeline: brings effectors to their targets with any solver, on all frames at once.

The torso is solved first. Each limb then bends at its middle joint, in the direction in which it
was already bent. Finally, least squares reduces any error that the joint limits have left.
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
from .tree import BoneTree
from .working_pose import WorkingPose


def reach(
    working: WorkingPose,
    effectors: Sequence[Effector],
    solver: str,
    hips: int | None,
    stretch: float = 0,
) -> list[Stretch | None]:
    """Solve the effectors in `working` with a key of `SOLVERS`. `hips`, if given, may translate.

    `stretch` is the fraction of a chain's shortfall that it makes up by growing. The growth is not
    applied, but returned for each effector, with None where there is no stretching.
    """
    effectors, method = [each.at_head(hips) for each in effectors], SOLVERS[solver]
    animated = [each.joints(working, each.chain) for each in effectors]
    limb_bones = [
        each.limb(working.skeleton, effectors) if method.on_tree else each.chain
        for each in effectors
    ]
    stretching = [
        limb or (each.chain if len(effectors) == 1 and hips not in each.chain else [])
        for each, limb in zip(effectors, limb_bones, strict=True)
    ]
    max_reaches = [
        _max_reach(working, each, bones, stretch)
        if bones and (stretch or method.on_tree)
        else each.weight * 0
        for each, bones in zip(effectors, stretching, strict=True)
    ]
    if method.on_tree:
        torso.solve(working, effectors, limb_bones, max_reaches, method.on_tree, hips)

    for each, limb in zip(effectors, limb_bones, strict=True):
        if not limb:
            _orient(working, each)
    # A hinged limb has one solution, which the iterative solvers would miss.
    methods = [
        two_bone.solve if each.hinge(working.skeleton, limb) else method.on_chain or two_bone.solve
        for each, limb in zip(effectors, limb_bones, strict=True)
    ]
    effectors = [
        _solve_chain(working, each, limb, on_chain) if limb else each.weighted(joints[:, -1])
        for each, limb, on_chain, joints in zip(
            effectors, limb_bones, methods, animated, strict=True
        )
    ]

    bones = sorted({bone for each in effectors for bone in each.chain})
    is_exact = all(limb_bones) and set(methods) == {two_bone.solve}
    if bones and (working.is_limited(bones) or (len(effectors) == 1 and not is_exact)):
        _refine(working, effectors, bones, hips, np.hstack(animated))
        for each in effectors:
            _face_pole(working, each, effectors)
    for each in effectors:
        _orient(working, each)
    return [
        Stretch.of(bones, each.bone, each.joints(working, bones), each.target, max_reach)
        if stretch and bones
        else None
        for each, bones, max_reach in zip(effectors, stretching, max_reaches, strict=True)
    ]


def _max_reach(
    working: WorkingPose, effector: Effector, bones: list[int], stretch: float
) -> Floats:
    """(frames,): the length of a limb or chain, including the stretch toward its target."""
    joints = effector.joints(working, bones)
    is_limb = len(limbs.segments(working.skeleton, bones)) == 2
    problem = ChainProblem(joints, effector.weighted(joints[:, -1]).target, joints[:, 0])
    reach = two_bone.reach(problem) if is_limb else problem.reach
    return reach + stretch * np.maximum(length(problem.target - joints[:, 0]) - reach, 0)


def _solve_chain(
    working: WorkingPose,
    effector: Effector,
    bones: list[int],
    method: Callable[[ChainProblem], Floats],
) -> Effector:
    """Solve one chain. Returns the effector with its target adjusted for weight and softness."""
    effector = effector.weighted(effector.place(working))
    if effector.softness:
        target = two_bone.soft_target(effector.problem(working, bones), effector.softness)
        effector = replace(effector, target=target)
    for number in passes(working, [effector]):
        problem = effector.problem(working, bones)
        if number and (effector.weight < 1).any():  # A partial roll must not repeat.
            problem = replace(problem, pole=None)
        if len(bones) == 1:
            deltas = rotations.between(problem.bones[:, 0], problem.direction)[:, None]
        else:
            deltas = continuity.limit_roll_speed(problem, method(problem))
        # Near full reach, a gap that is only rounding would still bend a knee by a visible angle.
        is_off = length(problem.target - problem.joints[:, -1]) > jacobian.TOLERANCE * problem.reach
        deltas[~((effector.weight > 0) & (is_off | (problem.pole is not None)))] = np.eye(3)
        working.rotate(bones, deltas)
    return effector


def _refine(
    working: WorkingPose,
    effectors: Sequence[Effector],
    bones: list[int],
    hips: int | None,
    animated: Floats,
) -> None:
    """Refine by least squares within the joint limits, and smooth out flips between solutions.

    `animated` (frames, joints, 3) holds the joint positions before any solving.
    """
    for _ in passes(working, effectors):
        goals = [effector.goal(working) for effector in effectors if effector.chain]
        tree = BoneTree.of(working, bones, goals, bones[0] == hips)
        max_steps = continuity.max_joint_steps(tree, animated)
        if len(goals) > 1 or tree.is_free:
            state = jacobian.solve(tree, tree.start)
        else:
            state = jacobian.with_restarts(tree, tree.start)
            state = continuity.keep_solution(tree, state, max_steps)
        tree.apply(flip_blending.blend_flips(tree, state, max_steps), working, bones)


def _face_pole(working: WorkingPose, effector: Effector, effectors: Sequence[Effector]) -> None:
    """Roll a limb back to its pole, after joint limits have bent its hinge in another direction."""
    if effector.pole is None or len(effector.chain) < 2:
        return
    limb = effector.limb(working.skeleton, effectors)
    if limb and working.is_limited(limb[1:]) and not working.is_limited(limb[:1]):
        problem = replace(effector, target=effector.place(working)).problem(working, limb)
        facing = two_bone.facing(problem)
        roll = chain.roll_to_pole(replace(problem, pole_weight=effector.weight == 1), facing)
        deltas = np.repeat(roll[:, None], len(limb), 1)
        working.rotate(limb, continuity.limit_roll_speed(problem, deltas))


def _orient(working: WorkingPose, effector: Effector) -> None:
    """Rotate the effector's bone toward its prescribed rotation, if it has one, by its weight."""
    if effector.rotation is not None:
        current = rotations.orthonormal(working[effector.bone])
        change = effector.rotation @ rotations.inverse(current)
        working.rotate([effector.bone], rotations.partly(change, effector.weight)[:, None])
