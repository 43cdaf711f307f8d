"""Gives a table of poses copies with shorter strides, so that feet do not slide on a steep climb.

In such a pose each foot is nearer to the agent's origin by the share of the stride, and the knee
bends to suit. Joints are (poses, 2, 3, 3): the hip, the knee and the ankle of each leg.
"""

import numpy as np

from ..math.arrays import Floats, Ints, Y, length, unit
from . import footholds
from .terrain_map import SHORTEST_STRIDE

SHARES = np.linspace(1, SHORTEST_STRIDE, 4, dtype=np.float32)
"""The shares of their stride that poses can have."""


def choose(wanted: Floats, lead: Floats, travelled: Floats) -> Ints:
    """(frames, agents): the index into `SHARES` that is about the `wanted` share.

    `lead` is how far the left foot is ahead of the right. A walker changes its stride only as its
    feet pass each other, where all strides look the same.
    """
    nearest = np.rint((wanted - 1) / (SHARES[1] - 1)).astype(np.int32).clip(0, len(SHARES) - 1)
    walks = np.diff(travelled, axis=0, append=travelled[-1:]) > 0
    walks[-1] = walks[-2:][0]
    may_change = np.diff(lead > 0, axis=0, prepend=False) | ~walks
    since = np.maximum.accumulate(np.arange(len(lead))[:, None] * may_change)
    return np.take_along_axis(nearest * walks, since, 0)


def tabulate(rows: Ints, chosen: Ints) -> tuple[Ints, Floats, Ints]:
    """For each row of the new table its old row and its share; and each entry's new row."""
    keys = rows * len(SHARES) + chosen
    is_used = np.bincount(keys.ravel()) > 0
    old, share = np.divmod(np.flatnonzero(is_used), len(SHARES))
    return old, SHARES[share], (is_used.cumsum(dtype=np.int32) - 1).take(keys)


def foot_moves(soles: Floats, shares: Floats) -> Floats:
    """(poses, 2, 1, 3): how far each foot is moved. `soles` are as in `Feet`."""
    centre, _ = footholds.footprints(
        soles[..., 0] + 1j * soles[..., 1], soles[..., 2], np.array(-1j)
    )
    return (centre.imag * (shares[:, None] - 1))[..., None, None] * Y


def bent(joints: Floats, moves: Floats) -> Floats:
    """The joints with the ankles moved. Each knee bends about the same axis as before."""
    hip, knee, ankle = np.moveaxis(joints, 2, 0)
    thigh, shin, moved = length(knee - hip), length(ankle - knee), ankle + moves[:, :, 0]
    forward = shin[..., None] * -0.03 * Y  # For a straight leg.
    hinge = np.cross(knee - hip + forward, ankle - hip)
    way, span = unit(moved - hip), length(moved - hip) + 1e-9
    along = (thigh**2 - shin**2 + span**2) / (2 * span)
    out = np.sqrt((thigh**2 - along**2).clip(0))
    new_knee = hip + way * along[..., None] + unit(np.cross(way, hinge)) * out[..., None]
    return np.stack([hip, np.where(moves[:, :, 0, 1:2], new_knee, knee), moved], 2)
