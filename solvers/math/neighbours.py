"""Fixed-radius neighbour search on a sorted uniform grid.

Points are columns, (2 or 3 axes, n), except in `pairs_within`.
"""

from itertools import accumulate, pairwise, product
from operator import mul
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats, Ints, ranges
from .columns import dot, gather

SECTORS = 8
_MAX_CELLS = 2**20
"""The most cells along one axis, so that three cell coordinates fit one 64-bit key."""
_BATCH = 2**15
"""The number of pairs that are tested at once: few enough to stay in the processor's cache."""
_TESTS_PER_POINT = {2: 14, 3: 16}
"""The mean number of distance tests for each point in `close_pairs`, by the number of axes."""
_FREE_TESTS = 8_000
"""This many tests cost next to nothing, so a small crowd is always searched in full."""


class Pairs(NamedTuple):
    """Pairs of points, as two arrays of indices."""

    first: Ints
    second: Ints
    offset: Floats
    """(axes, pairs), from the first to the second."""

    def only(self, wanted: Bools) -> "Pairs":
        (kept,) = wanted.nonzero()
        return Pairs(gather(self.first, kept), gather(self.second, kept), gather(self.offset, kept))


def radix_argsort(keys: Ints) -> Ints:
    """A stable argsort by 16 bits at a time, which numpy does by radix."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    for shift in range(16, int(keys.max(initial=0)).bit_length(), 16):
        order = order[np.argsort((keys[order] >> shift).astype(np.uint16), kind="stable")]
    return order


def cell_keys(points: Floats, radius: float) -> tuple[Ints, list[int]]:
    """The index of each point's cell, and the number of cells along each axis."""
    scaled = (points - points.min(1, keepdims=True)) / radius
    cells = np.minimum(scaled, _MAX_CELLS).astype(np.int64) + 1
    sizes, keys = (cells.max(1) + 2).tolist(), cells[-1]
    for axis, size in zip(cells[-2::-1], sizes[-2::-1], strict=True):
        keys = keys * size + axis
    return keys, sizes


def _radius_for_budget(points: Floats, radius: float, budget: int) -> float:
    """Estimate the search radius, at most `radius`, that needs about `budget` distance tests."""
    keys, _ = cell_keys(points, radius)
    # Distant cells that share a bin only make the estimate a little cautious.
    occupancy = np.bincount(keys % (8 * len(keys) + 1))
    tests = (occupancy @ occupancy - len(keys)) * 3 ** len(points) / 2
    return radius * min(budget / max(tests, 1), 1) ** (1 / len(points))


class _Grid:
    """Points sorted into cells of side `radius`. `tests` is the number of candidate pairs."""

    def __init__(self, points: Floats, radius: float) -> None:
        keys, sizes = cell_keys(points, radius)
        *strides, total = accumulate(sizes, mul, initial=1)
        self._radius, self._order = radius, radix_argsort(keys)
        self._points, keys = gather(points, self._order), gather(keys, self._order)

        # Three cells side by side are one run of keys. Half of the runs finds each pair once.
        steps = product(*((-1, 0, 1) if size > 3 else (0,) for size in sizes[:0:-1]))
        offsets = [sum(map(mul, step, strides[:0:-1])) for step in steps]
        middles = keys + np.array([shift for shift in offsets if shift >= 0])[:, None]
        if total < 64 * len(keys):
            before = np.bincount(keys + 1, minlength=total + 1).cumsum()
            self._starts, ends = gather(before, middles - 1), gather(before, middles + 2)
        else:  # A distant outlier must not inflate the table.
            self._starts, ends = keys.searchsorted(middles - 1), keys.searchsorted(middles + 2)
        self._starts[0] = np.arange(1, len(keys) + 1)
        self._counts = ends - self._starts
        self.tests = int(self._counts.sum())

    def pairs(self, cap: int | None) -> Pairs:
        """The pairs within the radius. Each point tests at most `cap` others in a run of cells."""
        counts = (self._counts if cap is None else np.minimum(self._counts, cap)).ravel()
        owners = np.tile(np.arange(len(self._order)), len(self._counts))
        stops = counts.cumsum()
        skips = self._starts.ravel() - stops + counts
        splits, found = stops.searchsorted(np.arange(_BATCH, stops[-1], _BATCH)).tolist(), []
        for begin, end in pairwise([0, *splits, len(counts)]):
            run = np.arange(begin, end).repeat(counts[begin:end])
            done = stops[begin] - counts[begin]
            first = gather(owners, run)
            second = gather(skips, run) + np.arange(done, done + len(run))
            offset = gather(self._points, second)
            offset -= gather(self._points, first)
            found.append(Pairs(first, second, offset).only(dot(offset, offset) < self._radius**2))
        pairs = concatenated(found)
        return Pairs(
            gather(self._order, pairs.first), gather(self._order, pairs.second), pairs.offset
        )


