"""Transfers rotations from the source's bones to the target's.

The target is first aligned with the source's reference pose. From there each bone rotates, in body
space, as its paired bone does, so the result does not depend on bone rolls or axes.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from ..humanoid import by_shape
from ..humanoid.by_name import ARM, FINGERS, LEG, SIDES
from ..ik import hinges
from ..math import rotations
from ..math.arrays import Floats, Z, across, length, times, turned, unit
from ..rig.skeleton import Skeleton
from . import pairing, root_motion
from .pairing import Pair, Pairs
from .reference_pose import ReferencePose

IDENTITY = np.eye(3)


class DirectionMatch(NamedTuple):
    """The directions of a target bone and its source bone, in their reference poses."""

    target: Floats
    source: Floats
    joint: int | None
    """The bone at whose head the source bone points, if there is one."""


def delta_rotations(
    target: ReferencePose, source: ReferencePose, pairs: Pairs, pose: Floats
) -> list[Floats]:
    """For each target bone, its rotation (frames, 3, 3) from the reference pose, in body space.

    `pose` is the source's, (frames, bones, 4, 4) in body space. Unpaired bones follow their
    parents.
    """
    used = {bone for pair in pairs.values() for bone in pair[:2] if bone >= 0}
    rests = source.skeleton.rest[:, :3, :3]
    source_deltas = {
        bone: times(rotations.orthonormal(pose[:, bone]), rests[bone].T) for bone in used
    }
    matches = dict(_direction_matches(target, source, pairs))
    alignment = _pose_alignment(target, source, pairs, matches)

    deltas: list[Floats] = []
    for bone, parent in enumerate(target.skeleton.parents.tolist()):
        if bone not in pairs:
            deltas.append(
                np.broadcast_to(IDENTITY, (len(pose), 3, 3)) if parent < 0 else deltas[parent]
            )
            continue
        other, above, share = pairs[bone]
        rotation = source_deltas[other]
        if share < 1:
            rotation = source_deltas[above] @ rotations.partly(
                rotations.inverse(source_deltas[above]) @ rotation, share
            )
        rotation = times(rotation, alignment[bone])
        if bone in matches and (joint := matches[bone].joint) is not None:
            # A source may also translate its joints, which the target can follow only by rotating.
            pointing = pose[:, joint, :3, 3] - pose[:, other, :3, 3]
            now = turned(rotation, matches[bone].target)
            if length(unit(pointing) - unit(now)).max() > 1e-4:
                rotation = rotations.between(now, pointing) @ rotation
        deltas.append(rotation)
    return deltas


def spread_arms(target: ReferencePose, deltas: list[Floats], angle: float) -> None:
    """Rotate the arms away from the chest by `angle` radians, in place, to clear a wide body."""
    for side, sign in SIDES.items():
        if angle and target.legs and (arm := target.roles.get(f"upper_arm.{side}")) is not None:
            chest = deltas[[target.roles["hips"], *pairing.spine(target)][-1]]
            swing = rotations.about(chest[:, :, 1], -sign * angle)
            for bone in target.skeleton.subtree(arm):
                deltas[bone] = swing @ deltas[bone]


def _pose_alignment(
    target: ReferencePose, source: ReferencePose, pairs: Pairs, matches: dict[int, DirectionMatch]
) -> list[Floats]:
    """For each target bone, the rotation (3, 3) that aligns it with the source's reference pose."""
    are_humanoids = pairing.are_humanoids(target, source)
    ends = dict(_feet_and_hands(target, source, pairs)) if are_humanoids else {}
    axes = dict(_hinge_axes(target, source, pairs)) if are_humanoids else {}
    found: list[Floats] = []
    for bone, parent in enumerate(target.skeleton.parents.tolist()):
        rotation = IDENTITY if parent < 0 else found[parent]
        if bone in matches:
            rotation = (
                rotations.between(rotation @ matches[bone].target, matches[bone].source) @ rotation
            )
        if bone in matches and bone in axes:
            along, (target_axis, source_axis) = matches[bone].source, axes[bone]
            rotation = (
                rotations.about(
                    along, rotations.angle_about(along, rotation @ target_axis, source_axis)
                )
                @ rotation
            )
        found.append(ends.get(bone, rotation))
    return found


