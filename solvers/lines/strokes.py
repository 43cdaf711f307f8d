"""Chains segments end to end into strokes, and measures and cuts those strokes.

An end of a segment is numbered 2 × segment for its start, and 2 × segment + 1 for its stop.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, ranges, runs, unit
from ..math.columns import gather, magnitude
from ..math.neighbours import radix_argsort
from ..math.topology import components
from .segments import NEARNESS, Segments, exact
from .view import View

TOUCH = 0.01
"""Two ends within this many pixels of each other count as connected."""
_FORK_PAIRS = np.array(list(combinations(range(8), 2)))
"""The pairs that are tried among the ends at a node."""
_SWEEP = np.cos(0.37), np.sin(0.37)
"""A direction that no straight edge is likely to lie across."""
_MOST_TESTS = 64
"""For each end. This bounds the cost of a figure that covers only a few pixels."""


@dataclass(frozen=True)
class Strokes:
    """A batch of polylines in picture space. Lengths and distances are in pixels."""

    segments: Segments
    """Stroke after stroke, each segment starting where the one before it ends."""
    counts: Ints
    """(strokes,): the number of segments in each."""
    closed: Bools

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def firsts(self) -> Ints:
        """(strokes,): the index of each stroke's first segment."""
        return self.counts.cumsum() - self.counts

    @cached_property
    def lasts(self) -> Ints:
        return self.counts.cumsum() - 1

    @cached_property
    def owners(self) -> Ints:
        """(segments,): the stroke that each segment belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def distances(self) -> Floats:
        """(segments, 2): how far along its stroke each end is."""
        lengths = self.segments.lengths
        starts = lengths.cumsum() - lengths
        starts -= starts[self.firsts].repeat(self.counts)
        return np.column_stack([starts, starts + lengths])

    @cached_property
    def lengths(self) -> Floats:
        return self.distances[self.lasts, 1]

    @property
    def frames(self) -> Ints:
        return self.segments.frames[self.firsts]

    @property
    def tips(self) -> tuple[Ints, Ints]:
        """An index into (segments, 2) that gives each stroke's two ends, (strokes, 2)."""
        return np.column_stack([self.firsts, self.lasts]), np.arange(2)

    def locate(self, stroke: Ints, distance: Floats) -> tuple[Ints, Floats]:
        """The segment at each distance along a stroke, and the fraction along that segment."""
        reached = self.segments.lengths.cumsum()
        along = (reached[self.lasts] - self.lengths)[stroke] + exact(distance)
        which = np.clip(np.searchsorted(reached, along), self.firsts[stroke], self.lasts[stroke])
        return which, np.clip(1 - (reached[which] - along) / self.segments.lengths[which], 0, 1)

    def pixels_at(self, stroke: Ints, distance: Floats) -> Floats:
        return self.segments.pixels_at(*self.locate(stroke, distance))

    def parts(self, stroke: Ints, start: Floats, stop: Floats) -> "Strokes":
        """The part of each given stroke between two distances along it. Empty parts are dropped."""
        first, last = (self.locate(stroke, each)[0] for each in (start, stop))
        part, number = runs(np.maximum(last - first + 1, 0))
        which = first[part] + number
        begin, end = self.distances.take(which, 0).T
        start, stop = np.maximum(start[part], begin), np.minimum(stop[part], end)
        kept = stop - start > 1e-6
        at = ((each - begin) / (end - begin) for each in (start, stop))
        pieces = self.segments.pieces(which[kept], *(each[kept] for each in at))
        counts = np.bincount(part[kept], minlength=len(stroke))
        whole = np.bincount(part, stop - start, len(stroke)) > self.lengths[stroke] - 1e-6
        return Strokes(pieces, counts[counts > 0], (self.closed[stroke] & whole)[counts > 0])

    @property
    def joints(self) -> Ints:
        """(n, 2): the pairs of connected segment ends, as `linked` takes them."""
        following = np.arange(1, len(self.segments) + 1)
        following[self.lasts] = np.where(self.closed, self.firsts, -1)
        joined = np.flatnonzero(following >= 0)
        return np.column_stack([2 * joined + 1, 2 * following[joined]])

    def are_worth_drawing(self, shortest: float) -> Bools:
        """(strokes,): whether each is at least that many pixels long, or is vital."""
        return (self.lengths >= shortest) | self.segments.is_vital[self.firsts]

    def only(self, wanted: Bools) -> "Strokes":
        return Strokes(self.segments[wanted[self.owners]], self.counts[wanted], self.closed[wanted])

    def dashed(self, dash: float) -> "Strokes":
        """Cut the strokes into dashes and gaps that are each `dash` pixels long."""
        stroke, number = runs(np.ceil(self.lengths / (2 * dash)).astype(int))
        return self.parts(stroke, 2 * dash * number, dash * (2 * number + 1))


