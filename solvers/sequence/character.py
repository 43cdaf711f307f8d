"""The character that plays a sequence: which bones move, and how their poses are stored.

A sequence is solved in body space, where she stands along Z and faces -Y at rest. Her root is a
place and a heading on the floor, and her poses are relative to it, so they blend wherever she is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..foot_lock import creature_legs
from ..foot_lock.gait import Gait, Leg, sole_height
from ..foot_lock.shoe import Shoe
from ..math import rotations
from ..math.arrays import Floats, Ints, X, Y, Z, across, cross, inverted, length, times, unit
from ..rig.skeleton import Motion, Skeleton, nearest_axis
from . import transforms

FORWARD = -Y
_JOINTS = ("head", "hand", "forearm", "shin", "foot", "toe")
"""The roles whose places tell how alike two poses are."""
_STILL = 2e-4
"""A bone that stays this near to its resting pose, in radians or skeleton sizes, gets no keys."""


@dataclass(frozen=True)
class Character:
    resting: Motion
    """One frame of the skeleton without any clip."""
    hips: int
    """The bone that carries the body."""
    legs: list[Leg]
    """A humanoid's two, or any that a creature has."""
    is_humanoid: bool
    roles: Mapping[str, int]
    bones: list[int]
    """Those that any clip moves, parents first. A pose is one row of `transforms` for each."""

    @classmethod
    def of(
        cls,
        resting: Motion,
        hips: int,
        legs: list[Leg],
        is_humanoid: bool,
        roles: Mapping[str, int],
        clips: Sequence[Floats],
    ) -> "Character":
        """`clips` are armature-space poses (frames, bones, 4, 4)."""
        skeleton = resting.skeleton
        legs = [leg if leg.shoe else _with_average_shoe(skeleton, leg, legs) for leg in legs]
        legs = legs if is_humanoid else list(map(creature_legs.on_its_sole, legs))
        moving = {hips, *(bone for leg in legs for bone in leg.bones)}
        moving.update(leg.shoe.toe for leg in legs if leg.shoe and leg.shoe.toe is not None)
        rest = _in_parents(skeleton, resting.pose)
        for pose in clips:
            change = np.abs(_in_parents(skeleton, pose) - rest).max(0) / (1, 1, 1, skeleton.size)
            moving.update(np.flatnonzero(change.max((1, 2)) > _STILL).tolist())
        return cls(resting, hips, legs, is_humanoid, roles, sorted(moving))

    @property
    def skeleton(self) -> Skeleton:
        return self.resting.skeleton

    @cached_property
    def space(self) -> Floats:
        """(4, 4), from armature space to body space."""
        up, forward = self.skeleton.up, self.skeleton.forward
        if self.is_humanoid:
            left, right = (self.skeleton.heads[leg.bones[0]] for leg in self.legs)
            forward = unit(cross(left - right, up))
            forward = nearest_axis(forward) if np.abs(forward).max() > 0.97 else forward
        back, matrix = -unit(across(forward, up)), np.eye(4)
        matrix[:3, :3] = cross(back, up), back, up
        return matrix

    @cached_property
    def rest(self) -> Floats:
        """(bones, 4, 4): the rest pose in body space."""
        return self.space @ self.skeleton.rest

    @cached_property
    def size(self) -> float:
        """The length of a leg, or half the length of a creature."""
        if not self.is_humanoid:
            return self.skeleton.size / 2
        return float(length(np.diff(self.skeleton.heads[self.legs[0].joints], axis=0)).sum())

    @cached_property
    def hangs(self) -> bool:
        """Whether the rest pose hangs from the origin, as a capture's does, and shows no floor."""
        return bool(self.rest[:, 2, 3].min() < -0.3 * self.size)

    @cached_property
    def floor(self) -> float:
        """The height of the soles at rest."""
        return sole_height(self.skeleton, self.legs)

    @cached_property
    def carriers(self) -> Ints:
        """The rows that are relative to the root, and not to a parent: the hips, and any that has
        no moving bone above it."""
        above, moving = self.skeleton.ancestors, set(self.bones)
        return np.flatnonzero([b == self.hips or moving.isdisjoint(above(b)) for b in self.bones])

    @cached_property
    def joints(self) -> list[int]:
        """The bones whose heads stand for a pose."""
        named = [bone for role, bone in self.roles.items() if role.partition(".")[0] in _JOINTS]
        return [self.hips, *named] if self.is_humanoid else self.skeleton.subtree(self.hips)

    @cached_property
    def _posed(self) -> list[int]:
        return self.skeleton.carrying([*self.bones, *self.joints])

    def centre(self, pose: Floats) -> Floats:
        """(frames, 3): the place on the floor under the pelvis, from body-space poses."""
        bones = [leg.bones[0] for leg in self.legs] if self.is_humanoid else [self.hips]
        return pose[..., :3, 3][:, bones].mean(1) * (1 - Z)

    def turns(self, pose: Floats, bone: int) -> Floats:
        """(frames, 3, 3): how the bone is turned from its rest pose, from body-space poses."""
        return rotations.orthonormal(pose[:, bone]) @ self.rest[bone, :3, :3].T

    def pelvis_turns(self, pose: Floats) -> Floats:
        """Like `turns`. MMD's hips only translate, and leave the turning to a bone below them."""
        pelvis = self.skeleton.parents[self.legs[0].bones[0]] if self.is_humanoid else self.hips
        return self.turns(pose, int(pelvis))

    def rows(self, pose: Floats, roots: Floats) -> Floats:
        """(frames, moving bones, 10), from body-space poses and their roots (frames, 4, 4)."""
        parents = pose[:, self.skeleton.parents[self.bones]]
        parents[:, self.carriers] = roots[:, None]
        return transforms.from_matrices(inverted(parents) @ pose[:, self.bones])

    def pose(self, rows: Floats, roots: Floats) -> Floats:
        """The inverse of `rows`: (frames, bones, 4, 4). Bones that are not needed are left zero."""
        skeleton, local = self.skeleton, transforms.to_matrices(rows.swapaxes(0, 1))
        rest, moving = (
            _in_parents(skeleton, self.resting.pose)[0],
            dict(zip(self.bones, local, strict=True)),
        )
        carriers = {self.bones[row] for row in self.carriers}
        pose = np.zeros((len(skeleton.names), len(rows), 4, 4))
        for bone in self._posed:
            parent = skeleton.parents[bone]
            above = roots if bone in carriers else self.space if parent < 0 else pose[parent]
            pose[bone] = times(above, moving.get(bone, rest[bone]))
        return pose.swapaxes(0, 1)

    def gait(self, pose: Floats, fps: float) -> Gait:
        """The legs' motion in body-space poses."""
        still = replace(self.resting, world=np.eye(4)[None]).held(len(pose))
        return Gait(replace(still, pose=pose), self.legs, fps)


def heading_of(vectors: Floats) -> Floats:
    """The angles about Z from `FORWARD` to the vectors."""
    return np.arctan2(vectors @ X, vectors @ FORWARD)


def _with_average_shoe(skeleton: Skeleton, leg: Leg, legs: list[Leg]) -> Leg:
    size = float(length(np.diff(skeleton.heads[leg.joints], axis=0)).sum())
    floor = sole_height(skeleton, legs)
    return replace(leg, shoe=Shoe.average(skeleton, leg.points, leg.toe, floor, size))


def _in_parents(skeleton: Skeleton, pose: Floats) -> Floats:
    return inverted(skeleton.of_parents(pose.astype(float))) @ pose
