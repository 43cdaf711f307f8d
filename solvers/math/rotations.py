"""Rotations as `[..., 3, 3]` matrices, and as `[..., 4]` quaternions (w, x, y, z) for keys."""

import numpy as np

from .arrays import Floats, across, any_across, cross, dot, length, turned, unit


def _entries(quaternion: Floats) -> list[Floats]:
    """The nine entries of a rotation matrix, row by row, from a unit quaternion's outer product."""
    (ww, wx, wy, wz), (_, xx, xy, xz), (_, _, yy, yz), (*_, zz) = quaternion
    return [
        *(ww + xx - yy - zz, 2 * (xy - wz), 2 * (xz + wy)),
        *(2 * (xy + wz), ww - xx + yy - zz, 2 * (yz - wx)),
        *(2 * (xz - wy), 2 * (yz + wx), ww - xx - yy + zz),
    ]


# A matrix is linear in the products of its quaternion's components, and the products in the
# matrix, so each conversion is one multiplication.
_BASIS = np.eye(16).reshape(4, 4, 16)
_TO_MATRIX = np.transpose(_entries((_BASIS + _BASIS.swapaxes(0, 1)) / 2))


def from_quaternion(quaternions: Floats) -> Floats:
    """Rotation matrices of quaternions of any length. A zero quaternion gives the identity."""
    quaternions = unit(quaternions + (1e-12, 0, 0, 0))
    products = quaternions[..., None] * quaternions[..., None, :]
    return (products.reshape(-1, 16) @ _TO_MATRIX).reshape(*quaternions.shape[:-1], 3, 3)


def to_quaternion(matrices: Floats) -> Floats:
    """Unit quaternions, with w at least 0."""
    products = (matrices.reshape(-1, 9) @ _TO_MATRIX.T).reshape(-1, 4, 4) + np.eye(4)
    # Each row is the quaternion times one of its components. The largest is the most accurate.
    best = products[np.arange(len(products)), products.diagonal(0, 1, 2).argmax(1)]
    return (unit(best) * np.where(best[:, :1] < 0, -1, 1)).reshape(*matrices.shape[:-2], 4)


def from_euler(angles: Floats, order: str) -> Floats:
    """Rotation matrices of Euler angles (..., 3) in radians, with an axis order such as `ZXY`."""
    i, j, k = axes = ["XYZ".index(name) for name in order]
    ordered = angles[..., axes] * (1 if (j - i) % 3 == 1 else -1)
    (ca, cb, cc), (sa, sb, sc) = (np.moveaxis(each(ordered), -1, 0) for each in (np.cos, np.sin))
    m = np.empty((*angles.shape, 3), ordered.dtype if ordered.dtype == np.float32 else float)
    m[..., i, i] = cb * cc
    m[..., i, j] = sa * sb * cc - ca * sc
    m[..., i, k] = ca * sb * cc + sa * sc
    m[..., j, i] = cb * sc
    m[..., j, j] = sa * sb * sc + ca * cc
    m[..., j, k] = ca * sb * sc - sa * cc
    m[..., k, i], m[..., k, j], m[..., k, k] = -sb, sa * cb, ca * cb
    return m


