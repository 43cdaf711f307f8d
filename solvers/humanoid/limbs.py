"""Finds a body's arms and legs, using both the names and the shape of its bones."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, dot, length
from ..rig.skeleton import Skeleton
from . import by_shape
from .by_name import ARM, LEG, PALM, SIDES, TWIST, Interpretation, Naming
from .by_shape import Chain, Limb

PartNames = tuple[str, ...]

MARGINS: dict[PartNames, tuple[float, float]] = {ARM: (0.2, 0.35), LEG: (0.0, 0.2)}
"""The usual length of chain before and after a limb, as fractions of the limb's length."""
CLEAR_NAME, AMBIGUOUS_NAME = 1.0, 0.1
"""How much a name lowers a limb's cost. That is about 0.3 for a good shape and 1 for a poor one."""
MAX_TRIES = 4
"""How many pairs of chains are tried as legs."""


class Limbs(NamedTuple):
    """The legs and arms that were found."""

    legs: list[Limb]
    """The left and the right, or empty. The same holds for `arms`."""
    arms: list[Limb]
    guessed: set[int]
    """The bones that were found by shape alone."""


def given_pair(roles: Mapping[str, int], parts: PartNames) -> list[Limb]:
    """The left and right limb in `roles` if both have their two long bones, else an empty list."""
    limbs = [[roles.get(f"{part}.{side}", -1) for part in parts] for side in SIDES]
    is_complete = all(min(limb[:2]) >= 0 for limb in limbs)
    return [[bone for bone in limb if bone >= 0] for limb in limbs] if is_complete else []


def find(skeleton: Skeleton, naming: Naming, given: Mapping[str, int]) -> Limbs:
    """Take limbs that are `given` or fully named as they are, and find the others by shape."""
    interpretations = list(naming.interpretations())
    known = {
        parts: given_pair(given, parts) or _named_pair(skeleton, naming, interpretations, parts)
        for parts in (LEG, ARM)
    }
    legs, arms = (
        [_with_end(skeleton, naming, limb, parts) for limb in known[parts]] for parts in known
    )
    if legs:
        arms = arms or _arms_above(skeleton, naming, legs)
    else:
        legs, arms = _by_shape(skeleton, naming, arms)
    if not legs:
        return Limbs([], [], set())
    legs = [
        leg if leg[-1] in naming.bones("foot") else by_shape.with_detached_foot(skeleton, leg)
        for leg in legs
    ]

    left = _left_direction(skeleton, naming, known[LEG] or known[ARM], legs, arms)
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


def _by_shape(
    skeleton: Skeleton, naming: Naming, arms: list[Limb]
) -> tuple[list[Limb], list[Limb]]:
    """Find legs by shape, and arms unless `arms` has them. Legs count only with arms above them."""
    for chains in by_shape.leg_chains(skeleton, _named_bones(naming, LEG))[:MAX_TRIES]:
        legs = _limbs_in_chains(skeleton, naming, chains, LEG)
        if not legs:
            continue
        if arms:
            # Hair that reaches the floor is attached higher up the torso than the arms are.
            chest = by_shape.common_ancestor(skeleton, [arm[0] for arm in arms])
            if chest not in skeleton.ancestors(legs[0][0])[1:] or skeleton.parents[chest] < 0:
                return legs, arms
        elif above := _arms_above(skeleton, naming, legs):
            return legs, above
    return [], []


def _arms_above(skeleton: Skeleton, naming: Naming, legs: list[Limb]) -> list[Limb]:
    chains = by_shape.arm_chains(skeleton, legs, _named_bones(naming, ARM))
    return _limbs_in_chains(skeleton, naming, chains, ARM)


def _named_bones(naming: Naming, parts: PartNames) -> set[int]:
    return {bone for part in parts for bone in naming.bones(part)}


def _is_named(naming: Naming, limb: Limb, bone: int, part: str) -> bool:
    """Whether the name identifies the bone as that part. `Arm1`, `Arm2` and `Arm3` do not."""
    if (part == "hand" and naming.has_word(bone, PALM)) or (
        bone == limb[0] and naming.has_word(bone, TWIST)
    ):
        return True
    meanings = [naming.parts(each) for each in limb]
    return part in naming.parts(bone) and meanings.count(naming.parts(bone)) == 1


def _named_pair(
    skeleton: Skeleton, naming: Naming, interpretations: list[Interpretation], parts: PartNames
) -> list[Limb]:
    """The best similar pair of limbs that the names give: deforming ones, then complete ones."""
    pairs = dict.fromkeys(
        tuple(
            _first_chain(skeleton, *(named.get((part, side), []) for part in parts))
            for side in SIDES.values()
        )
        for named in interpretations
    )

    def is_plausible(pair: list[Limb]) -> bool:
        left, right = (_lengths(skeleton, limb) for limb in pair)
        are_alike = abs(left[0] - right[0]) < 0.2 * (left[0] + right[0])
        return bool(are_alike and all(5 * each.min() > each.max() for each in (left, right)))

    def score(pair: list[Limb]) -> tuple[bool, int]:
        return bool(skeleton.deforms[pair[0][0]]), len(pair[0] + pair[1])

    candidates = (
        [_with_best_root(skeleton, naming, [*limb]) for limb in pair] for pair in pairs if all(pair)
    )
    return max(filter(is_plausible, candidates), key=score, default=[])


def _lengths(skeleton: Skeleton, limb: Limb) -> Floats:
    """The length of the upper bone and, if the limb has a hand or foot, of the lower."""
    return length(np.diff(skeleton.heads[limb], axis=0))


