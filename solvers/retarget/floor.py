"""Estimates the floor under a source clip, and keeps the target's toes above it, in body space."""

import numpy as np

from ..foot_lock.gait import Gait
from ..humanoid.by_name import SIDES
from ..math import rotations
from ..math.arrays import TINY, Floats, Z, cross, length, smoothstep, transformed, turned
from .reference_pose import ReferencePose

MAX_FLOOR_ERROR = 0.06
"""How far a capture's floor may be from level, in leg lengths. More is a ramp or a stair."""


def heights(source: ReferencePose, gait: Gait) -> Floats:
    """The height of the floor under each foot, (frames, 2).

    A capture's floor is wherever its feet come down. That is seldom quite level, or quite the same
    for both feet, so a plane is fitted to the lowest footfalls.
    """
    soles, highest = gait.soles.min(2), max(source.rest_gait.floor, 0)
    if source.is_on_origin or gait.floor > highest + 0.25 * gait.size:
        return np.full(soles.shape, highest)
    positions = gait.points[:, :, 0, :2] / gait.size
    sides = np.broadcast_to([[1], [-1]], (*soles.shape, 1))
    terms = np.concatenate([sides**2, sides, positions - positions.mean((0, 1))], -1)
    fitted = np.full(soles.shape, gait.floor)
    for _ in range(4):
        above = (soles - fitted) / gait.size
        down = above <= np.minimum(np.percentile(above, 40, axis=0), MAX_FLOOR_ERROR)
        known = terms[down]
        weights = known.T @ known + 0.02 * len(known) * np.diag([TINY, 1, 1, 1])
        fitted = terms @ np.linalg.lstsq(weights, known.T @ soles[down], rcond=None)[0]
    is_plausible = np.abs(fitted - gait.floor).max() < MAX_FLOOR_ERROR * gait.size
    return fitted if is_plausible else np.full(soles.shape, gait.floor)


def lift_toes(
    target: ReferencePose, source: ReferencePose, target_pose: Floats, source_pose: Floats
) -> list[int]:
    """Bend the target's toes up, in place, where they would sink deeper than the source's do.

    Both poses are (frames, bones, 4, 4). Returns the toes that it has bent.
    """
    bent = []
    scale = target.rest_gait.size / source.rest_gait.size
    for side in SIDES:
        if (toe := target.roles.get(f"toe.{side}")) is None:
            continue
        span = (target.skeleton.tips[toe] - target.skeleton.heads[toe])[:2]
        if length(span) < 0.01 * target.rest_gait.size:  # MMD's only marks the tip of the shoe.
            continue
        lowest = np.zeros(len(target_pose))
        if (partner := source.roles.get(f"toe.{side}")) is not None and source.is_on_origin:
            lowest = np.minimum(scale * _tip(source, partner, source_pose)[:, 2], 0)
        ball = target_pose[:, toe, :3, 3]
        along = _tip(target, toe, target_pose) - ball
        hinge = target_pose[:, toe, :3, :3] @ -target.skeleton.rest[toe, 0, :3]
        rise, run = along[:, 2], cross(hinge, along)[:, 2]
        room = (target.rest_gait.floor + lowest - ball[:, 2]) / (np.hypot(rise, run) + TINY)
        pitch = np.arctan2(rise, run)
        lift = np.minimum(np.arcsin(room.clip(-1, 0)) - pitch, 10 * (room - np.sin(pitch)))
        # A kneeling foot lies on its instep, and its toes are left trailing.
        lift = np.maximum(lift, 0) * smoothstep(-2.4, -1.9, pitch)
        rotation = rotations.about(hinge, lift)
        below = target.skeleton.subtree(toe)
        target_pose[:, below, :3, :3] = rotation[:, None] @ target_pose[:, below, :3, :3]
        arms = target_pose[..., :3, 3][:, below] - ball[:, None]
        target_pose[..., :3, 3][:, below] = ball[:, None] + turned(rotation[:, None], arms)
        bent += [toe] * bool(lift.max() > 1e-3)
    return bent


def _tip(body: ReferencePose, toe: int, pose: Floats) -> Floats:
    """The point on the sole under the tip of the toes, (frames, 3)."""
    tip = body.skeleton.tips[toe] * (1 - Z) + body.rest_gait.floor * Z
    return transformed(pose[:, toe], body.skeleton.local(toe, tip))
