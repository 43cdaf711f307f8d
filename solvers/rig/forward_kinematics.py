"""Turns bones on all frames at once, and carries their children along as Blender would."""

import numpy as np

from ..math.arrays import Floats, across, inverted, length, mean_scale, unit
from .skeleton import Motion, Skeleton


class ForwardKinematics:
    """Bones are turned parents first."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self.pose: dict[int, Floats] = {}
        """The new armature-space poses, (frames, 4, 4), of the bones that have moved."""

    def follow(self, bone: int) -> tuple[Floats, Floats]:
        """Move the bone with its parent.

        Returns the axes that it turns in (frames, 3, 3), and the scale that follows its turn.
        """
        motion, skeleton = self._motion, self._motion.skeleton
        pose, scale = motion.pose[:, bone].astype(float), motion.scale[:, bone].astype(float)
        parent = int(skeleton.parents[bone])
        plain = skeleton.inherits_rotation[bone] and skeleton.inherits_scale[bone] == "FULL"
        if parent >= 0 and (parent in self.pose or not plain):
            before = motion.pose[:, parent].astype(float)
            after = self.pose.get(parent, before)
            carried = after @ inverted(before) @ pose
            if not plain:
                old_axes, old_scale = inherited(skeleton, bone, before[:, :3, :3])
                new_axes, new_scale = inherited(skeleton, bone, after[:, :3, :3])
                own = np.linalg.solve(old_axes, pose[:, :3, :3]) / old_scale[:, None]
                carried[:, :3, :3] = new_axes @ own * new_scale[:, None]
                scale *= new_scale
            pose = carried
        self.pose[bone] = pose
        return pose[:, :3, :3] / scale[:, None], scale

    def turn(self, bone: int, axes: Floats, scale: Floats) -> None:
        """Give a bone that has followed its parent new axes."""
        self.pose[bone][:, :3, :3] = axes * scale[:, None]


def inherited(skeleton: Skeleton, bone: int, parent: Floats) -> tuple[Floats, Floats]:
    """By the bone's inherit options: the axes that its own transform acts in, and a later scale."""
    mode, rest = skeleton.inherits_scale[bone], skeleton.rest[skeleton.parents[bone], :3, :3]
    volume = mean_scale(parent)[:, None]
    if not skeleton.inherits_rotation[bone]:
        turn, size = np.broadcast_to(rest, parent.shape), np.linalg.norm(parent, axis=1)
        if mode != "FULL":
            size = size * volume / np.cbrt(size.prod(1, keepdims=True))
        sheared = turn * size[:, None]
    elif mode == "NONE_LEGACY":
        size = np.linalg.norm(parent, axis=1)
        turn = sheared = parent / size[:, None]
    else:
        (turn, size), sheared = _without_shear(parent), parent

    above = {"FULL": sheared, "FIX_SHEAR": sheared, "AVERAGE": turn * volume[..., None]}
    axes = above.get(mode, turn) @ rest.T @ skeleton.rest[bone, :3, :3]
    if mode == "FIX_SHEAR":
        square, sides = _without_shear(axes)
        axes = square * sides[:, None]
    return axes, size if mode == "ALIGNED" else np.ones_like(size)


def _without_shear(matrices: Floats) -> tuple[Floats, Floats]:
    """Square axes and their sizes. Y and the volume are kept, and X and Z give way equally."""
    x, y, z = np.moveaxis(matrices, -1, 0)
    x, z = across(x, unit(y)), across(z, unit(y))
    between, apart = unit(unit(x) + unit(z)), unit(unit(x) - unit(z))
    shrink = np.sqrt(length(np.cross(unit(x), unit(z))))
    axes = np.stack([unit(between + apart), unit(y), unit(between - apart)], -1)
    return axes, np.stack([length(x) * shrink, length(y), length(z) * shrink], -1)
