"""Frames are solved all at once and each by itself. This keeps them from jumping in between."""

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, dot, length, turned, unit
from . import jacobian, limits
from .chain import ChainProblem
from .tree import Tree, TreeState

GAIN = 3.0
"""A chain may move this many times as fast as all that drives it."""
DRIFT = np.radians(1)
"""And by this much a frame, to get back to where it would be."""
FAR, FOLLOWING = 0.01, 6
"""A miss beyond which a frame gets only so many steps of least squares."""


def without_whips(problem: ChainProblem, turns: Floats) -> Floats:
    """The turns, with a lag in their roll where the chain would whip round the line to the target.

    It would where the target passes near the pole, or behind the root.
    """
    if len(turns) == 1:
        return turns
    aim, root = problem.aim, problem.joints[:, 0]
    side = unit(across(turned(turns[:, 0], problem.side), aim))
    # The shortest swing from one aim to the next is, for what lies across them, one reflection.
    halfway = unit(aim[:-1] + aim[1:])
    carried = side[:-1] - 2 * halfway * dot(side[:-1], halfway)[:, None]
    spins = rotations.angle_about(aim[1:], carried, side[1:])

    drivers = [aim, problem.side, unit(problem.joints[:, -1] - root)]
    drivers += [] if problem.pole is None else [unit(problem.pole - root)]
    speed = np.pad(sum(length(np.diff(each, axis=0)) for each in drivers), 1)
    allowed = GAIN * np.maximum.reduce([speed[:-2], speed[1:-1], speed[2:]]) + DRIFT
    lags = [0.0]
    if (np.abs(spins) <= allowed).all():
        return turns
    for spin, most in zip(spins.tolist(), allowed.tolist(), strict=True):
        behind = (lags[-1] + spin + np.pi) % (2 * np.pi) - np.pi
        lags.append(behind - min(max(behind, -most), most))
    return rotations.about(aim, -np.array(lags))[:, None] @ turns


def allowance(tree: Tree, animated: Floats) -> Floats:
    """(frames - 1,): how far a joint may go from each frame to the next, in the tree's units.

    `animated` (frames, joints, 3) are the joints before any solve.
    """
    driven = length(np.diff(animated, axis=0)).max(1) / tree.size[1:]
    return GAIN * (driven + length(np.diff(tree.targets, axis=0)).max(1)) + DRIFT / 2


def carried_on(tree: Tree, state: TreeState, allowed: Floats) -> TreeState:
    """Where a frame has another solution than the one before, that one is carried on instead.

    A switch stays only if the old solution can no longer reach.
    """
    if len(state.angles) == 1:
        return state
    angles, misses, heads = state.angles.copy(), tree.misses(state), tree.joints(state)
    jumps = length(np.diff(heads, axis=0)).max(1) > allowed

    is_astray = False
    for frame in range(1, len(angles)) if jumps.any() else ():
        step = length(heads[frame] - heads[frame - 1]).max() if is_astray or jumps[frame - 1] else 0
        if step <= allowed[frame - 1] / (3 if is_astray else 1):
            is_astray = False
            continue
        part, shift = tree.at(slice(frame, frame + 1)), state.shift[[frame]]
        back = angles[frame] - angles[frame - 1]
        start = angles[frame - 1] + back * min(DRIFT / (np.abs(back).max() + TINY), 1)
        start = limits.clamped(start[None], tree.limits, part.angles)
        # Out of reach a solve never ends, and the next frame goes on with it anyway.
        is_far = misses[frame] > FAR
        found = jacobian.solve(
            part, TreeState(start, shift), FOLLOWING if is_far else jacobian.STEPS
        )
        moved = part.joints(found)[0]
        reaches = part.misses(found)[0] <= 1.05 * misses[frame] + 10 * jacobian.TOLERANCE
        if is_astray := bool(reaches and length(moved - heads[frame - 1]).max() < step):
            angles[frame], heads[frame] = found.angles[0], moved
    return TreeState(angles, state.shift)
