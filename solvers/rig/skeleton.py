"""A rig at rest, and its poses over time, as arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..frames import FrameRange
from ..math import rotations
from ..math.arrays import (
    Bools,
    Floats,
    Ints,
    Y,
    Z,
    across,
    dot,
    inverted,
    length,
    transformed,
    turned,
    unit,
)
from . import names


@dataclass(frozen=True)
class Skeleton:
    """An armature's rest pose. Bones are indices, and each parent comes before its children."""

    names: tuple[str, ...]
    parents: Ints
    """(bones,), -1 for a root."""
    rest: Floats
    """(bones, 4, 4), armature space."""
    lengths: Floats
    deforms: Bools
    inherits_rotation: Bools
    inherits_scale: tuple[str, ...]
    """Each bone's Inherit Scale mode, as Blender's enum value."""
    up: Floats
    """The axis of armature space that points up when the character stands."""
    limits: Floats | None = None
    """(bones, 4, 3): the IK limits, locks and stiffness, in the layout of `ik.limits`."""

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(bone)
        return children

    @cached_property
    def generations(self) -> list[Ints]:
        """The bones grouped by depth: the roots, then their children, and so on."""
        found: list[Ints] = [np.flatnonzero(self.parents < 0)]
        while len(below := np.flatnonzero(np.isin(self.parents, found[-1]))):
            found.append(below)
        return found

    @property
    def heads(self) -> Floats:
        return self.rest[:, :3, 3]

    @cached_property
    def tails(self) -> Floats:
        return self.heads + self.rest[:, :3, 1] * self.lengths[:, None]

    @cached_property
    def offsets(self) -> Floats:
        """(bones, 4, 4): each bone's rest matrix in its parent's space."""
        return self.relative(self.rest)

    def ancestors(self, bone: int) -> list[int]:
        """Parent first, root last."""
        found = []
        while (bone := int(self.parents[bone])) >= 0:
            found.append(bone)
        return found

    def carrying(self, bones: Iterable[int]) -> list[int]:
        """The bones and all their ancestors, parents first."""
        return sorted({each for bone in bones for each in (bone, *self.ancestors(bone))})

    def subtree(self, bone: int) -> list[int]:
        """The bone and all its descendants, parents first."""
        found = [bone]
        for member in found:
            found.extend(self.children[member])
        return found

    def nearest_above(self, bones: Ints) -> Ints:
        """For each bone, the index in `bones` of itself or else of its nearest ancestor, or -1."""
        found = np.full(len(self.names), -1)
        found[bones] = np.arange(len(bones))
        for bone, parent in enumerate(self.parents.tolist()):
            if found[bone] < 0 and parent >= 0:
                found[bone] = found[parent]
        return found

    def saying(self, vocabulary: tuple[str, ...]) -> Bools:
        """(bones,): whether each bone's name contains a word of the vocabulary."""
        return np.array([names.says(name, vocabulary) for name in self.names], bool)

    @cached_property
    def true_tails(self) -> Bools:
        """(bones,): whether a bone's tail is its real end, and not one that an importer made up.

        All tails are trusted if most bones with a single child point at that child. Otherwise a
        tail is trusted only if the bone's parent points at the bone.
        """
        single = [bone for bone, below in enumerate(self.children) if len(below) == 1]
        child = [self.children[bone][0] for bone in single]
        points_at_child = (
            dot(unit(self.heads[child] - self.heads[single]), self.rest[single, :3, 1]) > 0.9
        )
        is_real = np.full(
            len(self.names), (~points_at_child).sum() <= max(points_at_child.sum(), 2)
        )
        is_real[child] |= points_at_child
        return is_real

    @cached_property
    def tips(self) -> Floats:
        """(bones, 3): the real end of each bone, in armature space.

        It is the tail if a child starts there, and otherwise the mean of the children's heads. A
        leaf with a made-up tail continues in the direction from its parent's head.
        """
        tips = self.tails.copy()
        for bone, below in enumerate(self.children):
            head, parent = self.heads[bone], self.parents[bone]
            ends = self.heads[below]
            ends = ends[length(ends - head) > 1e-4 * self.lengths[bone]]
            if len(ends):
                at_tail = length(ends - tips[bone]).min() < 1e-3 * self.lengths[bone]
                tips[bone] = tips[bone] if at_tail else ends.mean(0)
            elif parent >= 0 and not self.true_tails[bone] and (head != self.heads[parent]).any():
                onward = head - self.heads[parent]
                tips[bone] = head + unit(onward) * min(length(onward), self.lengths[bone])
        return tips

    @cached_property
    def size(self) -> float:
        """The longest side of the deforming bones' bounding box, in armature space."""
        bones = self.deforms if self.deforms.any() else ~self.deforms
        return float(np.ptp(np.concatenate([self.heads[bones], self.tips[bones]]), axis=0).max())

    @cached_property
    def forward(self) -> Floats:
        """The unit direction in which the character faces, in armature space.

        It is found from the bones that are named left and right, or else from those named tail. The
        default is -Y for a character that stands along Z.
        """
        sides = np.array([names.side(name) for name in self.names])
        tail = self.saying(("tail",))
        clues = []
        if (sides > 0).any() and (sides < 0).any():
            left = self.heads[sides > 0].mean(0) - self.heads[sides < 0].mean(0)
            clues.append(np.cross(left, self.up))
        if tail.any() and not tail.all():
            clues.append(self.heads[~tail].mean(0) - self.heads[tail].mean(0))
        for clue in clues:
            horizontal = across(clue, self.up)
            if length(horizontal) > 0.01 * self.size:
                axis = nearest_axis(horizontal)
                return axis if dot(axis, unit(horizontal)) > 0.97 else unit(horizontal)
        return turned(rotations.between(Z, self.up), -Y)

    @cached_property
    def hips(self) -> tuple[int, list[int]] | None:
        """The bone at which the legs branch and each leg's first bone, or None without two legs."""
        heights = dot(self.heads, self.up)
        lowest = np.minimum(heights, dot(self.tips, self.up))
        floor = lowest[self.deforms].min(initial=np.inf)
        reaches_floor = self.deforms & (lowest < floor + 0.08 * self.size)
        for bone in reversed(range(len(reaches_floor))):
            reaches_floor[bone] |= reaches_floor[self.children[bone]].any()
        for bone, below in enumerate(self.children):
            legs = [
                child
                for child in below
                if reaches_floor[child] and heights[child] > floor + 0.1 * self.size
            ]
            if len(legs) > 1:
                return bone, legs
        return None

    def of_parents(self, pose: Floats) -> Floats:
        """The matrix of each bone's parent in `pose` (..., bones, 4, 4). A root gets the
        identity."""
        return np.where(self.parents[:, None, None] < 0, np.eye(4), pose[..., self.parents, :, :])

    def relative(self, pose: Floats) -> Floats:
        """Convert armature-space matrices (..., bones, 4, 4) to each bone's parent space."""
        return np.linalg.pinv(self.of_parents(pose)) @ pose

    def absolute(self, relative: Floats) -> Floats:
        """Forward kinematics: the inverse of `relative`."""
        pose = relative.copy()
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                pose[..., bone, :, :] = pose[..., parent, :, :] @ pose[..., bone, :, :]
        return pose

    def local(self, bones: Ints | int, points: Floats) -> Floats:
        """Convert armature-space points of the rest pose to the spaces of the given bones."""
        return transformed(np.linalg.inv(self.rest[bones]), points)