def _hinge_axes(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
    """Yield `(upper bone, (target axis, source axis))` for each limb with a hinge IK limit."""
    for side, limb in product(SIDES, (ARM, LEG)):
        target_bones, source_bones = (
            [each.roles.get(f"{part}.{side}", -1) for part in limb] for each in (target, source)
        )
        if min(target_bones + source_bones) >= 0 and pairs.get(target_bones[0]) == Pair(
            source_bones[0]
        ):
            first, second = (
                (each.skeleton, top, middle, each.skeleton.heads[end])
                for each, (top, middle, end) in ((target, target_bones), (source, source_bones))
            )
            if hinges.limit_of(target.skeleton, target_bones[1]):
                yield target_bones[0], (hinges.rest_axis(*first), hinges.rest_axis(*second))


def _direction_matches(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, DirectionMatch]]:
    """Yield the bones that must point as their source bones do: limbs and chains, not the torso."""
    target_rig, source_rig = target.skeleton, source.skeleton
    excluded: set[int | None] = set()
    limbs: dict[int | None, int | None] = {}
    if pairing.are_humanoids(target, source):
        excluded = _shape_bones(target, source)
        for side, limb in product(SIDES, (ARM, LEG)):
            limbs |= dict(pairwise(target.roles.get(f"{part}.{side}") for part in limb))
    elif (hips := root_motion.carrier(target_rig, pairs)) is not None:
        excluded = set(target_rig.ancestors(hips))

    for bone in pairs.keys() - excluded:
        partner, below = pairs[bone].source, target_rig.children[bone]
        child = limbs.get(bone, below[0] if len(below) == 1 else None)
        follows = pairs.get(-1 if child is None else child, Pair(-1)).source
        if bone in limbs and follows < 0:
            follows = _next_in_limb(source, partner)
        joint = _end_joint(source_rig, partner, follows if follows >= 0 else None)
        if joint is not None or bone in limbs:
            ends = _end_joint(target_rig, bone, child)
            yield (
                bone,
                DirectionMatch(
                    _direction(target_rig, bone, ends),
                    _direction(source_rig, partner, joint),
                    joint,
                ),
            )


def _shape_bones(target: ReferencePose, source: ReferencePose) -> set[int | None]:
    """The bones whose directions belong to the character's body shape, and not to its pose."""
    parts = product(("shoulder", "hand", "foot", "toe"), SIDES)
    found = {*pairing.torso(target), *(target.roles.get(f"{part}.{side}") for part, side in parts)}
    for side, limb in product(SIDES, (ARM, LEG)):
        joints = [target.roles[role] for part in limb if (role := f"{part}.{side}") in target.roles]
        for above, below in pairwise(joints):  # Twist bones.
            found.update(by_shape.path(target.skeleton, above, below)[1:-1])
    for name, side in product(FINGERS, SIDES):
        chain = pairing.finger(target, name, side)
        found.update(chain if len(chain) > len(pairing.finger(source, name, side)) else ())
    return found


def _next_in_limb(body: ReferencePose, bone: int) -> int:
    """The next main bone down the same arm or leg, or -1."""
    for side in SIDES:
        for upper, lower in (ARM[:2], ARM[1:], LEG[:2], LEG[1:]):
            if body.roles.get(f"{upper}.{side}") == bone:
                return body.roles.get(f"{lower}.{side}", -1)
    return -1


def _end_joint(skeleton: Skeleton, bone: int, end: int | None) -> int | None:
    """The bone at whose head `bone` ends, toward `end`: past twist bones, but not a wrist bone."""
    below = [] if end is None else by_shape.path(skeleton, bone, end)[1:]
    reach = length(skeleton.heads[below] - skeleton.heads[bone])
    if not below or reach[-1] < 1e-5 * skeleton.size:
        return None
    return below[int((reach > 0.72 * reach[-1]).argmax())]


def _direction(skeleton: Skeleton, bone: int, joint: int | None) -> Floats:
    """The unit vector from the bone's head to the head of `joint`, or else to its own tip."""
    tips = skeleton.tails if skeleton.true_tails[bone] else skeleton.tips
    return unit((tips[bone] if joint is None else skeleton.heads[joint]) - skeleton.heads[bone])


def _feet_and_hands(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, Floats]]:
    """Yield the aligning rotations of the feet and hands, which do not follow their limbs.

    Feet stay flat and take only the source's heading. Palms are aligned if both have knuckles.
    """
    both = (target, source)
    for number, side in enumerate(SIDES):
        foot, heading = target.roles[f"foot.{side}"], 0.0
        if all(f"toe.{side}" in each.roles for each in both):
            in_target, in_source = (np.diff(each.legs[number].points, axis=0)[0] for each in both)
            heading = float(rotations.angle_about(Z, in_target, in_source))
        yield foot, rotations.about(Z, heading)

        hand, knuckles = f"hand.{side}", [f"{name}_1.{side}" for name in list(FINGERS)[1:]]
        knuckles = [role for role in knuckles if all(role in each.roles for each in both)]
        is_paired = hand in source.roles and pairs.get(target.roles.get(hand, -1)) == Pair(
            source.roles[hand]
        )
        if is_paired and len(knuckles) > 1:
            in_target, in_source = (_palm_axes(each, hand, knuckles) for each in both)
            if np.linalg.det(in_target @ in_source) > 0.5:
                yield target.roles[hand], in_source @ in_target.T


def _palm_axes(body: ReferencePose, hand: str, knuckles: list[str]) -> Floats:
    """The palm's axes as columns: across the knuckles, toward the knuckles, and the normal."""
    heads = body.skeleton.heads
    row = heads[[body.roles[role] for role in knuckles]]
    along = unit(row.mean(0) - heads[body.roles[hand]])
    side = unit(across(row[0] - row[-1], along))
    return np.column_stack([side, along, np.cross(side, along)])
