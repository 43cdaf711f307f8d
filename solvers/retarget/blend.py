"""Blends a retargeted clip over the existing motion."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..control_rig import back_solve
from ..math import filters, rotations
from ..math.arrays import Floats, Ints, Z, times
from ..rig.skeleton import Motion
from . import pairing, root_motion
from .reference_pose import ReferencePose


@dataclass(frozen=True)
class MotionLayer:
    """New rotations and positions for some of the target's bones, each in its parent's space."""

    turns: dict[int, Floats]
    """By bone, (frames, 3, 3)."""
    places: dict[int, Floats]
    """By bone, (frames, 3). Only the bones that carry root motion have positions."""

    def at(self, frames: Ints) -> "MotionLayer":
        """The layer on those frames only."""
        parts = (self.turns, self.places)
        return MotionLayer(*({bone: each[frames] for bone, each in part.items()} for part in parts))

    def only(self, bones: Collection[int]) -> "MotionLayer":
        """The layer for those bones only."""
        parts = (self.turns, self.places)
        return MotionLayer(
            *({bone: part[bone] for bone in part if bone in bones} for part in parts)
        )


def laid(base: Motion, layer: MotionLayer, weight: Floats) -> dict[int, Floats]:
    """Blend the layer over `base` by `weight` (frames,), keeping the base's scale.

    Returns the poses (frames, 4, 4) of the layer's bones, each in its parent's space.
    """
    local: dict[int, Floats] = {}
    for bone in sorted(layer.turns.keys() | layer.places.keys()):
        before = base.in_parent(bone)
        after = local[bone] = np.broadcast_to(before, (len(weight), 4, 4)).copy()
        if bone in layer.turns:
            axes, rotation = rotations.orthonormal(before), layer.turns[bone]
            if (weight < 1).any():
                rotation = axes @ rotations.partly(rotations.inverse(axes) @ rotation, weight)
            scale = rotations.inverse(axes) @ before[:, :3, :3]
            after[:, :3, :3] = times(rotation, scale[0] if len(scale) == 1 else scale)
        if bone in layer.places:
            after[:, :3, 3] += (layer.places[bone] - after[:, :3, 3]) * weight[:, None]
    return local


def reposed(motion: Motion, pose: Mapping[int, Floats]) -> Motion:
    """The motion with new armature-space poses for some bones, which their descendants follow.

    Only `pose` is updated, and not the bones' own transforms in `basis`.
    """
    deltas = enumerate(back_solve.shifts(motion, pose))
    return replace(
        motion, pose=np.stack([delta @ motion.pose[:, bone] for bone, delta in deltas], 1)
    )


def steadied(
    target: ReferencePose, motion: Motion, original_hips: Floats, weight: Floats, fps: float
) -> dict[int, Floats]:
    """Counter-rotate the waist, so that the upper body moves as it did on its original hips.

    `original_hips` (frames, 4, 4) are those that the upper body was animated on. The overall
    heading stays that of the motion's hips. Returns the waist's armature-space poses, by bone.
    """
    hips, waist = target.roles["hips"], pairing.waist(target)
    space, rest_inverse = target.space[:3, :3], target.skeleton.rest[hips, :3, :3].T
    current, original = (
        space @ rotations.orthonormal(each) @ rest_inverse
        for each in (motion.pose[:, hips], original_hips)
    )
    heading = rotations.about(Z, _smooth_heading(current, fps) - _smooth_heading(original, fps))
    correction = rotations.partly(
        space.T @ heading @ original @ rotations.inverse(current) @ space, weight
    )
    pose = motion.pose[:, waist].astype(float)
    pose[:, :3, :3] = correction @ pose[:, :3, :3]
    return {waist: pose}


def _smooth_heading(hips: Floats, fps: float) -> Floats:
    """The angle about Z (frames,) of the hips' body-space rotations, without a stride's sway."""
    angles = root_motion.headings(hips)
    if np.ptp(angles) < np.radians(45):
        return np.full(len(angles), angles.mean())
    return filters.smoothed(angles, root_motion.SMOOTHING_SECONDS * fps)
