"""Which bone of the source each bone of the target follows."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

from ..humanoid import by_shape
from ..humanoid.by_name import FINGERS
from ..humanoid.mapping import LIMBS, SIDES, SPINE
from ..humanoid.reference_pose import ReferencePose
from ..math.arrays import TINY, length
from . import name_match


class Pair(NamedTuple):
    """A bone turns as `source` does or, in a chain of another length, only part of the way."""

    source: int
    above: int = -1
    share: float = 1
    """How much of the way from the turn of `above` to that of `source`."""


Pairs = dict[int, Pair]


def are_humanoids(target: ReferencePose, source: ReferencePose) -> bool:
    return bool(target.legs and source.legs)


def find(target: ReferencePose, source: ReferencePose, given: Mapping[int, int] = {}) -> Pairs:
    """By the humanoid map, and then by name. `given` are the user's corrections, -1 for none."""
    named = name_match.match(target.skeleton.names, source.skeleton.names)
    pairs = {bone: Pair(other) for bone, other in named.items()}
    if are_humanoids(target, source):
        own, others = (trunk(each) | {*each.roles.values()} for each in (target, source))
        pairs = {bone: pair for bone, pair in pairs.items() if bone not in own}
        pairs = {bone: pair for bone, pair in pairs.items() if pair.source not in others}
        pairs |= _by_role(target, source)
    for bone, other in given.items():
        if bone not in pairs or pairs[bone].source != other:
            pairs[bone] = Pair(other)
    return {bone: pairs[bone] for bone in sorted(pairs) if pairs[bone].source >= 0}


def spine(stance: ReferencePose) -> list[int]:
    """From above the hips to the chest."""
    roles = stance.roles
    chest = next((roles[role] for role in reversed(SPINE) if role in roles), roles["hips"])
    return by_shape.path(stance.skeleton, roles["hips"], chest)[1:]


def waist(stance: ReferencePose) -> int:
    """The first bone of the upper body. Biped hangs its thighs from the one below it."""
    carrying = stance.skeleton.carrying(leg.bones[0] for leg in stance.legs)
    return next((bone for bone in spine(stance) if bone not in carrying), spine(stance)[-1])


def trunk(stance: ReferencePose) -> set[int]:
    """All from the root to the head."""
    pelvis = _pelvis(stance)
    return {pelvis, *stance.skeleton.ancestors(pelvis), *spine(stance), *neck(stance)}


def finger(stance: ReferencePose, name: str, side: str) -> list[int]:
    roles = (f"{name}_{number}.{side}" for number in (1, 2, 3))
    return [stance.roles[role] for role in roles if role in stance.roles]


def neck(stance: ReferencePose) -> list[int]:
    """From above the chest to the head."""
    chest = [stance.roles["hips"], *spine(stance)][-1]
    head = stance.roles.get("head")
    return [] if head is None else by_shape.path(stance.skeleton, chest, head)[1:] or [head]


def _pelvis(stance: ReferencePose) -> int:
    """The bone that turns the legs. An MMD rig has one of its own, below the hips."""
    fork = by_shape.fork(stance.skeleton, [leg.bones[0] for leg in stance.legs])
    is_own = fork in stance.skeleton.subtree(stance.roles["hips"]) and fork not in spine(stance)
    return fork if is_own and fork is not None else stance.roles["hips"]


def _by_role(target: ReferencePose, source: ReferencePose) -> Pairs:
    back = [_pelvis(source), *spine(source)]
    pairs = {target.roles["hips"]: Pair(back[0])}
    pairs |= _shared(spine(target), back)
    pairs |= _shared(neck(target), [back[-1], *neck(source)])
    for side in SIDES:
        roles = {f"{part}.{side}" for part in LIMBS} & target.roles.keys() & source.roles.keys()
        pairs |= {target.roles[role]: Pair(source.roles[role]) for role in roles}
        for name in FINGERS:
            own, chain = finger(target, name, side), _nearest_finger(source, name, side)
            if len(own) > len(chain) > 0:
                pairs |= _shared(own, [int(source.skeleton.parents[chain[0]]), *chain])
                continue
            if name == "thumb" and 0 < len(own) < len(chain):
                chain = chain[_thumb_start(target, source, side) :]
            # Joint for joint: the bend of three would fold a finger of two into the palm.
            pairs |= {bone: Pair(other) for bone, other in zip(own, chain, strict=False)}
    return pairs


def _thumb_start(target: ReferencePose, source: ReferencePose, side: str) -> int:
    """Which joint of the source's thumb a shorter one starts at. Most lack the bone in the palm."""

    def reaches(stance: ReferencePose) -> list[float]:
        """From the wrist to each joint, as a part of the way to the first finger's knuckle."""
        wrist, heads = stance.roles.get(f"hand.{side}"), stance.skeleton.heads
        knuckle = _nearest_finger(stance, "index", side)[:1]
        if wrist is None or not knuckle:
            return []
        spans = length(heads[[*knuckle, *finger(stance, "thumb", side)]] - heads[wrist])
        return list(spans[1:] / (spans[0] + TINY))

    own, other = reaches(target), reaches(source)
    return 0 if own and other and abs(own[0] - other[0]) < abs(own[0] - other[1]) else 1


def _nearest_finger(source: ReferencePose, name: str, side: str) -> list[int]:
    """A mitten closes all four fingers."""
    order = list(FINGERS)
    nearest = sorted(order[1:], key=lambda each: abs(order.index(each) - order.index(name)))
    chains = (finger(source, each, side) for each in ([name] if name == "thumb" else nearest))
    return next(filter(None, chains), [])


def _shared(bones: Sequence[int], chain: Sequence[int]) -> Pairs:
    """Spread the bend of a chain evenly over the bones. Its first bone is what it hangs from."""
    pairs = {}
    for number, bone in enumerate(bones if len(chain) > 1 else (), 1):
        along = number * (len(chain) - 1) / len(bones)
        pairs[bone] = Pair(chain[ceil(along)], chain[ceil(along) - 1], 1 + along - ceil(along))
    return pairs
