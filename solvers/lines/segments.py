"""Pieces of line in the picture."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, length, runs
from .view import View

NEARNESS, WEIGHT = 2, 3


@dataclass(frozen=True)
class Segments:
    ends: Floats
    """(n, 2, 4): pixel x and y, nearness and weight, which all vary evenly along a segment."""
    outside: Bools
    """(n,): whether the ink lies wholly to the left, and not astride."""
    inks: Ints
    cut: Bools
    """(n, 2): whether the line goes on from an end, behind another object or out of the picture."""

    @classmethod
    def seen(
        cls, ends: Floats, outside: Bools, inks: Ints, view: View, margin: float
    ) -> "Segments":
        """What is in front of the camera and within `margin` of the picture.

        `ends` (n, 2, 4) hold a place in camera space, and a weight.
        """
        lines = cls(ends, outside, inks, np.zeros((len(ends), 2), bool))
        lines = lines.where(np.stack([-view.near * 1.01 - ends[..., 2], view.far + ends[..., 2]]))
        flat = lines.ends.copy()
        flat[..., :2] = view.to_picture(lines.ends[..., :3])
        flat[..., NEARNESS] = view.nearness(lines.ends[..., 2])
        low, high = view.frame
        room = np.concatenate([flat[..., :2] - low, high - flat[..., :2]], -1) + margin
        return replace(lines, ends=flat).where(np.moveaxis(room, -1, 0))

    @classmethod
    def joined(cls, *blocks: "Segments") -> "Segments":
        return cls(
            *(np.concatenate([getattr(each, f.name) for each in blocks]) for f in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, which: Ints | Bools) -> "Segments":
        return Segments(self.ends[which], self.outside[which], self.inks[which], self.cut[which])

    @property
    def pixels(self) -> Floats:
        return self.ends[..., :2]

    @cached_property
    def spans(self) -> Floats:
        return self.pixels[:, 1] - self.pixels[:, 0]

    @cached_property
    def lengths(self) -> Floats:
        return length(self.spans)

    @property
    def boxes(self) -> tuple[Floats, Floats]:
        """The low and high corners, each (2, n)."""
        start, end = self.pixels.transpose(1, 2, 0)
        return np.minimum(start, end), np.maximum(start, end)

    def pieces(self, which: Ints, start: Floats, stop: Floats, cut: bool = False) -> "Segments":
        """Parts of segments, from one fraction of their length to another."""
        whole, at = self[which], np.column_stack([start, stop])
        ends = whole.ends[:, :1] * (1 - at[..., None]) + whole.ends[:, 1:] * at[..., None]
        return replace(whole, ends=ends, cut=np.where(np.abs(at - (0, 1)) > 1e-6, cut, whole.cut))

    def where(self, values: Floats) -> "Segments":
        """The parts where some functions, (functions, n, 2) at the ends, are all positive."""
        start, stop = positive_span(values[..., 0], values[..., 1])
        if not start.any() and (stop == 1).all():
            return self
        kept = np.flatnonzero(start < stop)
        return self.pieces(kept, start[kept], stop[kept], cut=True)

    def divided(self, longest: float) -> tuple[Ints, Floats, Floats]:
        """The arguments of `pieces` that cut the segments into equal parts no longer than that."""
        counts = (self.lengths // longest).astype(int) + 1
        which, number = runs(counts)
        return which, number / counts[which], (number + 1) / counts[which]

    def turned(self, backward: Bools) -> "Segments":
        ends, cut = self.ends.copy(), self.cut.copy()
        ends[backward], cut[backward] = ends[backward, ::-1], cut[backward, ::-1]
        return replace(self, ends=ends, cut=cut)


def positive_span(first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """From where to where, within 0 to 1, linear functions (functions, n) are all positive.

    If nowhere, the start is not below the stop.
    """
    above, still_above = np.maximum(first, 0), np.maximum(last, 0)
    change = np.abs(first) + np.abs(last) + TINY
    start, short = (above - first) / change, (still_above - last) / change
    return np.maximum(start, above + still_above == 0).max(0), 1 - short.max(0)