def nearest_axis(vector: Floats) -> Floats:
    """The signed coordinate axis that is nearest to the vector."""
    largest = np.abs(vector).argmax()
    return np.eye(3)[largest] * np.sign(vector[largest])


@dataclass(frozen=True)
class Motion:
    """A skeleton's poses, sampled on a number of frames."""

    skeleton: Skeleton
    world: Floats
    """(frames, 4, 4), armature space to world."""
    pose: Floats
    """(frames, bones, 4, 4), armature space, after constraints."""
    basis: Floats
    """(frames, bones, 4, 4): each bone's local transform, which is Blender's `matrix_basis`."""
    scale: Floats
    """(frames, bones, 3): each bone's local scale."""

    def rotation(self, bone: int) -> Floats:
        """(frames, 3, 3): the bone's local rotation."""
        return self.basis[:, bone, :3, :3].astype(float) / self.scale[:, bone, None, :]

    def is_loop(self, steps: float = 0) -> bool:
        """Whether the bones end with the rotations that they start with.

        They may differ by `steps` typical frames' change. Translation is ignored.
        """
        rotations = self.pose[..., :3, :3]
        changes = np.abs(rotations - np.roll(rotations, 1, 0)).max((1, 2, 3))
        return bool(changes[0] <= steps * np.median(changes) + 0.02)

    def in_parent(self, bone: int) -> Floats:
        """The bone's poses in its parent's space."""
        pose, parent = self.pose[:, bone].astype(float), self.skeleton.parents[bone]
        return pose if parent < 0 else inverted(self.pose[:, parent].astype(float)) @ pose

    def with_local(self, local: Mapping[int, Floats]) -> dict[int, Floats]:
        """Convert new parent-space poses (frames, 4, 4) of some bones to armature space.

        Their other ancestors keep the parent-space poses that they have in this motion.
        """
        pose: dict[int, Floats] = {}
        for bone in self.skeleton.carrying(local):
            parent = int(self.skeleton.parents[bone])
            relative = local[bone] if bone in local else self.in_parent(bone)
            pose[bone] = relative if parent < 0 else pose[parent] @ relative
        return {bone: pose[bone] for bone in local}

    def at(self, frames: slice | Ints) -> "Motion":
        arrays = (self.world, self.pose, self.basis, self.scale)
        return Motion(self.skeleton, *(array[frames] for array in arrays))

    @property
    def is_held(self) -> bool:
        """Whether its frames are one pose that `held` has broadcast."""
        return len(self.pose) > 1 and self.pose.strides[0] == 0

    def held(self, count: int) -> "Motion":
        """The motion broadcast to `count` frames. It must have one frame, or that many."""
        arrays = (self.world, self.pose, self.basis, self.scale)
        return Motion(
            self.skeleton, *(np.broadcast_to(each, (count, *each.shape[1:])) for each in arrays)
        )

    def inbetweened(self, frame_range: FrameRange) -> "Motion":
        """The motion with its stepping interpolated away: see `FrameRange.inbetweened`."""
        world, pose, basis = map(
            frame_range.inbetweened_matrices, (self.world, self.pose, self.basis)
        )
        return Motion(self.skeleton, world, pose, basis, frame_range.inbetweened(self.scale))

    def placed(self, matrix: Floats) -> "Motion":
        """The motion with its world matrices multiplied from the left by `matrix`."""
        return replace(self, world=matrix @ self.world)

    def to_world(self, bones: Iterable[int]) -> Floats:
        """(frames, bones, 4, 4) from the bones' spaces to the world."""
        return self.world[:, None] @ self.pose[:, list(bones)]
