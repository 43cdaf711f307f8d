"""Merges the many short strokes that a mesh's edges give into a few long ones.

A silhouette along edges doubles back on itself wherever the surface is a saddle, and shows as a row
of overlapping lines. Trimming the overlaps and bridging the gaps gives one stroke that is steady
from frame to frame. Unlike a contour through the faces, it stays on a coarse mesh's outline.

Throughout, `width` is the line width in pixels.
"""

from dataclasses import replace

import numpy as np

from ..math import columns
from ..math.arrays import TINY, Bools, Floats, Ints, dot, length, runs, unit
from ..math.columns import gather
from ..math.neighbours import pairs_within
from .box_grid import Boxes, BoxGrid
from .segments import Segments
from .strokes import Strokes, best_pairs, can_join, chain, linked

STEP = 1.0
"""The spacing of samples along a stroke. This and the next three are in line widths."""
COVER = 0.5
"""A stroke covers another that runs within this distance of it."""
BRIDGE = 4.0
"""The longest gap that is bridged."""
MEET = 1.5
"""An end within this distance of a stroke forms a junction with it."""
ROUNDS = 32
HAIRPIN = np.radians(110)
"""Segments that meet at a sharper turn than this are not chained."""
ALONGSIDE = np.cos(np.radians(35))
"""Two directions count as parallel if their cosine is above this."""


def clean(lines: Segments, width: float, specks: float) -> Strokes:
    """Chain the segments, trim overlaps, bridge gaps, and remove spurs and short strokes.

    `specks` is the length, in line widths, below which an isolated stroke is removed.
    """
    rough = _trimmed(_coarser(chain(lines, sharpest=HAIRPIN), min(width / 2, 1)), width)
    joined = _bridged(_without_spurs(_bridged(rough, width), width, 2 * specks * width), width)
    free = free_lengths(joined, width)
    # A short stroke that connects two others is a corner of the drawing, so it is kept.
    held = (free < MEET * width).all(1) & ~joined.closed & (joined.lengths > MEET * width)
    return joined.only(joined.are_worth_drawing(specks * width) | held)


def free_lengths(strokes: Strokes, width: float) -> Floats:
    """(strokes, 2): the length in pixels from each end of a stroke to its nearest junction.

    It is 0 for an end that touches another stroke, and for a closed stroke.
    """
    stroke, end, host, at = _meetings(strokes, MEET * width)
    free = np.tile(strokes.lengths * ~strokes.closed, (2, 1))
    free[end, stroke] = 0
    np.minimum.at(free[0], host, at)
    np.minimum.at(free[1], host, strokes.lengths[host] - at)
    return free.T


def _meetings(strokes: Strokes, radius: float) -> tuple[Ints, Ints, Ints, Floats]:
    """Find the open ends that lie within `radius` pixels of a stroke.

    Returns, for each, its stroke, which end it is (0 or 1), the nearest stroke that it touches, and
    the distance along that stroke.
    """
    lines, stroke = strokes.segments, np.flatnonzero(~strokes.closed).repeat(2)
    end = np.arange(len(stroke)) % 2
    tips = lines.pixels[strokes.tips[0][stroke, end], end]
    boxes, around = lines.boxes, Boxes(tips.T - radius, tips.T + radius, strokes.frames[stroke])
    found = BoxGrid(boxes, boxes.bounds()).overlapping(around)
    tip, line = np.hstack([np.zeros((2, 0), int), *found])

    start, stop = gather(lines.columns[:, :2], line)
    span, offset = stop - start, tips.take(tip, 0).T - start
    part = (columns.dot(offset, span) / (columns.dot(span, span) + TINY)).clip(0, 1)
    gap = columns.magnitude(span * part - offset)
    host, at = strokes.owners[line], strokes.distances[line, 0] + part * lines.lengths[line]
    is_own = (host == stroke[tip]) & (np.abs(at - end[tip] * strokes.lengths[host]) < 3 * radius)
    near = np.flatnonzero((gap < radius) & ~is_own)
    # Of equally near segments the first wins, in whatever order the grid gave them.
    ranks = np.rint(gap[near] / radius * 2**30).astype(np.int64) << 32 | line[near]
    best = np.full(len(tips), np.iinfo(np.int64).max)
    np.minimum.at(best, tip[near], ranks)
    near = near[ranks == best[tip[near]]]
    return stroke[tip[near]], end[tip[near]], host[near], at[near]


