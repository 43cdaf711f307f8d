"""Straight line segments in picture space, and how they are clipped and split."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, length, runs, taken
from .view import View

NEARNESS, WEIGHT = 2, 3
"""Columns of `Segments.ends`: the depth as `View.nearness` gives it, and the width factor."""


@dataclass(frozen=True)
class Segments:
    """A batch of directed segments, which can be indexed like an array."""

    ends: Floats
    """(n, 2, 4): pixel x and y, nearness and weight, all interpolated linearly along a segment."""
    outside: Bools
    """(n,): whether the line is drawn wholly to the left of the segment, not centred on it."""
    inks: Ints
    cut: Bools
    """(n, 2): whether an end was cut by another object or by clipping, and so is not tapered."""
    is_vital: Bools
    """(n,): whether its stroke is kept however short it is, as that of a closed mouth is."""

    @classmethod
    def seen(
        cls, ends: Floats, outside: Bools, inks: Ints, is_vital: Bools, view: View, margin: float
    ) -> "Segments":
        """Project edges, clipped to the near and far planes and `margin` pixels round the picture.

        `ends` (n, 2, 4) holds camera-space positions and width factors.
        """
        lines = cls(ends, outside, inks, np.zeros((len(ends), 2), bool), is_vital)
        lines = lines.clipped(np.stack([-view.near * 1.01 - ends[..., 2], view.far + ends[..., 2]]))
        flat = lines.ends.copy()
        flat[..., :2] = view.to_picture(lines.ends[..., :3])
        flat[..., NEARNESS] = view.nearness(lines.ends[..., 2])
        low, high = view.frame
        room = np.concatenate([flat[..., :2] - low, high - flat[..., :2]], -1) + margin
        return replace(lines, ends=flat).clipped(np.moveaxis(room, -1, 0))

    @classmethod
    def joined(cls, *blocks: "Segments") -> "Segments":
        return cls(
            *(np.concatenate([getattr(each, f.name) for each in blocks]) for f in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, which: Ints | Bools) -> "Segments":
        rows: Any = which.nonzero()[0] if which.dtype == bool else which
        return Segments(*taken((self.ends, self.outside, self.inks, self.cut, self.is_vital), rows))

    @property
    def pixels(self) -> Floats:
        return self.ends[..., :2]

    @cached_property
    def spans(self) -> Floats:
        """(n, 2): the vector from each start to its end, in pixels."""
        return self.pixels[:, 1] - self.pixels[:, 0]

    @cached_property
    def lengths(self) -> Floats:
        return length(self.spans)

    @property
    def boxes(self) -> tuple[Floats, Floats]:
        """The low and high corners of the bounding boxes, each (2, n)."""
        start, end = self.pixels.transpose(1, 2, 0)
        return np.minimum(start, end), np.maximum(start, end)

    def pieces(self, which: Ints, start: Floats, stop: Floats, cut: bool = False) -> "Segments":
        """The part of each segment in `which` from the fraction `start` to the fraction `stop`.

        Newly made ends are marked with `cut`.
        """
        pieces = self[which]
        first, last = pieces.ends.transpose(1, 2, 0).copy()
        for end, at in enumerate((start, stop)):
            pieces.ends[:, end] = (first * (1 - at) + last * at).T
            pieces.cut[np.abs(at - end) > 1e-6, end] = cut
        return pieces

    def clipped(self, values: Floats) -> "Segments":
        """Clip to where linear functions are all positive. `values` is (functions, n, 2 ends)."""
        if (values > 0).all():
            return self
        start, stop = positive_span(values[..., 0], values[..., 1])
        kept = np.flatnonzero(start < stop)
        return self.pieces(kept, start[kept], stop[kept], cut=True)

    def divided(self, longest: float) -> tuple[Ints, Floats, Floats]:
        """The arguments for `pieces` that split each segment evenly, to `longest` pixels
        at most.
        """
        counts = (self.lengths // longest).astype(int) + 1
        which, number = runs(counts)
        return which, number / counts[which], (number + 1) / counts[which]

    def turned(self, backward: Bools) -> "Segments":
        """A copy in which the segments where `backward` is true run the other way."""
        ends, cut = self.ends.copy(), self.cut.copy()
        ends[backward], cut[backward] = ends[backward, ::-1], cut[backward, ::-1]
        return replace(self, ends=ends, cut=cut)


def positive_span(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """The interval (start, stop) within 0 to 1 on which linear functions are all positive.

    `first` and `last` (functions, n) are their values at 0 and 1. An empty interval has start >=
    stop.
    """
    above, still_above = np.maximum(first, 0), np.maximum(last, 0)
    change = np.abs(first) + np.abs(last) + TINY
    start, short = (above - first) / change, (still_above - last) / change
    return np.maximum(start, above + still_above == 0).max(0), 1 - short.max(0)
