"""The humanoid map: which bone plays which part of a body.

Limbs are found by name if the names make a pair of limbs, and otherwise by shape. The rest follows
from the limbs: `hips` is the bone that carries both the legs and the spine.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from .. import names
from ..arrays import dot, length
from ..skeleton import Skeleton
from . import anatomy, conventions
from .anatomy import Limb
from .conventions import ARM, FINGERS, LEG, Reading

SIDES = {"L": 1, "R": -1}
SPINE = ("spine", "chest", "upper_chest")
TRUNK = ("hips", *SPINE, "neck", "head")
LIMBS = ("shoulder", *ARM, *LEG, "toe")
DIGITS = tuple(f"{finger}_{number}" for finger in FINGERS for number in (1, 2, 3))
ROLES = (*TRUNK, *(f"{part}.{side}" for row in (LIMBS, DIGITS) for side in SIDES for part in row))

Roles = dict[str, int]


def find(skeleton: Skeleton, given: Mapping[str, int] = {}) -> Roles:
    """The bone of each role that has one. `given` are the user's corrections, -1 for none.

    A skeleton without a pair of legs gets only what is given, and what follows from that.
    """
    readings = list(conventions.readings(skeleton.names))
    legs, leg_names = _named_limbs(skeleton, readings, LEG)
    arms, arm_names = _named_limbs(skeleton, readings, ARM)
    if not (legs or arms):
        # Names that make no limb are not believed about anything else.
        skeleton = replace(skeleton, names=("",) * len(skeleton.names))
    legs = _limbs(given, LEG) or legs
    arms = _limbs(given, ARM) or arms
    legs, arms = _completed(skeleton, legs, arms)

    found: Roles = {}
    for parts, pair in ((LEG, legs), (ARM, arms)):
        for side, limb in zip(SIDES, pair, strict=False):
            found |= {f"{part}.{side}": bone for part, bone in zip(parts, limb, strict=False)}
    named = {key: bones[0] for key, bones in (arm_names | leg_names).items() if bones}
    for derive in (_trunk, _extremities):
        found = _corrected(found, given)
        found |= derive(skeleton, found, named)
    found = _corrected(found, given)
    return {role: found[role] for role in ROLES if role in found}


def _corrected(found: Roles, given: Mapping[str, int]) -> Roles:
    kept = {role: bone for role, bone in found.items() if bone not in given.values()}
    return {role: int(bone) for role, bone in {**kept, **given}.items() if bone >= 0}


def _limbs(roles: Mapping[str, int], parts: tuple[str, ...]) -> list[Limb]:
    """The left limb and the right, if both have their two long bones."""
    limbs = [[roles.get(f"{part}.{side}", -1) for part in parts] for side in SIDES]
    whole = all(min(limb[:2]) >= 0 for limb in limbs)
    return [[bone for bone in limb if bone >= 0] for limb in limbs] if whole else []


def _named_limbs(
    skeleton: Skeleton, readings: list[Reading], parts: tuple[str, ...]
) -> tuple[list[Limb], Reading]:
    """The first pair of like limbs that a reading makes, whole and deforming ones first."""
    options = []
    for reading in readings:
        pair = [
            _chained(skeleton, *(reading[part, side] for part in parts)) for side in SIDES.values()
        ]
        if all(pair):
            left, right = (length(np.subtract(*skeleton.heads[limb[:2]])) for limb in pair)
            if abs(left - right) < 0.2 * (left + right):
                options.append((pair, reading))

    def merit(option: tuple[list[Limb], Reading]) -> tuple[bool, int]:
        left, right = option[0]
        return bool(skeleton.deforms[left[0]]), len(left + right)

    return max(options, key=merit, default=([], {}))


def _chained(skeleton: Skeleton, uppers: list[int], lowers: list[int], ends: list[int]) -> Limb:
    """The topmost of the bones that hang from each other in this order."""
    for upper, lower in product(uppers, lowers):
        if upper in skeleton.ancestors(lower):
            below = [end for end in ends if lower in skeleton.ancestors(end)]
            return [upper, lower, *below[:1]]
    return []


def _completed(
    skeleton: Skeleton, legs: list[Limb], arms: list[Limb]
) -> tuple[list[Limb], list[Limb]]:
    """Both pairs, left first, with what is missing found by shape."""
    known = legs or arms
    pairs = [legs or anatomy.legs(skeleton)]
    if not pairs[0]:
        return [], []
    standing = anatomy.arms(skeleton, pairs[0]) if not (legs and arms) else []
    if not (legs or standing):
        return [], []
    pairs = [[_with_end(skeleton, limb) for limb in pair] for pair in (pairs[0], arms or standing)]
    pairs[0] = [anatomy.loose_foot(skeleton, leg) for leg in pairs[0]]

    if known:
        left = skeleton.heads[known[0][0]] - skeleton.heads[known[1][0]]
    else:
        left = anatomy.leftward(skeleton, pairs[0])
    for pair, named in zip(pairs, (legs, arms), strict=True):
        if not named:
            pair.sort(key=lambda limb: -dot(skeleton.heads[limb[1]], left))
    return pairs[0], pairs[1]


def _with_end(skeleton: Skeleton, limb: Limb) -> Limb:
    """A hand or foot of an unknown name is the lower bone's only child."""
    below = skeleton.children[limb[1]]
    return limb + below if len(limb) == 2 and len(below) == 1 else limb


