"""What Blender makes of a rotation that is copied in the world, on a mirrored rig.

It reads Euler angles from the target's left-handed axes as if they were a rotation. They come from
one row and one column, so it gets the rotation that shares those. The bone's scale, being negative
on all three axes, then reverses that. Axes here are (frames, 3, 3) in armature space.
"""

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, cross, dot, inverted, unit


def is_mirrored(world: Floats) -> Bools:
    return dot(cross(world[:, :3, 0], world[:, :3, 1]), world[:, :3, 2]) < 0


def copied(world: Floats, target: Floats, order: str) -> Floats:
    """The axes of a bone that copies the target's. It is its own inverse."""
    first, _, last = ("XYZ".index(name) for name in order)
    axes = _square(world[:, :3, :3] @ target)
    level = unit(cross(np.eye(3)[last], axes[..., first]))
    reflected = axes - 2 * level[..., None] * (level[:, None] @ axes)
    taken = rotations.orthonormal(inverted(world[:, :3, :3]) @ -reflected)
    return np.where(is_mirrored(world)[:, None, None], taken, target)


def _square(mirrored: Floats) -> Floats:
    return -rotations.orthonormal(-mirrored)