def concatenated(batches: list[Pairs]) -> Pairs:
    return Pairs(*(np.concatenate(each, -1) for each in zip(*batches, strict=True)))


def pairs_within(points: Floats, radius: float, cap: int | None = None) -> tuple[Ints, Ints]:
    """Each pair of points (n, 3) closer than `radius`, once, as two index arrays.

    With `cap`, a point is tested against at most that many others in each of five runs of cells,
    which bounds the cost of a dense clump.
    """
    return _Grid(np.ascontiguousarray(points.T), radius).pairs(cap)[:2]


def pairs_around(centres: Floats, points: Floats, radius: float, cap: int | None = None) -> Pairs:
    """Each of the centres, as `first`, with each of the points that is within `radius` of it.

    `cap` is as in `pairs_within`.
    """
    keys, sizes = cell_keys(np.hstack([centres, points]), radius)
    own, keys = np.split(keys, [centres.shape[1]])
    order, strides = radix_argsort(keys), np.cumprod(sizes[:-1])
    keys, found = gather(keys, order), []
    for step in product((-1, 0, 1), repeat=len(strides)):
        middles = own + strides @ step
        starts = keys.searchsorted(middles - 1)
        counts = (keys.searchsorted(middles + 2) - starts).clip(0, cap)
        first, second = np.arange(len(own)).repeat(counts), gather(order, ranges(starts, counts))
        offset = gather(points, second) - gather(centres, first)
        found.append(Pairs(first, second, offset).only(dot(offset, offset) < radius**2))
    return concatenated(found)


def counts_in_cells(points: Floats, places: Floats, side: float) -> Ints:
    """For each of the places (2, n), how many of the points are in its cell of a fixed grid.

    The grid repeats every 256 cells.
    """

    def keys(columns: Floats) -> Ints:
        x, y = np.floor(columns / side).astype(np.int64) & 255
        return x << 8 | y

    return gather(np.bincount(keys(points), minlength=1 << 16), keys(places))


def close_pairs(points: Floats, radius: float, min_radius: float, cap: int) -> Pairs:
    """The pairs within `radius`, or within a smaller radius if the points are too dense for that.

    The radius never falls below `min_radius`; from there on, `cap` bounds the cost as it does in
    `pairs_within`. Points that the smaller radius leaves with fewer than two neighbours are
    searched again, among themselves.
    """
    axes, count = points.shape
    budget = max(_TESTS_PER_POINT[axes] * count, _FREE_TESTS)
    search_radius = (
        max(_radius_for_budget(points, radius, budget), min_radius)
        if count**2 > 2 * budget
        else radius
    )
    grid = _Grid(points, search_radius)
    while grid.tests > 1.5 * budget and search_radius > min_radius:
        search_radius = max(search_radius * (budget / grid.tests) ** (1 / axes), min_radius)
        grid = _Grid(points, search_radius)
    pairs = grid.pairs(cap if grid.tests > 1.5 * budget else None)
    if search_radius > 0.7 * radius:
        return pairs
    isolated = np.flatnonzero(np.bincount(np.concatenate(pairs[:2]), minlength=count) < 2)
    if not 1 < len(isolated) < count / 2:
        return pairs
    far = close_pairs(gather(points, isolated), radius, min_radius, cap)
    far = far.only(dot(far.offset, far.offset) >= search_radius**2)
    return concatenated([pairs, Pairs(isolated[far.first], isolated[far.second], far.offset)])


def nearest_around(pairs: Pairs, count: int, counted: tuple[Bools, Bools]) -> Ints:
    """(8, count): each point's nearest neighbour in each octant, or in each eighth of a circle.

    An empty sector holds the point's own index. `counted` says for each pair whether the first
    point counts the second as a neighbour, and whether the second counts the first.
    """
    x, y, *z = pairs.offset
    third, opposite = (z[0] > 0, 7) if z else (np.abs(x) > np.abs(y), 3)
    sector = (x > 0).view(np.uint8) + 2 * (y > 0).view(np.uint8) + 4 * third.view(np.uint8)
    # Positive floats sort as their bits do, so one minimum finds both the distance and its owner.
    squares = dot(pairs.offset, pairs.offset).astype(np.float32, copy=False)
    rank = squares.view(np.int32).astype(np.int64) << 32
    table = np.tile(np.arange(count) | (2**31 - 1) << 32, SECTORS + 1)
    for point, other, direction, counts in (
        (pairs.first, pairs.second, sector, counted[0]),
        (pairs.second, pairs.first, sector ^ opposite, counted[1]),
    ):
        row = (direction + 1) * counts  # Pairs that do not count go to row 0, which is dropped.
        np.minimum.at(table, row.astype(np.int64) * count + point, rank | other)
    return table[count:].reshape(SECTORS, count) & 2**32 - 1
