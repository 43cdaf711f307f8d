"""Finds from a clip's poses when and where its blow lands, and where it leaves the body lying."""

from math import pi

import numpy as np

from ...math.arrays import Floats, length
from ..pose_clips import PoseClip
from .chart import StateClip
from .tipping import tilt

_CELLS = 32
_TILTS = np.radians(np.arange(-24, 25, 2))
_WAYS_TO_LIE = [
    *((0 * _TILTS, way + _TILTS) for way in (-pi / 2, pi / 2)),
    *(
        (way + _TILTS, np.full_like(_TILTS, dive))
        for way in (-pi / 2, pi / 2)
        for dive in np.radians([0, 6, -6, 12, -12, 25, -25, 40, -40, 55, -55, 70, -70])
    ),
]
"""Banks and dives that put a body about on its back, its face or its side."""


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


def tipped(idle: Floats) -> StateClip:
    """For a character that has no clip to fall with, from the poses of its idle at even phases.

    It tips over to where it is lowest, in the pose that is flattest. Long hair, a tail or a pack
    would hold it up on its back.
    """
    size = float(np.ptp(idle[0], axis=0).max()) or 1
    # One point in each small cell, so that a finely modelled face does not outweigh the body.
    cells = np.floor((idle[0] - idle[0].min(0)) * (_CELLS / size)).astype(int)
    bulk = idle[:, np.unique(cells @ (_CELLS + 1) ** np.arange(3), return_index=True)[1]]
    angles = np.vstack([np.column_stack(each) for each in _WAYS_TO_LIE])
    heights = bulk @ tilt(*angles.T)[:, 2].T.astype(np.float32)
    heights -= heights.min(1, keepdims=True)
    costs = (heights**3).mean(1)  # A leg in the air counts for more than its share.
    pose, way = np.unravel_index(costs.argmin(), costs.shape)
    bank, dive = angles[way].tolist()
    lying = idle[pose] @ tilt(np.array(bank), np.array(dive)).T
    return StateClip(
        lying=_ends(lying, float(np.ptp(idle[0, :, 2]))),
        tipped=(bank, dive, -float(lying[:, 2].min())),
        resting=int(pose) / len(idle),
    )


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
