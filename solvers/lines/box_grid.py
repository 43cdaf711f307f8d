"""Finds which 2D boxes overlap others, with a grid for each size of box."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..math.arrays import Floats, Ints, ranges
from ..math.columns import gather
from ..math.neighbours import radix_argsort

BATCH = 1 << 19
"""The pairs that are tested at once. Fewer keep threads waiting, and more overflow the cache."""
_BITS = 15
"""Coordinates are rounded to this many bits, so that a box with a carry bit for each fits in 64."""
_MOST, _CARRIES = (1 << _BITS) - 1, np.uint64(0x8000_8000_8000_8000)


class Boxes(NamedTuple):
    """Those of different frames never overlap."""

    low: Floats
    """(2, n)."""
    high: Floats
    frames: Ints

    def bounds(self) -> Floats:
        """(2 corners, 2 axes): the box round them all."""
        if not len(self.frames):
            return np.zeros((2, 2))
        return np.array([self.low.min(1), self.high.max(1)], float)


class BoxGrid:
    """Boxes, sorted by frame, by size and then by the cell of their low corner, row after row.

    Each grid has cells twice as large as the one before, and boxes of up to two cells. The grids
    end at the `window`, as `Boxes.bounds` gives one. What is beyond it counts as on its border.
    """

    def __init__(self, boxes: Boxes, window: Floats) -> None:
        extent = window[1] - window[0]
        self._origin, self._scale = window[0, :, None], _MOST / max(float(extent.max()), 1e-3)
        self._last = (extent * self._scale).astype(np.int32)
        low, high = self._rounded(boxes.low), self._rounded(boxes.high)

        self._frames = int(boxes.frames.max(initial=0)) + 1
        cell_area = np.prod(self._last + 1.0) / (low.shape[1] / self._frames + 1)
        finest = int(cell_area).bit_length() // 2  # With about one cell for each box.
        shifts = np.arange(finest, _BITS + 1, dtype=np.int32)
        wide, tall = (self._last[:, None] >> shifts) + 1
        firsts = np.append(0, (wide * tall).cumsum())
        self._cells = int(firsts[-1])

        sizes = np.maximum(*(high - low)) >> finest + 1
        _, grids = np.frexp(sizes.astype(np.float32))
        x, y = low >> grids + finest
        keys = boxes.frames * self._cells + gather(firsts, grids) + (y * gather(wide, grids) + x)
        self._order = radix_argsort(keys)
        self._words = gather(_words(high, low), self._order) | _CARRIES
        self._before = np.bincount(keys + 1, minlength=self._frames * self._cells + 1).cumsum()
        limits = self._before[firsts + self._cells * np.arange(self._frames)[:, None]]
        self._grids = np.stack([shifts, wide, firsts[:-1]])[:, np.diff(limits).any(0), None]
        """For each that is in use: log2 of its cells' side, its columns, and its first cell."""

    def overlapping(self, others: Boxes) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of (indices into `others`, indices of own boxes) with every overlap."""
        low, high = self._rounded(others.low), self._rounded(others.high)
        owners, starts, counts = self._runs(low, high, others.frames)
        words = _words(low, high)
        splits = counts.cumsum().searchsorted(np.arange(BATCH, counts.sum(), BATCH)).tolist()
        for part in (slice(*each) for each in pairwise([0, *splits, None])):
            other, places = owners[part].repeat(counts[part]), ranges(starts[part], counts[part])
            # One subtraction compares all four sides: one that falls short borrows its carry bit.
            left = gather(self._words, places) - gather(words, other)
            found = (left & _CARRIES == _CARRIES).nonzero()[0]
            yield gather(other, found), gather(self._order, gather(places, found))

    def _runs(self, low: Ints, high: Ints, frames: Ints) -> tuple[Ints, Ints, Ints]:
        """For each row of cells that a box reaches: that box, and a start and count in `_order`."""
        shifts, wide, firsts = self._grids
        left, bottom = np.maximum((low[:, None] >> shifts) - 2, 0)
        right, top = (high[:, None] >> shifts) + 1
        heights = ((top - bottom) * (frames < self._frames)).ravel()
        spans = np.arange(len(heights)).repeat(heights)
        row = ranges(bottom.ravel(), heights) * gather(wide.repeat(low.shape[1]), spans)
        firsts = firsts + frames * self._cells
        starts, stops = (
            gather(self._before, row + gather((firsts + each).ravel(), spans))
            for each in (left, right)
        )
        some = (starts < stops).nonzero()[0]
        owners = gather(np.tile(np.arange(low.shape[1]), len(shifts)), gather(spans, some))
        return owners, gather(starts, some), gather(stops - starts, some)

    def _rounded(self, corners: Floats) -> Ints:
        scaled = (corners - self._origin.astype(corners.dtype)) * self._scale
        for row, last in zip(scaled, self._last.tolist(), strict=True):
            row.clip(0, last, out=row)
        return scaled.astype(np.int32)


def _words(corner: Ints, opposite: Ints) -> NDArray[np.uint64]:
    """One integer for each box, with 16 bits for each side. Those of `opposite` are reversed."""
    x, y = corner | (_MOST - opposite) << 16
    return (x.astype(np.int64) << 32 | y).view(np.uint64)
