"""Straight line segments in picture space, and how they are clipped and split."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, taken
from ..math.columns import gather
from .box_grid import Boxes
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
    frames: Ints
    """(n,): the index of its frame in a batch. Segments of different frames never meet."""

    @classmethod
    def seen(
        cls,
        ends: Floats,
        outside: Bools,
        inks: Ints,
        is_vital: Bools,
        frames: Ints,
        view: View,
        margin: float,
    ) -> "Segments":
        """Project edges, clipped to the near and far planes and `margin` pixels round the picture.

        `ends` (n, 2, 4) holds camera-space positions and width factors.
        """
        lines = cls(ends, outside, inks, np.zeros((len(ends), 2), bool), is_vital, frames)
        lines = lines.clipped(np.stack([-view.near * 1.01 - ends[..., 2], view.far + ends[..., 2]]))
        flat, z = lines.ends.copy(), lines.ends[..., 2]
        x, y = (lines.ends[..., axis] / view.pixel_size(z) for axis in (0, 1))
        flat[..., 0], flat[..., 1], flat[..., NEARNESS] = x, y, view.nearness(z)
        (left, bottom), (right, top) = view.frame
        room = np.stack([x - left, y - bottom, right - x, top - y]) + margin
        return replace(lines, ends=flat).clipped(room)

    @classmethod
    def joined(cls, *blocks: "Segments") -> "Segments":
        return cls(
            *(np.concatenate([getattr(each, f.name) for each in blocks]) for f in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, which: Ints | Bools) -> "Segments":
        rows: Any = which.nonzero()[0] if which.dtype == bool else which
        columns = self.ends, self.outside, self.inks, self.cut, self.is_vital, self.frames
        return Segments(*taken(columns, rows))

    @property
    def pixels(self) -> Floats:
        return self.ends[..., :2]

    @cached_property
    def columns(self) -> Floats:
        """`ends` as (2, 4, n), on which arithmetic is several times faster."""
        return self.ends.transpose(1, 2, 0).copy()

    @cached_property
    def spans(self) -> Floats:
        """(n, 2): the vector from each start to its end, in pixels."""
        start, end = self.ends.transpose(1, 2, 0)
        return np.column_stack([end[0] - start[0], end[1] - start[1]])

    @cached_property
    def lengths(self) -> Floats:
        x, y = self.spans.T
        return exact(np.sqrt(x * x + y * y))

    @property
    def boxes(self) -> Boxes:
        start, end = self.columns[:, :2]
        return Boxes(np.minimum(start, end), np.maximum(start, end), self.frames)

    def pixels_at(self, which: Ints, part: Floats) -> Floats:
        """(n, 2): the places at fractions along some of the segments."""
        start, end = gather(self.columns[:, :2], which)
        return np.column_stack(tuple(start + (end - start) * part))

    def pieces(self, which: Ints, start: Floats, stop: Floats, cut: bool = False) -> "Segments":
        """The part of each segment in `which` from the fraction `start` to the fraction `stop`.

        Newly made ends are marked with `cut`.
        """
        pieces = self[which]
        first, last = gather(self.columns, which)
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

    def turned(self, backward: Bools) -> "Segments":
        """A copy in which the segments where `backward` is true run the other way."""
        ends, cut = self.ends.copy(), self.cut.copy()
        ends[backward], cut[backward] = ends[backward, ::-1], cut[backward, ::-1]
        return replace(self, ends=ends, cut=cut)


def exact(values: Floats) -> Floats:
    """Rounded so that sums of them are exact, and so the same wherever in a batch they begin."""
    return np.rint(values * 2**26) / 2**26


def positive_span(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """The interval (start, stop) within 0 to 1 on which linear functions are all positive.

    `first` and `last` (functions, n) are their values at 0 and 1. An empty interval has start >=
    stop.
    """
    above, still_above = np.maximum(first, 0), np.maximum(last, 0)
    change = np.abs(first) + np.abs(last) + TINY
    start, short = (above - first) / change, (still_above - last) / change
    return np.maximum(start, above + still_above == 0).max(0), 1 - short.max(0)
