"""Exact hidden-line removal: each segment is clipped against the triangles in front of it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .boxes import overlapping
from .segments import NEARNESS, Segments, positive_span
from .view import View

GROWTH = 1e-4
"""Pixels by which a triangle is widened, so that nothing shows through the crack beside it."""
DEPTH_MARGIN = 2e-6
"""A line this near to a face, as a part of its distance, lies on it: single precision's noise."""
SHORTEST = 0.005
"""Pixels. A shorter piece, hidden or seen, is the noise at a shared corner."""


class Screen(NamedTuple):
    """Triangles that hide what is behind them."""

    points: Floats
    """(3, n), camera space."""
    corners: Ints
    """(3, triangles)."""


def split(lines: Segments, screens: Iterable[Screen], view: View) -> tuple[Segments, Segments]:
    """The parts that are seen, and the hidden ones, brought in front of what hides them."""
    if not len(lines):
        return lines, lines
    owner, start, stop = lines.divided(max(1.5 * float(np.median(lines.lengths)), 2))
    short = lines.pieces(owner, start, stop)
    found = [(owner[:0], start[:0], start[:0], start[:0])]
    found += [each for screen in screens for each in _covered(short, screen, view)]
    piece, first, last, nearness = map(np.concatenate, zip(*found, strict=True))

    # Segment i runs from 2i to 2i + 1 on one scale, where a sort finds the unions for all at once.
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
    return _between(lines, which[real], first[real], last[real]), hidden


def _between(lines: Segments, which: Ints, first: Floats, last: Floats) -> Segments:
    """What is left of the segments without those pieces, which are in order."""
    counts = np.bincount(which, minlength=len(lines)) + 1
    owner = np.repeat(np.arange(len(lines)), counts)
    start, stop, gap = np.zeros(len(owner)), np.ones(len(owner)), which + np.arange(len(which))
    stop[gap], start[gap + 1] = first, last
    kept = start < stop
    return lines.pieces(owner[kept], start[kept], stop[kept])


def _covered(
    lines: Segments, screen: Screen, view: View
) -> Iterator[tuple[Ints, Floats, Floats, Floats]]:
    """Batches of a segment, from where to where a triangle hides it, and that one's nearness."""
    near = np.array(-view.near)
    z = np.minimum(screen.points[2], near, dtype=np.float32)
    corners = np.vstack([screen.points[:2] / view.pixel_size(z), z]).take(screen.corners, 1)
    low, high = corners.min(1), corners.max(1)
    # A triangle through the near plane may cover any of the picture, and one before it none.
    low[:2, high[2] >= z.dtype.type(near)] = -1e9
    high[:2, high[2] >= z.dtype.type(near)] = 1e9
    high[:2, low[2] >= z.dtype.type(near)] = -1e9
    nearest = view.nearness(high[2])

    ends = lines.ends[..., :3].transpose(2, 1, 0).copy()
    farthest = ends[NEARNESS].min(0)
    ends[NEARNESS] += DEPTH_MARGIN * np.abs(ends[NEARNESS])
    own_low, own_high = lines.boxes
    for line, triangle in overlapping((own_low - 0.01, own_high + 0.01), (low[:2], high[:2])):
        ahead = nearest[triangle] > farthest[line]
        line, triangle = line[ahead], triangle[ahead]
        points = screen.points.take(screen.corners.take(triangle, 1), 1).astype(float)
        first, last = _behind(ends.take(line, 2), points, view)
        some = first < last
        yield line[some], first[some], last[some], nearest[triangle[some]]


def _behind(ends: Floats, corners: Floats, view: View) -> tuple[Floats, Floats]:
    """Where segments (x y nearness, 2, n) are behind triangles (xyz, 3, n).

    In homogeneous coordinates, a triangle that reaches behind the camera needs no clipping.
    """
    x, y, z = corners
    w = view.pixel_size(z)
    after, before = [1, 2, 0], [2, 0, 1]
    (xa, ya, wa), (xb, yb, wb) = ((x[each], y[each], w[each]) for each in (after, before))
    # Each side is a x + b y + c: the opposite corner's share of a pixel, times `area`.
    sides = np.stack([ya * wb - wa * yb, wa * xb - xa * wb, xa * yb - ya * xb])
    area = (sides[2] * w).sum(0)
    sides *= np.sign(area)
    area = np.abs(area)
    nearness = view.pixel_size(np.array(-1.0)) if view.is_perspective else z * w
    a, b, c = np.concatenate([sides, (sides * nearness).sum(1, keepdims=True)], 1)

    slack = GROWTH * (np.abs(a) + np.abs(b))
    c[:3] += slack[:3]
    values = a[:, None] * ends[0] + b[:, None] * ends[1] + c[:, None]
    beyond_near = area * view.nearness(np.array(-view.near)) - values[3]
    values[3] -= area * ends[NEARNESS] + slack[3]
    return positive_span(*np.concatenate([values, beyond_near[None]]).swapaxes(0, 1))
