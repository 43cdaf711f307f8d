"""Who is near whom, by a sorted grid of cells.

But for `pairs_within`, points are columns: (2 or 3 axes, n), which numpy runs through fastest.
"""

from itertools import accumulate, pairwise, product
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Floats, Ints

SECTORS = 8
_MAX_CELLS = 2**20
"""Along one axis, so that three cell coordinates fit one 64-bit key."""
_BATCH = 2**15
"""Pairs measured at once: few enough to stay in the processor's cache."""
_LOOKS = {2: 14, 3: 16}
"""By number of axes: how many others a point is measured against, on average, in `close_pairs`."""
_FREE_LOOKS = 8_000
"""So many cost next to nothing, so a small crowd is always searched in full."""


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    offset: Floats
    """(axes, pairs), from the first to the second."""

    def only(self, wanted: Bools) -> "Pairs":
        (kept,) = wanted.nonzero()
        return Pairs(gather(self.first, kept), gather(self.second, kept), gather(self.offset, kept))


def gather(columns: NDArray[Any], index: Ints) -> NDArray[Any]:
    """`columns[..., index]`, in a third of the time: wrapping spares numpy its check of bounds."""
    return columns.take(index, -1, mode="wrap")


def inner(a: Floats, b: Floats) -> Floats:
    """Dot products of columns."""
    return np.einsum("i...,i...->...", a, b)


def _sorting(keys: Ints) -> Ints:
    """A stable argsort by 16 bits at a time, which numpy does by radix."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    for shift in range(16, int(keys.max()).bit_length(), 16):
        order = order[np.argsort((keys[order] >> shift).astype(np.uint16), kind="stable")]
    return order


def _keys(points: Floats, radius: float) -> tuple[Ints, list[int]]:
    """Each point's cell as one number, and how many cells there are along each axis."""
    scaled = (points - points.min(1, keepdims=True)) / radius
    cells = np.minimum(scaled, _MAX_CELLS).astype(np.int64) + 1
    sizes, keys = (cells.max(1) + 2).tolist(), cells[-1]
    for axis, size in zip(cells[-2::-1], sizes[-2::-1], strict=True):
        keys = keys * size + axis
    return keys, sizes


def _affordable(points: Floats, radius: float, budget: int) -> float:
    """The reach at which about that many pairs are measured, going by the points in each cell."""
    keys, _ = _keys(points, radius)
    # Far cells that share a bin only make the guess a little cautious.
    crowding = np.bincount(keys % (8 * len(keys) + 1))
    looks = (crowding @ crowding - len(keys)) * 3 ** len(points) / 2
    return radius * min(budget / max(looks, 1), 1) ** (1 / len(points))


class _Grid:
    def __init__(self, points: Floats, radius: float) -> None:
        keys, sizes = _keys(points, radius)
        *strides, total = accumulate(sizes, mul, initial=1)
        self._radius, self._order = radius, _sorting(keys)
        self._points, keys = gather(points, self._order), gather(keys, self._order)

        # Three cells side by side are one run of keys. Half of the runs finds each pair once.
        steps = product(*((-1, 0, 1) if size > 3 else (0,) for size in sizes[:0:-1]))
        shifts = [sum(map(mul, step, strides[:0:-1])) for step in steps]
        middles = keys + np.array([shift for shift in shifts if shift >= 0])[:, None]
        if total < 64 * len(keys):
            before = np.bincount(keys + 1, minlength=total + 1).cumsum()
            self._starts, ends = gather(before, middles - 1), gather(before, middles + 2)
        else:  # A far stray must not inflate the table.
            self._starts, ends = keys.searchsorted(middles - 1), keys.searchsorted(middles + 2)
        self._starts[0] = np.arange(1, len(keys) + 1)
        self._counts = ends - self._starts
        self.looks = int(self._counts.sum())

    def pairs(self, cap: int | None) -> Pairs:
        counts = (self._counts if cap is None else np.minimum(self._counts, cap)).ravel()
        owners = np.tile(np.arange(len(self._order)), len(self._counts))
        stops = counts.cumsum()
        skips = self._starts.ravel() - stops + counts
        cuts, found = stops.searchsorted(np.arange(_BATCH, stops[-1], _BATCH)).tolist(), []
        for begin, end in pairwise([0, *cuts, len(counts)]):
            run, done = (
                np.arange(begin, end).repeat(counts[begin:end]),
                stops[begin] - counts[begin],
            )
            first, second = (
                gather(owners, run),
                gather(skips, run) + np.arange(done, done + len(run)),
            )
            offset = gather(self._points, second)
            offset -= gather(self._points, first)
            found.append(Pairs(first, second, offset).only(inner(offset, offset) < self._radius**2))
        pairs = _joined(found)
        return Pairs(
            gather(self._order, pairs.first), gather(self._order, pairs.second), pairs.offset
        )


