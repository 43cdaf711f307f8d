"""Computes each stroke's centre line and width: smoothed by a spline, and tapered at free ends."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, dot, runs, unit
from .line_style import LIFT_ASTRIDE, LIFT_OUTSIDE, LIFT_SEEN, LineStyle
from .segments import NEARNESS, WEIGHT
from .strokes import Strokes
from .view import View

CORNER = np.radians(50)
"""A joint that turns by more than this angle stays a sharp corner."""
FINENESS = 0.1
"""The largest distance between the sampled path and its spline, in pixels."""
TIP, TAPER_STEPS = 0.1, 6
"""The width at a tapered tip, as a fraction of the full width; and the points in a taper."""


@dataclass(frozen=True)
class StrokePaths:
    """The points of all strokes, end to end. A closed stroke repeats its first point at its end.

    `pixels`, camera-space `z` and `widths` (in pixels) are per point. The other fields are per
    stroke.
    """

    pixels: Floats
    z: Floats
    widths: Floats
    counts: Ints
    """The number of points in each stroke."""
    closed: Bools
    outside: Bools
    inks: Ints
    frames: Ints


def left_of(directions: Floats) -> Floats:
    return directions[..., ::-1] * (-1, 1)


def turn(before: Floats, after: Floats) -> Floats:
    """The signed angle from one 2D direction to another, positive to the left."""
    return np.arctan2(dot(left_of(before), after), dot(before, after))


def neighbours(counts: Ints, closed: Bools) -> tuple[Ints, Ints]:
    """The previous and the next index for each item of strokes that have `counts` items.

    Closed strokes wrap round. At an open end, an item is its own neighbour.
    """
    lasts = counts.cumsum() - 1
    firsts = lasts - counts + 1
    before, after = np.arange(counts.sum()) + np.array([[-1], [1]])
    before[firsts], after[lasts] = np.where(closed, lasts, firsts), np.where(closed, firsts, lasts)
    return before, after


def paths(strokes: Strokes, free: Floats, line_style: LineStyle, view: View) -> StrokePaths:
    """Sample the strokes into paths, smoothed, tapered and lifted toward the camera.

    `free` (strokes, 2) is the length in pixels at each end that may be tapered.
    """
    lines, firsts = strokes.segments, strokes.firsts
    before, after = neighbours(strokes.counts, strokes.closed)

    def at_joints(values: Floats) -> Floats:
        """(segments, 2) values at the ends, each the larger of the two that meet there."""
        own = np.arange(len(values))
        met = [values[before, 1 * (before != own)], values[after, 1 * (after == own)]]
        return np.maximum(values, np.column_stack(met))

    nearness = at_joints(lines.ends[..., NEARNESS])
    z = view.z_at(nearness)
    widths = line_style.pixels_at(z, view)
    leans = _leans(strokes, widths.min(1)) if line_style.smooth else np.zeros((len(lines), 2))
    tapers = np.minimum(line_style.taper * widths[strokes.tips], 0.45 * strokes.lengths[:, None])
    tapers = np.minimum(tapers, free) * ~lines.cut[strokes.tips]

    # A spline bulges away from a convex silhouette, which would leave a sliver of background. So
    # it is inset by that bulge, and lifted over the faces that it then overlaps.
    over = lines.outside & (line_style.hidden != "KEEP")
    insets = at_joints(np.tile(over * np.maximum(leans.mean(1), 0) / 4, (2, 1)).T)
    facets = np.hypot(lines.lengths, np.diff(z)[:, 0] / view.pixel_size(z[:, 0]))
    overlap = np.minimum(np.abs(leans).max(1) / (8 * FINENESS), 1)
    lifts = at_joints(np.tile(over * overlap * 1.5 * facets, (2, 1)).T)
    astride = LIFT_ASTRIDE if line_style.hidden == "KEEP" else LIFT_SEEN
    lifts += np.where(lines.outside, LIFT_OUTSIDE, astride)[:, None] * widths

    which, at = _samples(strokes, leans, tapers)

    def between(values: Floats) -> Floats:
        return values[which, 0] * (1 - at) + values[which, 1] * at

    bulge = at * (1 - at) * between(leans) - between(insets)
    spans = lines.spans[which]
    pixels = lines.pixels[which, 0] + spans * at[:, None] + left_of(unit(spans)) * bulge[:, None]
    owner, distance = strokes.owners[which], between(strokes.distances)
    remaining = strokes.lengths[owner] - distance
    reach = (np.column_stack([distance, remaining]) + TINY) / (tapers[owner] + TINY)
    pressure = TIP + (1 - TIP) * (1 - (1 - np.clip(reach.min(1), 0, 1)) ** 2)

    z = view.z_at(between(nearness))
    return StrokePaths(
        pixels,
        np.minimum(z + between(lifts) * view.pixel_size(z), -view.near * 1.005),
        between(widths * lines.ends[..., WEIGHT]) * pressure,
        np.bincount(owner, minlength=len(firsts)),
        strokes.closed,
        lines.outside[firsts],
        lines.inks[firsts],
        strokes.frames,
    )


def _leans(strokes: Strokes, widths: Floats) -> Floats:
    """(segments, 2): a cubic spline's leftward slope at each end, times the segment's length.

    The shorter of two segments takes more of the turn between them, so a long straight edge stays
    straight. No segment bows further than the line's width can cover.
    """
    lines = strokes.segments
    before, after = neighbours(strokes.counts, strokes.closed)
    turns = turn(lines.spans, lines.spans[after])
    shared = lines.lengths * lines.lengths[after] / (lines.lengths + lines.lengths[after])
    lean = -turns * shared * (np.abs(turns) < CORNER)
    leans = np.column_stack([lean[before] * (before != np.arange(len(lines))), lean])
    most = (4 * widths * np.where(lines.outside, 1, 0.5))[:, None]
    return np.clip(leans, -most, most)


def _samples(strokes: Strokes, leans: Floats, tapers: Floats) -> tuple[Ints, Floats]:
    """Where to sample the strokes: each point's segment and its fraction along that, in order."""
    counts = np.sqrt(np.abs(leans).max(1, initial=0) / (4 * FINENESS)).astype(int) + 1
    which, number = runs(counts)

    stroke, end = np.nonzero(tapers)
    into = tapers[stroke, end, None] * np.arange(1, TAPER_STEPS + 1) / TAPER_STEPS
    distances = np.where(end[:, None], strokes.lengths[stroke, None] - into, into)
    extra, part = strokes.locate(stroke.repeat(TAPER_STEPS), distances.ravel())
    lengths, lasts = strokes.segments.lengths, strokes.lasts
    # A point that nearly coincides with another would have no direction.
    steps = part * counts[extra]
    apart = np.abs(steps - steps.round()) * lengths[extra] / counts[extra] > FINENESS

    at = np.concatenate([number / counts[which], part[apart], np.ones(len(lasts))])
    which = np.concatenate([which, extra[apart], lasts])
    order = np.lexsort([at, which])
    return which[order], at[order]