def clear_of(strokes: Strokes, others: Strokes, width: float) -> Bools:
    """(strokes,): true where less than half of a stroke's length runs beside one of `others`."""
    stroke, _, pixels, _ = _samples(strokes, STEP * width)
    host, _, more, _ = _samples(others, STEP * width)
    frames = np.concatenate([strokes.frames[stroke], others.frames[host]])
    one, other = _both_ways(np.vstack([pixels, more]), frames, MEET * width)
    beside = np.isin(np.arange(len(stroke)), one[other >= len(stroke)])
    return np.bincount(stroke, beside - 0.5, len(strokes)) < 0


def _samples(strokes: Strokes, step: float) -> tuple[Ints, Floats, Floats, Floats]:
    """Sample each stroke evenly from end to end, at most `step` pixels apart.

    Returns each sample's stroke, distance along it, pixel position and unit tangent.
    """
    counts = np.ceil(strokes.lengths / step).astype(int)
    stroke, number = runs(counts + 1)
    distance = strokes.lengths[stroke] * (number / counts[stroke])
    pixels, own = strokes.pixels_at(stroke, distance), np.arange(len(stroke))
    onward = pixels.take(own + (number < counts[stroke]), 0) - pixels.take(own - (number > 0), 0)
    return stroke, distance, pixels, unit(onward)


