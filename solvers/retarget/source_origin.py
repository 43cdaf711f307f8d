"""Separates where a source's object is placed in the scene from how that object is animated."""

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Z, dot, inverted, length, unit
from ..rig.skeleton import Skeleton, nearest_axis


def of(world: Floats, skeleton: Skeleton) -> Floats:
    """The world matrix (4, 4) from which to measure the object's motion `world` (frames, 4, 4)."""
    ups = unit(inverted(world)[:, :3, 2])
    origin = world[0].copy()
    origin[2, 3] = world[:, 2, 3].min()
    if length(ups - ups[0]).max() < 0.02:  # It never tilts: it only travels and turns.
        return origin

    # It leans or falls, which is motion. Its heading is taken where it first stands upright.
    up, uprightness = skeleton.up, ups @ skeleton.up
    axes = world[int((uprightness >= uprightness.max() - 1e-6).argmax()), :3, :3]
    origin[:3, :3] = rotations.between(unit(axes @ up), Z) @ axes
    lowest = dot(np.vstack([skeleton.heads, skeleton.tips]), up).min()
    if lowest > -0.15 * skeleton.size and uprightness.max() > 1 - 1e-6:
        return origin

    # If the skeleton extends below the object's origin, or is never quite upright, the object is
    # the pelvis, as in some FBX files. Its height and its yaw are then motion too.
    side = origin[:3, :3] @ np.roll(up, 1)
    yaw = rotations.angle_about(Z, side, nearest_axis(side))
    origin[:3, :3] = rotations.about(Z, yaw) @ origin[:3, :3]
    origin[2, 3] = 0
    return origin
