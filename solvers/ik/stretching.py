"""Stretchy IK: a straight chain grows to cover part of the distance by which it falls short."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, length, unit
from ..rig.skeleton import Skeleton
from .working_pose import WorkingPose


class Stretch(NamedTuple):
    """How much a chain grows, to be applied either by translating or by scaling its bones."""

    bones: list[int]
    end: int
    """The effector's bone, which is either the chain's last bone or a descendant of it."""
    growth: Floats
    """(frames, 3): the offset of the chain's end, in armature space."""
    factor: Floats
    """(frames,): the stretched length divided by the original length."""

    @classmethod
    def of(
        cls, bones: list[int], end: int, joints: Floats, target: Floats, max_reach: Floats
    ) -> "Stretch":
        """The stretch that extends the solved `joints` toward `target`, up to the length
        `max_reach`."""
        span = joints[:, -1] - joints[:, 0]
        wanted = np.minimum(length(target - joints[:, 0]), max_reach)
        extra = np.maximum(wanted - length(span), 0)
        return cls(bones, end, unit(span) * extra[:, None], 1 + extra / (length(span) + TINY))

    def spread(self, working: WorkingPose) -> dict[int, Floats]:
        """Armature-space poses with the joints moved apart. No bone is scaled, so none is
        sheared."""
        joints = list(dict.fromkeys([*self.bones, self.end]))
        along = [length(working[bone][:, :3, 3] - working[joints[0]][:, :3, 3]) for bone in joints]
        poses = {bone: working[bone].copy() for bone in joints}
        for bone, distance in zip(joints, along, strict=True):
            poses[bone][:, :3, 3] += self.growth * (distance / (along[-1] + TINY))[:, None]
        return poses

    def lengthened(self, skeleton: Skeleton) -> Mapping[int, Floats]:
        """Factors (frames,) for the bones' local Y scales, for connected bones that cannot move
        apart."""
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
