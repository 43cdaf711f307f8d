"""Adds the steps that neither clip has, so that no foot slides from one stance to another."""

from collections.abc import Sequence

import numpy as np

from ..foot_lock.footskate import is_down
from ..math import filters
from ..math.arrays import Bools, Floats, Z, length

_SLACK = 0.05
"""Leg lengths. A foot that would have to move less stays where it is."""
_STEP = 0.3
"""Seconds that an added step takes."""
_LIFT, _HIGHEST = 0.25, 0.07
"""How high a step is at least: as a fraction of its length, up to so many leg lengths."""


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


def lifted(points: Floats, contacts: Bools, joins: Sequence[slice], size: float) -> Floats:
    """The planted heels and toes, with each step in a join raised enough to clear the floor."""
    points, in_join = points.copy(), np.zeros(len(points), bool)
    for join in joins:
        in_join[join] = True
    for leg in range(contacts.shape[1]):
        for swing in filters.spans(~is_down(contacts[:, leg])):
            if in_join[swing].any() and swing.start and swing.stop < len(points):
                track = points[swing.start - 1 : swing.stop + 1, leg]
                wanted = min(_LIFT * length(track[-1] - track[0]).max(), _HIGHEST * size)
                heights = track[..., 2] - np.linspace(track[0, :, 2], track[-1, :, 2], len(track))
                arc = np.sin(np.linspace(0, np.pi, len(track))) ** 1.5
                track += np.outer(arc * max(wanted - heights.min(1).max(), 0), Z)[:, None]
    return points
