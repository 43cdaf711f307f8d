"""Which bone of the source each bone of the target follows."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

from ..motion import anatomy
from ..motion.conventions import FINGERS
from ..motion.humanoid import LIMBS, SIDES, SPINE
from . import naming
from .stance import Stance


class Pair(NamedTuple):
    """A bone turns as `source` does or, in a chain of another length, only part of the way."""

    source: int
    above: int = -1
    share: float = 1
    """How much of the way from the turn of `above` to that of `source`."""


Pairs = dict[int, Pair]


def are_humanoids(target: Stance, source: Stance) -> bool:
    return bool(target.legs and source.legs)


def find(target: Stance, source: Stance, given: Mapping[int, int] = {}) -> Pairs:
    """By the humanoid map, and then by name. `given` are the user's corrections, -1 for none."""
    named = naming.match(target.skeleton.names, source.skeleton.names)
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


def spine(stance: Stance) -> list[int]:
    """From above the hips to the chest."""
    roles = stance.roles
    chest = next((roles[role] for role in reversed(SPINE) if role in roles), roles["hips"])
    return anatomy.path(stance.skeleton, roles["hips"], chest)[1:]


def waist(stance: Stance) -> int:
    """The first bone of the upper body. Biped hangs its thighs from the one below it."""
    carrying = stance.skeleton.carrying(leg.bones[0] for leg in stance.legs)
    return next((bone for bone in spine(stance) if bone not in carrying), spine(stance)[-1])


def trunk(stance: Stance) -> set[int]:
    """All from the root to the head."""
    pelvis = _pelvis(stance)
    return {pelvis, *stance.skeleton.ancestors(pelvis), *spine(stance), *neck(stance)}


def finger(stance: Stance, name: str, side: str) -> list[int]:
    roles = (f"{name}_{number}.{side}" for number in (1, 2, 3))
    return [stance.roles[role] for role in roles if role in stance.roles]


def neck(stance: Stance) -> list[int]:
    """From above the chest to the head."""
    chest = [stance.roles["hips"], *spine(stance)][-1]
    head = stance.roles.get("head")
    return [] if head is None else anatomy.path(stance.skeleton, chest, head)[1:] or [head]


def _pelvis(stance: Stance) -> int:
    """The bone that turns the legs. An MMD rig has one of its own, below the hips."""
    fork = anatomy.fork(stance.skeleton, [leg.bones[0] for leg in stance.legs])
    is_own = fork in stance.skeleton.subtree(stance.roles["hips"]) and fork not in spine(stance)
    return fork if is_own and fork is not None else stance.roles["hips"]


def _by_role(target: Stance, source: Stance) -> Pairs:
    back = [_pelvis(source), *spine(source)]
    pairs = {target.roles["hips"]: Pair(back[0])}
    pairs |= _shared(spine(target), back)
    pairs |= _shared(neck(target), [back[-1], *neck(source)])
    for side in SIDES:
        roles = {f"{part}.{side}" for part in LIMBS} & target.roles.keys() & source.roles.keys()
        pairs |= {target.roles[role]: Pair(source.roles[role]) for role in roles}
        for name in FINGERS:
            if chain := _nearest_finger(source, name, side):
                palm = int(source.skeleton.parents[chain[0]])
                pairs |= _shared(finger(target, name, side), [palm, *chain])
    return pairs


def _nearest_finger(source: Stance, name: str, side: str) -> list[int]:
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