def chain(lines: Segments, view: View | None = None, sharpest: float = np.pi) -> Strokes:
    """Chain the segments whose ends coincide in the picture or, if `view` is given, in 3D.

    A stroke ends where it would turn by more than `sharpest` radians.
    """
    if not len(lines):
        return Strokes(lines, np.zeros(0, int), np.zeros(0, bool))
    places = lines.ends.reshape(-1, 4).T[: 3 if view else 2].copy()
    if view:  # Depth is measured in pixels too.
        z = view.z_at(places[NEARNESS])
        size = view.pixel_size(np.array(-1.0))
        places[NEARNESS] = (np.log(-z) if view.is_perspective else z) / size
    nodes = _nodes(places, lines.frames.repeat(2)).reshape(-1, 2)
    real = (nodes[:, 0] != nodes[:, 1]) & (lines.lengths > 1e-6)
    lines = lines[real]
    return linked(lines, _partners(lines, nodes[real].ravel(), sharpest))


def _nodes(places: Floats, frames: Ints) -> Ints:
    """One label for the places (axes, n) of a frame that touch, from a sweep across the picture."""
    sweep = places[0] * _SWEEP[0] + places[1] * _SWEEP[1]
    keys = (sweep // TOUCH).astype(int)
    keys += frames * (np.ptp(keys) + 2) - keys.min()
    order = radix_argsort(keys)
    keys, following = keys[order], np.arange(1, len(keys) + 1)
    counts = np.minimum(keys.searchsorted(keys + 2) - following, _MOST_TESTS)
    one, other = order.repeat(counts), order[ranges(following, counts)]
    touch = magnitude(gather(places, one) - gather(places, other)) < TOUCH
    return components(len(keys), one[touch], other[touch])


def can_join(lines: Segments, a: Ints, b: Ints) -> Bools:
    """Whether ends `a` and `b` may be joined: the same ink and side, and silhouettes head
    to tail.
    """
    outside, inks = lines.outside, lines.inks
    alike = (outside[a // 2] == outside[b // 2]) & (inks[a // 2] == inks[b // 2])
    return alike & (~outside[a // 2] | (a % 2 != b % 2))


def best_pairs(options: Ints, costs: Floats) -> Ints:
    """Greedy matching: take pairs (n, 2) by increasing cost, skipping any that reuse an element."""
    options = options.take(np.argsort(costs, kind="stable"), 0)
    is_taken, size = np.zeros(len(options), bool), options.max(initial=0) + 1
    left: Ints = np.arange(len(options))
    while len(left):  # Each round takes the pairs that are the best of both their elements.
        pairs = options.take(left, 0).T
        best, is_free = np.full(size, len(options)), np.ones(size, bool)
        np.minimum.at(best, pairs.ravel(), np.tile(left, 2))
        wins = (best[pairs] == left).all(0)
        is_taken[left[wins]], is_free[pairs[:, wins]] = True, False
        left = left[is_free[pairs].all(0)]
    return options[is_taken]


def _partners(lines: Segments, nodes: Ints, sharpest: float) -> Ints:
    """The pairs of ends to join. Where more than two ends share a node, the straightest
    pairs win.
    """
    order, counts = radix_argsort(nodes), np.bincount(nodes)
    starts = counts.cumsum() - counts
    away = (unit(lines.spans)[:, None] * np.array([[1], [-1]])).reshape(-1, 2)

    def allowed(pairs: Ints) -> tuple[Ints, Floats]:
        bends = dot(*away.take(pairs.T, 0))
        fit = can_join(lines, *pairs.T) & (bends <= 1e-9 - np.cos(sharpest))
        return pairs[fit], bends[fit]

    forks = np.flatnonzero(counts > 2)
    options = starts[forks, None, None] + _FORK_PAIRS
    options = options[_FORK_PAIRS[:, 1] < counts[forks, None]]
    plain, _ = allowed(order[starts[counts == 2, None] + (0, 1)])
    return np.concatenate([plain, best_pairs(*allowed(order[options]))])


def linked(lines: Segments, pairs: Ints) -> Strokes:
    """Build strokes by following the pairs (n, 2) of connected segment ends."""
    partners = np.full(2 * len(lines), -1)
    partners[pairs] = pairs[:, ::-1]
    # Each stroke is followed both ways, and an end stands for its segment entered from there.
    # The end of lowest rank begins it: a loose one, and a start, as silhouettes keep direction.
    ends, size = np.arange(len(partners)), len(partners)
    ranks = ends + size * (ends % 2 + 2 * (partners >= 0))
    # Pointer jumping finds the lowest rank behind each end, with the steps to it in the low bits.
    behind, found, stride = np.where(partners < 0, ends, partners ^ 1), ranks << 32, 1
    while ((farther := gather(found, behind) + stride) < found).any():
        behind, found, stride = gather(behind, behind), np.minimum(found, farther), 2 * stride
    backward = found[1::2] < found[::2]
    ranks, steps = np.divmod(np.minimum(found[::2], found[1::2]), 1 << 32)
    counts = np.bincount(ranks)
    order = np.empty(len(lines), int)
    order[(counts.cumsum() - counts)[ranks] + steps] = np.arange(len(lines))
    used = np.flatnonzero(counts != 0)
    return Strokes(lines[order].turned(backward[order]), counts[used], used >= 2 * size)