def _joined(batches: list[Pairs]) -> Pairs:
    return Pairs(*(np.concatenate(each, -1) for each in zip(*batches, strict=True)))


def pairs_within(points: Floats, radius: float, cap: int | None = None) -> tuple[Ints, Ints]:
    """Each pair of points (n, 3) closer than `radius`, once, as two index arrays.

    With `cap`, a point looks at no more than that many others in each of five runs of cells,
    which bounds the cost of a dense clump.
    """
    return _Grid(np.ascontiguousarray(points.T), radius).pairs(cap)[:2]


def close_pairs(points: Floats, radius: float, least: float, cap: int) -> Pairs:
    """The pairs within `radius`, or where points are dense, within as much of it as is cheap.

    The reach never falls below `least`, and from there on `cap` bounds the cost. Points that the
    shorter reach leaves nearly alone are searched again, among themselves.
    """
    axes, count = points.shape
    budget = max(_LOOKS[axes] * count, _FREE_LOOKS)
    reach = max(_affordable(points, radius, budget), least) if count**2 > 2 * budget else radius
    grid = _Grid(points, reach)
    while grid.looks > 1.5 * budget and reach > least:
        reach = max(reach * (budget / grid.looks) ** (1 / axes), least)
        grid = _Grid(points, reach)
    pairs = grid.pairs(cap if grid.looks > 1.5 * budget else None)
    if reach > 0.7 * radius:
        return pairs
    lonely = np.flatnonzero(np.bincount(np.concatenate(pairs[:2]), minlength=count) < 2)
    if not 1 < len(lonely) < count / 2:
        return pairs
    far = close_pairs(gather(points, lonely), radius, least, cap)
    far = far.only(inner(far.offset, far.offset) >= reach**2)
    return _joined([pairs, Pairs(lonely[far.first], lonely[far.second], far.offset)])


def nearest_around(pairs: Pairs, count: int, heeded: tuple[Bools, Bools]) -> Ints:
    """(8, count): each point's nearest partner in each octant, or eighth of a circle; or itself.

    `heeded` says for each pair whether the first counts the second, and the second the first.
    """
    x, y, *z = pairs.offset
    third, opposite = (z[0] > 0, 7) if z else (np.abs(x) > np.abs(y), 3)
    sector = (x > 0).view(np.uint8) + 2 * (y > 0).view(np.uint8) + 4 * third.view(np.uint8)
    # Positive floats sort as their bits do, so one minimum finds both the distance and its owner.
    squares = inner(pairs.offset, pairs.offset).astype(np.float32, copy=False)
    rank = squares.view(np.int32).astype(np.int64) << 32
    table = np.tile(np.arange(count) | (2**31 - 1) << 32, SECTORS + 1)
    for own, other, way, counts in (
        (pairs.first, pairs.second, sector, heeded[0]),
        (pairs.second, pairs.first, sector ^ opposite, heeded[1]),
    ):
        row = (way + 1) * counts  # Those not heeded go to a row that is thrown away.
        np.minimum.at(table, row.astype(np.int64) * count + own, rank | other)
    return table[count:].reshape(SECTORS, count) & 2**32 - 1
