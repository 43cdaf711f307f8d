"""Finds pairs of 2D bounding boxes that may overlap, with a uniform grid."""

from collections.abc import Iterator

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import gather

Boxes = tuple[Floats, Floats]
"""Low and high corners, each (2, n)."""

CELL = 0.4
"""The size of a grid cell, as a fraction of the largest of the small boxes."""
MAX_CELLS = 64
"""The grid has about this many cells at most for each small box."""
BATCH = 1 << 15
"""The number of boxes or pairs handled at once, which keeps the work in the cache."""


def near(small: Boxes, others: Boxes) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of (indices into `small`, indices into `others`) that include every overlap.

    The small boxes are sorted into the grid, and set its cell size. The others may be of any size.
    """
    (low, high), (other_low, other_high) = small, others
    if not low.size or not other_low.size:
        return
    origin, reach = low.min(1, keepdims=True), (high - low).max(1, keepdims=True)
    across = np.sqrt(MAX_CELLS * low.shape[1])
    cell = float(max(reach.max() * CELL, (high - origin).max() / across, 1e-3))
    x, y = ((low - origin) / cell).astype(int)
    shape = np.array([[x.max() + 1], [y.max() + 1]])
    wide, keys = int(shape[0, 0]) + 1, y * (shape[0, 0] + 1) + x
    order = np.argsort(keys)
    # With an empty first row and column, `before` is a prefix sum and `table` a summed-area table.
    counts = np.bincount(keys + wide + 1, minlength=wide * (shape[1, 0] + 1))
    before = counts.cumsum()[wide:]
    table = counts.reshape(-1, wide).cumsum(1, np.int32).cumsum(0, np.int32).ravel()

    def cells(corners: Floats, shift: Floats) -> Ints:
        scaled = (corners - shift.astype(corners.dtype)) * (1 / cell)
        for row, most in zip(scaled, shape.ravel().tolist(), strict=True):
            row.clip(0, most, out=row)
        return scaled.astype(np.intp)

    for first in range(0, other_low.shape[1], BATCH):
        left, bottom = cells(other_low[:, first : first + BATCH], origin + reach)
        right, top = cells(other_high[:, first : first + BATCH], origin - cell)
        below, above = bottom * wide, top * wide
        held = gather(table, above + right) - gather(table, above + left)
        held -= gather(table, below + right) - gather(table, below + left)
        for batch in _batches(held):
            lowest = gather(bottom, batch)
            owner, row = _expanded(lowest, gather(top, batch) - lowest)
            owner, row_start = gather(batch, owner), row * wide
            start, stop = (
                gather(before, row_start + gather(each, owner)) for each in (left, right)
            )
            run, place = _expanded(start, stop - start)
            yield gather(order, place), gather(owner + first, run)


def _batches(counts: Ints) -> list[Ints]:
    """The indices of the counts that are not 0, in groups whose counts sum to about `BATCH`."""
    some = np.flatnonzero(counts != 0)
    totals = gather(counts, some).cumsum()
    splits = totals.searchsorted(np.arange(BATCH, counts.sum(), BATCH))
    return [each for each in np.split(some, splits) if len(each)]


def _expanded(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For each number in the ranges of `counts` numbers from `starts`, its range and the number."""
    stops = counts.cumsum()
    run = np.bincount(stops[:-1], minlength=stops[-1] + 1)[:-1].cumsum()
    return run, gather(starts + counts - stops, run) + np.arange(len(run))
