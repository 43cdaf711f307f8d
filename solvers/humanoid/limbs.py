"""Finds a body's arms and legs, by their names and their shape together."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, dot, length
from ..rig.skeleton import Skeleton
from . import by_shape
from .by_name import ARM, LEG, PALM, SIDES, TWIST, Naming, Reading
from .by_shape import Chain, Limb

Parts = tuple[str, ...]

LEFT_OVER: dict[Parts, tuple[float, float]] = {ARM: (0.2, 0.35), LEG: (0.0, 0.2)}
"""How much of a limb's chain usually lies before and after it, as parts of the limb's length."""
CLEAR_NAME, AMBIGUOUS_NAME = 1.0, 0.1
"""What a name is worth, against the cost of a limb's shape: about 0.3 if good and 1 if poor."""
MAX_TRIES = 4
"""How many pairs of chains are tried as legs."""


class Limbs(NamedTuple):
    legs: list[Limb]
    """The left and the right, or none."""
    arms: list[Limb]
    guessed: set[int]
    """The bones that only their shape speaks for."""


def given_pair(roles: Mapping[str, int], parts: Parts) -> list[Limb]:
    """The left limb and the right, if both have their two long bones."""
    limbs = [[roles.get(f"{part}.{side}", -1) for part in parts] for side in SIDES]
    whole = all(min(limb[:2]) >= 0 for limb in limbs)
    return [[bone for bone in limb if bone >= 0] for limb in limbs] if whole else []


def find(skeleton: Skeleton, naming: Naming, given: Mapping[str, int]) -> Limbs:
    """Limbs that are given or wholly named are taken as they are. Shape completes the others."""
    readings = list(naming.readings())
    known = {
        parts: given_pair(given, parts) or _named_pair(skeleton, naming, readings, parts)
        for parts in (LEG, ARM)
    }
    legs, arms = (
        [_with_end(skeleton, naming, limb, parts) for limb in known[parts]] for parts in known
    )
    if legs:
        arms = arms or _arms_above(skeleton, naming, legs)
    else:
        legs, arms = _standing(skeleton, naming, arms)
    if not legs:
        return Limbs([], [], set())
    legs = [
        leg if leg[-1] in naming.bones("foot") else by_shape.loose_foot(skeleton, leg)
        for leg in legs
    ]

    left = _leftward(skeleton, naming, known[LEG] or known[ARM], legs, arms)
    guessed: set[int] = set()
    for parts, pair in ((LEG, legs), (ARM, arms)):
        if not known[parts]:
            pair.sort(key=lambda limb: -dot(skeleton.heads[limb[1]], left))
        guessed |= {
            bone
            for limb in pair
            for part, bone in zip(parts, limb, strict=False)
            if not _is_named(naming, limb, bone, part)
        }
    return Limbs(legs, arms, guessed)


def _standing(
    skeleton: Skeleton, naming: Naming, arms: list[Limb]
) -> tuple[list[Limb], list[Limb]]:
    """Legs by their shape, and the arms. Without arms above them, twin chains are no legs."""
    for chains in by_shape.leg_chains(skeleton, _named_bones(naming, LEG))[:MAX_TRIES]:
        legs = _cut(skeleton, naming, chains, LEG)
        if not legs:
            continue
        if arms:
            # Hair that reaches the floor hangs from higher up the trunk than the arms do.
            chest = by_shape.fork(skeleton, [arm[0] for arm in arms])
            if chest not in skeleton.ancestors(legs[0][0])[1:] or skeleton.parents[chest] < 0:
                return legs, arms
        elif above := _arms_above(skeleton, naming, legs):
            return legs, above
    return [], []


def _arms_above(skeleton: Skeleton, naming: Naming, legs: list[Limb]) -> list[Limb]:
    chains = by_shape.arm_chains(skeleton, legs, _named_bones(naming, ARM))
    return _cut(skeleton, naming, chains, ARM)