def _first_chain(
    skeleton: Skeleton, uppers: list[int], lowers: list[int], ends: list[int]
) -> tuple[int, ...]:
    """The first upper, lower and (if any) end bone that descend from each other in that order."""
    for upper, lower in product(uppers, lowers):
        if upper in skeleton.ancestors(lower):
            below = [end for end in ends if lower in skeleton.ancestors(end)]
            return upper, lower, *below[:1]
    return ()


def _with_best_root(skeleton: Skeleton, naming: Naming, limb: Limb) -> Limb:
    """The limb with the upper bone that best evens out its halves, where the name leaves a doubt.

    `Shoulder` may be a collarbone, and Auto-Rig Pro begins a limb with its twist bone.
    """
    upper, lower = limb[:2]
    options, parent = [upper], int(skeleton.parents[upper])
    if naming.is_ambiguous(upper):
        between = by_shape.path(skeleton, upper, lower)[1:-1]
        options += [bone for bone in between if not naming.has_word(bone, TWIST)]
    if parent >= 0 and naming.has_word(parent, TWIST) and naming.side(parent):
        options.append(parent)
    if len(options) == 1:
        return limb
    joint = skeleton.heads[lower]
    below = length((skeleton.heads[limb[2]] if limb[2:] else skeleton.tips[lower]) - joint)
    misfits = np.abs(length(skeleton.heads[options] - joint) - 1.1 * below)
    misfits[0] -= 0.05 * below
    return [options[misfits.argmin()], *limb[1:]]


def _with_end(skeleton: Skeleton, naming: Naming, limb: Limb, parts: PartNames) -> Limb:
    """The limb with its hand or foot found by shape, if no name has settled that."""
    if limb[2:] and naming.is_ambiguous(limb[2]) and skeleton.parents[limb[2]] != limb[1]:
        limb = limb[:2]  # Second Life's `Foot` is the ball, below an ankle.
    if len(limb) > 2 or not skeleton.children[limb[1]]:
        return limb
    chain = _through_end(skeleton, naming, by_shape.chain_through(skeleton, *limb), parts, limb[1])
    if limb[1] not in chain[1 : by_shape.MAX_JOINTS]:
        return limb
    chain = chain[: by_shape.MAX_JOINTS]
    middle = chain.index(limb[1])
    costs = _costs(skeleton, naming, chain, parts, before=0)[0, middle, middle + 1 : -1]
    if not len(costs):
        return limb
    return _without_finger(skeleton, naming, [*limb, chain[middle + 1 + costs.argmin()]], parts)


def _through_end(
    skeleton: Skeleton, naming: Naming, chain: Chain, parts: PartNames, below: int
) -> Chain:
    """The chain, rerouted through a hand or foot under `below`, as a sleeve may reach farther."""
    if not chain:
        return chain
    under = skeleton.subtree(below)
    named = (bone for bone in naming.bones(parts[2]) if bone in under[1:])
    end = next((bone for bone in named if not naming.is_ambiguous(bone)), -1)
    if end < 0 and parts == ARM:
        end = by_shape.find_palm(skeleton, chain[0])
    if end not in under or end in chain:
        return chain
    return by_shape.chain_through(skeleton, chain[0], end)[: by_shape.MAX_JOINTS]


def _costs(
    skeleton: Skeleton, naming: Naming, chain: Chain, parts: PartNames, before: float
) -> Floats:
    """`by_shape.limb_costs`, lowered where a bone's name agrees with its part."""
    costs = by_shape.limb_costs(skeleton, chain, before, MARGINS[parts][1])
    for axis, part in enumerate(parts):
        named = [bone for bone in chain if bone in naming.bones(part)]
        for bone in named:
            is_clear = len(named) == 1 and not naming.is_ambiguous(bone)
            costs.swapaxes(0, axis)[chain.index(bone)] -= CLEAR_NAME if is_clear else AMBIGUOUS_NAME
    return costs


def _limbs_in_chains(
    skeleton: Skeleton, naming: Naming, chains: list[Chain], parts: PartNames
) -> list[Limb]:
    """The cheapest limb in each of a symmetric pair of chains, or an empty list.

    Chains with equally many bones are divided alike, so a name on one side serves both.
    """
    chains = [_through_end(skeleton, naming, chain, parts, chain[0]) for chain in chains]
    costs = [_costs(skeleton, naming, chain, parts, MARGINS[parts][0]) for chain in chains]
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


def _without_finger(skeleton: Skeleton, naming: Naming, limb: Limb, parts: PartNames) -> Limb:
    """The limb without its hand, if that is really a finger that is parented to the forearm."""
    has_doubt = parts == ARM and len(limb) == 3 and limb[2] not in naming.bones("hand")
    return limb[:2] if has_doubt and by_shape.is_finger_root(skeleton, *limb[1:]) else limb


def _left_direction(
    skeleton: Skeleton, naming: Naming, known: list[Limb], legs: list[Limb], arms: list[Limb]
) -> Floats:
    """The body's left: from a `known` pair, else the sides in the limbs' names, else the feet."""
    if known:
        return skeleton.heads[known[0][0]] - skeleton.heads[known[1][0]]
    left = by_shape.left_direction(skeleton, legs)
    votes = {
        naming.side(bone) * np.sign(dot(skeleton.heads[limb[1]] - skeleton.heads[twin[1]], left))
        for pair in (legs, arms)
        for limb, twin in zip(pair, pair[::-1], strict=True)
        for bone in limb
    }
    return -left if votes - {0} == {-1} else left
