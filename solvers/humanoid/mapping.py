"""Builds the humanoid map, which assigns a bone to each role, such as `hips` or `forearm.L`.

The limbs are found first, and the other roles follow from them: `hips` is the bone that carries
both the legs and the spine. A bone's name is trusted if the bone is in a possible position for that
role. Otherwise the skeleton's shape decides, and the role is reported as a guess.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..math.arrays import length
from ..rig import names
from ..rig.skeleton import Skeleton
from . import by_shape, fingers, limbs
from .by_name import ARM, BACK, FINGERS, LEG, SIDES, Naming

SPINE = ("spine", "chest", "upper_chest")
TRUNK = ("hips", *SPINE, "neck", "head")
LIMBS = ("shoulder", *ARM, *LEG, "toe")
DIGITS = tuple(f"{finger}_{number}" for finger in FINGERS for number in (1, 2, 3))
ROLES = (*TRUNK, *(f"{part}.{side}" for row in (LIMBS, DIGITS) for side in SIDES for part in row))
ESSENTIAL = ("hips", "head", *(f"{part}.{side}" for part in LEG + ARM for side in SIDES))

RIGIFY_HEAD = "spine.006"

Roles = dict[str, int]
"""The index of the bone for each role that has one."""


class HumanoidMap(NamedTuple):
    """The bone of each role, and which of those are uncertain."""

    roles: Roles
    guessed: tuple[str, ...]
    """The roles that were found by shape alone, with no name to confirm them."""


class BodyPart(NamedTuple):
    """The bone found for one role, and whether it was found by shape alone."""

    bone: int
    is_guess: bool = False


Parts = dict[str, BodyPart]


def find(skeleton: Skeleton, given: Mapping[str, int] = {}) -> Roles:
    """The roles of `detect`, without the list of guesses."""
    return read(skeleton, given).roles


def read(skeleton: Skeleton, given: Mapping[str, int] = {}) -> HumanoidMap:
    """Find the bone for each role. `given` fixes roles in advance, with -1 for no bone.

    A skeleton without a pair of legs gets only the given roles, and those that follow from them.
    """
    naming = Naming(skeleton)
    legs, arms, guessed = limbs.find(skeleton, naming, given)
    found = {role: BodyPart(bone) for role, bone in given.items() if bone >= 0}

    def add(parts: Iterable[tuple[str, BodyPart]]) -> None:
        for role, part in list(parts):
            if role not in given and all(part.bone != each.bone for each in found.values()):
                found[role] = part

    add(
        (f"{part}.{side}", BodyPart(bone, bone in guessed))
        for parts, pair in ((LEG, legs), (ARM, arms))
        for side, limb in zip(SIDES, pair, strict=False)
        for part, bone in zip(parts, limb, strict=False)
    )
    for derive in (_torso, _shoulders, _toes, _fingers):
        add(derive(skeleton, naming, found))
    roles = {role: int(found[role].bone) for role in ROLES if role in found}
    return HumanoidMap(roles, tuple(role for role in roles if found[role].is_guess))


def is_in_order(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the hierarchy fits a body: each role's bone descends from that of the role before."""
    chains: list[tuple[str, ...]] = [TRUNK]
    for side in SIDES:
        chains.append(("hips", *(f"{part}.{side}" for part in (*LEG, "toe"))))
        chains.append(("hips", *(f"{part}.{side}" for part in ("shoulder", *ARM))))
    return all(
        upper in skeleton.ancestors(lower)
        for chain in chains
        for upper, lower in pairwise(roles[role] for role in chain if role in roles)
    )


def _legs_and_arms(found: Parts) -> tuple[list[by_shape.Limb], list[by_shape.Limb]]:
    roles = {role: part.bone for role, part in found.items()}
    return limbs.given_pair(roles, LEG), limbs.given_pair(roles, ARM)


def _is_guess(found: Parts, *parts: str) -> bool:
    """Whether any of these limb parts was guessed on both the left and the right."""
    return any(
        all(found.get(f"{part}.{side}", BodyPart(-1)).is_guess for side in SIDES) for part in parts
    )


