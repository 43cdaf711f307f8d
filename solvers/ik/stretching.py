"""Cartoon reach: a straight chain grows by a part of the way that it falls short."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, length, unit
from ..rig.skeleton import Skeleton
from .working_pose import WorkingPose


class Stretch(NamedTuple):
    bones: list[int]
    end: int
    """The bone that the chain carries, or its own last."""
    growth: Floats
    """(frames, 3): how far the end moves."""
    factor: Floats
    """(frames,)."""

    @classmethod
    def of(
        cls, bones: list[int], end: int, joints: Floats, target: Floats, longest: Floats
    ) -> "Stretch":
        span = joints[:, -1] - joints[:, 0]
        wanted = np.minimum(length(target - joints[:, 0]), longest)
        more = np.maximum(wanted - length(span), 0)
        return cls(bones, end, unit(span) * more[:, None], 1 + more / (length(span) + TINY))

    def spread(self, posing: WorkingPose) -> dict[int, Floats]:
        """New poses, with the joints moved apart. No bone is scaled, so none is sheared."""
        joints = list(dict.fromkeys([*self.bones, self.end]))
        along = [length(posing[bone][:, :3, 3] - posing[joints[0]][:, :3, 3]) for bone in joints]
        poses = {bone: posing[bone].copy() for bone in joints}
        for bone, far in zip(joints, along, strict=True):
            poses[bone][:, :3, 3] += self.growth * (far / (along[-1] + TINY))[:, None]
        return poses

    def lengthened(self, skeleton: Skeleton) -> Mapping[int, Floats]:
        """For joints that cannot be moved: what multiplies each bone's own scale along itself."""
        inherits = {
            bone: skeleton.inherits_scale[bone] in ("FULL", "ALIGNED", "FIX_SHEAR")
            for bone in (*self.bones, self.end)
        }
        factors = {
            bone: self.factor for bone in self.bones if bone == self.bones[0] or not inherits[bone]
        }
        if self.end not in self.bones and inherits[self.end]:
            factors[self.end] = 1 / self.factor
        return factors
