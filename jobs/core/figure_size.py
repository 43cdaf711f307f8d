"""How large a character or a prop is in the world, whatever its pose."""

from typing import Any

import numpy as np

from ...bridge.animation import pose, snapshot
from ...bridge.data import buffers, meshes, objects
from ...solvers.math.arrays import length, transformed
from .selection import is_model

HUMAN = 1.6
"""The height of a person, in metres."""


def of(obj: Any) -> float:
    """The longest side of the mesh, or of all the meshes under its rig.

    It is rounded to two digits, so that a small edit outdates nothing.
    """
    rig: Any = objects.rig_of(obj)
    own = [each for each in (rig.children if rig else ()) if objects.skinned_to(each) == rig]
    own = [each for each in own if each.type == "MESH" and each.data.vertices and is_model(each)]
    if rig and own:
        boxes = [_box(each, each.matrix_parent_inverse @ each.matrix_basis) for each in own]
        sides = np.ptp(np.concatenate(boxes), axis=0)
    else:
        rig, sides = None, np.ptp(_box(obj, np.eye(4)), axis=0)
    size = np.nan_to_num(sides * _scales(rig or obj)).max()
    return float(f"{max(size, 1e-6):.2g}")


def _box(obj: Any, matrix: Any) -> Any:
    points = np.nan_to_num(meshes.points(obj.data), posinf=0, neginf=0)
    if not len(points):
        return np.array(obj.bound_box)
    ends = np.array([each(axis) for axis in points.T for each in (np.min, np.max)]).reshape(3, 2).T
    return transformed(np.nan_to_num(buffers.matrix(matrix)), ends)


def _scales(obj: Any) -> Any:
    """Reading the reference frame is slow, and needless unless the scale is animated."""
    lineage = [obj]
    while lineage[-1].parent:
        lineage.append(lineage[-1].parent)
    is_keyed = any(snapshot.is_keyed(each, ("scale", "delta_scale")) for each in lineage)
    matrix = pose.reference_matrix(obj) if is_keyed else buffers.matrix(obj.matrix_world)
    return length(matrix[:3, :3].T)
