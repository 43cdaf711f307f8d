"""A point on a skeleton that is to reach a target, and what the solvers make of it."""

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
    """Places and rotations are in armature space."""

    bone: int
    point: Floats
    """(3,), in the bone's own space: what goes to the target."""
    target: Floats
    """(frames, 3)."""
    weight: Floats
    """(frames,), from 0 to 1: how much of the way it goes."""
    chain: list[int]
    """The bones that turn, root first."""
    turn: Floats | None = None
    """(frames, 3, 3): the rotation that the bone is to have."""
    pole: Floats | None = None
    """(frames, 3): a place for the knee or elbow to point at."""
    softness: float = 0
    """The last part of a limb's reach, in which it eases toward straight."""

    def rest_end(self, skeleton: Skeleton) -> Floats:
        return transformed(skeleton.rest[self.bone], self.point)

    def place(self, posing: WorkingPose) -> Floats:
        """(frames, 3): where the point is now."""
        return posing.place(self.bone, self.point)

    def joints(self, posing: WorkingPose, bones: Sequence[int]) -> Floats:
        return np.stack([*(posing[bone][:, :3, 3] for bone in bones), self.place(posing)], 1)

    def hinge(self, skeleton: Skeleton, bones: Sequence[int]) -> hinges.Hinge | None:
        """The knee or elbow, if the bones are a limb that has an axis to bend about."""
        parts = limbs.segments(skeleton, bones)
        if len(parts) != 2:
            return None
        return hinges.find(skeleton, bones[0], parts[1][0], self.rest_end(skeleton))

    def problem(self, posing: WorkingPose, bones: Sequence[int]) -> ChainProblem:
        hint = limbs.rest_bend(posing.skeleton, bones, self.rest_end(posing.skeleton))
        joints, axes = self.joints(posing, bones), None
        if hinge := self.hinge(posing.skeleton, bones):
            middle = posing[hinge.bone][:, :3, 3]
            axes = hinge.axes(posing[hinge.carrier], middle - joints[:, 0], joints[:, -1] - middle)
        bends_toward = turned(posing[bones[0]], hint)
        return ChainProblem(joints, self.target, bends_toward, self.pole, self.weight, axes)

    def pull(self, posing: WorkingPose) -> PositionGoal:
        return PositionGoal(
            self.bone, self.place(posing), self.target, 0 * self.weight, self.weight
        )

    def weighed(self, start: Floats) -> "Effector":
        """With the target that its weight leaves, coming from `start`."""
        return replace(self, target=start + (self.target - start) * self.weight[:, None])

    def by_head(self, hips: int | None) -> "Effector":
        """With the bone's head as its point, if that bone's rotation is given."""
        if self.turn is None or not self.point.any():
            return self
        target = self.target - turned(self.turn, self.point)
        bones = [bone for bone in self.chain if bone != self.bone or bone == hips]
        return replace(self, chain=bones, point=np.zeros(3), target=target)

    def limb(self, skeleton: Skeleton, aims: Sequence["Effector"]) -> list[int]:
        """Its arm or leg, if it has one that none of the other aims turns."""
        limb = limbs.limb_in(skeleton, self.chain, self.rest_end(skeleton)) if self.chain else []
        others = {bone for aim in aims if aim is not self for bone in (aim.bone, *aim.chain)}
        return limb if others.isdisjoint(limb) else []


def passes(posing: WorkingPose, aims: Sequence[Effector]) -> Iterator[int]:
    """Counts from 0, until a pass leaves the aims' points where they were.

    One pass is exact, unless uneven scale or an inherit option changes bones as they turn.
    """
    yield 0
    for number in range(1, 1 if posing.is_rigid else PASSES + 1):
        before = np.array([aim.place(posing) for aim in aims])
        yield number
        if np.abs([aim.place(posing) for aim in aims] - before).max() < 1e-6 * posing.skeleton.size:
            return
