"""Fits tapered capsules to a skinned body."""

from dataclasses import replace

import numpy as np

from ..math.arrays import TINY, Floats, Ints, across, dot, length, unit
from ..rig.skeleton import Skeleton
from .sdf import Capsule

THINNEST, SHORTEST = 0.011, 0.05
"""As fractions of the character's height. A smaller part, such as a finger, joins its parent."""


def capsules(skeleton: Skeleton, points: Floats, owners: Ints) -> list[Capsule]:
    """Fit a capsule to each sizeable body part. `owners` gives the bone of each point (n, 3)."""
    owners, found = owners.copy(), []
    for bone in reversed(range(len(skeleton.names))):
        own = points[owners == bone]
        capsule = (
            _best(bone, own, skeleton.tips[bone] - skeleton.heads[bone]) if len(own) > 5 else None
        )
        if capsule and _is_sizeable(capsule, skeleton.size):
            found.append(_to_the_joints(capsule, skeleton))
        else:
            owners[owners == bone] = skeleton.parents[bone]
    return found[::-1]


def _to_the_joints(capsule: Capsule, skeleton: Skeleton) -> Capsule:
    """Extend a limb's capsule to its joints, so that a coarse mesh leaves no gap at the knee."""
    joints = np.array([skeleton.heads[capsule.bone], skeleton.tips[capsule.bone]])
    bone, radii = joints[1] - joints[0], (capsule.start_radius, capsule.end_radius)
    axis = unit(capsule.end - capsule.start + 1e-6 * bone)
    is_limb = length(bone) > 3 * max(radii) and len(skeleton.children[capsule.bone]) > 0
    if not is_limb or dot(axis, unit(bone)) < 0.999:
        return capsule
    before, beyond = dot(joints - (capsule.start, capsule.end), axis)
    return replace(
        capsule,
        start=capsule.start + axis * min(before, 0),
        end=capsule.end + axis * max(beyond, 0),
    )


def _is_sizeable(capsule: Capsule, size: float) -> bool:
    radius = max(capsule.start_radius, capsule.end_radius)
    extent = length(capsule.end - capsule.start) + 2 * radius
    return bool(radius > THINNEST * size and extent > SHORTEST * size)


def _best(bone: int, points: Floats, along_bone: Floats) -> Capsule:
    """Fit along the bone, or along the points' principal axis if that capsule is much smaller.

    A flat chest is such a case.
    """
    widest = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    lengthwise, crosswise = (_around(bone, points, axis) for axis in (unit(along_bone), widest))
    if _volume(crosswise) < 0.8 * _volume(lengthwise) or not along_bone.any():
        return crosswise
    return lengthwise


def _volume(capsule: Capsule) -> float:
    a, b = capsule.start_radius, capsule.end_radius
    return float(length(capsule.end - capsule.start) * (a * a + a * b + b * b) + 2 * (a**3 + b**3))


def _around(bone: int, points: Floats, axis: Floats) -> Capsule:
    """The tapered capsule along `axis` that holds nearly all the points."""
    along = dot(points - points.mean(0), axis)
    offsets = across(points - points.mean(0), axis)
    # The middle of the extent, as the mean leans toward wherever the mesh is dense.
    sides = np.linalg.eigh(np.cov(offsets.T))[1]
    middle = sides @ ((offsets @ sides).min(0) + (offsets @ sides).max(0)) / 2
    distance = length(offsets - middle)

    taper = np.clip(dot(along, distance) / (dot(along, along) + TINY), -0.2, 0.2)
    radius = np.quantile(distance - taper * along, 0.97)
    cap = np.sqrt(np.maximum((radius + taper * along) ** 2 - distance**2, 0))
    ends = np.array([np.quantile(along + cap, 0.01), np.quantile(along - cap, 0.99)])
    if ends[0] > ends[1]:
        ends[:] = ends.mean()
    start, end = points.mean(0) + middle + ends[:, None] * axis
    start_radius, end_radius = np.maximum(radius + taper * ends, radius / 4)
    return Capsule(bone, start, end, start_radius, end_radius)
