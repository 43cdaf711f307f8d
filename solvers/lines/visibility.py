"""Exact hidden-line removal: each segment is clipped against the triangles in front of it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints, joined, runs, taken
from ..math.columns import gather
from ..math.neighbours import radix_argsort
from .box_grid import Boxes, BoxGrid
from .segments import NEARNESS, Segments, exact, positive_span
from .view import View

ON_THE_LINE = 1e-4
"""A corner within this many pixels of a line is on it, so that nothing shows through a crack."""
DEPTH_MARGIN = 2e-6
"""A line within this fraction of its depth from a face lies on it. This covers float32 noise."""
ROUNDING = 0.01
"""In pixels: a bound on float32 rounding error."""
SHORTEST = 0.005
"""In pixels. A shorter piece, hidden or visible, is numerical noise at a shared corner."""
REACH = 2
"""In pixels: how far outside the bounds of its lines a screen may be tested."""
PIECE = 2.5
"""Segments are looked up in pieces of at most this many times their mean length."""
FIRST_SHARE = 1 / 3
"""The share of the triangles that is tested first: the largest that face the camera."""

_LONE_CORNERS = np.array(
    [
        next((n for n in range(3) if sides[n] and sides.count(sides[n]) == 1), -1)
        for sides in product((-1, 0, 1), repeat=3)
    ],
    np.int8,
)
"""By the sides of a line that a triangle's corners are on, one that is alone on its side.

The line cuts the two edges from that corner. It is -1 if the line misses, or touches one corner.
"""
_IN_TURN = np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]])
"""Column i has a triangle's corners in order, from corner i."""


class Occluders(NamedTuple):
    """Triangles that hide what is behind them."""

    points: Floats
    """(3, n), camera space."""
    corners: Ints
    """(3, triangles): indices into `points`."""
    fronts: Ints
    """(triangles,): 1 if it hides only when seen counter-clockwise, -1 clockwise, and 0 always."""


class Intervals(NamedTuple):
    """Hidden parts of segments, between two fractions of their lengths."""

    which: Ints
    first: Floats
    last: Floats
    nearness: Floats
    """That of the nearest occluder."""