def _both_ways(pixels: Floats, frames: Ints, radius: float) -> Ints:
    """(2, pairs): the points of a frame within `radius` of each other, each pair in both orders."""
    if not len(pixels):
        return np.zeros((2, 0), int)
    x, y = pixels.T
    side_by_side = np.stack([x + frames * radius * (np.ptp(x) // radius + 3), y])
    pairs = np.array(pairs_within(side_by_side.T, radius, cap=48))
    return np.hstack([pairs, pairs[::-1]])


def _coarser(strokes: Strokes, shortest: float) -> Strokes:
    """Merge runs of segments shorter than `shortest` pixels, whose directions are only noise."""
    lines, start = strokes.segments, strokes.distances[:, 0]
    begins = np.roll(start, 1) // shortest != start // shortest
    begins &= strokes.lengths[strokes.owners] - start > shortest / 2
    begins[strokes.firsts] = True
    firsts = np.flatnonzero(begins)
    joints = np.column_stack([firsts, np.roll(firsts - 1, -1)]), np.arange(2)
    merged = replace(lines[firsts], ends=lines.ends[joints], cut=lines.cut[joints])
    counts = np.bincount(strokes.owners[firsts], minlength=len(strokes))
    merged_strokes = Strokes(merged, counts, strokes.closed)
    return merged_strokes.only(np.bincount(merged_strokes.owners, merged.lengths < 1e-6) == 0)


def _trimmed(strokes: Strokes, width: float) -> Strokes:
    """Cut off the ends of strokes that are covered by a longer stroke, or by a silhouette."""
    stroke, distance, pixels, onward = _samples(strokes, STEP * width)
    outside = strokes.segments.outside[strokes.firsts]
    rank = np.argsort(np.lexsort([strokes.lengths, outside]))[stroke]
    pairs = _both_ways(pixels, strokes.frames[stroke], np.hypot(COVER, STEP / 2) * width)
    one, other = pairs = pairs.compress(rank[pairs[1]] > rank[pairs[0]], 1)

    gap, (own, theirs) = np.subtract(*pixels.take(pairs, 0)), onward.take(pairs, 0)
    cosine, aside = dot(own, theirs), np.abs(gap[:, 0] * theirs[:, 1] - gap[:, 1] * theirs[:, 0])
    # Two silhouettes that run opposite ways have their ink on opposite sides.
    alongside = np.where(outside[stroke[one]], cosine, np.abs(cosine)) > ALONGSIDE
    tiny = strokes.lengths[stroke[one]] < 2 * width
    under = (aside < COVER * width) & (alongside | tiny) | (aside < 0.05 * width)
    one, other = one[under], other[under]

    # Only samples that are kept can cover others. Each round settles at least one more rank.
    firsts = np.flatnonzero(distance == 0)
    stays: Bools = np.ones(len(stroke), bool)
    for _ in range(ROUNDS):
        covered = np.bincount(one[stays[other]], minlength=len(stroke)) > 0
        start = np.minimum.reduceat(np.where(covered, np.inf, distance), firsts)
        stop = np.maximum.reduceat(np.where(covered, -np.inf, distance), firsts)
        before, stays = stays, (start[stroke] <= distance) & (distance <= stop[stroke])
        if (before == stays).all():
            break
    kept = np.flatnonzero(start <= stop)
    ring = strokes.closed[kept]
    # The padding leaves a stub of a stroke with one uncovered sample, which bridges can join.
    start, stop = start[kept] - 0.1 * width, stop[kept] + 0.1 * width
    return strokes.parts(kept, np.where(ring, 0, start), np.where(ring, np.inf, stop))


def _without_spurs(strokes: Strokes, width: float, longest: float) -> Strokes:
    """Cut off the loose ends that overshoot a junction by less than `longest` pixels."""
    stroke, end, host, at = _meetings(strokes, STEP * width)
    loose = ~strokes.segments.cut[strokes.tips] & ~strokes.closed[:, None]
    loose[stroke, end] = False
    # A silhouette runs on into another head to tail. Other strokes have no direction to go by.
    outside = strokes.segments.outside[strokes.firsts]
    side = np.where(outside[stroke] & outside[host], 1 - end, at > strokes.lengths[host] / 2)
    overshoot = np.where(side, strokes.lengths[host] - at, at)
    spur = loose[host, side] & (overshoot < longest) & (host != stroke)
    cuts = np.zeros((len(strokes), 2))
    np.maximum.at(cuts, (host[spur], side[spur]), overshoot[spur])
    return strokes.parts(np.arange(len(strokes)), cuts[:, 0], strokes.lengths - cuts[:, 1])


def _bridged(strokes: Strokes, width: float) -> Strokes:
    """Join strokes across the small gaps between ends that face each other."""
    lines, stroke = strokes.segments, np.flatnonzero(~strokes.closed).repeat(2)
    side = np.arange(len(stroke)) % 2
    ends = 2 * strokes.tips[0][stroke, side] + side
    tips = lines.ends.reshape(-1, 4)[ends]
    inward = np.where(side, strokes.lengths[stroke] - 2 * width, 2 * width)
    outward = unit(tips[:, :2] - strokes.pixels_at(stroke, inward))

    one, other = _both_ways(tips[:, :2], strokes.frames[stroke], BRIDGE * width)
    gap = (tips.take(other, 0) - tips.take(one, 0))[:, :2]
    span = length(gap)
    ahead = np.minimum(dot(gap, outward.take(one, 0)), -dot(gap, outward.take(other, 0)))
    fit = can_join(lines, ends[one], ends[other]) & (side[one] >= side[other])
    faces = (ahead > 0.5 * span - 0.25 * width) | (span < 0.1 * width)
    fit &= np.where(stroke[one] == stroke[other], span < strokes.lengths[stroke[one]] / 8, faces)
    pairs = best_pairs(np.column_stack([one, other])[fit], (2 * span - ahead)[fit])
    wide = length(np.diff(tips[pairs, :2], axis=1)[:, 0]) > 0.05 * width
    bridges = replace(lines[ends[pairs[wide, 0]] // 2], ends=tips[pairs[wide]])
    bridge_ends = 2 * len(lines) + np.arange(2 * len(bridges))
    joints = [
        strokes.joints,
        ends[pairs[~wide]],
        np.column_stack([ends[pairs[wide]].ravel(), bridge_ends]),
    ]
    return linked(Segments.joined(lines, bridges), np.concatenate(joints))
