"""Tells where a source's object is put from how that object moves."""

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Z, dot, inverted, length, unit
from ..rig.skeleton import Skeleton, nearest_axis


def of(world: Floats, skeleton: Skeleton) -> Floats:
    """The place (4, 4) from which the motion (frames, 4, 4) of a skeleton's object is measured."""
    ups = unit(inverted(world)[:, :3, 2])
    place = world[0].copy()
    place[2, 3] = world[:, 2, 3].min()
    if length(ups - ups[0]).max() < 0.02:  # It only stands somewhere, or travels and turns.
        return place

    # It leans or falls, which is motion. Its heading is taken where it first stands upright.
    up, uprightness = skeleton.up, ups @ skeleton.up
    axes = world[int((uprightness >= uprightness.max() - 1e-6).argmax()), :3, :3]
    place[:3, :3] = rotations.between(unit(axes @ up), Z) @ axes
    lowest = dot(np.vstack([skeleton.heads, skeleton.tips]), up).min()
    if lowest > -0.15 * skeleton.size and uprightness.max() > 1 - 1e-6:
        return place

    # An object that its skeleton hangs from, or that is never quite upright, is the pelvis, as in
    # some FBX files. Its height and its yaw are motion too.
    side = place[:3, :3] @ np.roll(up, 1)
    yaw = rotations.angle_about(Z, side, nearest_axis(side))
    place[:3, :3] = rotations.about(Z, yaw) @ place[:3, :3]
    place[2, 3] = 0
    return place
