"""The target's rotations.

The target is first posed like the source's stance. From there each bone turns, in body space, as
its partner does, so bone rolls and axes never enter into it.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from ..humanoid import by_shape
from ..humanoid.by_name import ARM, FINGERS, LEG
from ..humanoid.mapping import SIDES
from ..humanoid.reference_pose import ReferencePose
from ..ik import hinges
from ..math import rotations
from ..math.arrays import Floats, Z, across, length, times, turned, unit
from ..rig.skeleton import Skeleton
from . import pairing, root_motion
from .pairing import Pair, Pairs

STILL = np.eye(3)


class DirectionMatch(NamedTuple):
    """The directions of a bone and its partner, in their stances."""

    own: Floats
    other: Floats
    joint: int | None
    """The source's bone at whose head the partner points, if there is one."""


def turns(target: ReferencePose, source: ReferencePose, pairs: Pairs, pose: Floats) -> list[Floats]:
    """Each bone's turn from its stance, (frames, 3, 3), for the source's poses in body space."""
    used = {bone for pair in pairs.values() for bone in pair[:2] if bone >= 0}
    rests = source.skeleton.rest[:, :3, :3]
    moved = {bone: times(rotations.orthonormal(pose[:, bone]), rests[bone].T) for bone in used}
    aims = dict(_aims(target, source, pairs))
    matched = _matched(target, source, pairs, aims)

    found: list[Floats] = []
    for bone, parent in enumerate(target.skeleton.parents.tolist()):
        if bone not in pairs:
            found.append(np.broadcast_to(STILL, (len(pose), 3, 3)) if parent < 0 else found[parent])
            continue
        other, above, share = pairs[bone]
        turn = moved[other]
        if share < 1:
            turn = moved[above] @ rotations.partly(rotations.inverse(moved[above]) @ turn, share)
        turn = times(turn, matched[bone])
        if bone in aims and (joint := aims[bone].joint) is not None:
            # A source may also move its joints, which the target can follow only by turning.
            pointing = pose[:, joint, :3, 3] - pose[:, other, :3, 3]
            now = turned(turn, aims[bone].own)
            if length(unit(pointing) - unit(now)).max() > 1e-4:
                turn = rotations.between(now, pointing) @ turn
        found.append(turn)
    return found


def spread_arms(target: ReferencePose, found: list[Floats], angle: float) -> None:
    """Swing the arms, in place, away from the chest's sides. A wide body needs the room."""
    for side, sign in SIDES.items():
        if angle and target.legs and (arm := target.roles.get(f"upper_arm.{side}")) is not None:
            chest = found[[target.roles["hips"], *pairing.spine(target)][-1]]
            swing = rotations.about(chest[:, :, 1], -sign * angle)
            for bone in target.skeleton.subtree(arm):
                found[bone] = swing @ found[bone]


def _matched(
    target: ReferencePose, source: ReferencePose, pairs: Pairs, aims: dict[int, DirectionMatch]
) -> list[Floats]:
    """The turns that pose the target like the source's stance."""
    are_humanoids = pairing.are_humanoids(target, source)
    ends = dict(_extremities(target, source, pairs)) if are_humanoids else {}
    axes = dict(_hinge_axes(target, source, pairs)) if are_humanoids else {}
    found: list[Floats] = []
    for bone, parent in enumerate(target.skeleton.parents.tolist()):
        turn = STILL if parent < 0 else found[parent]
        if bone in aims:
            turn = rotations.between(turn @ aims[bone].own, aims[bone].other) @ turn
        if bone in aims and bone in axes:
            along, (own, other) = aims[bone].other, axes[bone]
            turn = rotations.about(along, rotations.angle_about(along, turn @ own, other)) @ turn
        found.append(ends.get(bone, turn))
    return found


