"""Analytic IK for a limb, by the law of cosines."""

from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, Ints, cross, dot, length, turned, unit
from . import chain, hinges
from .chain import ChainProblem


def solve(problem: ChainProblem) -> Floats:
    """The delta rotations that bend one joint as a hinge and swing the limb to the target.

    In a longer chain, such as a limb with twist bones, the hinge is the joint nearest the middle
    and both halves stay rigid.
    """
    return solve_at(problem, np.full(len(problem.joints), _middle(problem)))


def _middle(problem: ChainProblem) -> int:
    """The index of the joint nearest to half of the chain's length."""
    if problem.bones.shape[1] == 2:
        return 1
    along = length(problem.bones).mean(0).cumsum()
    return 1 + int(np.abs(along[:-1] - along[-1] / 2).argmin())


def reach(problem: ChainProblem) -> Floats:
    """(frames,): the limb's length when its middle joint is straight."""
    root, middle, end = (problem.joints[:, each] for each in (0, _middle(problem), -1))
    return length(middle - root) + length(end - middle)


def facing(problem: ChainProblem) -> Floats:
    """(frames, 3): the unit direction in which the knee or elbow points."""
    if problem.hinge is None:
        return problem.side
    root, middle, end = (problem.joints[:, each] for each in (0, _middle(problem), -1))
    return hinges.facing(middle - root, end - middle, problem.hinge)


def soft_target(problem: ChainProblem, softness: float) -> Floats:
    """Soft IK: the target, pulled in so that the limb straightens gradually and does not pop.

    The effect covers the last fraction `softness` of the limb's reach. A limb that is already
    animated straighter than that may stay so.
    """
    root = problem.joints[:, 0]
    max_reach = reach(problem) if problem.bones.shape[1] > 1 else problem.reach
    begins = np.maximum(max_reach * (1 - softness), length(problem.joints[:, -1] - root))
    soft_range = np.maximum(max_reach - begins, 0) + TINY
    excess = np.maximum(length(problem.target - root) - begins, 0)
    return (
        problem.target
        - problem.direction * (excess + soft_range * np.expm1(-excess / soft_range))[:, None]
    )


def solve_at(problem: ChainProblem, joint: Ints) -> Floats:
    """Like `solve`, with the index of the bending joint given for each frame."""
    frames = np.arange(len(joint))
    joints = np.stack(
        [problem.joints[:, 0], problem.joints[frames, joint], problem.joints[:, -1]], 1
    )
    limb = replace(problem, joints=joints)
    halves = _in_plane(limb) if limb.hinge is None else _about_hinge(limb, limb.hinge)
    below = np.arange(problem.bones.shape[1]) >= joint[:, None]
    return halves[below.astype(int), frames[:, None]]


def _about_hinge(problem: ChainProblem, axis: Floats) -> Floats:
    """The delta rotations (2, frames, 3, 3) of both halves of a limb that flexes about `axis`."""
    root, (upper, lower) = problem.joints[:, 0], problem.bones.swapaxes(0, 1)
    distance, has_hinge = length(problem.target - root), length(axis) > 0
    flex = hinges.flex_rotation(upper, lower, axis, distance)
    flex[~has_hinge] = np.eye(3)
    lower = turned(flex, lower)
    bend = hinges.facing(upper, lower, axis)
    swing = rotations.between(upper + lower, problem.direction)
    if problem.pole is not None:
        swing = chain.roll_to_pole(problem, turned(swing, bend)) @ swing
    halves = np.stack([swing, swing @ flex])

    # To reach its full length, the limb must also straighten its sideways bend.
    falls_short = ~has_hinge | (np.abs(length(upper + lower) - distance) > 1e-6 * distance)
    if falls_short.any():
        joints = np.stack([root, root + upper, root + upper + lower], 1)
        planar = _in_plane(replace(problem, joints=joints), np.where(has_hinge[:, None], bend, 0))
        halves[:, falls_short] = np.stack([planar[0], planar[1] @ flex])[:, falls_short]
    return halves


def _in_plane(problem: ChainProblem, facing: Floats | None = None) -> Floats:
    """The delta rotations (2, frames, 3, 3) of both halves of a limb that bends in its own plane.

    Where `facing` is not zero, it replaces the bend direction as the one to point at the pole.
    """
    root, middle, end = problem.joints.swapaxes(0, 1)
    upper, lower = middle - root, end - middle
    a, b = length(upper), length(lower)
    distance = np.clip(length(problem.target - root), np.abs(a - b), a + b)

    # The limb is laid out in its current plane first, so the hinge never bends sideways.
    axis = unit(end - root + 1e-9 * upper)
    bend = chain.bulge(np.stack([root, middle, end + 1e-9 * upper], 1), problem.bends_toward)
    along = (a * a - b * b + distance * distance) / (2 * distance + TINY)
    out = np.sqrt(np.maximum(a * a - along * along, 0))
    new_upper = axis * along[:, None] + bend * out[:, None]
    new_lower = axis * distance[:, None] - new_upper

    swing = rotations.between(axis, problem.direction)
    if problem.pole is not None:
        facing = bend if facing is None else np.where(length(facing)[:, None] > 0, facing, bend)
        swing = chain.roll_to_pole(problem, turned(swing, facing)) @ swing
    normal = cross(axis, bend)
    return swing @ _hinge_rotation(
        normal, np.array([upper, lower]), np.array([new_upper, new_lower])
    )


def _hinge_rotation(normal: Floats, old: Floats, new: Floats) -> Floats:
    """The rotation from `old` to `new` about `normal`, plus a swing if `old` is off that plane."""
    delta = rotations.about(normal, rotations.angle_about(normal, old, new))
    if (np.abs(dot(old, normal)) <= 1e-9 * length(old)).all():
        return delta
    return rotations.between(turned(delta, old), new) @ delta
