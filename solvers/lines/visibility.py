"""Exact hidden-line removal: each segment is clipped against the triangles in front of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, dot, unit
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


class Occluders(NamedTuple):
    """Triangles that hide what is behind them."""

    points: Floats
    """(3, n), camera space."""
    corners: Ints
    """(3, triangles): indices into `points`."""
    fronts: Ints
    """(triangles,): 1 if it hides only when seen counter-clockwise, -1 clockwise, and 0 always."""


def split(
    lines: Segments, screens: Sequence[Occluders], view: View, cut: bool
) -> tuple[Segments, Segments]:
    """Split the segments into their visible and their hidden parts.

    Hidden parts are moved to the depth of their nearest occluder, so that they can be drawn as
    dashes. The new ends of visible parts are marked with `cut`.
    """
    if not len(lines) or not screens:
        return lines, lines[np.zeros(0, int)]
    owner, start, stop = lines.divided(max(1.25 * float(np.median(lines.lengths)), 2))
    short = lines.pieces(owner, start, stop)
    found = [(owner[:0], start[:0], start[:0], start[:0])]
    found += [each for screen in screens for each in _covered(short, screen, view)]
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


def _covered(
    lines: Segments, screen: Occluders, view: View
) -> Iterator[tuple[Ints, Floats, Floats, Floats]]:
    """Yield batches of hidden intervals: the segment, two fractions, and the occluder's
    nearness.
    """
    limit = np.float32(-view.near)
    z = np.minimum(screen.points[2], limit)
    x, y, z = (each.take(screen.corners) for each in (*screen.points[:2] / view.pixel_size(z), z))
    low, high = np.stack([x.min(0), y.min(0)]), np.stack([x.max(0), y.max(0)])
    nearest = view.nearness(z.max(0))
    # A triangle through the near plane may cover any of the picture, and one before it none.
    through = np.flatnonzero(z.max(0) == limit)
    low[:, through] = -FAR
    high[:, through] = np.where(z[:, through].min(0) == limit, -FAR, FAR)
    x[:, through] = np.nan
    if screen.fronts.any():
        turning = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])
        a, b, c = screen.points.T[screen.corners[:, through]]
        turning[through] = -dot(np.cross(b - a, c - a), view.rays(a))
        low[:, turning * screen.fronts < 0] = high[:, turning * screen.fronts < 0] = -FAR

    ends = lines.ends[..., :3].transpose(2, 1, 0).copy()
    ends[NEARNESS] += DEPTH_MARGIN * np.abs(ends[NEARNESS])
    farthest = ends[NEARNESS].min(0).astype(np.float32)
    across = unit(lines.spans[:, ::-1] * (-1, 1))
    slopes = np.column_stack([across, dot(across, lines.pixels[:, 0])]).T.astype(np.float32)
    own_low, own_high = (each.astype(np.float32) for each in lines.boxes)
    own_low, own_high = own_low - ROUNDING, own_high + ROUNDING
    own_bounds, bounds = _rows(*own_low, *-own_high, farthest), _rows(*high, *-low, nearest)

    # Cheap float32 tests reject most pairs: by depth, by box, and by lying to one side of the line.
    for line, triangle in broad_phase.near((own_low, own_high), (low, high)):
        own, other = own_bounds.take(line, 0), bounds.take(triangle, 0)
        # Viewing eight booleans as one integer tests them all at once.
        some = np.flatnonzero((own > other).view(np.uint64) == 0)
        line, triangle = line[some], triangle[some]
        a, b, c = slopes.take(line, 1)
        sides = x.take(triangle, 1) * a + y.take(triangle, 1) * b - c
        some = np.flatnonzero(~((sides.min(0) > ROUNDING) | (sides.max(0) < -ROUNDING)))
        line, triangle = line[some], triangle[some]
        points = screen.points.take(screen.corners.take(triangle, 1), 1).astype(float)
        first, last = _behind(ends.take(line, 2), points, view)
        some = np.flatnonzero(first < last)
        yield line[some], first[some], last[some], nearest[triangle[some]]


def _rows(*columns: Floats) -> Floats:
    """The columns as one float32 array (n, 8), padded with zeros."""
    rows = np.zeros((len(columns[0]), 8), np.float32)
    for number, column in enumerate(columns):
        rows[:, number] = column
    return rows


def _behind(ends: Floats, corners: Floats, view: View) -> tuple[Floats, Floats]:
    """The interval of each segment that is behind its triangle, as `positive_span` gives it.

    `ends` is (x y nearness, 2, n) and `corners` (xyz, 3, n). In homogeneous coordinates, a triangle
    that reaches behind the camera needs no clipping.
    """
    x, y, z = corners
    w = view.pixel_size(z)
    after, before = [1, 2, 0], [2, 0, 1]
    (xa, ya, wa), (xb, yb, wb) = ((x[each], y[each], w[each]) for each in (after, before))
    # Each side is a x + b y + c: the opposite corner's barycentric weight, times `area`.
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
