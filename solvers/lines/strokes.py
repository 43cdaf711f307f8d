"""Chains segments end to end into strokes, and measures and cuts those strokes.

An end of a segment is numbered 2 × segment for its start, and 2 × segment + 1 for its stop.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, runs, unit
from ..math.neighbours import pairs_within
from ..math.topology import components
from .segments import NEARNESS, Segments
from .view import View

TOUCH = 0.01
"""Two ends within this many pixels of each other count as connected."""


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
    def tips(self) -> tuple[Ints, Ints]:
        """An index into (segments, 2) that gives each stroke's two ends, (strokes, 2)."""
        return np.column_stack([self.firsts, self.lasts]), np.arange(2)

    def locate(self, stroke: Ints, distance: Floats) -> tuple[Ints, Floats]:
        """The segment at each distance along a stroke, and the fraction along that segment."""
        reached = self.segments.lengths.cumsum()
        along = (reached[self.lasts] - self.lengths)[stroke] + distance
        which = np.clip(np.searchsorted(reached, along), self.firsts[stroke], self.lasts[stroke])
        return which, np.clip(1 - (reached[which] - along) / self.segments.lengths[which], 0, 1)

    def pixels_at(self, stroke: Ints, distance: Floats) -> Floats:
        which, part = self.locate(stroke, distance)
        return self.segments.pixels[which, 0] + self.segments.spans[which] * part[:, None]

    def parts(self, stroke: Ints, start: Floats, stop: Floats) -> "Strokes":
        """The part of each given stroke between two distances along it. Empty parts are dropped."""
        first, last = (self.locate(stroke, each)[0] for each in (start, stop))
        part, number = runs(np.maximum(last - first + 1, 0))
        which = first[part] + number
        begin, end = self.distances[which].T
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
    places = lines.ends[..., :3].reshape(-1, 3) * (1, 1, 0)
    if view:
        z = view.z_at(lines.ends[..., NEARNESS].ravel())
        places[:, NEARNESS] = z / view.pixel_size(z.mean())
    nodes = components(len(places), *pairs_within(places, TOUCH, cap=16)).reshape(-1, 2)
    real = (nodes[:, 0] != nodes[:, 1]) & (lines.lengths > 1e-6)
    lines = lines[real]
    return linked(lines, _partners(lines, nodes[real].ravel(), sharpest))


def can_join(lines: Segments, a: Ints, b: Ints) -> Bools:
    """Whether ends `a` and `b` may be joined: the same ink and side, and silhouettes head
    to tail.
    """
    outside, inks = lines.outside, lines.inks
    alike = (outside[a // 2] == outside[b // 2]) & (inks[a // 2] == inks[b // 2])
    return alike & (~outside[a // 2] | (a % 2 != b % 2))


def best_pairs(options: Ints, costs: Floats) -> Ints:
    """Greedy matching: take pairs (n, 2) by increasing cost, skipping any that reuse an element."""
    taken: set[int] = set()
    pairs = []
    for pair in options[np.argsort(costs, kind="stable")].tolist():
        if taken.isdisjoint(pair):
            taken.update(pair)
            pairs.append(pair)
    return np.array(pairs, int).reshape(-1, 2)


def _partners(lines: Segments, nodes: Ints, sharpest: float) -> Ints:
    """The pairs of ends to join. Where more than two ends share a node, the straightest
    pairs win.
    """
    order, counts = np.argsort(nodes, kind="stable"), np.bincount(nodes)
    starts = counts.cumsum() - counts
    away = (unit(lines.spans)[:, None] * np.array([[1], [-1]])).reshape(-1, 2)

    def allowed(pairs: Ints) -> tuple[Ints, Floats]:
        bends = dot(away[pairs[:, 0]], away[pairs[:, 1]])
        fit = can_join(lines, *pairs.T) & (bends <= 1e-9 - np.cos(sharpest))
        return pairs[fit], bends[fit]

    forks = np.column_stack([starts, starts + np.minimum(counts, 8)])[counts > 2].tolist()
    options = [pair for start, stop in forks for pair in combinations(range(start, stop), 2)]
    plain, _ = allowed(order[starts[counts == 2, None] + (0, 1)])
    return np.concatenate(
        [plain, best_pairs(*allowed(order[np.array(options, int).reshape(-1, 2)]))]
    )


def linked(lines: Segments, pairs: Ints) -> Strokes:
    """Build strokes by following the pairs (n, 2) of connected segment ends."""
    partners = np.full(2 * len(lines), -1)
    partners[pairs] = pairs[:, ::-1]
    onward = partners.reshape(-1, 2)[:, ::-1].ravel().tolist()
    path: list[int] = []
    stops, closed = [0], []

    def follow(entry: int) -> None:
        end = entry
        while end >= 0:
            path.append(end)
            if (end := onward[end]) == entry:
                break
        stops.append(len(path))
        closed.append(end >= 0)

    # Open strokes first, and from a start before an end, since silhouettes must keep direction.
    loose, exits = np.flatnonzero(partners < 0), set()
    for entry in loose[np.argsort(loose % 2, kind="stable")].tolist():
        if entry not in exits:
            follow(entry)
            exits.add(path[-1] ^ 1)
    in_loops = np.delete(np.arange(len(lines)), np.array(path, int) // 2).tolist()
    taken: set[int] = set()
    for segment in in_loops:
        if segment not in taken:
            follow(2 * segment)
            taken.update(end // 2 for end in path[stops[-2] :])
    ends = np.array(path, int)
    return Strokes(lines[ends // 2].turned(ends % 2 == 1), np.diff(stops), np.array(closed, bool))
