"""A skeleton as a puppet: its joints, what a drag on each turns, and how readily."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..ik import limbs
from ..ik.effectors import Effector
from ..math.arrays import Bools, Floats
from ..rig import names
from ..rig.skeleton import Skeleton

GIVES = {
    "hips": (0.3, 40),
    **dict.fromkeys(("spine", "chest", "upper_chest"), (1, 40)),
    **dict.fromkeys(("neck", "head"), (2, 40)),
    "shoulder": (3, 25),
    **dict.fromkeys(("upper_arm", "forearm", "thigh", "shin"), (40, 360)),
}
"""How readily each part turns, and by how many degrees in one drag."""
LIMBS = (("thigh", "shin"), ("upper_arm", "forearm"))


class PuppetJoint(NamedTuple):
    bone: int
    at_tip: bool = False


@dataclass(frozen=True)
class PuppetRig:
    skeleton: Skeleton
    roles: Mapping[str, int]
    """The humanoid map. Empty for an animal or a prop."""
    posable: Bools

    @cached_property
    def hips(self) -> int | None:
        """The bone that carries the rest. Without one the roots stay, as a lamp's base does."""
        hips = self.roles.get("hips", self.skeleton.hips[0] if self.skeleton.hips else None)
        return hips if hips is not None and self.posable[hips] else None

    @cached_property
    def feet(self) -> set[int]:
        """The map's, or else the first low joint of each leg that stands on the floor."""
        skeleton = self.skeleton
        if self.roles or self.hips is None:
            return {bone for role, bone in self.roles.items() if role.startswith("foot.")}
        heights = skeleton.heads @ skeleton.up
        below = skeleton.subtree(self.hips)[1:]
        floor = heights[below].min()
        low = {bone for bone in below if heights[bone] < floor + 0.1 * skeleton.size}
        sided = {bone for bone in low if names.side(skeleton.names[bone])} or low
        return {bone for bone in sided if skeleton.parents[bone] not in low}

    @cached_property
    def main(self) -> Bools:
        """Bones that draw the whole body after them, unlike a finger or a lock of hair."""
        main = np.full(len(self.posable), not self.roles)
        for role, bone in self.roles.items():
            if not role.partition(".")[0][-1].isdigit():
                main[[bone, *self.skeleton.ancestors(bone)]] = True
        return main

    @cached_property
    def joints(self) -> list[PuppetJoint]:
        """All that can be dragged."""
        skeleton, head = self.skeleton, self.roles.get("head")
        shown = (skeleton.deforms | ~skeleton.deforms.any()) & ~skeleton.saying(names.CONTROL)
        shown[list(self.roles.values())] = True
        if self.hips is not None:
            shown &= np.isin(np.arange(len(shown)), skeleton.subtree(self.hips))
        bones = np.flatnonzero(shown).tolist()
        markers = skeleton.saying(names.END)
        ends = [
            bone for bone in bones if not (shown[skeleton.children[bone]].any() or markers[bone])
        ]
        tips = sorted({*ends, head} - {None})  # type: ignore[type-var]
        return [*map(PuppetJoint, bones), *(PuppetJoint(bone, True) for bone in tips)]  # type: ignore[arg-type]

    def point(self, joint: PuppetJoint) -> Floats:
        """In its bone's own space."""
        skeleton, bone = self.skeleton, joint.bone
        if joint.at_tip and bone == self.roles.get("head"):  # Its children are hair and eyes.
            return skeleton.local(bone, skeleton.heads[bone] + skeleton.up * 0.1 * skeleton.size)
        return skeleton.local(bone, skeleton.tips[bone]) if joint.at_tip else np.zeros(3)

    def give(self, bone: int) -> tuple[float, float]:
        """The bone's ease, less its IK stiffness, and its comfort in radians."""
        parts = (role.partition(".")[0] for role, each in self.roles.items() if each == bone)
        in_trunk = bool(self.roles) and self.main[bone]
        ease, comfort = GIVES.get(next(parts, "spine" if in_trunk else ""), (1, 360))
        if self.skeleton.limits is not None:
            _, _, locked, stiffness = self.skeleton.limits[bone]
            ease *= float(((1 - stiffness) * (1 - locked)).max())
        return ease, float(np.radians(comfort))

    def chain(self, joint: PuppetJoint, pins: Set[int]) -> list[int]:
        """What turns for a joint, root first: up to the hips, a pin or a constrained bone.

        A finger's or a lock's chain ends below the hand or head. A hand's tip turns the hand.
        """
        skeleton, head = self.skeleton, self.roles.get("head")
        is_end = joint.at_tip and bool(self.roles) and joint.bone != head
        carrier = joint.bone if joint.at_tip else max(skeleton.parents[joint.bone], 0)
        is_minor = is_end or not self.main[carrier]
        own = [joint.bone] * (joint.at_tip or joint.bone == self.hips)
        chain: list[int] = []
        for bone in own + skeleton.ancestors(joint.bone):
            is_base = (
                skeleton.parents[bone] < 0 and not skeleton.deforms[bone] and bone != self.hips
            )
            stops = bone in pins or is_base or (is_minor and self.main[bone])
            if not self.posable[bone] or (stops and (chain or not joint.at_tip)):
                break
            chain.insert(0, bone)
            if stops or bone == self.hips:
                break
        return chain

    def limb(self, aim: Effector) -> tuple[int, int] | None:
        """The upper and lower bone of the arm or leg in the aim's chain, if it has a whole one."""
        chain = aim.chain
        pairs = [
            (self.roles.get(f"{upper}.{side}", -1), self.roles.get(f"{lower}.{side}", -1))
            for upper, lower in LIMBS
            for side in "LR"
        ]
        if chain and not self.roles:
            bones = limbs.limb_in(self.skeleton, chain, aim.rest_end(self.skeleton))
            parts = limbs.segments(self.skeleton, bones)
            pairs = (
                [(parts[0][0], parts[-1][0])] if len(parts) > 1 and bones[0] != self.hips else []
            )
        return next((pair for pair in pairs if set(pair) <= set(chain)), None)
