"""Blends a flip from one IK solution to another over the frames around it.

Joint limits can force a flip: a chain that follows its target round to the left and behind must
swing over to the right to meet it again. The blend prefers frames on which the target is out of
reach anyway.
"""

from collections.abc import Iterator

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, length
from . import jacobian, limits
from .tree import BoneTree, TreeState

SPEED = 0.04
"""The fraction of its length that a chain may always move in one frame."""
SAMPLES = 33
REACHED = 50 * jacobian.TOLERANCE


def blend_flips(tree: BoneTree, state: TreeState, max_steps: Floats) -> TreeState:
    """The state with its flips blended. A flip moves a joint farther than `max_steps` (frames -
    1,)."""
    if not len(max_steps):
        return state
    max_steps = np.maximum(max_steps, SPEED)
    state = TreeState(state.angles.copy(), state.offset.copy())
    errors, done = tree.errors(state), 0
    for frame in np.flatnonzero(_steps(tree, state) > max_steps).tolist():
        if frame >= done and not _is_snap(tree, state, frame, max_steps[frame]):
            span, blend = _blend_span(tree, state, frame, max_steps, errors)
            state.angles[span], state.offset[span] = blend
            done = span.stop - 1
    return state


def _steps(tree: BoneTree, state: TreeState) -> Floats:
    """(frames - 1,): the largest distance that any joint moves from each frame to the next."""
    return length(np.diff(tree.joints(state), axis=0)).max(1)


def _is_snap(tree: BoneTree, state: TreeState, frame: int, max_step: float) -> bool:
    """Whether the step after `frame` is only the fast bending of a nearly straight chain.

    That is no flip, and the chain needs it to stay on its target: an arc that shortens by s bulges
    by about √s.
    """
    pair = slice(frame, frame + 2)
    subset, ends = tree.at(pair), state.at(pair)
    joints, bones = subset.joints(ends), len(tree.parents)
    moves = length(joints[1] - joints[0])
    if moves[bones:].max() > max_step:
        return False
    distances = np.where(tree.moves, length(joints[:, bones:, None] - joints[:, None, :bones]), 0)
    return bool(moves.max() ** 2 < np.abs(distances[1] - distances[0]).max())


def _blend_span(
    tree: BoneTree, state: TreeState, frame: int, max_steps: Floats, errors: Floats
) -> tuple[slice, TreeState]:
    """A short span of frames that blends the flip after `frame` within `max_steps`, and its
    poses."""
    first, last, end = frame, frame + 1, len(max_steps)
    while True:
        for _ in range(1 + (last - first) // 4):
            # Grow into frames that miss their target anyway, or else equally on both sides.
            early, late = (errors[each] > REACHED for each in (first, last))
            goes_back = early if early != late else frame - first < last - frame
            if first and (goes_back or last == end):
                first -= 1
            else:
                last = min(last + 1, end)
        span = slice(first, last + 1)
        subset, span_steps = tree.at(span), max_steps[first:last]
        blend = _shortest_blend(subset, state.at(np.array([first, last])), span_steps)
        if (_steps(subset, blend) <= span_steps).all() or last - first == end:
            break
    # A chain with redundant joints can often stay on its target throughout the blend.
    solved = jacobian.solve(subset, blend)
    solved.angles[[0, -1]], solved.offset[[0, -1]] = blend.at(np.array([0, -1]))
    return span, solved if (_steps(subset, solved) <= 1.25 * span_steps).all() else blend


def _shortest_blend(tree: BoneTree, ends: TreeState, proportions: Floats) -> TreeState:
    """The shortest blend between the two poses in `ends`, with its steps in the given
    proportions."""
    times, still = np.linspace(0, 1, SAMPLES), tree.at(np.zeros(SAMPLES, int))
    distances = [
        _steps(still, TreeState(angles, np.zeros((SAMPLES, 3)))).cumsum()
        for angles in _candidate_blends(tree, ends.angles, times)
    ]
    best = int(np.argmin([distance[-1] for distance in distances]))
    covered, wanted = (
        np.append(0, each / (each[-1] + TINY)) for each in (distances[best], proportions.cumsum())
    )
    times = np.interp(wanted, covered, times)
    angles = list(_candidate_blends(tree, ends.angles, times))[best]
    offset = ends.offset[0] + np.outer(times, ends.offset[1] - ends.offset[0])
    return TreeState(limits.clamped(angles, tree.limits, tree.angles), offset)


def _candidate_blends(tree: BoneTree, ends: Floats, times: Floats) -> Iterator[Floats]:
    """Yield candidate blends (times, bones, 3) between two sets of angles.

    The first is direct. The other two go round the limit cones, one in each direction.
    """
    fraction = times[:, None, None]
    direct = ends[0] + (ends[1] - ends[0]) * fraction
    is_free = ~limits.is_restricted(tree.limits)
    start, stop = limits.from_angles(ends[:, is_free])
    delta = rotations.partly(stop @ rotations.inverse(start), fraction[..., 0])
    direct[:, is_free] = limits.to_angles(delta @ start)
    yield direct

    is_cone = ~is_free & ~tree.limits[:, limits.LOCKED, ::2].any(1)
    swings = ends[:, is_cone, 0] + 1j * ends[:, is_cone, 2]
    sizes = np.abs(swings[0]) + np.outer(times, np.abs(swings[1]) - np.abs(swings[0]))
    ratios = swings[1] * swings[0].conj()
    mean = np.angle(ratios.sum())
    for common in (mean, mean - np.copysign(2 * np.pi, mean)) if is_cone.any() else ():
        headings = np.angle(swings[0]) + np.outer(
            times, common + np.angle(ratios / np.exp(1j * mean))
        )
        angles = direct.copy()
        angles[:, is_cone, 0], angles[:, is_cone, 2] = sizes * [np.cos(headings), np.sin(headings)]
        yield limits.clamped(angles, tree.limits, direct)
