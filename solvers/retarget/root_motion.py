"""Computes the translation of the target's hips from the source's, in body space."""

from collections.abc import Collection

import numpy as np

from ..foot_lock.gait import Gait
from ..humanoid.mapping import TRUNK
from ..math import filters, rotations
from ..math.arrays import Floats, X, Z, length, smoothstep, turned
from ..rig.skeleton import Skeleton
from . import floor
from .reference_pose import ReferencePose

SMOOTHING_SECONDS = 0.6
"""The radius of the smoothing that removes the sway of a stride."""
TURN_SECONDS = 1.0
"""The radius of that for the heading, as the hips twist once in two steps."""
LEAST_TURN = np.radians(60), np.radians(15)
"""A body that turns less in a whole clip keeps its heading: on no path or a straight one, and on a
curved one."""
SWAY = np.radians(8)
"""How far the hips of a walker twist from her heading."""
UPRIGHT = 0.7
"""The cosine of the most that hips lean and still show a heading."""


def carrier(skeleton: Skeleton, paired: Collection[int]) -> int | None:
    """The bone that acts as a creature's hips: the first paired fork that carries most of it."""
    most = [bone for bone in paired if 2 * len(skeleton.subtree(bone)) > len(skeleton.names)]
    forks = [bone for bone in most if len(skeleton.children[bone]) > 1]
    return min(forks or most, default=None)


def humanoid_offset(
    target: ReferencePose, source: ReferencePose, target_pose: Floats, source_pose: Floats
) -> Floats:
    """The offset (frames, 3) for the target's hips: the source's travel, scaled by leg length.

    Both poses are (frames, bones, 4, 4). `target_pose` is already rotated like `source_pose`, but
    not yet translated.
    """
    target_gait, source_gait = target.gait(target_pose), source.gait(source_pose)
    scale = target.rest_gait.size / source.rest_gait.size
    start = _hips(source.rest_gait)[0] if source.is_on_origin else _hips(source_gait)[0]
    offset = _hips(target.rest_gait) + scale * (_hips(source_gait) - start) - _hips(target_gait)

    floors = floor.heights(source, source_gait)
    ankles = [each.rest_gait.clearance[..., 0].mean() for each in (target, source)]
    by_hips = (
        scale * (_hips(source_gait)[:, 2] - floors.mean(1) - ankles[1])
        + ankles[0]
        - _hips(target_gait)[:, 2]
    )
    # Shins and feet are in other proportions too, so near the floor the lower sole decides.
    lowest = (source_gait.soles.min(2) - floors).min(1)
    by_soles = scale * lowest - target_gait.soles.min((1, 2))
    airborne = smoothstep(0.1, 0.5, lowest / source.rest_gait.size)
    # A long back on short legs would take the head through the floor in a roll.
    lowest = np.minimum(
        _lowest_of_torso(source, source_pose) - floors.mean(1), 0.15 * source_gait.size
    )
    by_torso = scale * lowest - _lowest_of_torso(target, target_pose)
    height = np.maximum(by_soles + airborne * (by_hips - by_soles), by_torso)
    offset[:, 2] = target.rest_gait.floor + height
    return offset


def creature_offset(
    target: ReferencePose,
    source: ReferencePose,
    bones: tuple[int, int],
    target_pose: Floats,
    source_pose: Floats,
) -> Floats:
    """As `humanoid_offset`, for other skeletons. `bones` are the target's hips and the source's."""
    skeletons = target.skeleton, source.skeleton
    target_head, source_head = (
        each.heads[bone] for each, bone in zip(skeletons, bones, strict=True)
    )
    sizes = [each.size for each in skeletons]
    if all(each.hips for each in skeletons):
        sizes = [_leg_length(each) for each in skeletons]
    moved = (source_pose[:, bones[1], :3, 3] - source_head) * sizes[0] / sizes[1]
    return target_head + moved - target_pose[:, bones[0], :3, 3]


def ground_path(offset: Floats, size: float, fps: float) -> Floats:
    """The horizontal travel (frames, 3) in the hips' `offset`, without the sway of each stride.

    Nearly steady travel, judged against the leg length `size`, becomes a straight line, so that a
    cycle still loops when its travel is removed.
    """
    horizontal = (offset - offset[0]) * (1 - Z)
    steady = np.linspace(0, horizontal[-1], len(horizontal))
    if length(horizontal - steady).max() < 0.25 * size:
        return steady
    radius = round(SMOOTHING_SECONDS * fps)
    mirrored = np.pad(horizontal, [(radius, radius), (0, 0)], "reflect", reflect_type="odd")
    return filters.smoothed(mirrored, radius)[radius : radius + len(horizontal)]


def headings(turns: Floats) -> Floats:
    """The angles about Z (frames,) of the hips' turns from the reference pose, without jumps."""
    return np.unwrap(rotations.angle_about(Z, X, turned(turns, X)))


def ground_turn(turns: Floats, offset: Floats, size: float, fps: float) -> Floats:
    """How far the body has turned since the first frame, without the sway of each stride.

    It is all zeros for a body that only twists, on the spot or on a straight path. A cycle ends on
    whole turns, and so loops. The other arguments are those of `ground_path`.
    """
    frames, radius = np.arange(len(turns)), max(round(TURN_SECONDS * fps), 1)
    upright = frames[turns[:, 2, 2] > UPRIGHT]  # In a roll or a cartwheel she has no heading.
    if len(upright) < 3:
        return np.zeros(len(turns))
    angles = np.interp(frames, upright, headings(turns[upright]))
    ends = (_continued(each[: 3 * radius], radius) for each in (angles, angles[::-1]))
    smooth = filters.smoothed(np.concatenate([next(ends), angles, next(ends)[::-1]]), radius)
    smooth = smooth[radius:-radius].clip(angles.min() - SWAY, angles.max() + SWAY)
    smooth -= smooth[0]
    whole = 2 * np.pi * round((angles[-1] - angles[0]) / (2 * np.pi))
    if abs(angles[-1] - angles[0] - whole) < np.radians(1):
        smooth += np.linspace(0, whole - smooth[-1], len(smooth))
    return smooth * (np.ptp(smooth) > LEAST_TURN[_is_curved(offset, size)])


def _continued(values: Floats, count: int) -> Floats:
    """So many values before these, on the line that fits them, so that an end keeps no sway."""
    weights = np.hanning(len(values) + 2)[1:-1]
    return np.polyval(
        np.polyfit(np.arange(len(values)), values, 1, w=weights), np.arange(-count, 0)
    )


def _is_curved(offset: Floats, size: float) -> bool:
    thirds = np.diff(offset[np.linspace(0, len(offset) - 1, 4, dtype=int)] * (1 - Z), axis=0)
    bends = rotations.angle_about(Z, thirds[:-1], thirds[1:])
    return bool(length(thirds).min() > size / 4 and np.abs(bends).sum() > np.radians(10))


def _hips(gait: Gait) -> Floats:
    """The midpoint of the hip joints, (frames, 3)."""
    return gait.joints[:, :, 0].mean(1)


def _lowest_of_torso(body: ReferencePose, pose: Floats) -> Floats:
    return pose[:, [body.roles[role] for role in TRUNK if role in body.roles], 2, 3].min(1)


def _leg_length(skeleton: Skeleton) -> float:
    assert skeleton.hips
    leg = skeleton.subtree(skeleton.hips[1][0])
    return float(length(skeleton.tips[leg] - skeleton.heads[leg[0]]).max())
