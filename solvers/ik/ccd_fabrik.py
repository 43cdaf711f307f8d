"""CCD and FABRIK, and what makes them dependable: a bent start and an exact finish."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, cross, length, smoothstep, turned, unit
from . import chain, two_bone
from .chain import ChainProblem

SWEEPS = 64
TOLERANCE = 1e-6
"""As a part of the chain's length."""

Sweep = Callable[[Floats, Floats, Floats], None]
"""Moves joints (frames, joints, 3) in place toward the target, given the bones' lengths."""


def ccd_sweep(joints: Floats, target: Floats, lengths: Floats) -> None:
    """Cyclic coordinate descent: from the tip back, each joint points the effector at the target.

    Joints near the tip turn only part of the way, or they would do all the work and curl up.
    """
    for joint in reversed(range(lengths.shape[1])):
        pivot = joints[:, joint, None]
        now, wanted = unit(joints[:, -1] - pivot[:, 0]), unit(target - pivot[:, 0])
        turn = rotations.between(now, now + (wanted - now) / (1 + joint / 2))
        joints[:, joint + 1 :] = pivot + (joints[:, joint + 1 :] - pivot) @ rotations.inverse(turn)


def fabrik_sweep(joints: Floats, target: Floats, lengths: Floats) -> None:
    """Forward and backward reaching (Aristidou and Lasenby): drag by the tip, then by the root."""
    root = joints[:, 0].copy()
    for order, spans, start in (
        (joints[:, ::-1], lengths[:, ::-1], target),
        (joints, lengths, root),
    ):
        order[:, 0] = start
        for bone in range(spans.shape[1]):
            direction = unit(order[:, bone + 1] - order[:, bone])
            order[:, bone + 1] = order[:, bone] + direction * spans[:, bone, None]


def solve(sweep: Sweep, problem: ChainProblem) -> Floats:
    root, aim, lengths = problem.joints[:, :1], problem.aim, length(problem.bones)
    side = problem.side

    # Starting on the line to the target makes the result vary smoothly with it.
    swing = rotations.between(problem.joints[:, -1] - root[:, 0], aim)
    swing = chain.roll_to_pole(problem, turned(swing, side)) @ swing
    start = root + (problem.joints - root) @ rotations.inverse(swing)
    side = turned(swing, side)

    aligned = ChainProblem(start, problem.target, side)
    joints = chain.joints_after(aligned, bow(aligned))
    too_far = length(problem.target - root[:, 0]) >= problem.reach
    joints[too_far, 1:] = (root + aim[:, None] * lengths.cumsum(1)[..., None])[too_far]
    for _ in range(SWEEPS):
        missing = length(joints[:, -1] - problem.target) > TOLERANCE * problem.reach
        if not (frames := np.flatnonzero(missing & ~too_far)).size:
            break
        moving = joints[frames]
        sweep(moving, problem.target[frames], lengths[frames])
        joints[frames] = moving

    joints = _finished(ChainProblem(joints, problem.target, side))
    roll = chain.roll_to_pole(
        replace(problem, pole_weight=problem.pole_weight == 1), chain.bulge(joints, side)
    )[:, None]
    return roll @ chain.turns_to(start, joints) @ swing[:, None]


def bow(problem: ChainProblem) -> Floats:
    """Turns that curve the chain into an arc, if it is straight and the target is nearer.

    No iterative method can shorten a straight chain along its own axis.
    """
    joints, lengths, reach = problem.joints, length(problem.bones), problem.reach + TINY
    span = length(joints[:, -1] - joints[:, 0]) / reach
    slack = np.maximum(span - length(problem.target - joints[:, 0]) / reach, 0)
    # An arc that turns by 2θ is shorter than its length by about θ²/6 of it.
    half_turn = np.sqrt(6 * slack) * smoothstep(0.9, 1, span)
    middles = (lengths.cumsum(1) - lengths / 2) / reach[:, None]
    normal = cross(unit(joints[:, -1] - joints[:, 0]), problem.side)[:, None]
    return rotations.about(normal, half_turn[:, None] * (1 - 2 * middles))


def _finished(problem: ChainProblem) -> Floats:
    """The joints with the last small gap closed, by bending at the joint farthest off the line.

    Both methods slow to a crawl near full reach.
    """
    joints = problem.joints
    off_line = length(across(joints[:, 1:-1] - joints[:, :1], problem.aim[:, None]))
    closed = chain.joints_after(problem, two_bone.solve_at(problem, 1 + off_line.argmax(1)))
    missing = length(joints[:, -1] - problem.target) > TOLERANCE * problem.reach
    return np.where(missing[:, None, None], closed, joints)
