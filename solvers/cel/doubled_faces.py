"""Doubled faces: a front and a back face in one place, as on a skirt with a lining.

Game engines and MMD cull back faces, so they show only the one that faces the camera.
"""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, cross, dot, unit
from ..math.neighbours import pairs_within
from ..math.topology import WELD_DISTANCE

OPPOSITE = -0.99
"""The cosine between two normals that count as opposite."""


def meshes_with_doubled_faces(meshes: Sequence[Floats]) -> Ints:
    """Indices of the meshes that have a triangle with a reversed twin, in any of the meshes.

    Each mesh is the corners of its triangles, (triangles, 3, 3), all in one space.
    """
    corners = np.concatenate(meshes)
    if not len(corners):
        return np.zeros(0, int)
    owners = np.repeat(np.arange(len(meshes)), [len(each) for each in meshes])
    centres = (corners[:, 0].astype(float) + corners[:, 1] + corners[:, 2]) / 3
    size = max(float(np.ptp(corners[..., axis])) for axis in range(3))
    pairs = np.array(pairs_within(centres, WELD_DISTANCE * size + TINY, cap=4))
    a, b, c = np.moveaxis(corners[pairs].astype(float), 2, 0)
    return np.unique(owners[pairs[:, dot(*unit(cross(b - a, c - a))) < OPPOSITE]])


def fronts_of_kept(triangles: Ints, fronts: Ints, kept: Ints, is_opaque: Bools) -> Ints:
    """Which sides of the `kept` triangles hide lines, once welding has dropped their twins.

    `triangles` is (n, 3) welded vertices, and `fronts` is as in `Occluders`. A triangle that hides
    only from its front (1) or its back (-1) hides from both (0) if an opaque twin covers the other
    side.
    """
    if len(kept) == len(triangles) or not fronts.any():
        return fronts[kept]
    a, b, c = triangles.T
    winding = np.sign(a - b) * np.sign(b - c) * np.sign(c - a)
    ordered = np.sort(triangles, 1)
    order = np.lexsort(ordered.T)
    place = np.empty(len(order), int)
    place[order] = np.diff(ordered[order], axis=0, prepend=-1).any(1).cumsum()
    hides_one, hides_other = (
        np.bincount(place, is_opaque & (winding * fronts != side)) > 0 for side in (1, -1)
    )
    return np.where((hides_one & hides_other)[place], 0, fronts)[kept]