def _torso(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    """Yield the hips, the head, the neck and up to three spine bones."""
    if (hips := found.get("hips") or _hips(skeleton, naming, found)) is None:
        return
    yield "hips", hips
    arms = _legs_and_arms(found)[1]
    chest = by_shape.common_ancestor(skeleton, [arm[0] for arm in arms]) if arms else None
    is_chest_guess = _is_guess(found, "upper_arm")
    if head := found.get("head") or _head(skeleton, naming, found, hips.bone, chest):
        yield "head", head

    to_head = by_shape.path(skeleton, hips.bone, head.bone)[1:-1] if head else []
    spine = by_shape.path(skeleton, hips.bone, chest)[1:] if chest is not None else to_head
    named = [found["neck"].bone] if "neck" in found else naming.bones("neck")
    necks = [BodyPart(bone) for bone in to_head if bone in named]
    if head and not necks:
        above = [bone for bone in to_head if bone not in spine]
        # Prefer bones that are not named as the back. Rigify, though, calls them all spine.
        above = [bone for bone in above if not naming.has_word(bone, BACK)] or above
        necks = [BodyPart(bone, head.is_guess or is_chest_guess) for bone in above]
    if necks:
        yield "neck", necks[0]
        spine = spine[: spine.index(necks[0].bone)] if necks[0].bone in spine else spine
    if spine[1:] and spine[0] in naming.bones("hips") and hips.bone not in naming.bones("hips"):
        spine = spine[1:]
    if len(spine) > 3:
        spine = [spine[0], spine[len(spine) // 2], spine[-1]]
    for role, bone in zip(SPINE, spine, strict=False):
        yield role, BodyPart(bone, is_chest_guess and not naming.has_word(bone, BACK))


def _hips(skeleton: Skeleton, naming: Naming, found: Parts) -> BodyPart | None:
    """The common ancestor of the limbs, or the nearest bone above it that is named as the hips."""
    legs, arms = _legs_and_arms(found)
    fork = by_shape.common_ancestor(skeleton, [limb[0] for limb in legs + arms]) if legs else None
    if fork is None:
        return None
    # Biped parents its thighs to the spine, so the hips may be above the fork.
    named = (bone for bone in (fork, *skeleton.ancestors(fork)) if bone in naming.bones("hips"))
    return next(map(BodyPart, named), BodyPart(fork, _is_guess(found, "thigh")))


def _head(
    skeleton: Skeleton, naming: Naming, found: Parts, hips: int, chest: int | None
) -> BodyPart | None:
    """A bone above the hips that is named as the head, or else one found by shape."""
    legs, arms = _legs_and_arms(found)
    limb_roots = [limb[0] for limb in legs + arms]

    def is_on_torso(bone: int) -> bool:
        lineage = [bone, *skeleton.ancestors(bone)]
        return (
            hips in lineage[1:]
            and not set(limb_roots) & set(lineage)
            and bone not in skeleton.carrying(limb_roots)
        )

    if named := list(filter(is_on_torso, naming.bones("head"))):
        return BodyPart(named[0])
    if chest is None or not legs:
        return None
    necks = [bone for bone in naming.bones("neck") if chest in skeleton.ancestors(bone)]
    # The head is above the last neck bone. If nothing is above that bone, it is the head itself.
    base = max(
        filter(is_on_torso, necks), key=lambda bone: len(skeleton.ancestors(bone)), default=chest
    )
    head = by_shape.find_head(skeleton, chest, arms, legs)
    if base != chest and (head is None or base not in skeleton.ancestors(head)):
        head = by_shape.find_head(skeleton, base, arms, legs) or base
    return None if head is None else BodyPart(head, not naming.names[head].endswith(RIGIFY_HEAD))


def _shoulders(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    """Yield each collarbone, chosen from the bones that carry one arm and not the other."""
    arms = [found.get(f"upper_arm.{side}") for side in SIDES]
    for side, arm, other in zip(SIDES, arms, arms[::-1], strict=True):
        if arm and other:
            shared = skeleton.ancestors(other.bone)
            unshared = [bone for bone in skeleton.ancestors(arm.bone) if bone not in shared]
            # MMD's 肩C, at the arm's own joint, only cancels a rotation.
            gaps = length(skeleton.heads[unshared] - skeleton.heads[arm.bone])
            unshared = [
                bone for bone, each in zip(unshared, gaps, strict=True) if each >= 0.01 * max(gaps)
            ]
            if named := [bone for bone in naming.bones("shoulder") if bone in unshared]:
                yield f"shoulder.{side}", BodyPart(named[0])
            elif unshared:
                yield f"shoulder.{side}", BodyPart(unshared[-1], arm.is_guess or len(unshared) > 1)


def _toes(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    """Yield each toe: the bone named as one that is nearest to the ankle.

    Without such a name it is the foot's child that reaches farthest, which rules out a heel bone.
    """
    for side in SIDES:
        if foot := found.get(f"foot.{side}"):
            ankle, below = skeleton.heads[foot.bone], skeleton.subtree(foot.bone)[1:]
            children = skeleton.children[foot.bone]
            named = [bone for bone in naming.bones("toe") if bone in below]
            named = [bone for bone in named if bone in children] or named[:1]
            others = [bone for bone in children if not naming.has_word(bone, names.END)]
            if named:
                gaps = length(skeleton.heads[named] - ankle)
                yield f"toe.{side}", BodyPart(named[(gaps <= 1.01 * gaps.min()).argmax()])
            elif others:
                toe = others[length(skeleton.tips[others] - ankle).argmax()]
                yield f"toe.{side}", BodyPart(toe, not naming.has_word(toe, ("toe", "toes")))


def _fingers(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    legs = _legs_and_arms(found)[0]
    left = skeleton.heads[legs[0][1]] - skeleton.heads[legs[1][1]] if legs else np.zeros(3)
    forward = np.cross(left, skeleton.up)
    for side in SIDES:
        if hand := found.get(f"hand.{side}") or found.get(f"forearm.{side}"):
            for name, finger in fingers.find(skeleton, naming, hand.bone, forward).items():
                for number, bone in enumerate(finger.bones, 1):
                    yield f"{name}_{number}.{side}", BodyPart(bone, finger.is_guess)
