"""The iterative chain solvers CCD and FABRIK.

Both start from a chain that is swung to the target and bent if it was straight, and end with an
analytic step that closes the remaining gap.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, cross, length, smoothstep, turned, unit
from . import chain, two_bone
from .chain import ChainProblem

SWEEPS = 64
TOLERANCE = 1e-6
"""The error at which iteration stops, as a fraction of the chain's length."""

Sweep = Callable[[Floats, Floats, Floats], None]
"""One iteration: moves joints (frames, joints, 3) in place, given the target and bone lengths."""


def ccd_sweep(joints: Floats, target: Floats, lengths: Floats) -> None:
    """Cyclic coordinate descent: from the tip back, each joint points the effector at the target.

    Joints near the tip rotate only partly, or they would do all the work and the chain would curl.
    """
    for joint in reversed(range(lengths.shape[1])):
        pivot = joints[:, joint, None]
        now, wanted = unit(joints[:, -1] - pivot[:, 0]), unit(target - pivot[:, 0])
        delta = rotations.between(now, now + (wanted - now) / (1 + joint / 2))
        joints[:, joint + 1 :] = pivot + (joints[:, joint + 1 :] - pivot) @ rotations.inverse(delta)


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
    """The delta rotations that bring the chain to its target, by repeating `sweep`."""
    root, direction, lengths = problem.joints[:, :1], problem.direction, length(problem.bones)
    bend = problem.side

    # Starting on the line to the target makes the result vary smoothly with it.
    swing = rotations.between(problem.joints[:, -1] - root[:, 0], direction)
    swing = chain.roll_to_pole(problem, turned(swing, bend)) @ swing
    start = root + (problem.joints - root) @ rotations.inverse(swing)
    bend = turned(swing, bend)

    aligned = ChainProblem(start, problem.target, bend)
    joints = chain.joints_after(aligned, bend_into_arc(aligned))
    too_far = length(problem.target - root[:, 0]) >= problem.reach
    joints[too_far, 1:] = (root + direction[:, None] * lengths.cumsum(1)[..., None])[too_far]
    for _ in range(SWEEPS):
        unsolved = length(joints[:, -1] - problem.target) > TOLERANCE * problem.reach
        if not (frames := np.flatnonzero(unsolved & ~too_far)).size:
            break
        moving = joints[frames]
        sweep(moving, problem.target[frames], lengths[frames])
        joints[frames] = moving

    joints = _close_gap(ChainProblem(joints, problem.target, bend))
    roll = chain.roll_to_pole(
        replace(problem, pole_weight=problem.pole_weight == 1), chain.bulge(joints, bend)
    )[:, None]
    return roll @ chain.deltas_between(start, joints) @ swing[:, None]


def bend_into_arc(problem: ChainProblem) -> Floats:
    """Delta rotations that bend a nearly straight chain into an arc, if the target is closer.

    No iterative method can shorten a straight chain along its own axis.
    """
    joints, lengths, reach = problem.joints, length(problem.bones), problem.reach + TINY
    span = length(joints[:, -1] - joints[:, 0]) / reach
    shortening = np.maximum(span - length(problem.target - joints[:, 0]) / reach, 0)
    # An arc that turns by 2θ is shorter than its length by about θ²/6 of it.
    half_angle = np.sqrt(6 * shortening) * smoothstep(0.9, 1, span)
    middles = (lengths.cumsum(1) - lengths / 2) / reach[:, None]
    normal = cross(unit(joints[:, -1] - joints[:, 0]), problem.side)[:, None]
    return rotations.about(normal, half_angle[:, None] * (1 - 2 * middles))


def _close_gap(problem: ChainProblem) -> Floats:
    """The joints with the remaining gap closed by two-bone IK at the joint farthest off the line.

    CCD and FABRIK both converge very slowly near full reach.
    """
    joints = problem.joints
    off_line = length(across(joints[:, 1:-1] - joints[:, :1], problem.direction[:, None]))
    closed = chain.joints_after(problem, two_bone.solve_at(problem, 1 + off_line.argmax(1)))
    unsolved = length(joints[:, -1] - problem.target) > TOLERANCE * problem.reach
    return np.where(unsolved[:, None, None], closed, joints)
