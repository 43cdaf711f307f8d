"""The floor under a source, and the target's toes above it. All is in body space."""

import numpy as np

from ..foot_lock.contact_detection import Gait
from ..humanoid.mapping import SIDES
from ..humanoid.reference_pose import ReferencePose
from ..math import rotations
from ..math.arrays import TINY, Floats, Z, cross, smoothstep, transformed

CROOKED = 0.06
"""Leg lengths that a capture's floor may be out by. More is a ramp or a stair."""


def floor(source: ReferencePose, gait: Gait) -> Floats:
    """Its height under each foot, (frames, 2).

    A capture's floor is wherever its feet come down. That is seldom quite level, or quite the same
    for both feet, so a plane is fitted to the lowest footfalls.
    """
    soles, highest = gait.soles.min(2), max(source.at_ease.floor, 0)
    if source.is_on_origin or gait.floor > highest + 0.25 * gait.size:
        return np.full(soles.shape, highest)
    places = gait.points[:, :, 0, :2] / gait.size
    sides = np.broadcast_to([[1], [-1]], (*soles.shape, 1))
    terms = np.concatenate([sides**2, sides, places - places.mean((0, 1))], -1)
    fitted = np.full(soles.shape, gait.floor)
    for _ in range(4):
        above = (soles - fitted) / gait.size
        down = above <= np.minimum(np.percentile(above, 40, axis=0), CROOKED)
        known = terms[down]
        weights = known.T @ known + 0.02 * len(known) * np.diag([TINY, 1, 1, 1])
        fitted = terms @ np.linalg.lstsq(weights, known.T @ soles[down], rcond=None)[0]
    is_plausible = np.abs(fitted - gait.floor).max() < CROOKED * gait.size
    return fitted if is_plausible else np.full(soles.shape, gait.floor)


def lift_toes(target: ReferencePose, source: ReferencePose, own: Floats, other: Floats) -> None:
    """Bend the target's toes, in its poses `own`, where they would dip deeper than the source's."""
    scale = target.at_ease.size / source.at_ease.size
    for side in SIDES:
        if (toe := target.roles.get(f"toe.{side}")) is None:
            continue
        lowest = np.zeros(len(own))
        if (partner := source.roles.get(f"toe.{side}")) is not None and source.is_on_origin:
            lowest = np.minimum(scale * _tip(source, partner, other)[:, 2], 0)
        ball = own[:, toe, :3, 3]
        along = _tip(target, toe, own) - ball
        hinge = own[:, toe, :3, :3] @ -target.skeleton.rest[toe, 0, :3]
        rise, run = along[:, 2], cross(hinge, along)[:, 2]
        room = (target.at_ease.floor + lowest - ball[:, 2]) / (np.hypot(rise, run) + TINY)
        pitch = np.arctan2(rise, run)
        lift = np.minimum(np.arcsin(room.clip(-1, 0)) - pitch, 10 * (room - np.sin(pitch)))
        # A kneeling foot lies on its instep, and its toes are left trailing.
        lift = np.maximum(lift, 0) * smoothstep(-2.4, -1.9, pitch)
        turn = rotations.about(hinge, lift)
        below = target.skeleton.subtree(toe)
        own[:, below, :3, :3] = turn[:, None] @ own[:, below, :3, :3]


def _tip(stance: ReferencePose, toe: int, pose: Floats) -> Floats:
    """The point of the sole under the end of the toes."""
    tip = stance.skeleton.tips[toe] * (1 - Z) + stance.at_ease.floor * Z
    return transformed(pose[:, toe], stance.skeleton.local(toe, tip))
