"""Transforms as rows of ten values that can be interpolated: a quaternion, a location, a scale."""

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, Z, dot, length, unit

ROTATION, LOCATION, SCALE = slice(0, 4), slice(4, 7), slice(7, 10)


def from_matrices(matrices: Floats) -> Floats:
    """The rows (frames, ..., 10) of matrices (frames, ..., 4, 4), with continuous quaternions."""
    quaternions = rotations.continuous(rotations.to_quaternion(rotations.orthonormal(matrices)))
    scales = length(matrices[..., :3, :3].swapaxes(-1, -2))
    return np.concatenate([quaternions, matrices[..., :3, 3], scales], -1)


def to_matrices(rows: Floats) -> Floats:
    matrices = np.zeros((*rows.shape[:-1], 4, 4))
    matrices[..., :3, :3] = rotations.from_quaternion(rows[..., ROTATION]) * rows[..., None, SCALE]
    matrices[..., :3, 3], matrices[..., 3, 3] = rows[..., LOCATION], 1
    return matrices


def on_the_floor(places: Floats, headings: Floats) -> Floats:
    """Matrices (frames, 4, 4) that turn about Z by the headings, and then move to the places."""
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = rotations.about(Z, headings), places
    return matrices


def aligned(rows: Floats, own: Floats, other: Floats) -> Floats:
    """The rows, with their quaternions negated where that of `own` is opposed to `other`'s."""
    rows = rows.copy()
    rows[..., ROTATION] *= np.sign(dot(own[..., ROTATION], other[..., ROTATION]) + TINY)[..., None]
    return rows


def cross_faded(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Two runs of rows (frames, bones, 10), mixed by the second's weight on each frame.

    A bone takes one way round for the whole fade, so it cannot flip in the middle.
    """
    first, second = first.copy(), second.copy()
    for rows in (first, second):
        rows[..., ROTATION] = rotations.continuous(rows[..., ROTATION])
    middle = len(weights) // 2
    return first + (aligned(second, second[middle], first[middle]) - first) * weights[:, None, None]


def angles(rows: Floats) -> Floats:
    """(frames - 1, bones): how far each bone turns from one frame to the next, in radians."""
    quaternions = unit(rows[..., ROTATION])
    return 2 * np.arccos(np.minimum(np.abs(dot(quaternions[1:], quaternions[:-1])), 1))
