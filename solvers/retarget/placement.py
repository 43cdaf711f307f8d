"""Tells where a source's object is put from how that object moves."""

import numpy as np

from .. import rotations
from ..arrays import Floats, Z, across, inverted, length, unit
from ..skeleton import nearest_axis


def of(world: Floats) -> Floats:
    """The place (4, 4) from which an object's motion (frames, 4, 4) is measured."""
    ups = unit(inverted(world)[:, :3, 2])
    place = world[0].copy()
    if length(ups - ups[0]).max() < 0.02:  # It only stands somewhere, or travels and turns.
        place[2, 3] = world[:, 2, 3].min()
        return place
    # The object is the pelvis, as in some FBX files, and so its lean and height are motion.
    up = nearest_axis(ups.mean(0))
    axes = world[int((ups @ up > 0.9 * (ups @ up).max()).argmax()), :3, :3]
    side = np.roll(up, 1)
    stood = rotations.between(up, Z)
    facing = rotations.angle_about(Z, stood @ side, nearest_axis(across(axes @ side, Z)))
    place[:3, :3] = rotations.about(Z, facing) @ stood * length(axes.T)
    place[2, 3] = 0
    return place
