"""Tells when a clip's heels and toes are planted.

Foot lock finds the contacts that are nearly still. A retargeted clip's feet also creep, since its
legs are in other proportions, so here a foot that stays on the floor is planted too.
"""

import numpy as np

from ..foot_lock import contact_detection
from ..foot_lock.gait import TOE, Gait
from ..math import filters
from ..math.arrays import Bools, Z, length
from .character import heading_of

_ON_THE_FLOOR, _BEARS_WEIGHT = 0.06, 0.012
"""Leg lengths: how near a foot is to the floor, and a heel or toe to the foot's lowest point."""
_CREEP, _CREEP_BY_SPEED, _PAW_CREEP = 0.8, 0.5, 0.75
"""How fast a planted foot may move: in leg lengths a second, or as a fraction of her speed."""
_MAX_CREEP = 0.2
"""Leg lengths. A foot that gets farther is meant to slide."""
_PIVOT = np.radians(15)
"""A foot that turns more pivots on its heel or its toe."""


def contacts(gait: Gait, speed: float) -> Bools:
    """(frames, legs, heel and toe), for a clip that travels at `speed` leg lengths a second."""
    points, heights = gait.points * (1 - Z) / gait.size, gait.heights / gait.size
    lowest = heights.min(2, keepdims=True)
    low = (lowest < _ON_THE_FLOOR) & (heights < lowest + _BEARS_WEIGHT)
    speeds = length(np.diff(points, axis=0)) * gait.fps
    slow = (speeds < max(_CREEP, _CREEP_BY_SPEED * speed)) & low[1:] & low[:-1]
    found = np.zeros_like(low)
    for leg, point in np.ndindex(low.shape[1:]):
        for steps in filters.spans(slow[:, leg, point]):
            frames = slice(steps.start, steps.stop + 1)
            found[frames, leg, point] = (
                length(np.ptp(points[frames, leg, point], axis=0)) < _MAX_CREEP
            )
    for leg in range(low.shape[1]):
        for flat in filters.spans(found[:, leg, 0] & found[:, leg, 1]):
            own = points[flat, leg]
            if np.ptp(np.unwrap(heading_of(own[:, 1] - own[:, 0]))) > _PIVOT:
                found[flat, leg, length(np.ptp(own, axis=0)).argmax()] = False
    return found | contact_detection.detect(gait)


def of_paws(gait: Gait, speed: float) -> Bools:
    """Like `contacts`, for a creature. It walks on its toes, so it has no heel to hold."""
    paws, found = gait.points[:, :, TOE] / gait.size, np.zeros(gait.heights.shape, bool)
    low = gait.heights[..., TOE] < _ON_THE_FLOOR * gait.size
    slow = length(np.diff(paws * (1 - Z), axis=0)) * gait.fps < max(_CREEP, _PAW_CREEP * speed)
    still = slow & low[1:] & low[:-1]
    found[1:, :, TOE] = still
    found[:-1, :, TOE] |= still
    return found
