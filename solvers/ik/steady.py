"""Frames are solved all at once and each by itself. This keeps them from jumping in between."""

import numpy as np

from .. import rotations
from ..arrays import Floats, across, length, turned, unit
from . import jacobian, limits
from .chain import Problem
from .tree import State, Tree

GAIN = 3.0
"""A chain may move this many times as fast as all that drives it."""
DRIFT = np.radians(1)
"""And by this much a frame, to get back to where it would be."""


def rolls(problem: Problem, turns: Floats) -> Floats:
    """(frames, 3, 3) about the line to the target, which slow a chain that would whip round it.

    It would where the target passes near the pole, or behind the root.
    """
    if len(turns) == 1:
        return np.eye(3)[None]
    aim, root = problem.aim, problem.joints[:, 0]
    side = unit(across(turned(turns[:, 0], problem.side), aim))
    carried = turned(rotations.between(aim[:-1], aim[1:]), side[:-1])
    spins = rotations.angle_about(aim[1:], carried, side[1:])

    drivers = [aim, problem.side, unit(problem.joints[:, -1] - root)]
    drivers += [] if problem.pole is None else [unit(problem.pole - root)]
    speed = np.pad(sum(length(np.diff(each, axis=0)) for each in drivers), 1)
    allowed = GAIN * np.maximum.reduce([speed[:-2], speed[1:-1], speed[2:]]) + DRIFT
    lags = [0.0]
    if (np.abs(spins) <= allowed).all():
        return np.eye(3)[None]
    for spin, most in zip(spins.tolist(), allowed.tolist(), strict=True):
        behind = (lags[-1] + spin + np.pi) % (2 * np.pi) - np.pi
        lags.append(behind - min(max(behind, -most), most))
    return rotations.about(aim, -np.array(lags))


def without_switches(tree: Tree, animated: Floats, state: State) -> State:
    """Where a frame has another solution than the one before, that one is carried on instead.

    `animated` (frames, joints, 3) are the joints before any solve. A switch stays only if the old
    solution can no longer reach.
    """
    if len(state.angles) == 1:
        return state
    angles, misses = state.angles.copy(), tree.misses(state)
    heads = tree.posed(state)[2]
    driven = length(np.diff(animated, axis=0)).max(1) / tree.size[1:]
    allowed = GAIN * (driven + length(np.diff(tree.targets, axis=0)).max(1)) + DRIFT / 2
    jumps = length(np.diff(heads, axis=0)).max(1) > allowed

    is_astray = False
    for frame in range(1, len(angles)) if jumps.any() else ():
        step = length(heads[frame] - heads[frame - 1]).max() if is_astray or jumps[frame - 1] else 0
        if step <= allowed[frame - 1] / (3 if is_astray else 1):
            is_astray = False
            continue
        part, shift = tree.at(slice(frame, frame + 1)), state.shift[[frame]]
        back = angles[frame] - angles[frame - 1]
        start = angles[frame - 1] + back * min(DRIFT / np.abs(back).max(), 1)
        found = jacobian.solve(
            part, State(limits.clamped(start[None], tree.limits, part.angles), shift)
        )
        moved = part.posed(found)[2][0]
        reaches = part.misses(found)[0] <= 1.05 * misses[frame] + 10 * jacobian.TOLERANCE
        if is_astray := bool(reaches and length(moved - heads[frame - 1]).max() < step):
            angles[frame], heads[frame] = found.angles[0], moved
    return State(angles, state.shift)
