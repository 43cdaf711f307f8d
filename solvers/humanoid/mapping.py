"""The humanoid map: which bone plays which part of a body.

The limbs are found first, and the rest follows from them: `hips` is the bone that carries both the
legs and the spine. For each part, a name counts if its bone is where that part can be. Shape
decides where no name does, and such a part is a guess.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..math.arrays import length
from ..rig import names
from ..rig.skeleton import Skeleton
from . import by_shape, fingers, limbs
from .by_name import ARM, BACK, FINGERS, LEG, Naming
from .by_name import SIDES as SIDES

SPINE = ("spine", "chest", "upper_chest")
TRUNK = ("hips", *SPINE, "neck", "head")
LIMBS = ("shoulder", *ARM, *LEG, "toe")
DIGITS = tuple(f"{finger}_{number}" for finger in FINGERS for number in (1, 2, 3))
ROLES = (*TRUNK, *(f"{part}.{side}" for row in (LIMBS, DIGITS) for side in SIDES for part in row))
ESSENTIAL = ("hips", "head", *(f"{part}.{side}" for part in LEG + ARM for side in SIDES))

RIGIFY_HEAD = "spine.006"

Roles = dict[str, int]


class HumanoidMap(NamedTuple):
    roles: Roles
    guessed: tuple[str, ...]
    """The roles that rest on shape alone."""


class BodyPart(NamedTuple):
    bone: int
    is_guess: bool = False


Parts = dict[str, BodyPart]


def find(skeleton: Skeleton, given: Mapping[str, int] = {}) -> Roles:
    return read(skeleton, given).roles


def read(skeleton: Skeleton, given: Mapping[str, int] = {}) -> HumanoidMap:
    """The bone of each role that has one. `given` roles are settled already, -1 for no bone.

    A skeleton without a pair of legs gets only what is given, and what follows from that.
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
    for derive in (_trunk, _shoulders, _toes, _fingers):
        add(derive(skeleton, naming, found))
    roles = {role: int(found[role].bone) for role in ROLES if role in found}
    return HumanoidMap(roles, tuple(role for role in roles if found[role].is_guess))


