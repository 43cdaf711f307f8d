"""Finds an in-place cycle's stride, from how fast its planted points slide backward."""

import numpy as np

from ..math.arrays import Floats

_GROUNDED, _BEARING = 0.015, 0.008
"""As fractions of the height: how near to the floor a point is down, and to the lowest such point
it bears weight.
"""


def root_motion(poses: Floats) -> tuple[float, Floats]:
    """The stride of a closed cycle of points that face -Y, or 0, and its surge (poses,).

    In a clip made in place, the planted foot seldom goes back evenly. The surge is how far along Y
    the body must be from an even pace, for that foot to stay put.
    """
    height, none = np.ptp(poses[0, :, 2]), np.zeros(len(poses), poses.dtype)
    if len(poses) < 2:
        return 0, none
    backward = np.diff(poses[..., 1], axis=0) * (len(poses) - 1)
    # One frame of a toe through the floor must not set its level.
    floor = np.quantile(poses[..., 2].min(1), 0.25)
    lift = np.maximum(np.maximum(poses[1:, :, 2], poses[:-1, :, 2]) - floor, 0)
    grounded = lift < _GROUNDED * height
    if not grounded.any():
        return 0, none
    # Each moment has one vote, however much of a sole is down.
    moments = zip(backward, grounded, strict=True)
    usual = float(np.median([np.median(own[down]) for own, down in moments if down.any()]))
    if usual <= 0.15 * height:
        return 0, none

    pace = np.full(len(backward), usual)
    pushing = grounded & (backward > 0.3 * usual)  # Not a foot that drags as it swings.
    for moment in np.flatnonzero(pushing.any(1)):
        own, lifts = backward[moment, pushing[moment]], lift[moment, pushing[moment]]
        pace[moment] = min(np.median(own[lifts < lifts.min() + _BEARING * height]), 3 * usual)
    surge = np.append(0, np.cumsum(pace.mean() - pace)) / len(pace)
    return float(pace.mean()), (surge - surge[:-1].mean()).astype(poses.dtype)
