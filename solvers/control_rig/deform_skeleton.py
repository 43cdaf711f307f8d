"""Extracts the body from a control rig, and finds the controls that pose each of its bones.

The body is a plain hierarchy of deforming bones. It is found from the constraints and the rest
pose.
"""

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
MAX_GAP = 0.01
"""Points coincide if they are within this fraction of a bone's length."""


@dataclass(frozen=True)
class DeformSkeleton:
    """The body of a rig, and how its bones correspond to the rig's."""

    skeleton: Skeleton
    """The body's bones, in a plain hierarchy."""
    members: Ints
    """(body bones,): the index in the rig of each bone of the body."""
    owners: dict[int, int]
    """For each control and each IK chain bone of the rig, the bone of the body that it poses."""
    torso: int = -1
    """The rig's control that moves the whole spine, or -1."""
    doubles: dict[int, int] = field(default_factory=dict)
    """For each bone of the rig that only duplicates another's motion, that other bone of the
    rig."""


def find(graph: ConstraintGraph) -> DeformSkeleton:
    """The rig's body. For a plain rig that needs no reparenting, it is the rig's own skeleton."""
    rig = graph.skeleton
    everything = np.arange(len(rig.names))
    duplicates = additions.find_duplicates(graph)
    if graph.is_keyable.all() and not graph.additive_bones:
        parents = dict(enumerate(rig.parents.tolist()))
        if not _reattach_extremities(graph, parents):
            return DeformSkeleton(rig, everything, {bone: bone for bone in parents})
    else:
        parents = _hierarchy(graph, _candidates(graph))
        duplicates = {bone: other for bone, other in duplicates.items() if other in parents}
        parents = _without_redundant(parents, duplicates, additions.find_cancelling(graph))
        _reattach_extremities(graph, parents)
    body_bone_of = _assign_controls(graph, parents)
    parents = _pruned(graph, parents, body_bone_of)
    torso = _torso(graph, parents, body_bone_of)

    members = _ordered(parents)
    index = {-1: -1} | {bone: number for number, bone in enumerate(members)}
    skeleton = replace(
        _subset(rig, members),
        parents=np.array([index[parents[bone]] for bone in members]),
        deforms=(rig.deforms | ~graph.is_keyable)[members],
        inherits_rotation=np.ones(len(members), bool),
        inherits_scale=("FULL",) * len(members),
    )
    kept = {
        control: index[bone] for control, bone in (body_bone_of | torso).items() if bone in index
    }
    return DeformSkeleton(skeleton, np.array(members), kept, next(iter(torso), -1), duplicates)


def nearest(rig: Skeleton, bone: int, members: Ints) -> int:
    """The index in `members` of the bone that lies nearest to `bone`.

    For a deforming bone with no member close to it, the first ancestor that has one is used.
    """

    def distances(each: int) -> Floats:
        head, middle = rig.heads[each], (rig.heads[each] + rig.tails[each]) / 2
        gaps = _distances(rig, head, members) + _distances(rig, middle, members)
        return gaps + 0.2 * length(rig.heads[members] - head)

    by_ancestor = map(distances, [bone, *rig.ancestors(bone)] if rig.deforms[bone] else [])
    close = (gaps for gaps in by_ancestor if gaps.min() < 0.3 * rig.lengths[members[gaps.argmin()]])
    return int(next(close, distances(bone)).argmin())


def _distances(rig: Skeleton, points: Floats, bones: Ints) -> Floats:
    """The distances from points to the bones' head-to-tail segments, at rest."""
    heads, tails = rig.heads[bones], rig.tails[bones]
    along = fraction_along(points, heads, tails)[..., None]
    return length(heads + along * (tails - heads) - points)


def _lies_on(rig: Skeleton, bone: int, others: Ints) -> Bools:
    """For each of `others`, whether `bone` lies on it with both ends, in the same direction."""
    ends = np.array([[rig.heads[bone]], [rig.tails[bone]]])
    touching = _distances(rig, ends, others).max(0) < MAX_GAP * rig.lengths[others]
    return touching & (dot(rig.rest[others, :3, 1], rig.rest[bone, :3, 1]) > 0)


def _is_own_control(graph: ConstraintGraph, bone: int) -> bool:
    """Whether the animator poses the bone directly."""
    return bool(graph.is_keyable[bone] and (bone in graph.additive_bones or not graph.locked[bone]))