def is_in_order(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether each of these parts hangs from those that come before it in a body."""
    lines: list[tuple[str, ...]] = [TRUNK]
    for side in SIDES:
        lines.append(("hips", *(f"{part}.{side}" for part in (*LEG, "toe"))))
        lines.append(("hips", *(f"{part}.{side}" for part in ("shoulder", *ARM))))
    return all(
        upper in skeleton.ancestors(lower)
        for line in lines
        for upper, lower in pairwise(roles[role] for role in line if role in roles)
    )


def _pairs(found: Parts) -> tuple[list[by_shape.Limb], list[by_shape.Limb]]:
    """The legs and the arms."""
    roles = {role: part.bone for role, part in found.items()}
    return limbs.given_pair(roles, LEG), limbs.given_pair(roles, ARM)


def _is_guess(found: Parts, *parts: str) -> bool:
    """Whether one of these parts of the limbs is a guess on both sides."""
    return any(
        all(found.get(f"{part}.{side}", BodyPart(-1)).is_guess for side in SIDES) for part in parts
    )


def _trunk(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    if (hips := found.get("hips") or _hips(skeleton, naming, found)) is None:
        return
    yield "hips", hips
    arms = _pairs(found)[1]
    chest = by_shape.fork(skeleton, [arm[0] for arm in arms]) if arms else None
    is_chest_guess = _is_guess(found, "upper_arm")
    if head := found.get("head") or _head(skeleton, naming, found, hips.bone, chest):
        yield "head", head

    to_head = by_shape.path(skeleton, hips.bone, head.bone)[1:-1] if head else []
    spine = by_shape.path(skeleton, hips.bone, chest)[1:] if chest is not None else to_head
    named = [found["neck"].bone] if "neck" in found else naming.bones("neck")
    necks = [BodyPart(bone) for bone in to_head if bone in named]
    if head and not necks:
        above = [bone for bone in to_head if bone not in spine]
        # Of several, those that are named as the back are no neck. Rigify calls them all spine.
        above = [bone for bone in above if not naming.says(bone, BACK)] or above
        necks = [BodyPart(bone, head.is_guess or is_chest_guess) for bone in above]
    if necks:
        yield "neck", necks[0]
        spine = spine[: spine.index(necks[0].bone)] if necks[0].bone in spine else spine
    if spine[1:] and spine[0] in naming.bones("hips") and hips.bone not in naming.bones("hips"):
        spine = spine[1:]
    if len(spine) > 3:
        spine = [spine[0], spine[len(spine) // 2], spine[-1]]
    for role, bone in zip(SPINE, spine, strict=False):
        yield role, BodyPart(bone, is_chest_guess and not naming.says(bone, BACK))


def _hips(skeleton: Skeleton, naming: Naming, found: Parts) -> BodyPart | None:
    legs, arms = _pairs(found)
    fork = by_shape.fork(skeleton, [limb[0] for limb in legs + arms]) if legs else None
    if fork is None:
        return None
    # Biped hangs its thighs from the spine.
    named = (bone for bone in (fork, *skeleton.ancestors(fork)) if bone in naming.bones("hips"))
    return next(map(BodyPart, named), BodyPart(fork, _is_guess(found, "thigh")))


def _head(
    skeleton: Skeleton, naming: Naming, found: Parts, hips: int, chest: int | None
) -> BodyPart | None:
    legs, arms = _pairs(found)
    tops = [limb[0] for limb in legs + arms]

    def is_on_trunk(bone: int) -> bool:
        line = [bone, *skeleton.ancestors(bone)]
        return (
            hips in line[1:] and not set(tops) & set(line) and bone not in skeleton.carrying(tops)
        )

    if named := list(filter(is_on_trunk, naming.bones("head"))):
        return BodyPart(named[0])
    if chest is None or not legs:
        return None
    necks = [bone for bone in naming.bones("neck") if chest in skeleton.ancestors(bone)]
    # The head is above the last of the neck's bones, and a neck with nothing above it is the head.
    base = max(
        filter(is_on_trunk, necks), key=lambda bone: len(skeleton.ancestors(bone)), default=chest
    )
    head = by_shape.head(skeleton, chest, arms, legs)
    if base != chest and (head is None or base not in skeleton.ancestors(head)):
        head = by_shape.head(skeleton, base, arms, legs) or base
    return None if head is None else BodyPart(head, not naming.names[head].endswith(RIGIFY_HEAD))


def _shoulders(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    arms = [found.get(f"upper_arm.{side}") for side in SIDES]
    for side, arm, other in zip(SIDES, arms, arms[::-1], strict=True):
        if arm and other:
            shared = skeleton.ancestors(other.bone)
            own = [bone for bone in skeleton.ancestors(arm.bone) if bone not in shared]
            # MMD's 肩C, at the arm's own joint, only undoes a turn.
            reach = length(skeleton.heads[own] - skeleton.heads[arm.bone])
            own = [bone for bone, each in zip(own, reach, strict=True) if each >= 0.01 * max(reach)]
            if named := [bone for bone in naming.bones("shoulder") if bone in own]:
                yield f"shoulder.{side}", BodyPart(named[0])
            elif own:
                yield f"shoulder.{side}", BodyPart(own[-1], arm.is_guess or len(own) > 1)


def _toes(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    """The named toe that is nearest the ankle. Else the child that reaches farthest: no heel."""
    for side in SIDES:
        if foot := found.get(f"foot.{side}"):
            ankle, below = skeleton.heads[foot.bone], skeleton.subtree(foot.bone)[1:]
            children = skeleton.children[foot.bone]
            named = [bone for bone in naming.bones("toe") if bone in below]
            named = [bone for bone in named if bone in children] or named[:1]
            others = [bone for bone in children if not naming.says(bone, names.END)]
            if named:
                gaps = length(skeleton.heads[named] - ankle)
                yield f"toe.{side}", BodyPart(named[(gaps <= 1.01 * gaps.min()).argmax()])
            elif others:
                toe = others[length(skeleton.tips[others] - ankle).argmax()]
                yield f"toe.{side}", BodyPart(toe, not naming.says(toe, ("toe", "toes")))


def _fingers(skeleton: Skeleton, naming: Naming, found: Parts) -> Iterator[tuple[str, BodyPart]]:
    legs = _pairs(found)[0]
    left = skeleton.heads[legs[0][1]] - skeleton.heads[legs[1][1]] if legs else np.zeros(3)
    forward = np.cross(left, skeleton.up)
    for side in SIDES:
        if hand := found.get(f"hand.{side}") or found.get(f"forearm.{side}"):
            for name, finger in fingers.find(skeleton, naming, hand.bone, forward).items():
                for number, bone in enumerate(finger.bones, 1):
                    yield f"{name}_{number}.{side}", BodyPart(bone, finger.is_guess)
