"""Finds one walk cycle in a motion capture, which starts and ends at arbitrary poses."""

import numpy as np

from ..math.arrays import Floats, length

SHORTEST, LONGEST = 0.4, 2.5
"""The shortest and longest cycle, in seconds."""
_OPEN = 0.7
"""End poses that differ by this fraction of the clip's range of motion do not loop."""


def within(poses: Floats, seconds: float) -> tuple[float, float]:
    """The start and end of the best cycle, as fractions of the clip; (0, 1) if it already loops.

    `poses` are (samples, points, 3), evenly spaced from the first frame to the last.
    """
    shapes = _shapes(poses)
    if length(shapes[-1] - shapes[0]) <= _OPEN * np.sqrt((shapes**2).sum(1).mean()):
        return 0, 1
    first, end = best(poses, seconds) or (0, len(poses) - 1)
    return first / (len(poses) - 1), end / (len(poses) - 1)


def best(poses: Floats, seconds: float) -> tuple[int, int] | None:
    """The samples at which the best cycle starts and ends, or None if nothing repeats."""
    shapes = _shapes(poses)
    squares = (shapes**2).sum(1)
    apart = np.sqrt(np.maximum(squares[:, None] + squares - 2 * shapes @ shapes.T, 0))
    last = len(poses) - 1
    first, end = np.triu_indices(last, 1)
    lasts = (end - first) * seconds / last
    # The pose after each end must match too, or a leg swinging back would pass for one forward.
    seam = apart[first, end] + apart[first + 1, end + 1]
    swing = np.maximum.accumulate(np.triu(apart), 1)[first, end]
    cost = np.where((lasts >= SHORTEST) & (lasts <= LONGEST), seam / (swing + 1e-12), np.inf)
    found = cost.argmin()
    return (int(first[found]), int(end[found])) if cost[found] < _OPEN and swing[found] else None


def _shapes(poses: Floats) -> Floats:
    """(samples, values): how each pose differs from the mean pose, wherever it stands."""
    some = poses[:, :: poses.shape[1] // 500 + 1].astype(float)
    shapes = (some - some.mean(1, keepdims=True)).reshape(len(poses), -1)
    return shapes - shapes.mean(0)
