"""Finds from a clip's poses when and where its blow lands, and where it leaves the body lying."""

from math import pi

import numpy as np

from ...math.arrays import Floats, length
from ..pose_clips import PoseClip
from .chart import StateClip


def measured(number: int, clip: PoseClip, anchor: Floats) -> StateClip:
    """From a clip of points that face -Y. `anchor` is the point that follows the agent's path."""
    poses = clip.poses
    ahead = anchor[1] - poses[..., 1].min(1)
    # A weapon that is held out at the start or the end is no blow.
    skipped = len(poses) // 8
    middle = ahead[skipped : len(poses) - skipped]
    landing = skipped + int((middle >= middle.max() - 0.05 * np.ptp(middle)).argmax())
    impact = clip.seconds * landing / max(len(poses) - 1, 1)
    height = float(np.ptp(poses[0, :, 2]))
    reach = float(middle.max()) + 0.06 * height  # To the front of the opponent's chest.
    return StateClip(number, clip.seconds, impact, reach, _ends(poses[-1] - anchor, height))


def without_a_clip(standing: Floats) -> StateClip:
    """For a state in which a character plays its gait. To lie, it goes over backwards, or onto its
    side if it is longer than it is tall.
    """
    x, y, z = standing.T
    if np.ptp(y) > np.ptp(z):
        aside = -0.4 * float(z.max())
        lying = aside, 0.8 * float(y.min()), aside, 0.8 * float(y.max())
        return StateClip(lying=lying, tipped=(pi / 2, 0, -float(np.quantile(x, 0.03))))
    back = float(np.quantile(y, 0.9))
    return StateClip(lying=(0, 0, 0, 0.9 * float(z.max())), tipped=(0, -pi / 2, back))


def _ends(points: Floats, height: float) -> tuple[float, float, float, float]:
    """The ends of a body as seen from above, less its half-width.

    It lies the way that it has fallen or, if it has dropped on the spot, along its longest axis.
    """
    middle = points[:, :2].mean(0)
    flat, moved = points[:, :2] - middle, float(length(middle))
    axis = middle / moved if moved > 0.2 * height else np.linalg.eigh(flat.T @ flat)[1][:, 1]
    low, high = np.quantile(flat @ axis, (0.01, 0.99))
    inset = 0.1 * (high - low)
    return (*middle + (low + inset) * axis, *middle + (high - inset) * axis)