def _trunk(skeleton: Skeleton, found: Roles, named: dict[tuple[str, int], int]) -> Roles:
    legs, arms = _limbs(found, LEG), _limbs(found, ARM)
    chest = anatomy.fork(skeleton, [arm[0] for arm in arms]) if arms else None
    hips = anatomy.fork(skeleton, [limb[0] for limb in legs + arms]) if legs else None
    if hips is not None and named.get(("hips", 0)) in skeleton.ancestors(hips):
        hips = named["hips", 0]  # Biped hangs its thighs from the spine.
    hips = found.get("hips", hips)
    if hips is None:
        return {}
    head = found.get("head", named.get(("head", 0)))
    if head is None and chest is not None:
        head = anatomy.head(skeleton, chest, arms)

    trunk = {"hips": hips} if head is None else {"hips": hips, "head": head}
    to_head = anatomy.path(skeleton, hips, head)[1:-1] if head is not None else []
    spine = anatomy.path(skeleton, hips, chest)[1:] if chest is not None else to_head
    neck = found.get("neck", named.get(("neck", 0)))
    if neck not in to_head:
        neck = next((bone for bone in to_head if bone not in spine), None)
    if neck is not None:
        trunk["neck"] = neck
    spine = [bone for bone in spine if bone not in (neck, named.get(("hips", 0)))]
    if len(spine) > 3:
        spine = [spine[0], spine[len(spine) // 2], spine[-1]]
    return trunk | dict(zip(SPINE, spine, strict=False))


def _extremities(skeleton: Skeleton, found: Roles, named: dict[tuple[str, int], int]) -> Roles:
    """Shoulders, toes and fingers."""
    more: dict[str, int | None] = {}
    for side, sign in SIDES.items():
        if (arm := found.get(f"upper_arm.{side}")) is not None:
            other = found.get(f"upper_arm.{'R' if side == 'L' else 'L'}", arm)
            own = [
                bone for bone in skeleton.ancestors(arm) if bone not in skeleton.ancestors(other)
            ]
            shoulder = named.get(("shoulder", sign))
            more[f"shoulder.{side}"] = shoulder if shoulder in own else own[-1] if own else None
        if (foot := found.get(f"foot.{side}")) is not None:
            toe = named.get(("toe", sign))
            is_below = toe is not None and foot in skeleton.ancestors(toe)
            more[f"toe.{side}"] = toe if is_below else anatomy.toe(skeleton, foot)
        if (hand := found.get(f"hand.{side}", found.get(f"forearm.{side}"))) is not None:
            for finger, chain in _fingers(skeleton, hand).items():
                more |= {f"{finger}_{n}.{side}": bone for n, bone in enumerate(chain, 1)}
    return {role: bone for role, bone in more.items() if bone is not None}


def _fingers(skeleton: Skeleton, hand: int) -> dict[str, list[int]]:
    """Fingers that say which they are, and then the others in order across the hand."""
    chains, found = anatomy.fingers(skeleton, hand), {}
    for finger, words in FINGERS.items():
        for chain in chains:
            if any(names.says(skeleton.names[bone], words) for bone in chain):
                found[finger] = chain
    # A lone bone of no known name holds a prop.
    is_mitten = skeleton.saying(("finger", "fingers"))
    unnamed = [
        chain
        for chain in chains
        if chain not in found.values() and (len(chain) > 1 or is_mitten[chain[0]])
    ]
    free = [finger for finger in FINGERS if finger not in found]
    return found | dict(zip(free, unnamed if len(chains) > 1 else [], strict=False))
