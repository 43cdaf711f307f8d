"""Forward kinematics on all frames at once, with Blender's Inherit Rotation and Inherit Scale."""

import numpy as np

from ..math.arrays import Floats, across, inverted, length, mean_scale, unit
from .skeleton import Motion, Skeleton


class ForwardKinematics:
    """Changes the rotations of a motion's bones, and moves their children with them.

    Visit bones parents first: call `follow` on each, and then `set_axes` if it is to rotate.
    """

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self.pose: dict[int, Floats] = {}
        """The new armature-space poses, (frames, 4, 4), of the bones that have moved."""

    def follow(self, bone: int) -> tuple[Floats, Floats]:
        """Update the bone's pose for its parent's new pose.

        Returns the pose split in two: the armature-space axes (frames, 3, 3) that end with the
        bone's local rotation, and the scale (frames, 3) that is applied after them.
        """
        motion, skeleton = self._motion, self._motion.skeleton
        pose, scale = motion.pose[:, bone].astype(float), motion.scale[:, bone].astype(float)
        parent = int(skeleton.parents[bone])
        inherits_all = skeleton.inherits_rotation[bone] and skeleton.inherits_scale[bone] == "FULL"
        if parent >= 0 and (parent in self.pose or not inherits_all):
            before = motion.pose[:, parent].astype(float)
            after = self.pose.get(parent, before)
            carried = after @ inverted(before) @ pose
            if not inherits_all:
                old_axes, old_scale = inherited(skeleton, bone, before[:, :3, :3])
                new_axes, new_scale = inherited(skeleton, bone, after[:, :3, :3])
                local = np.linalg.solve(old_axes, pose[:, :3, :3]) / old_scale[:, None]
                carried[:, :3, :3] = new_axes @ local * new_scale[:, None]
                scale *= new_scale
            pose = carried
        self.pose[bone] = pose
        return pose[:, :3, :3] / scale[:, None], scale

    def turn(self, bone: int, axes: Floats, scale: Floats) -> None:
        """Replace the axes that `follow` returned for the bone. Pass its `scale` back unchanged."""
        self.pose[bone][:, :3, :3] = axes * scale[:, None]


def inherited(skeleton: Skeleton, bone: int, parent: Floats) -> tuple[Floats, Floats]:
    """What a bone inherits from its parent's pose (frames, 3, 3), given its inherit options.

    Returns the armature-space axes (frames, 3, 3) in which its local transform acts, and the scale
    (frames, 3) that is applied after that transform, which is 1 unless the mode is Aligned.
    """
    mode, rest = skeleton.inherits_scale[bone], skeleton.rest[skeleton.parents[bone], :3, :3]
    volume = mean_scale(parent)[:, None]
    if not skeleton.inherits_rotation[bone]:
        rotation, size = np.broadcast_to(rest, parent.shape), np.linalg.norm(parent, axis=1)
        if mode != "FULL":
            size = size * volume / np.cbrt(size.prod(1, keepdims=True))
        sheared = rotation * size[:, None]
    elif mode == "NONE_LEGACY":
        size = np.linalg.norm(parent, axis=1)
        rotation = sheared = parent / size[:, None]
    else:
        (rotation, size), sheared = _without_shear(parent), parent

    by_mode = {"FULL": sheared, "FIX_SHEAR": sheared, "AVERAGE": rotation * volume[..., None]}
    axes = by_mode.get(mode, rotation) @ rest.T @ skeleton.rest[bone, :3, :3]
    if mode == "FIX_SHEAR":
        orthogonal, lengths = _without_shear(axes)
        axes = orthogonal * lengths[:, None]
    return axes, size if mode == "ALIGNED" else np.ones_like(size)


def _without_shear(matrices: Floats) -> tuple[Floats, Floats]:
    """Split matrices into orthonormal axes and scales, removing shear.

    The Y axis and the volume are preserved, and X and Z are corrected by equal angles.
    """
    x, y, z = np.moveaxis(matrices, -1, 0)
    x, z = across(x, unit(y)), across(z, unit(y))
    between, apart = unit(unit(x) + unit(z)), unit(unit(x) - unit(z))
    shrink = np.sqrt(length(np.cross(unit(x), unit(z))))
    axes = np.stack([unit(between + apart), unit(y), unit(between - apart)], -1)
    return axes, np.stack([length(x) * shrink, length(y), length(z) * shrink], -1)
