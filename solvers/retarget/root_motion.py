"""Computes the translation of the target's hips from the source's, in body space."""

from collections.abc import Collection

import numpy as np

from ..foot_lock.contact_detection import Gait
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
LEAST_TURN = np.radians(20)
"""A body that turns less in a whole clip keeps its heading."""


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


def ground_turn(turns: Floats, fps: float) -> Floats:
    """How far the body has turned since the first frame, without the sway of each stride.

    It is all zeros for a body that keeps its heading. A cycle ends on whole turns, and so loops.
    """
    angles, radius = headings(turns), max(round(TURN_SECONDS * fps), 1)
    if len(angles) < 3:
        return 0 * angles
    # Each end is continued by the line that fits it, so that no sway is left there.
    ends, before = (angles[: 3 * radius], angles[::-1][: 3 * radius]), np.arange(-radius, 0)
    first, last = (
        np.polyval(
            np.polyfit(np.arange(len(each)), each, 1, w=np.hanning(len(each) + 2)[1:-1]), before
        )
        for each in ends
    )
    smooth = filters.smoothed(np.concatenate([first, angles, last[::-1]]), radius)[radius:-radius]
    smooth -= smooth[0]
    whole = 2 * np.pi * round((angles[-1] - angles[0]) / (2 * np.pi))
    if abs(angles[-1] - angles[0] - whole) < np.radians(1):
        smooth += np.linspace(0, whole - smooth[-1], len(smooth))
    return smooth * (np.ptp(smooth) > LEAST_TURN)


def _hips(gait: Gait) -> Floats:
    """The midpoint of the hip joints, (frames, 3)."""
    return gait.joints[:, :, 0].mean(1)


def _lowest_of_torso(body: ReferencePose, pose: Floats) -> Floats:
    return pose[:, [body.roles[role] for role in TRUNK if role in body.roles], 2, 3].min(1)


def _leg_length(skeleton: Skeleton) -> float:
    assert skeleton.hips
    leg = skeleton.subtree(skeleton.hips[1][0])
    return float(length(skeleton.tips[leg] - skeleton.heads[leg[0]]).max())
