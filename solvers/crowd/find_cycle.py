"""Finds a cycle in a capture, which starts and ends wherever the performer happened to be."""

import numpy as np

from ..math.arrays import Floats

SHORTEST, LONGEST = 0.4, 2.5
"""Of a cycle, in seconds."""
_OPEN = 0.7
"""Ends that differ by this part of the clip's usual swing do not meet. One frame is about 0.4."""


def within(poses: Floats, seconds: float) -> tuple[float, float]:
    """Where the best cycle starts and ends, as parts of the clip. All of a clip that is one.

    `poses` are (samples, points, 3), evenly from the first frame to the last.
    """
    some = poses[:, :: poses.shape[1] // 500 + 1].astype(float)
    shapes = (some - some.mean(1, keepdims=True)).reshape(len(poses), -1)
    shapes -= shapes.mean(0)
    squares = (shapes**2).sum(1)
    apart = np.sqrt(np.maximum(squares[:, None] + squares - 2 * shapes @ shapes.T, 0))
    if apart[0, -1] <= _OPEN * np.sqrt(squares.mean()):
        return 0, 1

    last = len(poses) - 1
    first, end = np.triu_indices(last, 1)
    lasts = (end - first) * seconds / last
    # The pose after each end must match too, or a leg swinging back would pass for one forward.
    seam = apart[first, end] + apart[first + 1, end + 1]
    swing = np.maximum.accumulate(np.triu(apart), 1)[first, end]
    cost = np.where((lasts >= SHORTEST) & (lasts <= LONGEST), seam / (swing + 1e-12), np.inf)
    best = cost.argmin()
    return (first[best] / last, end[best] / last) if cost[best] < _OPEN and swing[best] else (0, 1)
