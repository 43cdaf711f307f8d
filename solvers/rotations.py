"""Rotations as `[..., 3, 3]` matrices, and as `[..., 4]` quaternions (w, x, y, z) for keys."""

import numpy as np

from .arrays import Floats, across, any_across, cross, dot, length, unit


def _entries(quaternion: Floats) -> list[Floats]:
    """A unit quaternion's matrix, row by row, from the products (4, 4) of its parts."""
    (ww, wx, wy, wz), (_, xx, xy, xz), (_, _, yy, yz), (*_, zz) = quaternion
    return [
        *(ww + xx - yy - zz, 2 * (xy - wz), 2 * (xz + wy)),
        *(2 * (xy + wz), ww - xx + yy - zz, 2 * (yz - wx)),
        *(2 * (xz - wy), 2 * (yz + wx), ww - xx - yy + zz),
    ]


# Matrix and products are linear in each other, so either way is one multiplication.
_BASIS = np.eye(16).reshape(4, 4, 16)
_TO_MATRIX = np.transpose(_entries((_BASIS + _BASIS.swapaxes(0, 1)) / 2))


def from_quaternion(quaternions: Floats) -> Floats:
    """Matrices of quaternions of any length. A zero quaternion is no rotation."""
    quaternions = unit(quaternions + (1e-12, 0, 0, 0))
    products = quaternions[..., None] * quaternions[..., None, :]
    return (products.reshape(-1, 16) @ _TO_MATRIX).reshape(*quaternions.shape[:-1], 3, 3)


def to_quaternion(matrices: Floats) -> Floats:
    """Unit quaternions, with w at least 0."""
    products = (matrices.reshape(-1, 9) @ _TO_MATRIX.T).reshape(-1, 4, 4) + np.eye(4)
    # Each row is the quaternion times one of its own parts: the largest is the most exact.
    best = products[np.arange(len(products)), products.diagonal(0, 1, 2).argmax(1)]
    return (unit(best) * np.where(best[:, :1] < 0, -1, 1)).reshape(*matrices.shape[:-2], 4)


def from_euler(angles: Floats, order: str) -> Floats:
    """Matrices of Euler angles (..., 3), turned about the axes in an order such as `ZXY`."""
    first, second, third = (_about_axis("XYZ".index(name), angles) for name in order)
    return third @ second @ first


def _about_axis(axis: int, angles: Floats) -> Floats:
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrices, sine = np.zeros((*angles.shape, 3)), np.sin(angles[..., axis])
    matrices[..., axis, axis], matrices[..., a, b], matrices[..., b, a] = 1, -sine, sine
    matrices[..., a, a] = matrices[..., b, b] = np.cos(angles[..., axis])
    return matrices


def continuous(quaternions: Floats) -> Floats:
    """The same rotations, signed so that each lies near the one before it on axis 0."""
    flips = np.where(dot(quaternions[1:], quaternions[:-1]) < 0, -1, 1)
    return np.concatenate([quaternions[:1], quaternions[1:] * flips.cumprod(0)[..., None]])


def about(axis: Floats, angle: Floats | float) -> Floats:
    """Rotations by `angle` radians about the unit `axis`."""
    half = np.asarray(angle)[..., None] / 2
    vector = axis * np.sin(half)
    return from_quaternion(np.concatenate([np.cos(half) + 0 * vector[..., :1], vector], -1))


def between(start: Floats, end: Floats) -> Floats:
    """The shortest rotations from one direction to another: a swing, with no twist.

    Where either vector is zero there is no rotation.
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
    """The rotations that keep the matrices' Y axes, without their scale and shear."""
    y = unit(matrices[..., :3, 1])
    z = unit(across(matrices[..., :3, 2], y))
    return np.concatenate([each[..., None] for each in (cross(y, z), y, z)], -1)


def inverse(rotations: Floats) -> Floats:
    return np.swapaxes(rotations, -1, -2)


def partly(rotations: Floats, amount: Floats | float) -> Floats:
    """The rotations with their angles multiplied by `amount`."""
    quaternions = to_quaternion(rotations)
    angle = 2 * np.arctan2(length(quaternions[..., 1:]), quaternions[..., 0])
    return about(unit(quaternions[..., 1:]), angle * amount)
