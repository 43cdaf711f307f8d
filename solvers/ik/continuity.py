"""Keeps IK results continuous in time, although each frame is solved independently."""

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, dot, length, turned, unit
from . import jacobian, limits
from .chain import ChainProblem
from .tree import BoneTree, TreeState

GAIN = 3.0
"""A chain may move this many times as fast as its inputs: the animation, target and pole."""
DRIFT = np.radians(1)
"""The extra angle per frame by which a chain may return to its independent solution."""
FAR, FAR_STEPS = 0.01, 6
"""A frame whose error is over `FAR` gets only `FAR_STEPS` steps of least squares."""


def limit_roll_speed(problem: ChainProblem, deltas: Floats) -> Floats:
    """The delta rotations, with a speed limit on the chain's roll about the line to the target.

    Without it, the chain whips round when the target passes near the pole or behind the root.
    """
    if len(deltas) == 1:
        return deltas
    direction, root = problem.direction, problem.joints[:, 0]
    bend = unit(across(turned(deltas[:, 0], problem.side), direction))
    # For a vector perpendicular to one direction, the shortest swing to the next is a reflection.
    halfway = unit(direction[:-1] + direction[1:])
    carried = bend[:-1] - 2 * halfway * dot(bend[:-1], halfway)[:, None]
    rolls = rotations.angle_about(direction[1:], carried, bend[1:])

    drivers = [direction, problem.side, unit(problem.joints[:, -1] - root)]
    drivers += [] if problem.pole is None else [unit(problem.pole - root)]
    speed = np.pad(sum(length(np.diff(each, axis=0)) for each in drivers), 1)
    allowed = GAIN * np.maximum.reduce([speed[:-2], speed[1:-1], speed[2:]]) + DRIFT
    lags = [0.0]
    if (np.abs(rolls) <= allowed).all():
        return deltas
    for roll, max_roll in zip(rolls.tolist(), allowed.tolist(), strict=True):
        behind = (lags[-1] + roll + np.pi) % (2 * np.pi) - np.pi
        lags.append(behind - min(max(behind, -max_roll), max_roll))
    return rotations.about(direction, -np.array(lags))[:, None] @ deltas


def max_joint_steps(tree: BoneTree, animated: Floats) -> Floats:
    """(frames - 1,): how far a joint may move from each frame to the next, in the tree's units.

    `animated` (frames, joints, 3) holds the joint positions before any solving.
    """
    driven = length(np.diff(animated, axis=0)).max(1) / tree.size[1:]
    return GAIN * (driven + length(np.diff(tree.targets, axis=0)).max(1)) + DRIFT / 2


def keep_solution(tree: BoneTree, state: TreeState, max_steps: Floats) -> TreeState:
    """The state, with frames that jump to another solution solved again from the previous frame.

    A jump is a move over `max_steps`. It remains only if the old solution can no longer reach.
    """
    if len(state.angles) == 1:
        return state
    angles, errors, heads = state.angles.copy(), tree.errors(state), tree.joints(state)
    jumps = length(np.diff(heads, axis=0)).max(1) > max_steps

    has_diverged = False
    for frame in range(1, len(angles)) if jumps.any() else ():
        step = (
            length(heads[frame] - heads[frame - 1]).max() if has_diverged or jumps[frame - 1] else 0
        )
        if step <= max_steps[frame - 1] / (3 if has_diverged else 1):
            has_diverged = False
            continue
        subset, offset = tree.at(slice(frame, frame + 1)), state.offset[[frame]]
        back = angles[frame] - angles[frame - 1]
        start = angles[frame - 1] + back * min(DRIFT / (np.abs(back).max() + TINY), 1)
        start = limits.clamped(start[None], tree.limits, subset.angles)
        # An unreachable target never converges, and the next frame continues from here anyway.
        is_far = errors[frame] > FAR
        found = jacobian.solve(
            subset, TreeState(start, offset), FAR_STEPS if is_far else jacobian.STEPS
        )
        moved = subset.joints(found)[0]
        reaches = subset.errors(found)[0] <= 1.05 * errors[frame] + 10 * jacobian.TOLERANCE
        if has_diverged := bool(reaches and length(moved - heads[frame - 1]).max() < step):
            angles[frame], heads[frame] = found.angles[0], moved
    return TreeState(angles, state.offset)
