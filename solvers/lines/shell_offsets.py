"""Computes the vertex offsets of an inverted hull: a shell of even thickness round a mesh."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, Ints, dot, length, sum_by, unit
from ..math.topology import Surface

SHARPEST = 2.0
"""The largest offset of a vertex at a sharp corner, in shell thicknesses."""


class Shell(NamedTuple):
    """The offsets of a shell of thickness 1, and the polygons that it is made of."""

    offsets: Floats
    """(vertices, 3)."""
    is_inside_out: bool
    """Whether the mesh's normals point inward. The offsets point outward in either case."""
    polygons: Ints
    """The polygons to keep. The second of two doubled faces would show in front, as a blot."""


def _outward_first(corners: Floats) -> Ints:
    """An order of triangles (n, 3, 3), outward-facing first: welding keeps the first of a
    double.
    """
    first, second, third = corners.swapaxes(0, 1)
    outward = corners.mean(1) - first.sum(0) / max(len(first), 1)
    return np.argsort(dot(np.cross(second - first, third - first), outward) < 0, kind="stable")


def shell(points: Floats, triangles: Ints, polygons: Ints) -> Shell:
    """Offset each vertex along its angle-weighted normal, for a shell of thickness 1.

    `polygons` gives each triangle's polygon. Coincident vertices move together, so the shell does
    not split at seams.
    """
    order = _outward_first(points[triangles])
    surface = Surface.welded(points, triangles[order], polygons[order])
    corners, places = points[surface.kept][surface.triangles], surface.triangles.ravel()
    onward, back = np.roll(corners, -1, 1) - corners, np.roll(corners, 1, 1) - corners
    areas = np.cross(onward[:, 0], back[:, 0])
    angles = np.arctan2(length(areas)[:, None], dot(onward, back)).ravel()

    middles, shells = corners.mean(1), surface.shells
    centres = sum_by(shells, middles, 0)[shells] / np.bincount(shells)[shells, None]
    volume = dot(areas, middles - centres).sum()
    inside_out = bool(volume < -0.2 * (length(areas) * length(middles - centres)).sum())

    # The mean normal is shorter at a corner. Dividing by its length keeps the thickness even.
    mean = sum_by(places, unit(areas).repeat(3, 0) * angles[:, None], len(surface.kept))
    mean /= np.bincount(places, angles, len(surface.kept))[:, None] + TINY
    moves = unit(mean) / np.maximum(length(mean), 1 / SHARPEST)[:, None]
    return Shell(moves[surface.place] * (-1 if inside_out else 1), inside_out, surface.polygons)