def _candidates(graph: ConstraintGraph) -> list[int]:
    """The bones that may belong to the body: the deforming ones and the controls above them.

    Twist segments are replaced by the whole limb bone that they lie on.
    """
    rig, found = graph.skeleton, set()
    tracks = np.array([bool(graph.with_effect(Effect.AIM, bone)) for bone in range(len(rig.names))])
    limbs = (rig.deforms | ~graph.is_keyable) & ~tracks
    for bone in np.flatnonzero(rig.deforms if rig.deforms.any() else ~rig.deforms).tolist():
        if _is_own_control(graph, bone) or bone in graph.chain_of:
            found |= {bone, *filter(graph.is_control.__getitem__, rig.ancestors(bone))}
            continue
        above = np.array(graph.carriers(bone))
        longer = limbs[above] & (rig.lengths[above] > 1.1 * rig.lengths[bone])
        found.add(int(next(iter(above[longer & _lies_on(rig, bone, above)]), bone)))
        found.update(root for root in rig.ancestors(bone)[-1:] if graph.is_control[root])
    return sorted(found)


def _hierarchy(graph: ConstraintGraph, members: list[int]) -> dict[int, int]:
    """Each member's parent: its nearest ancestor that is a member, or that lies on a member."""
    rig, pool = graph.skeleton, np.array(members)
    parents = dict.fromkeys(members, -1)

    @cache
    def coincident(bone: int) -> list[int]:
        return [bone] if bone in parents else pool[_lies_on(rig, bone, pool)].tolist()

    def attach(bone: int, above: list[int]) -> None:
        options = (twin for each in above for twin in coincident(each))
        legal = (twin for twin in options if bone not in _lineage(parents, twin))
        parents[bone] = next(legal, parents[bone])

    for bone in members:
        attach(bone, rig.ancestors(bone))
    for bone in members:  # Some rigs keep their deforming bones in one flat list.
        if len(rig.ancestors(bone)) < 2 and not graph.is_keyable[bone]:
            attach(bone, graph.carriers(bone))
    return parents


def _without_redundant(
    parents: dict[int, int], duplicates: dict[int, int], cancelling: list[int]
) -> dict[int, int]:
    """`parents` without duplicate and cancelling bones.

    The children of a duplicate go to its original, and those of a cancelling bone to its parent.
    """
    replacements = {bone: parents[bone] for bone in cancelling if bone in parents} | duplicates

    def kept(bone: int) -> int:
        return kept(replacements[bone]) if bone in replacements else bone

    return {bone: kept(parent) for bone, parent in parents.items() if bone not in replacements}


def _lineage(parents: dict[int, int], bone: int) -> list[int]:
    """The bone and its ancestors."""
    return [bone, *_lineage(parents, parents[bone])] if bone >= 0 else []


def _ordered(parents: dict[int, int]) -> list[int]:
    """The bones sorted by depth, so that parents come first."""
    return sorted(parents, key=lambda bone: len(_lineage(parents, bone)))


def _reattach_extremities(graph: ConstraintGraph, parents: dict[int, int]) -> bool:
    """Reparent feet and hands from the root to the ends of their limbs. Returns whether any
    were."""
    rig = graph.skeleton
    markers, helpers = rig.saying(names.END), rig.saying(names.CONTROL)
    inner = {parent for bone, parent in parents.items() if not markers[bone]}
    depth = {bone: len(_lineage(parents, bone)) for bone in parents}
    leaves = (bone for bone in parents if not (bone in inner or markers[bone] or helpers[bone]))
    limb_ends = [bone for bone in leaves if depth[bone] > 3]
    targets = {chain.target for chain in graph.chains}
    joined = False
    for bone in [bone for bone in parents if depth[bone] <= 2 and not helpers[bone]]:
        likely = bone in targets or names.says(rig.names[bone], EXTREMITY)
        gaps = length(rig.tails[limb_ends] - rig.heads[bone]) / rig.lengths[limb_ends]
        if limb_ends and gaps.min() < (0.5 if likely else MAX_GAP):
            limb_end = limb_ends[gaps.argmin()]
            if bone not in _lineage(parents, limb_end):
                for marker in rig.children[limb_end]:
                    if markers[marker] and not rig.children[marker]:
                        parents.pop(marker, None)
                parents[bone], joined = limb_end, True
                limb_ends.remove(limb_end)
    return joined


