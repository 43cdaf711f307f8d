"""A branching set of bones as rigid links, and the places that pull on it."""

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
    bone: int
    """The skeleton's bone that carries `place`."""
    place: Floats
    """(frames, 3), as is the target."""
    target: Floats
    slack: Floats
    """(frames,): how far from the target it may stay."""
    weight: Floats
    """(frames,): how much it counts where not all can be had."""


class TreeState(NamedTuple):
    angles: Floats
    """(frames, bones, 3), as `limits` has them."""
    shift: Floats
    """(frames, 3): how far the first bone has moved."""

    def at(self, frames: Ints | slice) -> "TreeState":
        return TreeState(self.angles[frames], self.shift[frames])


class Residuals(NamedTuple):
    """What least squares measures: a pull along each axis, or a rope along itself."""

    pulls: Ints
    axes: Floats
    is_rope: Bools


@dataclass(frozen=True)
class Tree:
    """Lengths are in units of `size`. Each array but the first four has frames on axis 0."""

    parents: Ints
    """(bones,), -1 where the parent does not turn."""
    limits: Floats
    carriers: Ints
    """(pulls,) bones."""
    is_free: bool
    """Whether the first bone may move."""

    size: Floats
    """The longest way from a root to a pulled place."""
    links: Floats
    """(bones, 3, 3): from each bone's unturned axes to its parent's."""
    offsets: Floats
    """(bones, 3): each head in its parent's axes."""
    angles: Floats
    """(bones, 3), as they were."""
    points: Floats
    """(pulls, 3), in their carriers' axes."""
    targets: Floats
    slacks: Floats
    weights: Floats

    @classmethod
    def of(
        cls, posing: WorkingPose, bones: Sequence[int], pulls: Sequence[PositionGoal], is_free: bool
    ) -> "Tree":
        """`bones` are in the skeleton's order, and each pull has one at or above its own."""

        def nearest(above: Sequence[int]) -> int:
            return next((bones.index(each) for each in above if each in bones), -1)

        ancestors = posing.skeleton.ancestors
        parents = np.array([nearest(ancestors(bone)) for bone in bones])
        carriers = np.array([nearest([pull.bone, *ancestors(pull.bone)]) for pull in pulls])
        axes = np.stack([posing.axes(bone) for bone in bones], 1)
        heads = np.stack([posing[bone][:, :3, 3] for bone in bones], 1)
        own = np.stack([posing.own(bone) for bone in bones], 1)
        _, places, targets, slacks, weights = (
            np.stack(each, -1 + 2 * (np.ndim(each) > 1)) for each in zip(*pulls, strict=True)
        )

        is_root = (parents < 0)[:, None]
        to_parent = np.where(is_root[..., None], np.eye(3), rotations.inverse(axes[:, parents]))
        offsets = turned(to_parent, heads - heads[:, parents] * ~is_root)
        points = turned(rotations.inverse(axes[:, carriers]), places - heads[:, carriers])
        ways = (length(offsets) * (parents >= 0)) @ _below(parents)[carriers].T + length(points)
        size = np.maximum(
            (ways + np.minimum(slacks, ways.max())).max(1), 1e-3 * posing.skeleton.size
        )
        unit = size[:, None, None]
        return cls(
            parents,
            posing.limits(list(bones)),
            carriers,
            is_free,
            size,
            to_parent @ axes @ rotations.inverse(own),
            offsets / unit,
            limits.to_angles(own),
            points / unit,
            targets / unit,
            slacks / size[:, None],
            weights,
        )

    def at(self, frames: Ints | slice) -> "Tree":
        names = ("size", "links", "offsets", "angles", "points", "targets", "slacks", "weights")
        return replace(self, **{name: getattr(self, name)[frames] for name in names})

    @cached_property
    def moves(self) -> Bools:
        """(pulls, bones): whether a bone moves a pulled place."""
        return _below(self.parents)[self.carriers]

    @cached_property
    def rows(self) -> Residuals:
        is_rope = self.slacks.min(0) > 0
        pulls, axes = runs(np.where(is_rope, 1, 3))
        return Residuals(pulls, np.eye(3)[axes], is_rope[pulls])

    @cached_property
    def is_limited(self) -> bool:
        return bool(limits.restrict(self.limits).any())

    @property
    def start(self) -> TreeState:
        angles = limits.clamped(self.angles, self.limits, self.angles)
        return TreeState(angles, np.zeros((len(angles), 3)))

    def posed(self, state: TreeState) -> tuple[Floats, Floats, Floats]:
        """Each bone's unturned axes, its axes, and its head."""
        own = limits.from_angles(state.angles)
        bases, axes, heads = self.links.copy(), np.empty_like(own), self.offsets.copy()
        heads[:, 0] += state.shift
        for bone, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                above = axes[:, parent]
                bases[:, bone] = above @ self.links[:, bone]
                heads[:, bone] = heads[:, parent] + turned(above, self.offsets[:, bone])
            axes[:, bone] = bases[:, bone] @ own[:, bone]
        return bases, axes, heads

    def places(self, axes: Floats, heads: Floats) -> Floats:
        """(frames, pulls, 3)."""
        return heads[:, self.carriers] + turned(axes[:, self.carriers], self.points)

    def joints(self, state: TreeState) -> Floats:
        """(frames, bones + pulls, 3): the heads, and then the pulled places."""
        _, axes, heads = self.posed(state)
        return np.hstack([heads, self.places(axes, heads)])

    def misses(self, state: TreeState) -> Floats:
        """(frames,): the largest distance beyond a pull's slack."""
        gaps = length(self.targets - self.places(*self.posed(state)[1:])) - self.slacks
        return (np.maximum(gaps, 0) * (self.weights > TINY)).max(1)

    def apply(self, state: TreeState, posing: WorkingPose, bones: Sequence[int]) -> None:
        before = self.posed(TreeState(self.angles, 0 * state.shift))[1]
        turns = self.posed(state)[1] @ rotations.inverse(before)
        posing.turn(bones, turns, state.shift * self.size[:, None] if self.is_free else None)


def _below(parents: Ints) -> Bools:
    """(bones, bones): whether one is, or is below, the other."""
    below = np.eye(len(parents), dtype=bool)
    for bone, parent in enumerate(parents.tolist()):
        if parent >= 0:
            below[bone] |= below[parent]
    return below
