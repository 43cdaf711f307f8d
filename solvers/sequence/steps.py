"""Adds the steps that neither clip has, so that no foot slides from one stance to another."""

from collections.abc import Sequence

import numpy as np

from ..foot_lock.gait import HEEL, TOE, is_down
from ..math import filters
from ..math.arrays import TINY, Bools, Floats, Z, length

_SLACK = 0.05
"""Leg lengths. A foot that would have to move less stays where it is."""
_REACH = 0.35
"""Leg lengths. A foot is not planted farther than this from where the clips have it."""
_STEP = 0.3
"""Seconds that an added step takes."""
_WALKING_HEIGHT, _JOINING_HEIGHT = 0.025, 0.06
"""Leg lengths by which a step clears the floor, in a gait and in a join."""
_HOVERING, _HOVERING_IN_A_JOIN = (0.012, 0.03), (0.035, 0.12)
"""Leg lengths: how high a foot is at most that only hovers, and how far from its place."""
_SHORTEST_STEP, _SWING_SPEED = 0.17, 2.0
"""Stances are not extended so far that a step takes fewer seconds, or more leg lengths a second."""
_STEEPNESS, _RISING = 2.5, 0.55
"""How fast a foot is raised: for each unit that it moves on, and in leg lengths a second."""
_SLOWEST = 1.5
"""Seconds. A foot that is free for longer is not taking a step."""
_EASE = 0.06
"""Seconds over which a step's added height is spread."""


def with_added_steps(
    contacts: Bools, points: Floats, joins: Sequence[slice], size: float, fps: float
) -> Bools:
    """The contacts (frames, legs, 2), with a step for each foot that a join would drag.

    The foot with farther to go steps first. `points` are the heels and toes, not yet planted.
    """
    contacts, frames = contacts.copy(), max(round(_STEP * fps), 2)
    for join in joins:
        drags = length(points[join.stop - 1] - points[join.start]).max(1)
        is_dragged = contacts[join].any(2).all(0) & (drags > _SLACK * size)
        legs = [leg for leg in np.argsort(-drags).tolist() if is_dragged[leg]]
        start = max((join.start + join.stop - len(legs) * frames) // 2, 1)
        for leg in legs:
            contacts[start : min(start + frames, len(contacts) - 1), leg] = False
            start += frames + 1
    return contacts


def with_settling_steps(
    contacts: Bools, points: Floats, joins: Sequence[slice], size: float, fps: float
) -> Bools:
    """The contacts, with one more step where a foot would land, or leave, too far from her body.

    As she stops, the foot then lands under her, waits for the other, and steps on to its place.
    """
    contacts, in_join = contacts.copy(), _in_join(joins, len(points))
    standing, stepping = (max(round(each * fps), 2) for each in (_SHORTEST_STEP, _STEP))
    for leg in range(contacts.shape[1]):
        for stance in filters.spans(is_down(contacts[:, leg])):
            frames, track = np.arange(stance.start, stance.stop), points[stance, leg, TOE] * (1 - Z)
            is_far = in_join[stance] & (length(track - np.median(track, axis=0)) > _REACH * size)
            for end, inward in ((0, frames), (-1, frames[::-1])):
                if is_far[end] and len(frames) > 3 * standing + stepping:
                    other = is_down(contacts[inward[standing : 2 * standing]]).sum(1) > 1
                    start = standing + int(np.append(other, True).argmax())
                    contacts[inward[start : start + stepping], leg] = False
    return contacts


def _in_join(joins: Sequence[slice], count: int) -> Bools:
    found = np.zeros(count, bool)
    for join in joins:
        found[join] = True
    return found


def with_longer_stances(
    contacts: Bools,
    points: Floats,
    clearance: Floats,
    joins: Sequence[slice],
    size: float,
    fps: float,
) -> Bools:
    """The contacts, extended over the frames on which a planted foot hovers beside its place.

    In a join that can take long, since a blend of two steps neither lands nor leaves briskly.
    """
    contacts, in_join = contacts.copy(), _in_join(joins, len(points))
    soles = (points - clearance[..., None] * Z) / size
    for leg in range(contacts.shape[1]):
        foot, touching = soles[:, leg], contacts[:, leg]
        reach = _reach(foot, is_down(touching), in_join, fps)
        # A heel that is set down takes its toe along, which may then be near enough too.
        for point in (HEEL, TOE, HEEL):
            for gap in filters.spans(~touching[:, point]):
                inside = np.arange(gap.start, gap.stop)
                for end, frames in ((gap.start - 1, inside), (gap.stop, inside[::-1])):
                    if 0 <= end < len(foot):
                        moves = foot[end, point] - foot[frames, point]
                        apart = np.column_stack([foot[frames, point, 2], length(moves * (1 - Z))])
                        count = np.logical_and.accumulate((apart < reach[frames]).all(1)).sum()
                        is_free = ~is_down(touching[frames[:count]])
                        foot[frames[:count]] += (moves[:count] * is_free[:, None])[:, None]
                        touching[frames[:count], point] = True
    return contacts


def _reach(foot: Floats, down: Bools, in_join: Bools, fps: float) -> Floats:
    """(frames, 2): how high and how far off a point may hover on each frame, and be set down.

    A step keeps the frames that it needs, in its middle.
    """
    reach = np.tile(_HOVERING, (len(foot), 1))
    for swing in filters.spans(~down):
        ends = foot[[max(swing.start - 1, 0), min(swing.stop, len(foot) - 1)]]
        seconds = max(float(length(ends[1] - ends[0]).max()) / _SWING_SPEED, _SHORTEST_STEP)
        count = swing.stop - swing.start
        from_the_middle = np.abs(np.arange(count) - (count - 1) / 2)
        reach[swing][in_join[swing] & (from_the_middle > seconds * fps / 2)] = _HOVERING_IN_A_JOIN
        reach[swing][from_the_middle < _SHORTEST_STEP * fps / 2] = -np.inf
    return reach


def lifted(
    points: Floats, clearance: Floats, contacts: Bools, heights: Floats, size: float, fps: float
) -> Floats:
    """The planted heels and toes, with each step raised where it would drag over the floor.

    `clearance` is their height above the sole, and `heights` (frames,) that of the lowest step.
    """
    points = points.copy()
    for leg in range(contacts.shape[1]):
        for swing in filters.spans(~is_down(contacts[:, leg])):
            if (
                swing.start
                and swing.stop < len(points)
                and swing.stop - swing.start < _SLOWEST * fps
            ):
                frames = slice(swing.start - 1, swing.stop + 1)
                track, highest = points[frames, leg], heights[frames].max() + TINY
                gone, left = (length((track - end) * (1 - Z)).max(1) for end in track[[0, -1]])
                wanted = highest * np.tanh(_STEEPNESS * np.minimum(gone, left) / highest)
                since = np.arange(len(track)) / fps
                wanted = np.minimum(wanted, _RISING * size * np.minimum(since, since[::-1]))
                lacking = np.maximum(wanted - (track[..., 2] - clearance[frames, leg]).min(1), 0)
                rise = np.maximum(lacking, filters.smoothed(lacking, _EASE * fps))
                track[1:-1] += rise[1:-1, None, None] * Z
    return points


def lowest_steps(gaits: Floats, joins: Sequence[slice], size: float) -> Floats:
    """(frames,): the least height of a step. A clip that is no gait may shuffle as it likes."""
    heights = _WALKING_HEIGHT * size * gaits
    for join in joins:
        heights[join] = _JOINING_HEIGHT * size
    return heights
