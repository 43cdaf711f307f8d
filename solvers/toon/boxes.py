"""Which boxes in the picture overlap, by a grid that the small ones are sorted into."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, runs

Boxes = tuple[Floats, Floats]
"""Low and high corners, each (2, n)."""

MOST_CELLS = 512
"""Along one side."""
BATCH = 1 << 17
"""Pairs that are tried at once, which bounds the memory and keeps the work in the cache."""


def overlapping(small: Boxes, others: Boxes) -> Iterator[tuple[Ints, Ints]]:
    """Batches of pairs, one of each set. The others may be of any size."""
    (low, high), (other_low, other_high) = small, others
    if not low.size or not other_low.size:
        return
    origin, reach = low.min(1, keepdims=True), (high - low).max(1, keepdims=True)
    cell = max(reach.max() / 2, (high - origin).max() / MOST_CELLS, 1e-3)
    x, y = ((low - origin) / cell).astype(int)
    shape = np.array([[x.max() + 1], [y.max() + 1]])
    wide, keys = int(shape[0, 0]) + 1, y * (shape[0, 0] + 1) + x
    order = np.argsort(keys)
    # With an empty row and column in front, these count what comes before a cell.
    counts = np.bincount(keys + wide + 1, minlength=wide * (shape[1, 0] + 1)).astype(np.int32)
    before = counts.cumsum()[wide:]
    table = counts.reshape(-1, wide).cumsum(0, np.int32).cumsum(1, np.int32).ravel()

    def cells(corners: Floats, shift: Floats) -> Ints:
        scaled = (corners - shift.astype(corners.dtype)) / float(cell)
        return np.minimum(np.maximum(scaled, 0), shape.astype(corners.dtype)).astype(np.int32)

    (left, bottom), (right, top) = (
        cells(other_low, origin + reach),
        cells(other_high, origin - cell),
    )
    below, above = bottom * wide, top * wide
    held = table[above + right] - table[above + left] - table[below + right] + table[below + left]
    near = np.flatnonzero(held)

    for batch in np.split(near, np.flatnonzero(np.diff(held[near].cumsum() // BATCH)) + 1):
        other, row = runs(top[batch] - bottom[batch])
        other = batch[other]
        row = below[other] + row * wide
        start = before[row + left[other]]
        run, number = runs(before[row + right[other]] - start)
        one, other = order[start[run] + number], other[run]
        for axis in (0, 1):
            touch = low[axis].take(one) <= other_high[axis].take(other)
            touch &= high[axis].take(one) >= other_low[axis].take(other)
            one, other = one[touch], other[touch]
        yield one, other
