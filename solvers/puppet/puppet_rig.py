"""Which joints of a skeleton can be dragged, which bones a drag rotates, and how readily."""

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

FLEXIBILITY = {
    "hips": (0.3, 40),
    **dict.fromkeys(("spine", "chest", "upper_chest"), (1, 40)),
    **dict.fromkeys(("neck", "head"), (2, 40)),
    "shoulder": (3, 25),
    **dict.fromkeys(("upper_arm", "forearm", "thigh", "shin"), (40, 360)),
}
"""For each humanoid role: its compliance, and its maximum rotation in one drag, in degrees."""
LIMBS = (("thigh", "shin"), ("upper_arm", "forearm"))


class PuppetJoint(NamedTuple):
    """A point that can be dragged: a bone's head, or its tip."""

    bone: int
    at_tip: bool = False


@dataclass(frozen=True)
class PuppetRig:
    """A skeleton with its humanoid roles, prepared for dragging."""

    skeleton: Skeleton
    roles: Mapping[str, int]
    """The bone of each humanoid role. It is empty for an animal or a prop."""
    posable: Bools
    """(bones,): whether each bone can be posed, directly or through a control."""

    @cached_property
    def hips(self) -> int | None:
        """The bone that a drag may translate. With None, the roots stay fixed, like a lamp's
        base."""
        hips = self.roles.get("hips", self.skeleton.hips[0] if self.skeleton.hips else None)
        return hips if hips is not None and self.posable[hips] else None

    @cached_property
    def feet(self) -> set[int]:
        """The humanoid's foot bones, or else the first bone near the floor in each leg."""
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
        """(bones,): whether dragging a bone moves the whole body, unlike a finger or hair bone."""
        main = np.full(len(self.posable), not self.roles)
        for role, bone in self.roles.items():
            if not role.partition(".")[0][-1].isdigit():
                main[[bone, *self.skeleton.ancestors(bone)]] = True
        return main

    @cached_property
    def joints(self) -> list[PuppetJoint]:
        """All the joints that can be dragged."""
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
        """(3,): the joint's position in its bone's space."""
        skeleton, bone = self.skeleton, joint.bone
        if joint.at_tip and bone == self.roles.get("head"):  # Its children are hair and eyes.
            return skeleton.local(bone, skeleton.heads[bone] + skeleton.up * 0.1 * skeleton.size)
        return skeleton.local(bone, skeleton.tips[bone]) if joint.at_tip else np.zeros(3)

    def flexibility(self, bone: int) -> tuple[float, float]:
        """The bone's compliance, reduced by its IK stiffness, and its maximum angle in radians."""
        roles = (role.partition(".")[0] for role, each in self.roles.items() if each == bone)
        in_torso = bool(self.roles) and self.main[bone]
        compliance, max_angle = FLEXIBILITY.get(next(roles, "spine" if in_torso else ""), (1, 360))
        if self.skeleton.limits is not None:
            _, _, locked, stiffness = self.skeleton.limits[bone]
            compliance *= float(((1 - stiffness) * (1 - locked)).max())
        return compliance, float(np.radians(max_angle))

    def chain(self, joint: PuppetJoint, pins: Set[int]) -> list[int]:
        """The bones that a drag rotates, root first, up to the hips, a pin or an unposable bone.

        The chain of a finger or of hair stops below the hand or head. Dragging a hand's tip rotates
        only the hand.
        """
        skeleton, head = self.skeleton, self.roles.get("head")
        is_end = joint.at_tip and bool(self.roles) and joint.bone != head
        moving = joint.bone if joint.at_tip else max(skeleton.parents[joint.bone], 0)
        is_minor = is_end or not self.main[moving]
        first = [joint.bone] * (joint.at_tip or joint.bone == self.hips)
        chain: list[int] = []
        for bone in first + skeleton.ancestors(joint.bone):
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

    def limb(self, effector: Effector) -> tuple[int, int] | None:
        """The upper and lower bone of the arm or leg in the effector's chain, if both are in it."""
        chain = effector.chain
        pairs = [
            (self.roles.get(f"{upper}.{side}", -1), self.roles.get(f"{lower}.{side}", -1))
            for upper, lower in LIMBS
            for side in "LR"
        ]
        if chain and not self.roles:
            bones = limbs.limb_in(self.skeleton, chain, effector.rest_end(self.skeleton))
            segments = limbs.segments(self.skeleton, bones)
            pairs = (
                [(segments[0][0], segments[-1][0])]
                if len(segments) > 1 and bones[0] != self.hips
                else []
            )
        return next((pair for pair in pairs if set(pair) <= set(chain)), None)
