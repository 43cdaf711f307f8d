"""The input and the state of the tree solvers: a branching set of rigid bones with goals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Bools, Floats, Ints, length, runs, turned
from . import limits
from .working_pose import WorkingPose


class PositionGoal(NamedTuple):
    """A point on a bone that is to come within `max_distance` of a target, in armature space."""

    bone: int
    """The index in the skeleton of the bone that the point moves with."""
    place: Floats
    """(frames, 3): the point's current position. `target` has the same shape."""
    target: Floats
    max_distance: Floats
    """(frames,): 0 for an exact goal, and otherwise the radius of a distance limit."""
    weight: Floats
    """(frames,): the goal's importance when goals conflict."""


class TreeState(NamedTuple):
    """The unknowns that a tree solver finds."""

    angles: Floats
    """(frames, bones, 3): local rotations, as the swing-twist angles of `limits`."""
    offset: Floats
    """(frames, 3): the translation of the first bone, in units of the tree's size."""

    def at(self, frames: Ints | slice) -> "TreeState":
        return TreeState(self.angles[frames], self.offset[frames])


class Residuals(NamedTuple):
    """The rows of the least-squares system: three for an exact goal, and one for a distance
    limit."""

    goals: Ints
    """(rows,): the goal of each row."""
    axes: Floats
    """(rows, 3): the axis along which an exact goal's error is measured."""
    is_distance_limit: Bools


