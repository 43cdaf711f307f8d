"""Finds a hand's fingers, using both the names and the positions of its bones."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, dot, length, unit
from ..rig import names
from ..rig.skeleton import Skeleton
from . import by_shape
from .by_name import FINGERS, MITTEN, PALM, TWIST, Naming, finger_named
from .by_shape import Chain

_FOUR_FINGERS = tuple(FINGERS)[1:]
_NUMBERED = re.compile(r"finger(\d)(?!\d)", re.IGNORECASE)


class Finger(NamedTuple):
    """The bones of one finger, and whether it was identified by position alone."""

    bones: Chain
    """Up to three, from the palm outward."""
    is_guess: bool


def find(skeleton: Skeleton, naming: Naming, hand: int, forward: Floats) -> dict[str, Finger]:
    """Identify each finger by its name, or else by its order across the hand.

    `hand` is the forearm if the arm has no hand. `forward` is the direction that the body faces, in
    armature space.
    """
    chains = _chains(skeleton, naming, hand)
    named = _named(naming, chains)
    if "thumb" not in named and (wrist := int(skeleton.parents[hand])) >= 0:
        # Acclaim parents the thumb to the wrist, beside the hand.
        for bone in skeleton.children[wrist]:
            if naming.has_word(bone, FINGERS["thumb"]):
                named["thumb"] = by_shape.chain_through(skeleton, bone, bone)
    # A single bone with no known name is taken for a prop's socket.
    unnamed = [
        chain
        for chain in chains
        if chain not in named.values() and (len(chain) > 1 or naming.has_word(chain[0], MITTEN))
    ]
    found = dict(named)
    is_mitten = len(unnamed) == 1 and len(named) < 2 and naming.has_word(unnamed[0][0], MITTEN)
    if is_mitten and "index" not in named:
        found = named = named | {"index": unnamed[0]}
    elif unnamed and len(chains) > 1:
        if "thumb" not in found and (thumb := _thumb(skeleton, hand, unnamed, [*named.values()])):
            found["thumb"] = thumb
            unnamed.remove(thumb)
        found |= _four_fingers(skeleton, found, unnamed, forward)
    return {
        finger: Finger(
            chain[:3] if finger == "thumb" else _phalanges(skeleton, naming, hand, chain),
            is_guess=finger not in named,
        )
        for finger, chain in found.items()
    }


def _chains(skeleton: Skeleton, naming: Naming, hand: int) -> list[Chain]:
    """The unbranched chains under the hand, without their end markers."""
    chains = []
    for leaf in skeleton.subtree(hand)[1:]:
        if skeleton.children[leaf] or naming.has_word(leaf, names.CONTROL + TWIST):
            continue
        chain = by_shape.path(skeleton, hand, leaf)[1:]
        while any(len(skeleton.children[bone]) > 1 for bone in chain):
            chain.pop(0)
        while chain and naming.has_word(chain[-1], (*names.END, "tip", "saki")):
            chain.pop()
        if chain:
            chains.append(chain)
    return chains


def _named(naming: Naming, chains: list[Chain]) -> dict[str, Chain]:
    """For each finger, the longest chain named after it. Biped numbers them from the thumb, 0."""
    numbers = ((_NUMBERED.search(naming.names[chain[0]]), chain) for chain in chains)
    numbered = {int(match[1]): chain for match, chain in numbers if match}
    found = {}
    if 0 in numbered and len(numbered) > 1:
        found = {finger: numbered[n] for n, finger in enumerate(FINGERS) if n in numbered}
    for chain in sorted(chains, key=len):
        votes = [finger_named(naming.names[bone]) for bone in chain]
        if any(votes) and chain not in found.values():
            found[max(filter(None, votes), key=votes.count)] = chain
    return found


def _thumb(skeleton: Skeleton, hand: int, unnamed: list[Chain], named: list[Chain]) -> Chain:
    """The unnamed chain that clearly ends short of the others or points away from them, if any."""
    chains = unnamed + named
    if len(chains) < 2:
        return []
    # Measure to the second joints, since fingers may begin at the wrist, with a bone in the palm.
    second_joints = np.array([skeleton.tips[chain[0]] for chain in chains])
    reach = length(second_joints - skeleton.heads[hand])
    directions = unit(
        np.array([_last_joint(skeleton, chain) - skeleton.heads[chain[0]] for chain in chains])
    )

    def oddness(number: int) -> float:
        others = np.arange(len(chains)) != number
        angle = np.arccos(np.clip(dot(directions[number], unit(directions[others].mean(0))), -1, 1))
        return float(angle + 2 * (1 - reach[number] / max(reach[others].mean(), 1e-9)))

    oddest = max(range(len(unnamed)), key=oddness)
    return unnamed[oddest] if len(chains) > len(_FOUR_FINGERS) or oddness(oddest) > 0.5 else []


def _last_joint(skeleton: Skeleton, chain: Chain) -> Floats:
    """The chain's last head, since the last tail may point anywhere. For a single bone, its tip."""
    return skeleton.heads[chain[-1]] if len(chain) > 1 else skeleton.tips[chain[0]]


def _four_fingers(
    skeleton: Skeleton, found: dict[str, Chain], unnamed: list[Chain], forward: Floats
) -> dict[str, Chain]:
    """The four fingers other than the thumb, with unnamed chains filling in between named ones."""
    named = {chain[0]: finger for finger, chain in found.items() if finger in _FOUR_FINGERS}
    chains = [found[finger] for finger in named.values()]
    chains += sorted(unnamed, key=lambda chain: -len(chain))[: len(_FOUR_FINGERS) - len(chains)]
    if not chains:
        return {}
    joints = np.array([skeleton.tips[chain[0]] for chain in chains])
    ends = max(
        combinations(joints, 2), key=lambda two: length(two[0] - two[1]), default=joints[[0, 0]]
    )
    inward = ends[0] - ends[1]
    # Without a thumb, the index finger is in front, as it is in a T-pose or an A-pose.
    toward = _last_joint(skeleton, found["thumb"]) - joints.mean(0) if "thumb" in found else forward
    order = np.argsort(-dot(joints, inward if dot(inward, toward) >= 0 else -inward))
    # Fingers that are next to each other are tried first.
    choices = sorted(
        combinations(_FOUR_FINGERS, len(chains)),
        key=lambda row: _FOUR_FINGERS.index(row[-1]) - _FOUR_FINGERS.index(row[0]),
    )
    for ordering in (order, order[::-1]):
        for fingers in choices:
            row = {finger: chains[each] for finger, each in zip(fingers, ordering, strict=True)}
            if all(named.get(chain[0], finger) == finger for finger, chain in row.items()):
                return row
    return {}


def _phalanges(skeleton: Skeleton, naming: Naming, hand: int, chain: Chain) -> Chain:
    """A finger's three main bones, without a metacarpal or a tip marker.

    Of four bones, the first is a metacarpal if it is longer than its distance from the wrist.
    """
    first, second = skeleton.heads[chain[0]], skeleton.tips[chain[0]]
    is_long = len(chain) > 3 and length(second - first) > length(first - skeleton.heads[hand])
    in_palm = bool(is_long or (len(chain) > 1 and naming.has_word(chain[0], PALM)))
    return chain[in_palm:][:3]