def _hinge_axes(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
    """For each limb whose IK limits say how it bends: its upper bone, its axis and the source's."""
    for side, limb in product(SIDES, (ARM, LEG)):
        own, other = (
            [each.roles.get(f"{part}.{side}", -1) for part in limb] for each in (target, source)
        )
        if min(own + other) >= 0 and pairs.get(own[0]) == Pair(other[0]):
            first, second = (
                (each.skeleton, top, middle, each.skeleton.heads[end])
                for each, (top, middle, end) in ((target, own), (source, other))
            )
            if hinges.limit_of(target.skeleton, own[1]):
                yield own[0], (hinges.rest_axis(*first), hinges.rest_axis(*second))


def _aims(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, DirectionMatch]]:
    """Limbs and chains point as their partners do. A trunk keeps its own build."""
    own, other = target.skeleton, source.skeleton
    built: set[int | None] = set()
    limbs: dict[int | None, int | None] = {}
    if pairing.are_humanoids(target, source):
        built = _built(target, source)
        for side, limb in product(SIDES, (ARM, LEG)):
            limbs |= dict(pairwise(target.roles.get(f"{part}.{side}") for part in limb))
    elif (carrier := root_motion.carrier(own, pairs)) is not None:
        built = set(own.ancestors(carrier))

    for bone in pairs.keys() - built:
        partner, below = pairs[bone].source, own.children[bone]
        child = limbs.get(bone, below[0] if len(below) == 1 else None)
        follows = pairs.get(-1 if child is None else child, Pair(-1)).source
        if bone in limbs and follows < 0:
            follows = _next_in_limb(source, partner)
        joint = _joint(other, partner, follows if follows >= 0 else None)
        if joint is not None or bone in limbs:
            ends = _joint(own, bone, child)
            yield (
                bone,
                DirectionMatch(_along(own, bone, ends), _along(other, partner, joint), joint),
            )


def _built(target: ReferencePose, source: ReferencePose) -> set[int | None]:
    """The bones whose directions are the body's own build, and no part of a pose."""
    parts = product(("shoulder", "hand", "foot", "toe"), SIDES)
    built = {*pairing.trunk(target), *(target.roles.get(f"{part}.{side}") for part, side in parts)}
    for side, limb in product(SIDES, (ARM, LEG)):
        joints = [target.roles[role] for part in limb if (role := f"{part}.{side}") in target.roles]
        for above, below in pairwise(joints):  # Twist bones.
            built.update(by_shape.path(target.skeleton, above, below)[1:-1])
    for name, side in product(FINGERS, SIDES):
        chain = pairing.finger(target, name, side)
        built.update(chain if len(chain) > len(pairing.finger(source, name, side)) else ())
    return built


def _next_in_limb(stance: ReferencePose, bone: int) -> int:
    for side in SIDES:
        for upper, lower in (ARM[:2], ARM[1:], LEG[:2], LEG[1:]):
            if stance.roles.get(f"{upper}.{side}") == bone:
                return stance.roles.get(f"{lower}.{side}", -1)
    return -1


def _joint(skeleton: Skeleton, bone: int, end: int | None) -> int | None:
    """Where a bone ends, on its way to `end`: past twist bones, but not past a wrist bone."""
    way = [] if end is None else by_shape.path(skeleton, bone, end)[1:]
    reach = length(skeleton.heads[way] - skeleton.heads[bone])
    if not way or reach[-1] < 1e-5 * skeleton.size:
        return None
    return way[int((reach > 0.72 * reach[-1]).argmax())]


def _along(skeleton: Skeleton, bone: int, joint: int | None) -> Floats:
    tips = skeleton.tails if skeleton.true_tails[bone] else skeleton.tips
    return unit((tips[bone] if joint is None else skeleton.heads[joint]) - skeleton.heads[bone])


def _extremities(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, Floats]]:
    """Feet stay flat whatever the legs do, and palms face alike where knuckles show how."""
    both = (target, source)
    for number, side in enumerate(SIDES):
        foot, heading = target.roles[f"foot.{side}"], 0.0
        if all(f"toe.{side}" in each.roles for each in both):
            own, other = (np.diff(each.legs[number].points, axis=0)[0] for each in both)
            heading = float(rotations.angle_about(Z, own, other))
        yield foot, rotations.about(Z, heading)

        hand, knuckles = f"hand.{side}", [f"{name}_1.{side}" for name in list(FINGERS)[1:]]
        knuckles = [role for role in knuckles if all(role in each.roles for each in both)]
        is_paired = hand in source.roles and pairs.get(target.roles.get(hand, -1)) == Pair(
            source.roles[hand]
        )
        if is_paired and len(knuckles) > 1:
            own, other = (_palm(each, hand, knuckles) for each in both)
            if np.linalg.det(own @ other) > 0.5:
                yield target.roles[hand], other @ own.T


def _palm(stance: ReferencePose, hand: str, knuckles: list[str]) -> Floats:
    heads = stance.skeleton.heads
    row = heads[[stance.roles[role] for role in knuckles]]
    along = unit(row.mean(0) - heads[stance.roles[hand]])
    side = unit(across(row[0] - row[-1], along))
    return np.column_stack([side, along, np.cross(side, along)])
