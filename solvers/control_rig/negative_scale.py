"""Reproduces Blender's world-space Copy Rotation constraint on a rig with negative scale.

Blender reads Euler angles from the target's left-handed axes as if they were a rotation. The angles
come from one row and one column, so the result is the rotation that shares those. The bone's scale,
which is negative on all three axes, then negates that rotation's axes.
"""

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, cross, dot, inverted, unit


def is_mirrored(world: Floats) -> Bools:
    """(frames,): whether each world matrix has a negative determinant."""
    return dot(cross(world[:, :3, 0], world[:, :3, 1]), world[:, :3, 2]) < 0


def copied_rotation(world: Floats, target: Floats, order: str) -> Floats:
    """The axes that a bone gets by copying the axes `target` through Euler angles in `copy_order`.

    Both are (frames, 3, 3) in armature space. The function is its own inverse.
    """
    first, _, last = ("XYZ".index(name) for name in order)
    axes = -rotations.orthonormal(-(world[:, :3, :3] @ target))
    normal = unit(cross(np.eye(3)[last], axes[..., first]))
    reflected = axes - 2 * normal[..., None] * (normal[:, None] @ axes)
    result = rotations.orthonormal(inverted(world[:, :3, :3]) @ -reflected)
    return np.where(is_mirrored(world)[:, None, None], result, target)
