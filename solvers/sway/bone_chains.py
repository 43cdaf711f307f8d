"""Bone chains as points, and what the animation does to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Bools, Floats, Ints, transformed, turned, unit
from ..particles.integrator import GRAVITY
from ..rig.skeleton import Motion, Skeleton
from .presets import FACTORS, SpringSettings


@dataclass(frozen=True)
class BoneChains:
    """A point at the tip of each bone, in the bones' order, then a pin at the head of each root."""

    skeleton: Skeleton
    bones: Ints
    """Parents first."""
    tips: Floats
    """(bones, 3), each in its own bone's space."""
    feels: Mapping[int, SpringSettings]
    """By group."""
    groups: Ints
    """(bones,)."""
    links: Ints
    """(links, 2), positions in `bones` of neighbours in a sheet."""
    factors: Floats
    """(bones, len(FACTORS)): what each multiplies its group's settings by."""

    @cached_property
    def parents(self) -> Ints:
        """(points,): the point that each hangs from. A pin hangs from itself."""
        point = {bone: number for number, bone in enumerate(self.bones.tolist())}
        parents: list[int] = []
        pins: list[int] = []
        for bone in point:
            above = next(
                (point[each] for each in self.skeleton.ancestors(bone) if each in point), None
            )
            if above is None:
                pins.append(above := len(point) + len(pins))
            parents.append(above)
        return np.array(parents + pins)

    @cached_property
    def roots(self) -> Ints:
        """The position in `bones` of each pin's bone."""
        return np.flatnonzero(self.parents[: len(self.bones)] >= len(self.bones))

    @cached_property
    def anchors(self) -> Ints:
        anchors = self.parents
        while (anchors != anchors[anchors]).any():
            anchors = anchors[anchors]
        return anchors

    def shape(self, pose: Floats) -> Floats:
        """The points (..., points, 3) for a pose (..., skeleton's bones, 4, 4)."""
        own = pose[..., self.bones, :, :]
        return np.concatenate(
            [transformed(own, self.tips), own[..., :3, 3][..., self.roots, :]], -2
        )

    def setting(self, name: str) -> Floats:
        """One field of each point's feel, (points,) or (points, 2)."""
        values = np.array([getattr(self.feels[each], name) for each in self.point_groups.tolist()])
        if name not in FACTORS:
            return values
        factors = self.factors[:, FACTORS.index(name)]
        return (values.T * np.concatenate([factors, factors[self.roots]])).T

    @property
    def point_bones(self) -> Ints:
        return np.concatenate([self.bones, self.bones[self.roots]])

    @property
    def point_groups(self) -> Ints:
        return np.concatenate([self.groups, self.groups[self.roots]])

    @cached_property
    def holders(self) -> Ints:
        """For each root, the bone that it hangs from, or -1. A sheet hangs from one, as a whole."""
        holders = self.skeleton.parents[self.bones[self.roots]]
        for group in np.unique(self.groups[self.links]):
            own = self.groups[self.roots] == group
            lines = (set(self.skeleton.ancestors(root)) for root in self.bones[self.roots[own]])
            holders[own] = max(set.intersection(*lines), default=-1) if own.any() else -1
        return holders

    @cached_property
    def on_limb(self) -> Bools:
        """(points,): whether its chain hangs from a limb and not from its sheet's holder."""
        parents = self.skeleton.parents[self.bones[self.roots]]
        return (self.holders != parents)[self.anchors - len(self.bones)]

    def _held(self, motion: Motion) -> Floats:
        """(frames, roots, 4, 4): from the rest pose to the world, by each root's holder."""
        moved = motion.pose[:, self.holders] @ np.linalg.inv(self.skeleton.rest[self.holders])
        return motion.world[:, None] @ np.where(self.holders[:, None, None] < 0, np.eye(4), moved)

    def gravity(self, motion: Motion) -> Floats:
        """(frames, 3, points): gravity, less what the modelled shape already holds up against."""
        pull = GRAVITY * (unit(turned(self._held(motion), self.skeleton.up)) - (0, 0, 1))
        by_point = pull[:, self.anchors - len(self.bones)] * self.setting("gravity")[:, None]
        return by_point.swapaxes(1, 2)

    def lift(self, motion: Motion, goal: Floats) -> Floats:
        """(frames, 3, points): how far thighs have taken the chains of a skirt that hang on them.

        Such a skirt is rigged to rise with the leg. Inertia would throw it over the hips.
        """
        root, on_limb = self.anchors - len(self.bones), self.on_limb
        if not on_limb.any():
            return np.zeros((len(goal), 3, 1))
        unlifted = transformed(self._held(motion)[:, root], self.shape(self.skeleton.rest))
        return ((goal - unlifted) * on_limb[:, None]).swapaxes(1, 2)
