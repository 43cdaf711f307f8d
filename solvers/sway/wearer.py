"""Joins a wig or an accessory to the character that wears it, so that both are one rig."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints, inverted, joined, transformed
from ..particles.world import Colliders
from ..rig.skeleton import Motion, Skeleton
from ..skin.samples import SkinnedMesh


@dataclass(frozen=True)
class Wearer:
    """A character's body. The world matrices of her motion lead to solver space."""

    motion: Motion
    colliders: Colliders
    carried_by: Ints
    skin: SkinnedMesh
    bone: int
    """Her bone that carries the worn rig, or -1."""
    placement: Floats
    """(4, 4), from the worn rig's armature space to hers, in her rest pose."""

    def wearing(self, worn: Motion) -> Motion:
        """Her motion, with the worn rig's bones after her own."""
        own, first, second = self.motion, self.motion.skeleton, worn.skeleton
        parents = np.where(second.parents < 0, self.bone, second.parents + len(first.names))
        skeleton = Skeleton(
            first.names + second.names,
            np.concatenate([first.parents, parents]),
            np.concatenate([first.rest, self.placement @ second.rest]),
            np.concatenate([first.lengths, second.lengths]),
            np.concatenate([first.deforms, second.deforms]),
            np.concatenate([first.inherits_rotation, second.inherits_rotation]),
            first.inherits_scale + second.inherits_scale,
            first.up,
        )
        pose = (inverted(own.world) @ worn.world)[:, None] @ worn.pose
        pairs = (own.pose, pose), (own.basis, worn.basis), (own.scale, worn.scale)
        return Motion(skeleton, own.world, *(np.concatenate(each, 1) for each in pairs))

    def skin_with(self, worn: SkinnedMesh) -> SkinnedMesh:
        """Her skin and the worn rig's, for the skeleton of `wearing`."""
        placed = SkinnedMesh(
            transformed(self.placement, worn.points),
            worn.triangles + len(self.skin.points),
            worn.bones + len(self.motion.skeleton.names),
            worn.weights,
        )
        return joined([self.skin, placed])