def _named_bones(naming: Naming, parts: Parts) -> set[int]:
    return {bone for part in parts for bone in naming.bones(part)}


def _is_named(naming: Naming, limb: Limb, bone: int, part: str) -> bool:
    """Whether the name singles the bone out. `Arm1`, `Arm2` and `Arm3` do not."""
    if (part == "hand" and naming.says(bone, PALM)) or (
        bone == limb[0] and naming.says(bone, TWIST)
    ):
        return True
    meanings = [naming.parts(each) for each in limb]
    return part in naming.parts(bone) and meanings.count(naming.parts(bone)) == 1


def _named_pair(
    skeleton: Skeleton, naming: Naming, readings: list[Reading], parts: Parts
) -> list[Limb]:
    """The first pair of like limbs that a reading makes, whole and deforming ones first."""
    pairs = dict.fromkeys(
        tuple(
            _chained(skeleton, *(reading.get((part, side), []) for part in parts))
            for side in SIDES.values()
        )
        for reading in readings
    )

    def is_plausible(pair: list[Limb]) -> bool:
        left, right = (_lengths(skeleton, limb) for limb in pair)
        are_alike = abs(left[0] - right[0]) < 0.2 * (left[0] + right[0])
        return bool(are_alike and all(5 * each.min() > each.max() for each in (left, right)))

    def merit(pair: list[Limb]) -> tuple[bool, int]:
        return bool(skeleton.deforms[pair[0][0]]), len(pair[0] + pair[1])

    whole = ([_from_top(skeleton, naming, [*limb]) for limb in pair] for pair in pairs if all(pair))
    return max(filter(is_plausible, whole), key=merit, default=[])


def _lengths(skeleton: Skeleton, limb: Limb) -> Floats:
    """Of the upper bone and, if the limb has an end, of the lower."""
    return length(np.diff(skeleton.heads[limb], axis=0))


def _chained(
    skeleton: Skeleton, uppers: list[int], lowers: list[int], ends: list[int]
) -> tuple[int, ...]:
    """The topmost of the bones that hang from each other in this order."""
    for upper, lower in product(uppers, lowers):
        if upper in skeleton.ancestors(lower):
            below = [end for end in ends if lower in skeleton.ancestors(end)]
            return upper, lower, *below[:1]
    return ()


def _from_top(skeleton: Skeleton, naming: Naming, limb: Limb) -> Limb:
    """The limb, begun at whichever bone makes its halves most alike, where the name leaves a doubt.

    `Shoulder` may be a collarbone, and Auto-Rig Pro begins a limb with its twist bone.
    """
    upper, lower = limb[:2]
    options, parent = [upper], int(skeleton.parents[upper])
    if naming.is_ambiguous(upper):
        between = by_shape.path(skeleton, upper, lower)[1:-1]
        options += [bone for bone in between if not naming.says(bone, TWIST)]
    if parent >= 0 and naming.says(parent, TWIST) and naming.side(parent):
        options.append(parent)
    if len(options) == 1:
        return limb
    joint = skeleton.heads[lower]
    below = length((skeleton.heads[limb[2]] if limb[2:] else skeleton.tips[lower]) - joint)
    misfits = np.abs(length(skeleton.heads[options] - joint) - 1.1 * below)
    misfits[0] -= 0.05 * below
    return [options[misfits.argmin()], *limb[1:]]


def _with_end(skeleton: Skeleton, naming: Naming, limb: Limb, parts: Parts) -> Limb:
    """The limb with its hand or foot, if that has no name that settles it."""
    if limb[2:] and naming.is_ambiguous(limb[2]) and skeleton.parents[limb[2]] != limb[1]:
        limb = limb[:2]  # Second Life's `Foot` is the ball, below an ankle.
    if len(limb) > 2 or not skeleton.children[limb[1]]:
        return limb
    chain = _rerouted(skeleton, naming, by_shape.through(skeleton, *limb), parts, limb[1])
    if limb[1] not in chain[1 : by_shape.MAX_JOINTS]:
        return limb
    chain = chain[: by_shape.MAX_JOINTS]
    place = chain.index(limb[1])
    costs = _costs(skeleton, naming, chain, parts, before=0)[0, place, place + 1 : -1]
    if not len(costs):
        return limb
    return _without_finger(skeleton, naming, [*limb, chain[place + 1 + costs.argmin()]], parts)


