"""Who is near whom, by a sorted grid of cells."""

from itertools import product

import numpy as np

from .arrays import Floats, Ints, dot

_MOST_CELLS = 2**20
"""Along one axis, so that three cell coordinates fit one 64-bit key."""


def pairs_within(points: Floats, radius: float, cap: int | None = None) -> tuple[Ints, Ints]:
    """Each pair of points (n, 3) closer than `radius`, once, as two index arrays.

    With `cap`, a point looks at no more than that many others in each of five runs of cells,
    which bounds the cost of a dense clump.
    """
    cells = np.minimum((points - points.min(0)) / radius, _MOST_CELLS).astype(np.int64) + 1
    columns, rows, layers = cells.max(0) + 2
    keys = (cells[:, 2] * rows + cells[:, 1]) * columns + cells[:, 0]
    order = np.argsort(keys, kind="stable")
    keys, points = keys[order], points[order]

    # Three cells side by side are one run of keys. Half of the nine runs finds each pair once.
    steps = product((0, 1) if layers > 3 else (0,), (-1, 0, 1))
    runs = [(z * rows + y) * columns for z, y in steps if (z, y) >= (0, 0)]
    everyone = np.arange(len(points))
    firsts, seconds = [], []
    for run in runs:
        start = np.searchsorted(keys, keys + run - 1) if run else everyone + 1
        count = np.searchsorted(keys, keys + run + 2) - start
        if cap is not None:
            count = np.minimum(count, cap)
        first = np.repeat(everyone, count)
        second = np.arange(len(first)) + np.repeat(start - count.cumsum() + count, count)
        gap = points.take(first, 0) - points.take(second, 0)
        near = dot(gap, gap) < radius * radius
        firsts.append(first[near])
        seconds.append(second[near])
    return order[np.concatenate(firsts)], order[np.concatenate(seconds)]
