"""Joint limits and locks, with the meaning that Blender's own IK gives them.

A bone's local rotation is a twist about Y, followed by a swing about an axis in its XZ plane. Its
swing-twist angles (..., 3) are the swing's rotation vector, with the twist in place of y. Limits on
both X and Z make a cone.

A table of limits is (..., 4, 3). Its rows hold, for each axis, the minimum and the maximum angle in
radians, whether the axis is locked, and its stiffness.
"""

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Bools, Floats, length

LOW, HIGH, LOCKED, STIFFNESS = range(4)
UNLIMITED = np.array([[-np.inf] * 3, [np.inf] * 3, [0] * 3, [0] * 3])
"""The limits of a bone that rotates freely."""


def is_restricted(limits: Floats) -> Bools:
    """Whether each bone has a limit or a lock."""
    return (limits[..., :STIFFNESS, :] != UNLIMITED[:STIFFNESS]).any((-1, -2))


def to_angles(local: Floats) -> Floats:
    """The swing-twist angles (..., 3) of local rotations (..., 3, 3)."""
    w, x, y, z = np.moveaxis(rotations.to_quaternion(local), -1, 0)
    half = np.arctan2(y, w)
    cosine, sine = np.cos(half), np.sin(half)
    x, z = x * cosine + z * sine, z * cosine - x * sine
    size = np.hypot(x, z)
    scale = 2 * np.arctan2(size, np.hypot(w, y)) / (size + TINY)
    return np.stack([x * scale, 2 * half, z * scale], -1)


def from_angles(angles: Floats) -> Floats:
    """The inverse of `to_angles`: Rodrigues' formula for the swing, combined with the twist."""
    x, twist, z = angles.T.copy()
    swing = np.sqrt(x * x + z * z) + TINY
    # Tangents of half angles give both sine and cosine for the price of one.
    tangent, half = np.tan(swing / 2) / swing, np.tan(twist / 2)
    sinc = 2 * tangent / (1 + (tangent * swing) ** 2)
    versine, x_out, z_out = sinc * tangent, sinc * x, sinc * z
    xx, xz, zz = versine * x * x, versine * x * z, versine * z * z
    first, last = np.array([1 - zz, z_out, xz]), np.array([xz, -x_out, 1 - xx])
    scale = 2 / (1 + half * half)
    cosine, sine = scale - 1, scale * half
    columns = (
        first * cosine - last * sine,
        [-z_out, 1 - xx - zz, x_out],
        first * sine + last * cosine,
    )
    return np.ascontiguousarray(np.array(columns).T)


def clamped(angles: Floats, limits: Floats, locked_angles: Floats) -> Floats:
    """The swing-twist angles clamped to their limits. A locked axis takes its `locked_angles`."""
    low, high, locked = (limits[..., row, :] for row in (LOW, HIGH, LOCKED))
    angles = np.where(locked, locked_angles, np.minimum(np.maximum(angles, low), high))
    is_cone = (np.isfinite(high) & (locked == 0))[..., ::2].all(-1)
    if is_cone.any():
        # The cone is an ellipse in the sines of half angles, with separate radii in each quadrant.
        swing, radii = angles[..., ::2], np.where(angles < 0, -low, high)[..., ::2]
        size = length(swing) + TINY
        sines = np.sin(size / 2)[..., None] * swing / size[..., None]
        over = np.maximum(length(sines / (np.sin(np.minimum(radii, np.pi) / 2) + TINY)), 1)
        scale = 2 * np.arcsin(np.sin(size / 2) / over) / size
        angles[..., ::2] *= np.where(is_cone & (over > 1), scale, 1)[..., None]
    return angles