@dataclass(frozen=True)
class BoneTree:
    """The bones that a solver may rotate, and their goals. Indices count within the tree.

    Lengths are in units of `size`. From `size` on, each field has an extra first axis for the
    frames.
    """

    parents: Ints
    """(bones,): each bone's nearest ancestor in the tree, or -1."""
    limits: Floats
    """(bones, 4, 3), in the layout of the `limits` module."""
    goal_bones: Ints
    """(goals,): the bone that each goal's point moves with."""
    is_free: bool
    """Whether the first bone may translate."""

    size: Floats
    """The longest path from a root to a goal's point, plus its max distance, in armature space."""
    bases: Floats
    """(bones, 3, 3): each bone's axes before its local rotation, in its parent's axes."""
    offsets: Floats
    """(bones, 3): each bone's head, in its parent's axes. A root's is in armature space."""
    angles: Floats
    """(bones, 3): the swing-twist angles before solving."""
    points: Floats
    """(goals, 3): each goal's point, in the axes of its bone."""
    targets: Floats
    max_distances: Floats
    weights: Floats

    @classmethod
    def of(
        cls,
        working: WorkingPose,
        bones: Sequence[int],
        goals: Sequence[PositionGoal],
        is_free: bool,
    ) -> "BoneTree":
        """The tree of `bones`, which are in the skeleton's order, in their current pose.

        Each goal's bone, or an ancestor of it, must be among them.
        """

        def nearest(above: Sequence[int]) -> int:
            return next((bones.index(each) for each in above if each in bones), -1)

        ancestors = working.skeleton.ancestors
        parents = np.array([nearest(ancestors(bone)) for bone in bones])
        goal_bones = np.array([nearest([goal.bone, *ancestors(goal.bone)]) for goal in goals])
        axes = np.stack([working.axes(bone) for bone in bones], 1)
        heads = np.stack([working[bone][:, :3, 3] for bone in bones], 1)
        local = np.stack([working.own(bone) for bone in bones], 1)
        _, positions, targets, max_distances, weights = (
            np.stack(each, -1 + 2 * (np.ndim(each) > 1)) for each in zip(*goals, strict=True)
        )

        is_root = (parents < 0)[:, None]
        to_parent = np.where(is_root[..., None], np.eye(3), rotations.inverse(axes[:, parents]))
        offsets = turned(to_parent, heads - heads[:, parents] * ~is_root)
        points = turned(rotations.inverse(axes[:, goal_bones]), positions - heads[:, goal_bones])
        path_lengths = (length(offsets) * (parents >= 0)) @ _descendant_matrix(parents)[
            goal_bones
        ].T + length(points)
        size = np.maximum(
            (path_lengths + np.minimum(max_distances, path_lengths.max())).max(1),
            1e-3 * working.skeleton.size,
        )
        unit = size[:, None, None]
        return cls(
            parents,
            working.limits(list(bones)),
            goal_bones,
            is_free,
            size,
            to_parent @ axes @ rotations.inverse(local),
            offsets / unit,
            limits.to_angles(local),
            points / unit,
            targets / unit,
            max_distances / size[:, None],
            weights,
        )

    def at(self, frames: Ints | slice) -> "BoneTree":
        names = (
            "size",
            "bases",
            "offsets",
            "angles",
            "points",
            "targets",
            "max_distances",
            "weights",
        )
        return replace(self, **{name: getattr(self, name)[frames] for name in names})

    @cached_property
    def moves(self) -> Bools:
        """(goals, bones): whether rotating a bone moves a goal's point."""
        return _descendant_matrix(self.parents)[self.goal_bones]

    @cached_property
    def rows(self) -> Residuals:
        is_distance_limit = self.max_distances.min(0) > 0
        goals, axes = runs(np.where(is_distance_limit, 1, 3))
        return Residuals(goals, np.eye(3)[axes], is_distance_limit[goals])

    @cached_property
    def is_limited(self) -> bool:
        return bool(limits.is_restricted(self.limits).any())

    @property
    def start(self) -> TreeState:
        """The state before solving, clamped to the joint limits."""
        angles = limits.clamped(self.angles, self.limits, self.angles)
        return TreeState(angles, np.zeros((len(angles), 3)))

    def evaluate(self, state: TreeState) -> tuple[Floats, Floats, Floats]:
        """Forward kinematics: each bone's axes before and after its local rotation, and its
        head."""
        local = limits.from_angles(state.angles)
        bases, axes, heads = self.bases.copy(), np.empty_like(local), self.offsets.copy()
        heads[:, 0] += state.offset
        for bone, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                parent_axes = axes[:, parent]
                bases[:, bone] = parent_axes @ self.bases[:, bone]
                heads[:, bone] = heads[:, parent] + turned(parent_axes, self.offsets[:, bone])
            axes[:, bone] = bases[:, bone] @ local[:, bone]
        return bases, axes, heads

    def positions(self, axes: Floats, heads: Floats) -> Floats:
        """(frames, goals, 3): the positions of the goals' points."""
        return heads[:, self.goal_bones] + turned(axes[:, self.goal_bones], self.points)

    def joints(self, state: TreeState) -> Floats:
        """(frames, bones + goals, 3): the bones' heads, followed by the goals' points."""
        _, axes, heads = self.evaluate(state)
        return np.hstack([heads, self.positions(axes, heads)])

    def errors(self, state: TreeState) -> Floats:
        """(frames,): the largest error of any weighted goal, beyond its max distance."""
        gaps = length(self.targets - self.positions(*self.evaluate(state)[1:])) - self.max_distances
        return (np.maximum(gaps, 0) * (self.weights > TINY)).max(1)

    def apply(self, state: TreeState, working: WorkingPose, bones: Sequence[int]) -> None:
        """Write a solved state to `working`. `bones` are those that the tree was made from."""
        before = self.evaluate(TreeState(self.angles, 0 * state.offset))[1]
        deltas = self.evaluate(state)[1] @ rotations.inverse(before)
        working.rotate(bones, deltas, state.offset * self.size[:, None] if self.is_free else None)


def _descendant_matrix(parents: Ints) -> Bools:
    """(bones, bones): entry [i, j] is whether bone i is bone j or a descendant of it."""
    below = np.eye(len(parents), dtype=bool)
    for bone, parent in enumerate(parents.tolist()):
        if parent >= 0:
            below[bone] |= below[parent]
    return below
