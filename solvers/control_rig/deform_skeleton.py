"""Finds the body inside a rig, and the controls of each of its bones, by constraints and shape."""

from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, fraction_along, length
from ..rig import names
from ..rig.skeleton import Skeleton
from . import additions
from .constraint_graph import ConstraintGraph, Effect

EXTREMITY = ("foot", "ankle", "hand", "wrist", "足首", "手首")
TOUCH = 0.01
"""A gap that counts as none, as a part of a bone's length."""


@dataclass(frozen=True)
class DeformSkeleton:
    skeleton: Skeleton
    """The body's bones, in a plain hierarchy."""
    members: Ints
    """Which bone of the rig each of them is."""
    owners: dict[int, int]
    """For each control and each bone of an IK chain, the body's bone that it poses."""
    torso: int = -1
    """The control that carries the whole spine, if there is one."""
    doubles: dict[int, int] = field(default_factory=dict)
    """For each bone of the rig that only repeats another, that other bone of the rig."""


def find(mechanism: ConstraintGraph) -> DeformSkeleton:
    rig = mechanism.skeleton
    everything = np.arange(len(rig.names))
    doubles = additions.doubles(mechanism)
    if mechanism.free.all() and not mechanism.adding:
        parents = dict(enumerate(rig.parents.tolist()))
        if not _rejoin(mechanism, parents):
            return DeformSkeleton(rig, everything, {bone: bone for bone in parents})
    else:
        parents = _hierarchy(mechanism, _candidates(mechanism))
        doubles = {bone: other for bone, other in doubles.items() if other in parents}
        parents = _without(parents, doubles, additions.cancelling(mechanism))
        _rejoin(mechanism, parents)
    owners = _owners(mechanism, parents)
    parents = _pruned(mechanism, parents, owners)
    torso = _torso(mechanism, parents, owners)

    members = _ordered(parents)
    place = {-1: -1} | {bone: number for number, bone in enumerate(members)}
    skeleton = replace(
        _subset(rig, members),
        parents=np.array([place[parents[bone]] for bone in members]),
        deforms=(rig.deforms | ~mechanism.free)[members],
        inherits_rotation=np.ones(len(members), bool),
        inherits_scale=("FULL",) * len(members),
    )
    kept = {control: place[bone] for control, bone in (owners | torso).items() if bone in place}
    return DeformSkeleton(skeleton, np.array(members), kept, next(iter(torso), -1), doubles)


def nearest(rig: Skeleton, bone: int, members: Ints) -> int:
    """Which of the members lies where the bone does, or else where an ancestor of it does."""

    def distances(each: int) -> Floats:
        head, middle = rig.heads[each], (rig.heads[each] + rig.tails[each]) / 2
        gaps = _gaps(rig, head, members) + _gaps(rig, middle, members)
        return gaps + 0.2 * length(rig.heads[members] - head)

    line = map(distances, [bone, *rig.ancestors(bone)] if rig.deforms[bone] else [])
    close = (gaps for gaps in line if gaps.min() < 0.3 * rig.lengths[members[gaps.argmin()]])
    return int(next(close, distances(bone)).argmin())


def _gaps(rig: Skeleton, points: Floats, bones: Ints) -> Floats:
    heads, tails = rig.heads[bones], rig.tails[bones]
    along = fraction_along(points, heads, tails)[..., None]
    return length(heads + along * (tails - heads) - points)


def _within(rig: Skeleton, bone: int, others: Ints) -> Bools:
    """Which of the others the bone lies along, from end to end."""
    ends = np.array([[rig.heads[bone]], [rig.tails[bone]]])
    touching = _gaps(rig, ends, others).max(0) < TOUCH * rig.lengths[others]
    return touching & (dot(rig.rest[others, :3, 1], rig.rest[bone, :3, 1]) > 0)


def _is_own_control(mechanism: ConstraintGraph, bone: int) -> bool:
    return bool(mechanism.free[bone] and (bone in mechanism.adding or not mechanism.locked[bone]))


