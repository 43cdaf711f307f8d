"""Compares the sizes of the existing objects that are a crowd's agents."""

from collections.abc import Sequence
from statistics import median_high

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...solvers.crowd.pose_clips import body_size
from ...solvers.math.arrays import TINY, Floats, mean_scale
from . import character_poses


def member_sizes(scene: Scene, members: Sequence[Object], flies: bool) -> Floats:
    """Each member's radius, as a multiple of the median one."""
    are_rigs = all(member.type == "ARMATURE" for member in members)
    unscaled: dict[object, float] = {}
    sizes = []
    for member in members:
        scale, model = float(mean_scale(pose.reference_matrix(member))), member.data or member
        if model not in unscaled:
            radius, longest = body_size(character_poses.extent(scene, member), flies)
            unscaled[model] = (longest if are_rigs else radius) / scale  # Arms are spread at rest.
        sizes.append(unscaled[model] * scale + TINY)
    # Rounded, as a crowd is chaotic, and a bake must not change the next one by float error.
    return np.maximum(np.round(np.divide(sizes, median_high(sizes)), 2), 0.01)
