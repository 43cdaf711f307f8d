"""Decides which bone of the source each bone of the target follows."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

from ..humanoid import by_shape
from ..humanoid.by_name import FINGERS, SIDES
from ..humanoid.mapping import LIMBS, SPINE
from ..math.arrays import TINY, length
from . import name_match
from .reference_pose import ReferencePose


class Pair(NamedTuple):
    """The source bone whose rotation a target bone follows.

    Where two chains have different numbers of bones, the rotation is interpolated between `above`,
    the source's previous bone in the chain, and `source`.
    """

    source: int
    above: int = -1
    share: float = 1
    """The interpolation factor: 0 is the rotation of `above`, and 1 that of `source`."""


Pairs = dict[int, Pair]
"""By target bone."""


def are_humanoids(target: ReferencePose, source: ReferencePose) -> bool:
    return bool(target.legs and source.legs)


def find(target: ReferencePose, source: ReferencePose, given: Mapping[int, int] = {}) -> Pairs:
    """Pair bones by their humanoid roles, and the remaining ones by name.

    `given` holds the user's corrections, from target bone to source bone, with -1 for none.
    """
    named = name_match.match(target.skeleton.names, source.skeleton.names)
    pairs = {bone: Pair(other) for bone, other in named.items()}
    if are_humanoids(target, source):
        target_body, source_body = (
            torso(each) | {*each.roles.values()} for each in (target, source)
        )
        pairs = {bone: pair for bone, pair in pairs.items() if bone not in target_body}
        pairs = {bone: pair for bone, pair in pairs.items() if pair.source not in source_body}
        pairs |= _by_role(target, source)
    for bone, other in given.items():
        if bone not in pairs or pairs[bone].source != other:
            pairs[bone] = Pair(other)
    return {bone: pairs[bone] for bone in sorted(pairs) if pairs[bone].source >= 0}


def spine(body: ReferencePose) -> list[int]:
    """The bones from above the hips up to the chest."""
    roles = body.roles
    chest = next((roles[role] for role in reversed(SPINE) if role in roles), roles["hips"])
    return by_shape.path(body.skeleton, roles["hips"], chest)[1:]


def waist(body: ReferencePose) -> int:
    """The first bone of the upper body. Biped hangs its thighs from the one below it."""
    carrying = body.skeleton.carrying(leg.bones[0] for leg in body.legs)
    return next((bone for bone in spine(body) if bone not in carrying), spine(body)[-1])


def torso(body: ReferencePose) -> set[int]:
    """All bones from the root to the head, and the pelvis."""
    return {*body.skeleton.carrying([pelvis(body)]), *spine(body), *neck(body)}


def finger(body: ReferencePose, name: str, side: str) -> list[int]:
    roles = (f"{name}_{number}.{side}" for number in (1, 2, 3))
    return [body.roles[role] for role in roles if role in body.roles]


def neck(body: ReferencePose) -> list[int]:
    """The bones from above the chest up to the head, inclusive."""
    chest = [body.roles["hips"], *spine(body)][-1]
    head = body.roles.get("head")
    return [] if head is None else by_shape.path(body.skeleton, chest, head)[1:] or [head]


def pelvis(body: ReferencePose) -> int:
    """The bone that rotates the legs. An MMD rig has a separate one, below the hips."""
    fork = by_shape.common_ancestor(body.skeleton, [leg.bones[0] for leg in body.legs])
    is_separate = fork in body.skeleton.subtree(body.roles["hips"]) and fork not in spine(body)
    return fork if is_separate and fork is not None else body.roles["hips"]


def _by_role(target: ReferencePose, source: ReferencePose) -> Pairs:
    """Pair the torso, limbs and fingers of two humanoids."""
    back = [pelvis(source), *spine(source)]
    pairs = {target.roles["hips"]: Pair(back[0])}
    if all(pelvis(each) != each.roles["hips"] for each in (target, source)):
        # Between MMD rigs, each bone then has the keys that the source's animator gave it.
        pairs = {target.roles["hips"]: Pair(source.roles["hips"]), pelvis(target): Pair(back[0])}
    pairs |= _distribute(spine(target), back)
    pairs |= _distribute(neck(target), [back[-1], *neck(source)])
    for side in SIDES:
        roles = {f"{part}.{side}" for part in LIMBS} & target.roles.keys() & source.roles.keys()
        pairs |= {target.roles[role]: Pair(source.roles[role]) for role in roles}
        for name in FINGERS:
            bones, chain = finger(target, name, side), _nearest_finger(source, name, side)
            if len(bones) > len(chain) > 0:
                pairs |= _distribute(bones, [int(source.skeleton.parents[chain[0]]), *chain])
                continue
            if name == "thumb" and 0 < len(bones) < len(chain):
                chain = chain[_thumb_start(target, source, side) :]
            # Pair joint by joint: the bend of three bones would fold a finger of two into the palm.
            pairs |= {bone: Pair(other) for bone, other in zip(bones, chain, strict=False)}
    return pairs


def _thumb_start(target: ReferencePose, source: ReferencePose, side: str) -> int:
    """The joint of the source's thumb, 0 or 1, that matches the first joint of a shorter thumb.

    Most short thumbs lack the metacarpal.
    """

    def distances(body: ReferencePose) -> list[float]:
        """From the wrist to each thumb joint, relative to the distance to the index knuckle."""
        wrist, heads = body.roles.get(f"hand.{side}"), body.skeleton.heads
        knuckle = _nearest_finger(body, "index", side)[:1]
        if wrist is None or not knuckle:
            return []
        spans = length(heads[[*knuckle, *finger(body, "thumb", side)]] - heads[wrist])
        return list(spans[1:] / (spans[0] + TINY))

    in_target, in_source = distances(target), distances(source)
    if (
        in_target
        and in_source
        and abs(in_target[0] - in_source[0]) < abs(in_target[0] - in_source[1])
    ):
        return 0
    return 1


def _nearest_finger(source: ReferencePose, name: str, side: str) -> list[int]:
    """That finger's bones, or else the nearest finger's, so that a mitten drives all four."""
    order = list(FINGERS)
    nearest = sorted(order[1:], key=lambda each: abs(order.index(each) - order.index(name)))
    chains = (finger(source, each, side) for each in ([name] if name == "thumb" else nearest))
    return next(filter(None, chains), [])


def _distribute(bones: Sequence[int], chain: Sequence[int]) -> Pairs:
    """Spread a source chain's bend evenly over `bones`. `chain[0]` is the chain's parent bone."""
    pairs = {}
    for number, bone in enumerate(bones if len(chain) > 1 else (), 1):
        along = number * (len(chain) - 1) / len(bones)
        pairs[bone] = Pair(chain[ceil(along)], chain[ceil(along) - 1], 1 + along - ceil(along))
    return pairs
