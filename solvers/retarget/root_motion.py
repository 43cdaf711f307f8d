"""Where the target's hips go, in body space."""

from collections.abc import Collection

import numpy as np

from ..foot_lock.contact_detection import Gait
from ..humanoid.mapping import TRUNK
from ..humanoid.reference_pose import ReferencePose
from ..math import filters
from ..math.arrays import Floats, Z, length, smoothstep
from ..rig.skeleton import Skeleton
from . import floor

STRIDE = 0.6
"""Seconds either side of a frame over which the sway of a stride evens out."""


def carrier(skeleton: Skeleton, paired: Collection[int]) -> int | None:
    """What stands for the hips in a creature: the first fork that carries most of it."""
    most = [bone for bone in paired if 2 * len(skeleton.subtree(bone)) > len(skeleton.names)]
    forks = [bone for bone in most if len(skeleton.children[bone]) > 1]
    return min(forks or most, default=None)


def of_humanoid(
    target: ReferencePose, source: ReferencePose, standing: Floats, pose: Floats
) -> Floats:
    """(frames, 3): how far the target's hips move from where they are in `standing`.

    That is the target turned as the source is in `pose`, but not yet moved.
    """
    own, other = target.gait(standing), source.gait(pose)
    scale = target.at_ease.size / source.at_ease.size
    start = _hips(source.at_ease)[0] if source.is_on_origin else _hips(other)[0]
    shift = _hips(target.at_ease) + scale * (_hips(other) - start) - _hips(own)

    floors = floor.floor(source, other)
    ankles = [each.at_ease.clearance[..., 0].mean() for each in (target, source)]
    by_hips = (
        scale * (_hips(other)[:, 2] - floors.mean(1) - ankles[1]) + ankles[0] - _hips(own)[:, 2]
    )
    # Shins and feet are in other proportions too, so near the floor the lower sole decides.
    lowest = (other.soles.min(2) - floors).min(1)
    by_soles = scale * lowest - own.soles.min((1, 2))
    aloft = smoothstep(0.1, 0.5, lowest / source.at_ease.size)
    # A long back on short legs would take the head through the floor in a roll.
    lowest = np.minimum(_lowest_of_trunk(source, pose) - floors.mean(1), 0.15 * other.size)
    by_trunk = scale * lowest - _lowest_of_trunk(target, standing)
    height = np.maximum(by_soles + aloft * (by_hips - by_soles), by_trunk)
    shift[:, 2] = target.at_ease.floor + height
    return shift


def of_creature(
    target: ReferencePose,
    source: ReferencePose,
    bones: tuple[int, int],
    standing: Floats,
    pose: Floats,
) -> Floats:
    """The same for a carrier and its partner."""
    skeletons = target.skeleton, source.skeleton
    own, other = (each.heads[bone] for each, bone in zip(skeletons, bones, strict=True))
    sizes = [each.size for each in skeletons]
    if all(each.hips for each in skeletons):
        sizes = [_leg_length(each) for each in skeletons]
    moved = (pose[:, bones[1], :3, 3] - other) * sizes[0] / sizes[1]
    return own + moved - standing[:, bones[0], :3, 3]


def path(shift: Floats, size: float, fps: float) -> Floats:
    """The level part of a shift that is travel and not sway. A cycle stays one without it."""
    level = (shift - shift[0]) * (1 - Z)
    steady = np.linspace(0, level[-1], len(level))
    if length(level - steady).max() < 0.25 * size:
        return steady
    radius = round(STRIDE * fps)
    mirrored = np.pad(level, [(radius, radius), (0, 0)], "reflect", reflect_type="odd")
    return filters.smoothed(mirrored, radius)[radius : radius + len(level)]


def _hips(gait: Gait) -> Floats:
    return gait.joints[:, :, 0].mean(1)


def _lowest_of_trunk(stance: ReferencePose, pose: Floats) -> Floats:
    return pose[:, [stance.roles[role] for role in TRUNK if role in stance.roles], 2, 3].min(1)


def _leg_length(skeleton: Skeleton) -> float:
    assert skeleton.hips
    leg = skeleton.subtree(skeleton.hips[1][0])
    return float(length(skeleton.tips[leg] - skeleton.heads[leg[0]]).max())