def _candidates(mechanism: ConstraintGraph) -> list[int]:
    """The deforming bones, with a whole limb bone in place of its twist segments."""
    rig, found = mechanism.skeleton, set()
    aims = np.array([bool(mechanism.having(Effect.AIM, bone)) for bone in range(len(rig.names))])
    limbs = (rig.deforms | ~mechanism.free) & ~aims
    for bone in np.flatnonzero(rig.deforms if rig.deforms.any() else ~rig.deforms).tolist():
        if _is_own_control(mechanism, bone) or bone in mechanism.chain_of:
            found |= {bone, *filter(mechanism.handles.__getitem__, rig.ancestors(bone))}
            continue
        above = np.array(mechanism.carriers(bone))
        longer = limbs[above] & (rig.lengths[above] > 1.1 * rig.lengths[bone])
        found.add(int(next(iter(above[longer & _within(rig, bone, above)]), bone)))
        found.update(root for root in rig.ancestors(bone)[-1:] if mechanism.handles[root])
    return sorted(found)


def _hierarchy(mechanism: ConstraintGraph, members: list[int]) -> dict[int, int]:
    """Each member's parent: the member that its nearest ancestor is, or lies along."""
    rig, pool = mechanism.skeleton, np.array(members)
    parents = dict.fromkeys(members, -1)

    @cache
    def twins(bone: int) -> list[int]:
        return [bone] if bone in parents else pool[_within(rig, bone, pool)].tolist()

    def hang(bone: int, above: list[int]) -> None:
        options = (twin for each in above for twin in twins(each))
        legal = (twin for twin in options if bone not in _line(parents, twin))
        parents[bone] = next(legal, parents[bone])

    for bone in members:
        hang(bone, rig.ancestors(bone))
    for bone in members:  # Some rigs keep their deforming bones in one flat list.
        if len(rig.ancestors(bone)) < 2 and not mechanism.free[bone]:
            hang(bone, mechanism.carriers(bone))
    return parents


def _without(
    parents: dict[int, int], doubles: dict[int, int], cancelling: list[int]
) -> dict[int, int]:
    """What hung from a double hangs from the bone that it repeats, and what hung from a cancelling
    bone hangs from that bone's parent."""
    replacements = {bone: parents[bone] for bone in cancelling if bone in parents} | doubles

    def kept(bone: int) -> int:
        return kept(replacements[bone]) if bone in replacements else bone

    return {bone: kept(parent) for bone, parent in parents.items() if bone not in replacements}


def _line(parents: dict[int, int], bone: int) -> list[int]:
    """The bone and its ancestors."""
    return [bone, *_line(parents, parents[bone])] if bone >= 0 else []


def _ordered(parents: dict[int, int]) -> list[int]:
    return sorted(parents, key=lambda bone: len(_line(parents, bone)))


def _rejoin(mechanism: ConstraintGraph, parents: dict[int, int]) -> bool:
    """Put feet and hands that hang from the root on the ends of their limbs. Were there any?"""
    rig = mechanism.skeleton
    markers, helpers = rig.saying(names.END), rig.saying(names.CONTROL)
    inner = {parent for bone, parent in parents.items() if not markers[bone]}
    depth = {bone: len(_line(parents, bone)) for bone in parents}
    leaves = (bone for bone in parents if not (bone in inner or markers[bone] or helpers[bone]))
    stumps = [bone for bone in leaves if depth[bone] > 3]
    targets = {chain.target for chain in mechanism.chains}
    joined = False
    for bone in [bone for bone in parents if depth[bone] <= 2 and not helpers[bone]]:
        likely = bone in targets or names.says(rig.names[bone], EXTREMITY)
        gaps = length(rig.tails[stumps] - rig.heads[bone]) / rig.lengths[stumps]
        if stumps and gaps.min() < (0.5 if likely else TOUCH):
            stump = stumps[gaps.argmin()]
            if bone not in _line(parents, stump):
                for marker in rig.children[stump]:
                    if markers[marker] and not rig.children[marker]:
                        parents.pop(marker, None)
                parents[bone], joined = stump, True
                stumps.remove(stump)
    return joined


