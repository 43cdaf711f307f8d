"""Rotations as `[..., 3, 3]` matrices, and as `[..., 4]` quaternions (w, x, y, z) for keys."""

import numpy as np

from .arrays import Floats, across, any_across, dot, length, unit


def from_quaternion(quaternions: Floats) -> Floats:
    """Matrices of quaternions of any length."""
    w, x, y, z = np.moveaxis(unit(quaternions), -1, 0)
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(entries, -1).reshape(*w.shape, 3, 3)


def to_quaternion(matrices: Floats) -> Floats:
    """Unit quaternions, with w at least 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    # Each row is the quaternion times one of its own components: the largest is the most exact.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    largest = np.einsum("ii...->i...", rows).argmax(0)
    best = np.moveaxis(np.take_along_axis(rows, largest[None, None], 0)[0], 0, -1)
    return unit(best) * np.where(best[..., :1] < 0, -1, 1)


def continuous(quaternions: Floats) -> Floats:
    """The same rotations, signed so that each lies near the one before it on axis 0."""
    flips = np.where(dot(quaternions[1:], quaternions[:-1]) < 0, -1, 1)
    return np.concatenate([quaternions[:1], quaternions[1:] * flips.cumprod(0)[..., None]])


def about(axis: Floats, angle: Floats | float) -> Floats:
    """Rotations by `angle` radians about the unit `axis`."""
    half = np.asarray(angle)[..., None] / 2
    vector = axis * np.sin(half)
    scalar = np.broadcast_to(np.cos(half), vector[..., :1].shape)
    return from_quaternion(np.concatenate([scalar, vector], -1))


def between(start: Floats, end: Floats) -> Floats:
    """The shortest rotations from one direction to another: a swing, with no twist.

    Where either vector is zero there is no rotation.
    """
    start, end = np.broadcast_arrays(unit(start), unit(end))
    halfway = start + end
    halfway = np.where(length(halfway)[..., None] < 1e-8, any_across(start), halfway)
    scalar = dot(start, halfway)[..., None]
    return from_quaternion(np.concatenate([scalar, np.cross(start, halfway)], -1))


def angle_about(axis: Floats, start: Floats, end: Floats) -> Floats:
    """The signed angle from `start` to `end`, seen along the unit `axis`."""
    start, end = across(start, axis), across(end, axis)
    return np.arctan2(dot(np.cross(start, end), axis), dot(start, end))


def orthonormal(matrices: Floats) -> Floats:
    """The rotations that keep the matrices' Y axes, without their scale and shear."""
    y = unit(matrices[..., :3, 1])
    z = unit(across(matrices[..., :3, 2], y))
    return np.stack([np.cross(y, z), y, z], -1)


def inverse(rotations: Floats) -> Floats:
    return np.swapaxes(rotations, -1, -2)


def partly(rotations: Floats, amount: Floats | float) -> Floats:
    """The rotations with their angles multiplied by `amount`."""
    quaternions = to_quaternion(rotations)
    angle = 2 * np.arctan2(length(quaternions[..., 1:]), quaternions[..., 0])
    return about(unit(quaternions[..., 1:]), angle * amount)