def _rerouted(skeleton: Skeleton, naming: Naming, chain: Chain, parts: Parts, below: int) -> Chain:
    """The chain, led through a hand or foot under `below`. A sleeve may reach farther than that."""
    if not chain:
        return chain
    under = skeleton.subtree(below)
    named = (bone for bone in naming.bones(parts[2]) if bone in under[1:])
    end = next((bone for bone in named if not naming.is_ambiguous(bone)), -1)
    if end < 0 and parts == ARM:
        end = by_shape.palm(skeleton, chain[0])
    if end not in under or end in chain:
        return chain
    return by_shape.through(skeleton, chain[0], end)[: by_shape.MAX_JOINTS]


def _costs(skeleton: Skeleton, naming: Naming, chain: Chain, parts: Parts, before: float) -> Floats:
    """`by_shape.limb_costs`, less what the names are worth."""
    costs = by_shape.limb_costs(skeleton, chain, before, LEFT_OVER[parts][1])
    for axis, part in enumerate(parts):
        named = [bone for bone in chain if bone in naming.bones(part)]
        for bone in named:
            is_clear = len(named) == 1 and not naming.is_ambiguous(bone)
            costs.swapaxes(0, axis)[chain.index(bone)] -= CLEAR_NAME if is_clear else AMBIGUOUS_NAME
    return costs


def _cut(skeleton: Skeleton, naming: Naming, chains: list[Chain], parts: Parts) -> list[Limb]:
    """The limbs in twin chains. Twins of as many bones are cut alike, so one name serves both."""
    chains = [_rerouted(skeleton, naming, chain, parts, chain[0]) for chain in chains]
    costs = [_costs(skeleton, naming, chain, parts, LEFT_OVER[parts][0]) for chain in chains]
    if not chains:
        return []
    starts, end = skeleton.heads[[chain[0] for chain in chains]], skeleton.tips[chains[0][-1]]
    if length(starts[0] - starts[1]) < 0.1 * length(end - starts[0]):
        # Bones that begin together, at the spine, are collarbones or hips.
        for each in costs:
            each[0] += 0.5
    if len(chains[0]) == len(chains[1]):
        costs = [costs[0] + costs[1]] * 2
    if not all(np.isfinite(each.min()) for each in costs):
        return []
    limbs = (
        [chain[cut] for cut in np.unravel_index(each.argmin(), each.shape) if cut < len(chain)]
        for chain, each in zip(chains, costs, strict=True)
    )
    return [_without_finger(skeleton, naming, limb, parts) for limb in limbs]


def _without_finger(skeleton: Skeleton, naming: Naming, limb: Limb, parts: Parts) -> Limb:
    """An arm whose fingers hang from the forearm has no hand."""
    has_doubt = parts == ARM and len(limb) == 3 and limb[2] not in naming.bones("hand")
    return limb[:2] if has_doubt and by_shape.is_finger_root(skeleton, *limb[1:]) else limb


def _leftward(
    skeleton: Skeleton, naming: Naming, known: list[Limb], legs: list[Limb], arms: list[Limb]
) -> Floats:
    """The body's left: by a known pair, else by the sides in the limbs' names, else by the feet."""
    if known:
        return skeleton.heads[known[0][0]] - skeleton.heads[known[1][0]]
    left = by_shape.leftward(skeleton, legs)
    votes = {
        naming.side(bone) * np.sign(dot(skeleton.heads[limb[1]] - skeleton.heads[twin[1]], left))
        for pair in (legs, arms)
        for limb, twin in zip(pair, pair[::-1], strict=True)
        for bone in limb
    }
    return -left if votes - {0} == {-1} else left
