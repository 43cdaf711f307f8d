"""Converts a clip to a motion layer for the target, and blends it over the existing motion."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..control_rig import back_solve
from ..math import filters, rotations
from ..math.arrays import Floats, Ints, X, Z, inverted, times, transformed, turned
from ..rig.skeleton import Motion, Skeleton
from . import floor, pairing, root_motion, transfer
from .pairing import Pairs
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


@dataclass(frozen=True)
class RootMotionBones:
    """The bones of the target that receive the root motion."""

    hips: int
    """The hips, or their nearest ancestor that is free to translate."""
    mover: int | None
    """The bone that travels over the ground: `hips`, a root bone, or None to stay in place."""


def converted(
    target: ReferencePose,
    source: ReferencePose,
    pairs: Pairs,
    source_pose: Floats,
    root_bones: RootMotionBones | None,
    fps: float,
    arm_spread: float,
) -> MotionLayer:
    """Retarget `source_pose`, (frames, bones, 4, 4) in the source's body space, to the target.

    Without `root_bones` there are only rotations. `arm_spread` is in radians.
    """
    skeleton = target.skeleton
    deltas = transfer.delta_rotations(target, source, pairs, source_pose)
    transfer.spread_arms(target, deltas, arm_spread)
    target_pose = _pose_in_place(skeleton, deltas)
    if root_bones:
        _add_root_motion(target, source, pairs, target_pose, source_pose, root_bones, fps)

    def parent_pose(bone: int) -> Floats:
        parent = skeleton.parents[bone]
        return target.space if parent < 0 else target_pose[:, parent]

    # An unpaired bone between two paired ones would bend their limb, so it gets its rest rotation.
    local_rotations: dict[int, Floats] = {
        bone: rotations.inverse(parent_pose(bone)[..., :3, :3]) @ target_pose[:, bone, :3, :3]
        for bone in skeleton.carrying(pairs)
        if pairs.keys() & skeleton.carrying([bone])
    }
    moving = (
        [bone for bone in (root_bones.hips, root_bones.mover) if bone is not None]
        if root_bones
        else []
    )
    local_positions = {
        bone: transformed(inverted(parent_pose(bone)), target_pose[:, bone, :3, 3])
        for bone in moving
    }
    return MotionLayer(local_rotations, local_positions)


def _add_root_motion(
    target: ReferencePose,
    source: ReferencePose,
    pairs: Pairs,
    target_pose: Floats,
    source_pose: Floats,
    root_bones: RootMotionBones,
    fps: float,
) -> None:
    """Translate `target_pose`, in place, to follow `source_pose`, and keep toes above the floor."""
    skeleton, is_humanoid = target.skeleton, pairing.are_humanoids(target, source)
    if is_humanoid:
        offset = root_motion.humanoid_offset(target, source, target_pose, source_pose)
        size = target.rest_gait.size
    else:
        hips = root_motion.carrier(skeleton, pairs) or 0
        offset = root_motion.creature_offset(
            target, source, (hips, pairs[hips].source), target_pose, source_pose
        )
        size = skeleton.size / 2
    if root_bones.mover != root_bones.hips:
        path = root_motion.ground_path(offset, size, fps)
        offset = offset - path
        if root_bones.mover is not None:
            target_pose[..., :3, 3][:, skeleton.subtree(root_bones.mover)] += path[:, None]
    target_pose[..., :3, 3][:, skeleton.subtree(root_bones.hips)] += offset[:, None]
    if is_humanoid:
        floor.lift_toes(target, source, target_pose, source_pose)


def _pose_in_place(skeleton: Skeleton, deltas: list[Floats]) -> Floats:
    """Poses (frames, bones, 4, 4) from each bone's delta rotation, with root bones unmoved."""
    pose = np.zeros((len(deltas), len(deltas[0]), 4, 4))
    pose[..., 3, 3] = 1
    for bone, parent in enumerate(skeleton.parents.tolist()):
        pose[bone, :, :3, :3] = times(deltas[bone], skeleton.rest[bone, :3, :3])
        pose[bone, :, :3, 3] = skeleton.heads[bone]
        if parent >= 0:
            offset = skeleton.heads[bone] - skeleton.heads[parent]
            pose[bone, :, :3, 3] = pose[parent, :, :3, 3] + turned(deltas[parent], offset)
    return pose.swapaxes(0, 1)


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
    angles = np.unwrap(rotations.angle_about(Z, X, turned(hips, X)))
    if np.ptp(angles) < np.radians(45):
        return np.full(len(angles), angles.mean())
    return filters.smoothed(angles, root_motion.SMOOTHING_SECONDS * fps)
