"""Finds pairs of 2D bounding boxes that may overlap, with a uniform grid."""

from collections.abc import Iterator

import numpy as np

from ..math.arrays import Floats, Ints, ranges

Boxes = tuple[Floats, Floats]
"""Low and high corners, each (2, n)."""

CELL = 0.6
"""The size of a grid cell, as a fraction of the largest of the small boxes."""
MAX_CELLS = 32
"""The grid has about this many cells at most for each small box."""
BATCH = 1 << 15
"""The number of pairs yielded at once, which bounds memory and keeps the work in the cache."""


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
    table = counts.reshape(-1, wide).cumsum(0).cumsum(1).ravel()

    def cells(corners: Floats, shift: Floats) -> Ints:
        scaled = (corners - shift.astype(corners.dtype)) * (1 / cell)
        for row, most in zip(scaled, shape.ravel().tolist(), strict=True):
            row.clip(0, most, out=row)
        return scaled.astype(np.intp)

    (left, bottom) = cells(other_low, origin + reach)
    (right, top) = cells(other_high, origin - cell)
    below, above = bottom * wide, top * wide
    held = table[above + right] - table[above + left] - table[below + right] + table[below + left]
    some = np.flatnonzero(held)

    for batch in np.split(some, np.flatnonzero(np.diff(held[some].cumsum() // BATCH)) + 1):
        rows = top[batch] - bottom[batch]
        start = ranges(bottom[batch], rows) * wide + left[batch].repeat(rows)
        first, stop = before[start], before[start + (right[batch] - left[batch]).repeat(rows)]
        yield order[ranges(first, stop - first)], batch.repeat(held[batch])
