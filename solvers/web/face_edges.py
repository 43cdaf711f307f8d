"""Finds the edges on a face that may need a line, such as those of closed lips.

An outline that is drawn from steps in depth would miss them.
"""

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.topology import weld


def of(points: Floats, triangles: Ints, is_on_face: Bools) -> Ints:
    """(edges, 4): the vertices at an edge's ends, and the far one of each of its two triangles.

    Both ends are on the face. An edge without exactly two triangles has one far vertex twice.
    """
    sides = np.concatenate([np.roll(triangles, -turn, 1) for turn in range(3)])
    sides = sides[is_on_face[sides[:, :2]].all(1)]
    # A face is split along the seams of its UVs, and may be made of several meshes.
    welded = np.zeros(len(points), int)
    welded[is_on_face] = weld(points[is_on_face])[1]
    ends = np.sort(welded[sides[:, :2]], 1)
    keys = ends[:, 0] * len(points) + ends[:, 1]
    sides = sides[keys.argsort(kind="stable")]
    _, first, counts = np.unique(np.sort(keys), return_index=True, return_counts=True)
    return np.column_stack([sides[first], sides[first + (counts == 2), 2]])
