"""Spreads a switch of solution over the frames round it.

Limits can force one: a chain that follows its target to the left and behind must get to the right
to meet it again. It goes over on the frames where the target is out of reach anyway, if it can.
"""

from collections.abc import Iterator

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, length
from . import jacobian, limits
from .tree import Tree, TreeState

SPEED = 0.04
"""The part of its length that a chain may always move in a frame."""
SAMPLES = 33
REACHED = 50 * jacobian.TOLERANCE


def eased(tree: Tree, state: TreeState, allowed: Floats) -> TreeState:
    """`allowed` (frames - 1,) is how far a joint may go from each frame to the next."""
    if not len(allowed):
        return state
    allowed, state = np.maximum(allowed, SPEED), TreeState(state.angles.copy(), state.shift.copy())
    misses, done = tree.misses(state), 0
    for frame in np.flatnonzero(_steps(tree, state) > allowed).tolist():
        if frame >= done and not _is_snap(tree, state, frame, allowed[frame]):
            span, crossing = _crossing(tree, state, frame, allowed, misses)
            state.angles[span], state.shift[span] = crossing
            done = span.stop - 1
    return state


def _steps(tree: Tree, state: TreeState) -> Floats:
    return length(np.diff(tree.joints(state), axis=0)).max(1)


def _is_snap(tree: Tree, state: TreeState, frame: int, allowed: float) -> bool:
    """Whether the step is only a chain that nears straight, and bends fast for a small move.

    It has no other way to stay on its target. An arc that is shorter by s bulges by about √s.
    """
    pair = slice(frame, frame + 2)
    part, ends = tree.at(pair), state.at(pair)
    joints, bones = part.joints(ends), len(tree.parents)
    moves = length(joints[1] - joints[0])
    if moves[bones:].max() > allowed:
        return False
    forks = np.where(tree.moves, length(joints[:, bones:, None] - joints[:, None, :bones]), 0)
    return bool(moves.max() ** 2 < np.abs(forks[1] - forks[0]).max())


def _crossing(
    tree: Tree, state: TreeState, frame: int, allowed: Floats, misses: Floats
) -> tuple[slice, TreeState]:
    """The fewest frames in which the step after `frame` can be made calmly, and their poses."""
    first, last, end = frame, frame + 1, len(allowed)
    while True:
        for _ in range(1 + (last - first) // 4):
            # Frames that miss their target have the least to lose. Else both sides give alike.
            early, late = (misses[each] > REACHED for each in (first, last))
            goes_back = early if early != late else frame - first < last - frame
            if first and (goes_back or last == end):
                first -= 1
            else:
                last = min(last + 1, end)
        span = slice(first, last + 1)
        part, most = tree.at(span), allowed[first:last]
        crossing = _between(part, state.at(np.array([first, last])), most)
        if (_steps(part, crossing) <= most).all() or last - first == end:
            break
    # A chain with joints to spare can often stay on its target all the way over.
    solved = jacobian.solve(part, crossing)
    solved.angles[[0, -1]], solved.shift[[0, -1]] = crossing.at(np.array([0, -1]))
    return span, solved if (_steps(part, solved) <= 1.25 * most).all() else crossing


def _between(tree: Tree, ends: TreeState, shares: Floats) -> TreeState:
    """The shortest way from one pose to another, with its steps in the proportion of `shares`."""
    times, still = np.linspace(0, 1, SAMPLES), tree.at(np.zeros(SAMPLES, int))
    ways = [
        _steps(still, TreeState(angles, np.zeros((SAMPLES, 3)))).cumsum()
        for angles in _ways(tree, ends.angles, times)
    ]
    best = int(np.argmin([way[-1] for way in ways]))
    gone, wanted = (
        np.append(0, each / (each[-1] + TINY)) for each in (ways[best], shares.cumsum())
    )
    times = np.interp(wanted, gone, times)
    angles = list(_ways(tree, ends.angles, times))[best]
    shift = ends.shift[0] + np.outer(times, ends.shift[1] - ends.shift[0])
    return TreeState(limits.clamped(angles, tree.limits, tree.angles), shift)


def _ways(tree: Tree, ends: Floats, times: Floats) -> Iterator[Floats]:
    """Angles (times, bones, 3) between two poses: directly, and round the cones either way."""
    part = times[:, None, None]
    direct = ends[0] + (ends[1] - ends[0]) * part
    is_free = ~limits.restrict(tree.limits)
    start, stop = limits.from_angles(ends[:, is_free])
    turn = rotations.partly(stop @ rotations.inverse(start), part[..., 0])
    direct[:, is_free] = limits.to_angles(turn @ start)
    yield direct

    is_cone = ~is_free & ~tree.limits[:, limits.LOCKED, ::2].any(1)
    swings = ends[:, is_cone, 0] + 1j * ends[:, is_cone, 2]
    sizes = np.abs(swings[0]) + np.outer(times, np.abs(swings[1]) - np.abs(swings[0]))
    turns = swings[1] * swings[0].conj()
    mean = np.angle(turns.sum())
    for common in (mean, mean - np.copysign(2 * np.pi, mean)) if is_cone.any() else ():
        headings = np.angle(swings[0]) + np.outer(
            times, common + np.angle(turns / np.exp(1j * mean))
        )
        angles = direct.copy()
        angles[:, is_cone, 0], angles[:, is_cone, 2] = sizes * [np.cos(headings), np.sin(headings)]
        yield limits.clamped(angles, tree.limits, direct)
