"""Strips of ink along edges, laid out in the picture so that their width is exact.

They stay at the edges' depth, and so the renderer hides what is behind something.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, length, unit
from ..topology import components
from .view import View

SPECK = 3.0
"""A line shorter than this many widths is dropped."""
MITRE = np.cos(np.radians(50))
"""Edges that turn more than this get round ends in place of a shared joint."""
LIFT_OUTSIDE, LIFT_ASTRIDE = 1.0, 2.5
"""Widths by which ink is brought toward the camera, out of the surface that it lies on."""


@dataclass(frozen=True)
class Ribbons:
    points: Floats
    """(n, 3), world space."""
    quads: Ints
    caps: Ints
    """(caps, 5)."""


def along(points: Floats, edges: Ints, outside: Bools, view: View, width: float) -> Ribbons:
    """`points` are in camera space, and `width` in pixels."""
    ends, edges, outside = _in_front(points, edges, outside, view.near * 1.01)
    pixels = view.to_picture(ends)
    spans = length(pixels[:, 1] - pixels[:, 0])
    line = components(len(points), *edges.T)[edges[:, 0]]
    wanted = (spans > 1e-4 * width) & (np.bincount(line, spans, len(points))[line] > SPECK * width)
    pixels, z, edges, outside = pixels[wanted], ends[wanted, :, 2], edges[wanted], outside[wanted]

    tangent = unit(pixels[:, 1] - pixels[:, 0])
    left = tangent[:, ::-1] * (-1, 1)
    before, after = _joined(edges, outside, tangent)
    sides = np.stack([left, left], 1)
    mitre = left[before] + left[after]
    sides[before, 1] = sides[after, 0] = mitre / dot(mitre, left[before])[:, None]

    # Each end has a point on the right of the ink and one on its left.
    inner = np.where(outside, 0, -0.5)[:, None, None, None]
    rims = pixels[:, :, None] + sides[:, :, None] * (inner + np.array([[0], [1]])) * width
    lift = np.where(outside, LIFT_OUTSIDE, LIFT_ASTRIDE)[:, None] * width
    z = np.minimum(z + lift * view.pixel_size(z), -view.near * 1.005)
    own = np.ones((len(edges), 2), bool)
    own[after, 0] = False
    joint = own.cumsum().reshape(-1, 2) - 1
    joint[after, 0] = joint[before, 1]
    quads = 2 * joint[:, [0, 1, 1, 0]] + (0, 0, 1, 1)

    free = own.copy()
    free[before, 1] = False
    edge, end = np.nonzero(free)
    onward = tangent[edge] * (2 * end - 1)[:, None]
    arcs = pixels[edge, end, None] + _arcs(onward, left[edge], outside[edge]) * width
    rim = 2 * joint[edge, end, None]
    arc = 2 * own.sum() + np.arange(3 * len(edge)).reshape(-1, 3)
    caps = np.hstack([rim, arc, rim + 1])
    caps = np.where(end[:, None] == 1, caps, caps[:, ::-1])

    flat = np.concatenate([rims[own].reshape(-1, 2), arcs.reshape(-1, 2)])
    depths = np.concatenate([z[own].repeat(2), z[edge, end].repeat(3)])
    return Ribbons(view.to_scene(flat, depths), quads, caps)


def _in_front(
    points: Floats, edges: Ints, outside: Bools, near: float
) -> tuple[Floats, Ints, Bools]:
    """The edges' ends (n, 2, 3), cut off at the camera's near plane."""
    shown = (points[edges, 2] < -near).any(1)
    ends = points[edges[shown]]
    behind = np.maximum(ends[..., 2:] + near, 0)
    back = ends[:, ::-1] - ends
    return (
        ends + back * behind / np.maximum(np.abs(back[..., 2:]), 1e-30),
        edges[shown],
        outside[shown],
    )


def _joined(edges: Ints, outside: Bools, tangent: Floats) -> tuple[Ints, Ints]:
    """Pairs of edges of which the second carries on smoothly from the first."""
    starts, ends = (2 * edges + outside[:, None]).T
    _, before, after = np.intersect1d(ends, starts, return_indices=True)
    smooth = dot(tangent[before], tangent[after]) > MITRE
    return before[smooth], after[smooth]


def _arcs(onward: Floats, left: Floats, outside: Bools) -> Floats:
    """Three points that round off an end, from its right to its left, in widths."""
    angles = np.radians(np.where(outside[:, None], (0, 30, 60), (-45, 0, 45)))[..., None]
    radius = np.where(outside, 1, 0.5)[:, None, None]
    return radius * (np.cos(angles) * onward[:, None] + np.sin(angles) * left[:, None])
