"""Effectors, and their conversion to the inputs of the chain and tree solvers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..math.arrays import Floats, transformed, turned
from ..rig.skeleton import Skeleton
from . import hinges, limbs
from .chain import ChainProblem
from .tree import PositionGoal
from .working_pose import WorkingPose

PASSES = 24


@dataclass(frozen=True)
class Effector:
    """A point on a bone that is to reach a target. Targets and rotations are in armature space."""

    bone: int
    point: Floats
    """(3,): the point, in the bone's space."""
    target: Floats
    """(frames, 3)."""
    weight: Floats
    """(frames,): the fraction of the distance to the target that the point is to cover."""
    chain: list[int]
    """The bones that the solver may rotate, root first."""
    rotation: Floats | None = None
    """(frames, 3, 3): the rotation that the bone is to have."""
    pole: Floats | None = None
    """(frames, 3): a position for the knee or elbow to point at."""
    softness: float = 0
    """Soft IK: the last fraction of a limb's reach, over which it straightens gradually."""

    def rest_end(self, skeleton: Skeleton) -> Floats:
        """(3,): the point's position in the rest pose."""
        return transformed(skeleton.rest[self.bone], self.point)

    def place(self, working: WorkingPose) -> Floats:
        """(frames, 3): the point's position in the working pose."""
        return transformed(working[self.bone], self.point)

    def joints(self, working: WorkingPose, bones: Sequence[int]) -> Floats:
        """(frames, bones + 1, 3): the current heads of `bones`, followed by the effector."""
        return np.stack([*(working[bone][:, :3, 3] for bone in bones), self.place(working)], 1)

    def hinge(self, skeleton: Skeleton, bones: Sequence[int]) -> hinges.Hinge | None:
        """The hinge of the knee or elbow, if `bones` form a two-segment limb that has one."""
        segments = limbs.segments(skeleton, bones)
        if len(segments) != 2:
            return None
        return hinges.find(skeleton, bones[0], segments[1][0], self.rest_end(skeleton))

    def problem(self, working: WorkingPose, bones: Sequence[int]) -> ChainProblem:
        """The input of a chain solver that brings the effector to its target by rotating
        `bones`."""
        hint = limbs.rest_bend(working.skeleton, bones, self.rest_end(working.skeleton))
        joints, axes = self.joints(working, bones), None
        if hinge := self.hinge(working.skeleton, bones):
            middle = working[hinge.bone][:, :3, 3]
            axes = hinge.axes(working[hinge.parent], middle - joints[:, 0], joints[:, -1] - middle)
        bends_toward = turned(working[bones[0]], hint)
        return ChainProblem(joints, self.target, bends_toward, self.pole, self.weight, axes)

    def goal(self, working: WorkingPose) -> PositionGoal:
        """The effector as a goal of a tree solver."""
        return PositionGoal(
            self.bone, self.place(working), self.target, 0 * self.weight, self.weight
        )

    def weighted(self, start: Floats) -> "Effector":
        """A copy whose target is interpolated by the weight, from `start` to the full target."""
        return replace(self, target=start + (self.target - start) * self.weight[:, None])

    def at_head(self, hips: int | None) -> "Effector":
        """An equivalent effector at the bone's head, if the bone's rotation is prescribed.

        The bone then leaves the chain, unless it is `hips`.
        """
        if self.rotation is None or not self.point.any():
            return self
        target = self.target - turned(self.rotation, self.point)
        bones = [bone for bone in self.chain if bone != self.bone or bone == hips]
        return replace(self, chain=bones, point=np.zeros(3), target=target)

    def limb(self, skeleton: Skeleton, effectors: Sequence["Effector"]) -> list[int]:
        """The bones of the arm or leg in the chain, or [] if it has none or another effector uses
        it."""
        limb = limbs.limb_in(skeleton, self.chain, self.rest_end(skeleton)) if self.chain else []
        others = {
            bone
            for effector in effectors
            if effector is not self
            for bone in (effector.bone, *effector.chain)
        }
        return limb if others.isdisjoint(limb) else []


def passes(working: WorkingPose, effectors: Sequence[Effector]) -> Iterator[int]:
    """Yield pass numbers from 0, until a pass no longer moves the effectors.

    One pass is exact, unless non-uniform scale or an inherit option distorts bones as they rotate.
    """
    yield 0
    for number in range(1, 1 if working.is_rigid else PASSES + 1):
        before = np.array([effector.place(working) for effector in effectors])
        yield number
        if (
            np.abs([effector.place(working) for effector in effectors] - before).max()
            < 1e-6 * working.skeleton.size
        ):
            return