def to_euler(matrices: Floats, order: str, near: Floats) -> Floats:
    """Euler angles (frames, 3) of matrices (frames, 3, 3), without jumps between frames.

    Each frame takes the equivalent angles nearest to the previous frame's, and the first frame
    those nearest to `near` (3,).
    """
    i, j, k = axes = ["XYZ".index(name) for name in order]
    sign, m = (1 if (j - i) % 3 == 1 else -1), matrices.astype(float)
    cos_middle = np.hypot(m[:, i, i], m[:, j, i])
    # In gimbal lock the last angle is arbitrary and keeps its value. The first compensates.
    known = np.maximum.accumulate(np.where(cos_middle > 1e-5, np.arange(len(m)), -1))
    last = np.where(known < 0, sign * near[k], np.arctan2(m[:, j, i], m[:, i, i])[known])
    row = np.cos(last)[:, None] * m[:, j] - np.sin(last)[:, None] * m[:, i]
    angles = np.column_stack(
        [np.arctan2(-row[:, k], row[:, j]), np.arctan2(-m[:, k, i], cos_middle), last]
    )

    # Each rotation has a second set of angles, and a frame takes whichever is nearer.
    angles = np.vstack([near[axes], sign * angles])
    if (np.abs(np.diff(angles, axis=0)) < 1).all():
        return angles[1:, np.argsort(axes)]
    others = angles * (1, -1, 1) + np.pi
    stay, switch = (np.cos(each[1:] - angles[:-1]).sum(1) for each in (angles, others))
    switched = np.append(0, switch > stay).cumsum() % 2
    return np.unwrap(np.where(switched[:, None], others, angles), axis=0)[1:, np.argsort(axes)]


def continuous(quaternions: Floats) -> Floats:
    """The quaternions, negated where needed to put each in the hemisphere of the one before it."""
    flips = np.where(dot(quaternions[1:], quaternions[:-1]) < 0, -1, 1)
    return np.concatenate([quaternions[:1], quaternions[1:] * flips.cumprod(0)[..., None]])


def about(axis: Floats, angle: Floats | float) -> Floats:
    """Rotations by `angle` radians about the unit `axis`."""
    half = np.asarray(angle)[..., None] / 2
    vector = axis * np.sin(half)
    return from_quaternion(np.concatenate([np.cos(half) + 0 * vector[..., :1], vector], -1))


def between(start: Floats, end: Floats) -> Floats:
    """The shortest rotations that take the directions `start` to `end`: a swing without twist.

    Where either vector is zero, the result is the identity.
    """
    start = unit(start)
    halfway = start + unit(end)
    if (opposed := length(halfway)[..., None] < 1e-8).any():
        halfway = np.where(opposed, any_across(start), halfway)
    scalar = dot(start, halfway)[..., None]
    return from_quaternion(np.concatenate([scalar, cross(start, halfway)], -1))


def angle_about(axis: Floats, start: Floats, end: Floats) -> Floats:
    """The signed angle from `start` to `end`, seen along the unit `axis`."""
    start, end = across(start, axis), across(end, axis)
    return np.arctan2(dot(cross(start, end), axis), dot(start, end))


def orthonormal(matrices: Floats) -> Floats:
    """Rotations (..., 3, 3) from 3×3 or 4×4 matrices, without scale or shear. Y keeps its
    direction."""
    y = unit(matrices[..., :3, 1])
    z = unit(across(matrices[..., :3, 2], y))
    return np.concatenate([each[..., None] for each in (cross(y, z), y, z)], -1)


def inverse(rotations: Floats) -> Floats:
    return np.swapaxes(rotations, -1, -2)


def partly(rotations: Floats, amount: Floats | float) -> Floats:
    """The rotations about the same axes, with their angles multiplied by `amount`."""
    quaternions = to_quaternion(rotations)
    angle = 2 * np.arctan2(length(quaternions[..., 1:]), quaternions[..., 0])
    return about(unit(quaternions[..., 1:]), angle * amount)


def to_vector(rotations: Floats) -> Floats:
    """Rotation vectors (..., 3): the axes, times the angles."""
    quaternions = to_quaternion(rotations)
    angle = 2 * np.arctan2(length(quaternions[..., 1:]), quaternions[..., 0])
    return unit(quaternions[..., 1:]) * angle[..., None]


def from_vector(vectors: Floats) -> Floats:
    return about(unit(vectors), length(vectors))


def around(rotations: Floats, pivots: Floats) -> Floats:
    """The 4×4 matrices that apply the rotations about those points."""
    matrices = np.tile(np.eye(4), (*rotations.shape[:-2], 1, 1))
    matrices[..., :3, :3], matrices[..., :3, 3] = rotations, pivots - turned(rotations, pivots)
    return matrices
