"""Estimates the capsules of a plausible body for any skeleton, from its bones alone."""

from collections.abc import Mapping

import numpy as np

from ..math.arrays import Bools, Floats, dot, length, unit
from ..rig import names
from ..rig.skeleton import Skeleton
from .sdf import Capsule

THINNEST = 0.007
"""As a fraction of the skeleton's size."""


def fleshed(skeleton: Skeleton) -> Bools:
    """(bones,): true for deforming bones that are neither controls nor a root lying on
    the floor.
    """
    bones = skeleton.deforms & ~skeleton.saying(names.CONTROL)
    heights = dot(skeleton.heads, skeleton.up)
    on_floor = heights < heights.min() + 0.05 * skeleton.size
    for bone, parent in enumerate(skeleton.parents):
        if (parent < 0 or not bones[parent]) and on_floor[bone] and skeleton.children[bone]:
            # A floor root has hips high above it, or is named as a root. A tentacle's is neither.
            forks = [child for child in skeleton.children[bone] if skeleton.children[child][1:]]
            under_hips = (heights[forks] > heights[bone] + 0.15 * skeleton.size).any()
            bones[bone] &= not (under_hips or names.says(skeleton.names[bone], names.ROOT))
    if bones.any():
        return bones
    return skeleton.deforms if skeleton.deforms.any() else ~bones


def trimmings(skeleton: Skeleton, roles: Mapping[str, int]) -> Bools:
    """(bones,): true for a humanoid's face and hair bones, and for lone extra bones on its torso.

    Capsules on these would show as lumps.
    """
    found = np.zeros(len(skeleton.names), bool)
    if (head := roles.get("head")) is None or "hips" not in roles:
        return found
    found[skeleton.subtree(head)[1:]] = True
    for bone in set(skeleton.ancestors(head)) - set(skeleton.ancestors(roles["hips"])):
        for child in skeleton.children[bone]:
            found[child] = not (skeleton.children[child] or child in roles.values())
    return found


def capsules(
    skeleton: Skeleton, without: Bools | bool = False, head: int | None = None
) -> list[Capsule]:
    """A capsule from each joint to the next, thicker the longer the limbs below it are.

    Bones where `without` is true get none. The `head` bone, found by name if it is not given, gets
    an egg shape.
    """
    size, heads = skeleton.size, skeleton.heads
    parents = _joined(skeleton, fleshed(skeleton) & np.logical_not(without))
    bones = list(parents)
    below = {bone: [child for child in bones if parents[child] == bone] for bone in bones}

    reach: dict[int, float] = {}
    for bone in reversed(bones):
        onward = [length(heads[child] - heads[bone]) + reach[child] for child in below[bone]]
        # Summing squares lets a fork of limbs thicken the torso, but five fingers not the arm.
        reach[bone] = float(np.hypot.reduce(onward or [length(skeleton.tips[bone] - heads[bone])]))

    def radius(carried: float) -> float:
        return size * float(np.clip(0.062 * (carried / size) ** 0.6, THINNEST, 0.07))

    found = []
    for bone in bones:
        ends = [(heads[child], radius(reach[child])) for child in below[bone]]
        start_radius = radius(reach[bone])
        for end, end_radius in ends or [(skeleton.tips[bone], 0.7 * start_radius)]:
            end_radius = max(end_radius, THINNEST * size)
            blend = 0.5 * min(start_radius, end_radius)
            found.append(Capsule(bone, heads[bone], end, start_radius, end_radius, blend))
    if head is None:
        head = next((bone for bone in bones if names.says(skeleton.names[bone], names.HEAD)), None)
    if head is None:
        return found
    return [each for each in found if each.bone != head or below[head]] + [_egg(skeleton, head)]


def _joined(skeleton: Skeleton, flesh: Bools) -> dict[int, int]:
    """Connect the body bones into one tree. Returns each one's parent, with parents listed first.

    A branch with no body bone above it, such as a foot parented to the root, joins the nearest
    bone.
    """
    parents: dict[int, int] = {}
    loose = []
    for bone in np.flatnonzero(flesh).tolist():
        parents[bone] = next((above for above in skeleton.ancestors(bone) if above in parents), -1)
        if parents[bone] < 0:
            loose.append(bone)
    loose.sort(key=lambda bone: -len(skeleton.subtree(bone)))
    ordered: list[int] = []
    for root in loose:
        if ordered:
            gaps = length(skeleton.tips[ordered] - skeleton.heads[root])
            parents[root] = ordered[int(gaps.argmin())]
        ordered += [bone for bone in skeleton.subtree(root) if bone in parents]
    return {bone: parents[bone] for bone in ordered}


def _egg(skeleton: Skeleton, bone: int) -> Capsule:
    size, parent = skeleton.size, skeleton.parents[bone]
    start = skeleton.heads[bone]
    outward: Floats = unit(start - skeleton.heads[parent]) if parent >= 0 else skeleton.up
    chin, crown = start + outward * 0.02 * size, start + outward * 0.055 * size
    return Capsule(bone, chin, crown, 0.045 * size, 0.06 * size, 0.02 * size)