class Screen:
    """The occluders of each frame of a batch, projected through the lens of a view.

    Only those are kept that face it, and come within `REACH` of the bounds of `lines`. They are in
    two passes. Those of the first wholly hide most lines that are hidden at all.
    """

    def __init__(
        self, by_frame: Sequence[Sequence[Occluders]], view: View, lines: Segments
    ) -> None:
        blocks = [_beyond(each, view.near) for own in by_frame for each in own]
        points, corners, fronts = _joined(blocks)
        frames = np.arange(len(by_frame)).repeat([len(own) for own in by_frame])
        frames = frames.repeat([len(each.fronts) for each in blocks])
        z = np.minimum(points[2], -view.near, dtype=float)
        self.view = view
        self.points = np.vstack([points[:2] / view.pixel_size(z), view.nearness(z)])
        """(x y nearness, vertices)."""
        places = gather(self.points.astype(np.float32), corners)
        low, high = places[:2].min(1), places.max(1)
        least, most = window = lines.boxes.bounds() + np.array([[-REACH], [REACH]])
        is_kept = ((high[:2] >= least[:, None]) & (low <= most[:, None])).all(0)
        x, y, _ = places
        areas = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])
        if fronts.any():
            is_kept &= areas * fronts >= 0
        if not is_kept.all():
            kept, every = is_kept.nonzero()[0], (corners, low, high, frames, areas)
            corners, low, high, frames, areas = (gather(each, kept) for each in every)
        sample = areas[:: len(areas) // 4000 + 1]
        is_later = areas < np.quantile(sample, 1 - FIRST_SHARE) if len(areas) else False
        self.corners, self.nearest = corners, high[NEARNESS]
        self.grid = BoxGrid(Boxes(low, high[:2], 2 * frames + is_later), window)
        """Each pass of each frame counts as a frame of its own."""


def _joined(blocks: Sequence[Occluders]) -> Occluders:
    points, corners, fronts = zip(*blocks, strict=True)
    starts = accumulate((each.shape[1] for each in points), initial=0)
    shifted = [each + start for each, start in zip(corners, starts, strict=False)]
    return Occluders(np.hstack(points), np.hstack(shifted), np.hstack(fronts))


def _beyond(occluders: Occluders, near: float) -> Occluders:
    """The triangles, cut off at the near plane."""
    points, corners, fronts = occluders
    if points[2].max(initial=-near) <= -near:
        return occluders
    is_beyond = gather(points[2] < -near, corners)
    counts = is_beyond.sum(0)
    whole, cut = np.flatnonzero(counts == 3), np.flatnonzero(counts % 3)
    # Corner a is alone on its side of the plane. What is left is its tip, or else a quad.
    is_tip = counts[cut] == 1
    a, b, c = turned = corners[_IN_TURN[:, (is_beyond[:, cut] == is_tip).argmax(0)], cut]
    lone, others = np.split(points[:, turned].astype(float), [1], 1)
    new = lone + (others - lone) * (-near - lone[2]) / (others[2] - lone[2])
    ab, ac = points.shape[1] + np.arange(2 * len(cut)).reshape(2, -1)
    halves = np.where(is_tip, [a, ab, ac], [ab, b, c]), np.stack([ab, c, ac])[:, ~is_tip]
    return Occluders(
        np.hstack([points, new.reshape(3, -1)]),
        np.hstack([gather(corners, whole), *halves]),
        fronts[np.concatenate([whole, cut, cut[~is_tip]])],
    )


def split(
    lines: Segments, screen: Screen, cut: bool, finds_nearest: bool
) -> tuple[Segments, Segments]:
    """Split the segments into their visible and their hidden parts.

    Hidden parts are moved to the depth of an occluder, which is the nearest if it
    `finds_nearest`, as dashes need. The new ends of visible parts are marked with `cut`.
    """
    which, first, last, nearness = hidden_intervals(lines, screen, finds_nearest)
    hidden = lines.pieces(which, first, last)
    hidden.ends[..., NEARNESS] = nearness[:, None]
    return _between(lines, which, first, last, cut), hidden


def hidden_intervals(lines: Segments, screen: Screen, finds_nearest: bool) -> Intervals:
    """The parts that the screen hides, sorted and disjoint.

    Unless it `finds_nearest` occluders, lines that the first pass hides wholly are left at that.
    """
    is_open = np.ones(len(lines), bool)
    found = list(_covered(lines, is_open, screen, 0))
    if not finds_nearest:
        merged = _merged(lines, found)
        whole = _only(merged, (merged.first == 0) & (merged.last == 1))
        is_open[whole.which] = False
        found = [whole, *(_only(each, is_open[each.which]) for each in found)]
    return _merged(lines, [*found, *_covered(lines, is_open, screen, 1)])


def _only(intervals: Intervals, wanted: Bools) -> Intervals:
    return Intervals(*taken(intervals, wanted.nonzero()[0]))


def _merged(lines: Segments, batches: Sequence[Intervals]) -> Intervals:
    if not any(len(each.which) for each in batches):
        return Intervals(np.zeros(0, int), *np.zeros((3, 0)))
    which, first, last, nearness = joined(batches)

    # With segment i mapped to the range from 2i to 2i + 1, one sort merges all hidden intervals.
    order = radix_argsort(which << 27 | (first * 2**26).astype(int))
    which = which[order]
    first, last = 2 * which + first[order], np.maximum.accumulate(2 * which + last[order])
    noise = np.minimum(SHORTEST / (lines.lengths + 1e-9), 0.4)
    begins = np.flatnonzero(first > np.append(-1, last[:-1]) + noise[which])
    which, first, last = which[begins], first[begins], last[np.append(begins[1:], 0) - 1]
    first, last, noise = first - 2 * which, last - 2 * which, noise[which]
    first[first < noise], last[last > 1 - noise] = 0, 1
    merged = Intervals(which, first, last, np.maximum.reduceat(nearness[order], begins))
    return _only(merged, last - first > noise)


def _between(lines: Segments, which: Ints, first: Floats, last: Floats, cut: bool) -> Segments:
    """The segments without the intervals from `first` to `last`, which are sorted and disjoint."""
    counts = np.bincount(which, minlength=len(lines)) + 1
    owner = np.repeat(np.arange(len(lines)), counts)
    start, stop, gap = np.zeros(len(owner)), np.ones(len(owner)), which + np.arange(len(which))
    stop[gap], start[gap + 1] = first, last
    kept = start < stop
    return lines.pieces(owner[kept], start[kept], stop[kept], cut)


def _covered(lines: Segments, is_chosen: Bools, screen: Screen, number: int) -> Iterator[Intervals]:
    """Yield batches of the intervals of the chosen lines that one pass's triangles hide."""
    if not is_chosen.any():
        return
    start, end = lines.columns[:, :3].copy()
    for each in (start, end):
        each[NEARNESS] += DEPTH_MARGIN * np.abs(each[NEARNESS])
    span = end - start
    counts = (lines.lengths // max(PIECE * lines.lengths.mean(), 2)).astype(int) + 1
    owner, place = runs(counts * is_chosen)
    step = gather(span / counts, owner)
    low = gather(start, owner) + step * place + np.minimum(step, 0)
    high = low[:2] + np.abs(step[:2])
    boxes = Boxes(low[:2] - ROUNDING, high + ROUNDING, 2 * lines.frames[owner] + number)
    farthest = low[NEARNESS].astype(np.float32)

    lengths = lines.lengths.clip(1e-6)
    rays = np.vstack([start, span / lengths, lengths])
    for piece, triangle in screen.grid.overlapping(boxes):
        nearer = (gather(screen.nearest, triangle) >= gather(farthest, piece)).nonzero()[0]
        line, triangle = gather(owner, gather(piece, nearer)), gather(triangle, nearer)
        some, first, last = _behind(rays, line, screen.points, gather(screen.corners, triangle))
        yield Intervals(line[some], exact(first), exact(last), screen.nearest[triangle[some]])


def _behind(rays: Floats, line: Ints, points: Floats, corners: Ints) -> tuple[Ints, Floats, Floats]:
    """Which of the lines pass behind their triangles (3, n), and between which two fractions.

    `rays` (7, segments) has each one's start, its change for one pixel, and its length. A line cuts
    a chord from its triangle, and is hidden where that is nearer.
    """
    x, y = gather(points[:2], corners) - gather(rays[:2], line)[:, None]
    across, up = gather(rays[3:5], line)
    aside = x * up - y * across
    sides = (aside > ON_THE_LINE).view(np.int8) + (aside >= -ON_THE_LINE).view(np.int8)
    lone = gather(_LONE_CORNERS, 9 * sides[0] + 3 * sides[1] + sides[2])
    some = (lone >= 0).nonzero()[0]

    # The chord's ends, by their place along the line and their height above it.
    turned = gather(_IN_TURN, gather(lone, some)) * len(line) + some
    x, y, aside, corners = (gather(each.ravel(), turned) for each in (x, y, aside, corners))
    nearness, across, up, slope, length = gather(rays[2:], gather(line, some))
    along = x * across + y * up
    height = gather(points[NEARNESS], corners) - nearness - along * slope
    aside *= np.abs(aside) > ON_THE_LINE
    share = aside[0] / (aside[0] - aside[1:])
    along = (along[0] + (along[1:] - along[0]) * share) / length
    height = height[0] + (height[1:] - height[0]) * share

    ends = along[0] + (along[1] - along[0]) * np.array(positive_span(*height[:, None]))
    first, last = ends.min(0).clip(0), np.minimum(ends.max(0), 1)
    kept = ((first < last) & (height.max(0) > 0)).nonzero()[0]
    return gather(some, kept), gather(first, kept), gather(last, kept)