def _owners(mechanism: ConstraintGraph, parents: dict[int, int]) -> dict[int, int]:
    owners: dict[int, int] = {}
    taken = set(parents) | mechanism.adding
    for bone in _ordered(parents):
        controls = _controls(mechanism, bone, parents[bone], taken)
        owners |= dict.fromkeys(controls, bone)
        taken |= set(controls)
    return owners


def _torso(
    mechanism: ConstraintGraph, parents: dict[int, int], owners: dict[int, int]
) -> dict[int, int]:
    """The last spare handle that carries the hips. It goes with the control that hangs from it."""
    rig, found = mechanism.skeleton, {}
    for bone, parent in parents.items():
        if parent < 0 or (parents[parent] < 0 and not rig.deforms[parent]):
            owner = None
            for each in mechanism.carriers(bone):
                near = length(rig.heads[each] - rig.heads[bone]) < 0.2 * rig.size
                if each in owners:
                    owner = owners[each]
                elif near and mechanism.handles[each] and owner in parents:
                    found = {each: owner}
    return found


def _controls(mechanism: ConstraintGraph, bone: int, parent: int, taken: set[int]) -> list[int]:
    """The handles that carry the bone and pivot at one of its ends.

    Of several in a row the last counts, as the others are its tweaks. All become taken.
    """
    if _is_own_control(mechanism, bone):
        return [bone]
    rig, above = mechanism.skeleton, mechanism.carriers(bone)
    ends = np.array([[rig.heads[bone]], [rig.tails[bone]]])
    at_head, at_tail = length(rig.heads[above] - ends) < TOUCH * rig.lengths[bone]
    solved = np.array([each in mechanism.chain_of for each in above])
    fits = (mechanism.handles[above] & (at_head | at_tail)) | (solved & at_head)
    fitting = set(np.array(above)[fits].tolist()) - (taken - {bone})
    taken |= fitting
    last = [
        each
        for each in above
        if each in fitting
        and (each in mechanism.chain_of or not fitting & {*mechanism.carriers(each)[1:]})
    ]
    if last:
        return last
    shared = taken.union(mechanism.carriers(parent) if parent >= 0 else ())
    return [each for each in above if mechanism.handles[each] and each not in shared][:1]


def _pruned(
    mechanism: ConstraintGraph, parents: dict[int, int], owners: dict[int, int]
) -> dict[int, int]:
    """Without helpers, bones that are fixed to their parents, and webs of tweaks such as a face."""
    rig, posed = mechanism.skeleton, set(owners.values())
    poles = {chain.pole for chain in mechanism.chains}

    def is_trimming(bone: int) -> bool:
        if bone in poles or (mechanism.free[bone] and names.says(rig.names[bone], names.CONTROL)):
            return True
        aims = any(link.target >= 0 for link in mechanism.having(Effect.AIM, bone))
        joins = length(rig.heads[bone] - rig.tails[parents[bone]]) < TOUCH * rig.lengths[bone]
        return aims and not (joins and bone in posed)

    needed: set[int] = set()
    for bone in parents:
        fixed = mechanism.free[bone] and bone not in posed
        if not (fixed or is_trimming(bone)):
            needed.update(_line(parents, bone))
    kept = {bone for bone in needed if bone in posed or not mechanism.free[bone]} or set(parents)
    return {
        bone: next((each for each in _line(parents, parents[bone]) if each in kept), -1)
        for bone in sorted(kept)
    }


def _subset(rig: Skeleton, members: list[int]) -> Skeleton:
    def picked(value: Any) -> Any:
        return tuple(value[bone] for bone in members) if type(value) is tuple else value[members]

    whole = {field.name: getattr(rig, field.name) for field in fields(rig) if field.name != "up"}
    return replace(rig, **{key: picked(each) for key, each in whole.items() if each is not None})