def _assign_controls(graph: ConstraintGraph, parents: dict[int, int]) -> dict[int, int]:
    """Map each control to the member that it poses. Both are indices in the rig."""
    body_bone_of: dict[int, int] = {}
    taken = set(parents) | graph.additive_bones
    for bone in _ordered(parents):
        controls = _controls(graph, bone, parents[bone], taken)
        body_bone_of |= dict.fromkeys(controls, bone)
        taken |= set(controls)
    return body_bone_of


def _torso(
    graph: ConstraintGraph, parents: dict[int, int], body_bone_of: dict[int, int]
) -> dict[int, int]:
    """Find the last unassigned control above the hips, and map it to the member that its child
    poses."""
    rig, found = graph.skeleton, {}
    for bone, parent in parents.items():
        if parent < 0 or (parents[parent] < 0 and not rig.deforms[parent]):
            body_bone = None
            for each in graph.carriers(bone):
                near = length(rig.heads[each] - rig.heads[bone]) < 0.2 * rig.size
                if each in body_bone_of:
                    body_bone = body_bone_of[each]
                elif near and graph.is_control[each] and body_bone in parents:
                    found = {each: body_bone}
    return found


def _controls(graph: ConstraintGraph, bone: int, parent: int, taken: set[int]) -> list[int]:
    """The controls that move the bone and pivot at one of its ends. All are added to `taken`.

    Of several in a row, only the topmost is returned, as the others are its tweak controls. If none
    pivots there, the nearest control that does not also move `parent` is returned.
    """
    if _is_own_control(graph, bone):
        return [bone]
    rig, above = graph.skeleton, graph.carriers(bone)
    ends = np.array([[rig.heads[bone]], [rig.tails[bone]]])
    at_head, at_tail = length(rig.heads[above] - ends) < MAX_GAP * rig.lengths[bone]
    solved = np.array([each in graph.chain_of for each in above])
    fits = (graph.is_control[above] & (at_head | at_tail)) | (solved & at_head)
    fitting = set(np.array(above)[fits].tolist()) - (taken - {bone})
    taken |= fitting
    last = [
        each
        for each in above
        if each in fitting and (each in graph.chain_of or not fitting & {*graph.carriers(each)[1:]})
    ]
    if last:
        return last
    shared = taken.union(graph.carriers(parent) if parent >= 0 else ())
    return [each for each in above if graph.is_control[each] and each not in shared][:1]


def _pruned(
    graph: ConstraintGraph, parents: dict[int, int], body_bone_of: dict[int, int]
) -> dict[int, int]:
    """`parents` without helpers, bones fixed to their parents, and webs of tweak bones, as in a
    face."""
    rig, posed = graph.skeleton, set(body_bone_of.values())
    poles = {chain.pole for chain in graph.chains}

    def is_helper(bone: int) -> bool:
        if bone in poles or (graph.is_keyable[bone] and names.says(rig.names[bone], names.CONTROL)):
            return True
        tracks = any(constraint.target >= 0 for constraint in graph.with_effect(Effect.AIM, bone))
        joins = length(rig.heads[bone] - rig.tails[parents[bone]]) < MAX_GAP * rig.lengths[bone]
        return tracks and not (joins and bone in posed)

    needed: set[int] = set()
    for bone in parents:
        fixed = graph.is_keyable[bone] and bone not in posed
        if not (fixed or is_helper(bone)):
            needed.update(_lineage(parents, bone))
    kept = {bone for bone in needed if bone in posed or not graph.is_keyable[bone]} or set(parents)
    return {
        bone: next((each for each in _lineage(parents, parents[bone]) if each in kept), -1)
        for bone in sorted(kept)
    }


def _subset(rig: Skeleton, members: list[int]) -> Skeleton:
    def picked(value: Any) -> Any:
        return tuple(value[bone] for bone in members) if type(value) is tuple else value[members]

    whole = {field.name: getattr(rig, field.name) for field in fields(rig) if field.name != "up"}
    return replace(rig, **{key: picked(each) for key, each in whole.items() if each is not None})
