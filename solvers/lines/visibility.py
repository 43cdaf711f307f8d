"""Exact hidden-line removal: each segment is clipped against the triangles in front of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, dot, unit
from ..math.columns import gather
from . import broad_phase
from .segments import NEARNESS, Segments, positive_span
from .view import View

GROWTH = 1e-4
"""Pixels by which a triangle is widened, so that nothing shows through the crack beside it."""
DEPTH_MARGIN = 2e-6
"""A line within this fraction of its depth from a face lies on it. This covers float32 noise."""
ROUNDING, FAR = 0.01, 1e9
"""In pixels: a bound on float32 rounding error, and a distance outside any picture."""
SHORTEST = 0.005
"""In pixels. A shorter piece, hidden or visible, is numerical noise at a shared corner."""
LONGEST = 1.25
"""Segments are tested in pieces of at most this many times their median length."""


class Occluders(NamedTuple):
    """Triangles that hide what is behind them."""

    points: Floats
    """(3, n), camera space."""
    corners: Ints
    """(3, triangles): indices into `points`."""
    fronts: Ints
    """(triangles,): 1 if it hides only when seen counter-clockwise, -1 clockwise, and 0 always."""


class Screen:
    """Occluders, projected into the picture of a view."""

    def __init__(self, occluders: Occluders, view: View) -> None:
        self.occluders, self.view = occluders, view
        points, corners, fronts = occluders
        limit = np.float32(-view.near)
        z = np.minimum(points[2], limit)
        self.pixels = gather(points[:2] / view.pixel_size(z), corners)
        """(2, 3 corners, triangles)."""
        low, high = self.boxes = self.pixels.min(1), self.pixels.max(1)
        (x, y), z = self.pixels, gather(z, corners)
        top = z.max(0)
        self.nearest = view.nearness(top)
        # A triangle through the near plane may cover any of the picture, and one before it none.
        through = np.flatnonzero(top == limit)
        low[:, through] = -FAR
        high[:, through] = np.where(z[:, through].min(0) == limit, -FAR, FAR)
        x[:, through] = np.nan
        if fronts.any():
            turning = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])
            a, b, c = points.T[corners[:, through]]
            turning[through] = -dot(np.cross(b - a, c - a), view.rays(a))
            culled = turning * fronts < 0
            low[:, culled] = high[:, culled] = -FAR
        self.bounds = _rows(*high, *-low, self.nearest)


def split(lines: Segments, screens: Sequence[Screen], cut: bool) -> tuple[Segments, Segments]:
    """Split the segments into their visible and their hidden parts.

    Hidden parts are moved to the depth of their nearest occluder, so that they can be drawn as
    dashes. The new ends of visible parts are marked with `cut`.
    """
    if not len(lines) or not screens:
        return lines, lines[np.zeros(0, int)]
    owner, start, stop = lines.divided(max(LONGEST * float(np.median(lines.lengths)), 2))
    short = lines.pieces(owner, start, stop)
    found = [(owner[:0], start[:0], start[:0], start[:0])]
    found += [each for screen in screens for each in _covered(short, screen)]
    piece, first, last, nearness = map(np.concatenate, zip(*found, strict=True))

    # With segment i mapped to the range from 2i to 2i + 1, one sort merges all hidden intervals.
    first, last = (
        2 * owner[piece] + start[piece] + at * (stop - start)[piece] for at in (first, last)
    )
    order = np.argsort(first)
    first, last = first[order], np.maximum.accumulate(last[order])
    which = owner[piece[order]]
    noise = np.minimum(SHORTEST / (lines.lengths + 1e-9), 0.4)
    begins = np.flatnonzero(first > np.append(-1, last[:-1]) + noise[which])
    which, first, last = which[begins], first[begins], np.roll(last, 1)[np.roll(begins, -1)]
    first, last = first - 2 * which, last - 2 * which
    first[first < noise[which]], last[last > 1 - noise[which]] = 0, 1
    real = last - first > noise[which]
    hidden = lines.pieces(which[real], first[real], last[real])
    hidden.ends[..., NEARNESS] = np.maximum.reduceat(nearness[order], begins)[real, None]
    return _between(lines, which[real], first[real], last[real], cut), hidden


def _between(lines: Segments, which: Ints, first: Floats, last: Floats, cut: bool) -> Segments:
    """The segments without the intervals from `first` to `last`, which are sorted and disjoint."""
    counts = np.bincount(which, minlength=len(lines)) + 1
    owner = np.repeat(np.arange(len(lines)), counts)
    start, stop, gap = np.zeros(len(owner)), np.ones(len(owner)), which + np.arange(len(which))
    stop[gap], start[gap + 1] = first, last
    kept = start < stop
    return lines.pieces(owner[kept], start[kept], stop[kept], cut)


def _covered(lines: Segments, screen: Screen) -> Iterator[tuple[Ints, Floats, Floats, Floats]]:
    """Yield batches of hidden intervals: the segment, two fractions, and the occluder's
    nearness.
    """
    ends = lines.ends[..., :3].transpose(2, 1, 0).copy()
    ends[NEARNESS] += DEPTH_MARGIN * np.abs(ends[NEARNESS])
    farthest = ends[NEARNESS].min(0).astype(np.float32)
    across = unit(lines.spans[:, ::-1] * (-1, 1))
    slopes = np.stack([*across.T, dot(across, lines.pixels[:, 0])], dtype=np.float32)
    low, high = (each.astype(np.float32) for each in lines.boxes)
    low, high = low - ROUNDING, high + ROUNDING
    bounds = _rows(*low, *-high, farthest)

    # Cheap float32 tests reject most pairs: by depth, by box, and by lying to one side of the line.
    for line, triangle in broad_phase.near((low, high), screen.boxes):
        own, other = bounds.take(line, 0, mode="wrap"), screen.bounds.take(triangle, 0, mode="wrap")
        # Viewing eight booleans as one integer tests them all at once.
        some = ((own > other).view(np.uint64)[:, 0] == 0).nonzero()[0]
        line, triangle = gather(line, some), gather(triangle, some)
        (a, b, c), (x, y) = gather(slopes, line), gather(screen.pixels, triangle)
        sides = x * a + y * b
        some = (~((sides.min(0) - c > ROUNDING) | (sides.max(0) - c < -ROUNDING))).nonzero()[0]
        line, triangle = gather(line, some), gather(triangle, some)
        corners = gather(screen.occluders.points, gather(screen.occluders.corners, triangle))
        some, first, last = _behind(gather(ends, line), corners.astype(float), screen.view)
        yield line[some], first, last, screen.nearest[triangle[some]]


def _rows(*columns: Floats) -> Floats:
    """The columns as one float32 array (n, 8), padded with zeros."""
    rows = np.zeros((len(columns[0]), 8), np.float32)
    for number, column in enumerate(columns):
        rows[:, number] = column
    return rows


def _behind(ends: Floats, corners: Floats, view: View) -> tuple[Ints, Floats, Floats]:
    """Which segments pass behind their triangles, and between which two fractions.

    `ends` is (x y nearness, 2, n) and `corners` (xyz, 3, n). In homogeneous coordinates, a triangle
    that reaches behind the camera needs no clipping.
    """
    a, b, c, scale = _planes(corners, view)
    surface = a * ends[0] + b * ends[1] + c
    depth = surface - (scale * ends[NEARNESS] + GROWTH * (np.abs(a) + np.abs(b)))
    some = (np.maximum(*depth) > 0).nonzero()[0]

    x, y, z = gather(corners, some)
    w = view.pixel_size(z)
    x, y, w = (np.concatenate([each, each[:2]]) for each in (x, y, w))
    # Each side is a x + b y + c: the opposite corner's barycentric weight, times the area.
    a, b, c = (
        one[1:4] * other[2:] - other[1:4] * one[2:] for one, other in ((y, w), (w, x), (x, y))
    )
    sign = np.sign(np.einsum("in,in->n", c, w[:3]))
    across, up = gather(ends[:2], some)[:, :, None]
    sides = (a * across + b * up + c) * sign + GROWTH * (np.abs(a) + np.abs(b))
    inside = (np.maximum(*sides).min(0) > 0).nonzero()[0]

    some = some[inside]
    beyond_near = scale[some] * view.nearness(np.array(-view.near)) - gather(surface, some)
    values = gather(sides, inside), gather(depth, some)[:, None], beyond_near[:, None]
    first, last = positive_span(*np.concatenate(values, 1))
    kept = (first < last).nonzero()[0]
    return some[kept], first[kept], last[kept]


def _planes(corners: Floats, view: View) -> tuple[Floats, Floats, Floats, Floats]:
    """For each triangle's plane: at a pixel, a x + b y + c is its nearness times a positive scale.

    Returns a, b, c and the scale, which are all 0 for a triangle that is edge-on.
    """
    start = corners[:, 0]
    (ux, uy, uz), (vx, vy, vz) = corners[:, 1] - start, corners[:, 2] - start
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    offset = x * start[0] + y * start[1] + z * start[2]
    constant, scale = (-z, offset) if view.is_perspective else (-offset, -z)
    sign = np.sign(scale)
    pixel = sign * float(view.pixel_size(np.array(-1.0)))
    return x * pixel, y * pixel, constant * sign, np.abs(scale)
