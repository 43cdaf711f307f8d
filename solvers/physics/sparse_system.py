"""A direct solver for linear systems of bodies that are each coupled to only a few others.

It is Gaussian elimination in the order of multiple minimum degree (Liu 1985). Each round eliminates
many bodies that are not coupled to each other, as one batch, so even a heap takes few rounds.
The core that is left, where bodies are packed tightly, is solved as a band.
"""

from typing import Any

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.topology import components

DENSE_BODIES = 16
"""This many bodies are solved in one call. For more, LAPACK starts threads, which costs more than
it saves."""
TILE = 8
"""The bodies of the core that are eliminated together."""
MIN_ROUND, MAX_NEIGHBOURS = 3, 8
"""A round with fewer bodies, or with more neighbours to each, would be slower than the band."""
_SIX = np.arange(6)


class SparseSystem:
    """Solves symmetric systems with six unknowns for each free body.

    Each body has six rows in one flat array. They hold the right-hand side, and then a block for
    the body itself and for each neighbour that is left when it is eliminated.
    """

    def __init__(self, free: Bools, pairs: Ints) -> None:
        """`free` (bodies,) says which are solved for, and `pairs` (m, 2) which may be coupled."""
        self._free = free
        self.island = components(len(free), *pairs[free[pairs].all(1)].T)
        """For every body, a label of its connected island."""
        self._columns: Any = None
        self._coupled = np.zeros((0, 2), int)
        """The pairs that `solve` has been given so far."""
        self._pair_numbers = np.full((len(free), len(free)), -1, np.int32)

    def island_of(self, ends: Ints) -> Ints:
        """The island of each pair of bodies (m, 2), of which at least one is free."""
        return self.island[np.where(self._free[ends[:, 0]], ends[:, 0], ends[:, 1])]

    def solve(self, diagonal: Floats, ends: Ints, blocks: Floats) -> Floats:
        """The solution (bodies, 6), which is zero for bodies that are not free.

        `ends` (k, 2) are pairs of bodies, and `blocks` (k, 12, 13) has the part of each in the
        right-hand side and then in the matrix. `diagonal` (bodies, 6) is added to the matrix.
        """
        pairs = self._pair_numbers[ends[:, 0], ends[:, 1]]
        if self._columns is None or (pairs < 0).any():
            self._couple(ends[pairs < 0])
            pairs = self._pair_numbers[ends[:, 0], ends[:, 1]]
        cells = np.zeros(self._size + 1)
        cells[self._diagonal_cells] = diagonal[self._free]
        np.add.at(cells, self._pair_cells.take(pairs, 0).ravel(), blocks.ravel())
        eliminated = []
        for fronts, neighbour_cells in self._rounds:
            rows = self._rows(cells, fronts[:, 0])
            coupling = rows[..., 7:]
            reduced = np.linalg.solve(rows[..., 1:7], np.concatenate([rows[..., :1], coupling], 2))
            np.subtract.at(cells, neighbour_cells, (coupling.swapaxes(1, 2) @ reduced).ravel())
            eliminated.append((fronts, reduced))
        solution = np.zeros((len(diagonal) + 1, 6))
        rows = self._rows(cells, self._core).reshape(6 * len(self._core), -1)
        solution[self._core] = _solve_banded(rows, self._stops).reshape(-1, 6)
        for fronts, reduced in reversed(eliminated):
            known = solution.take(fronts[:, 1:], 0).reshape(len(fronts), -1, 1)
            solution[fronts[:, 0]] = reduced[..., 0] - (reduced[..., 1:] @ known)[..., 0]
        return solution[:-1]

    def _couple(self, ends: Ints) -> None:
        """Find cells for more pairs (m, 2), in a new layout if the present one has none for some.

        Only pairs that push on each other get any. Boxes that stand side by side are then solved
        as separate columns, at a cost that is linear in their number.
        """
        count = len(self._free)
        new = np.column_stack(np.divmod(np.unique(ends @ (count, 1)), count))
        self._pair_numbers[new[:, 0], new[:, 1]] = len(self._coupled) + np.arange(len(new))
        self._coupled = np.concatenate([self._coupled, new])
        first, second = self._coupled[self._free[self._coupled].all(1)].T
        if (
            self._columns is None
            or not (self._columns[first, second] + self._columns[second, first]).all()
        ):
            self._lay_out(*_elimination_order(self._free, first, second))
        self._pair_cells = self._cells(self._coupled).reshape(-1, 12 * 13)

    def _lay_out(self, rounds: list[Ints], core: Ints, stops: Ints) -> None:
        """Give each body its rows, for the result of `_elimination_order`."""
        count = len(self._free) + 1
        self._core, self._stops, self._size = core, 6 * stops.repeat(6), 0
        self._row_starts, self._widths = np.zeros((count, 6), int), np.zeros(count, int)
        self._columns = np.zeros((count, count), np.int32)
        """Where the block of each body starts in the rows of each, or 0 if they have none."""
        for bodies, fronts in [*((each[:, 0], each) for each in rounds), (core, core[None])]:
            width = 1 + 6 * fronts.shape[1]
            starts = self._size + width * np.arange(6 * len(bodies))
            self._row_starts[bodies], self._widths[bodies] = starts.reshape(-1, 6), width
            self._columns[bodies[:, None], fronts] = np.arange(1, width, 6)
            self._size += width * len(starts)
        self._columns[:, -1] = 0
        in_band = np.arange(len(core)) < stops[:, None]
        self._columns[core[:, None], core] *= in_band & in_band.T
        self._row_starts[self._widths == 0] = self._size
        free = np.flatnonzero(self._free)
        self._diagonal_cells = self._row_starts[free] + self._columns[free, free, None] + _SIX
        self._rounds = [(fronts, self._cells(fronts[:, 1:])) for fronts in rounds]

    def _cells(self, groups: Ints) -> Ints:
        """The cell of each entry of blocks (m, 6k, 1 + 6k) that couple `groups` (m, k) of bodies.

        Entries that are not stored, such as the lower half's, go to a spare cell at the end.
        """
        count, bodies = groups.shape
        firsts = self._columns[groups[:, :, None], groups[:, None]]
        columns = np.zeros((count, bodies, 1, 1 + 6 * bodies), int)
        stored = np.where(firsts, firsts, self._size)[..., None] + _SIX
        columns[:, :, 0, 1:] = stored.reshape(count, bodies, 6 * bodies)
        return np.minimum(self._row_starts.take(groups, 0)[..., None] + columns, self._size).ravel()

    def _rows(self, cells: Floats, bodies: Ints) -> Floats:
        """A view (bodies, 6, width) of the rows of one round's bodies."""
        start, width = self._row_starts[bodies[0], 0], self._widths[bodies[0]]
        return cells[start : start + 6 * len(bodies) * width].reshape(-1, 6, width)


def _elimination_order(free: Bools, first: Ints, second: Ints) -> tuple[list[Ints], Ints, Ints]:
    """The rounds of elimination for the coupled pairs, and `_banded` of the bodies that are left.

    A round has a row for each of its bodies: the body and then its neighbours, padded with -1.
    """
    neighbours: dict[int, set[int]] = {body: set() for body in np.flatnonzero(free).tolist()}
    for one, other in set(zip(first.tolist(), second.tolist(), strict=True)):
        neighbours[one].add(other)
        neighbours[other].add(one)
    rounds = []
    while len(neighbours) > DENSE_BODIES:
        by_degree = sorted(neighbours, key=lambda body: len(neighbours[body]))
        most = len(neighbours[by_degree[len(by_degree) // 2]])
        chosen, adjacent = [], set()
        for body in by_degree[:-1]:
            if body not in adjacent and len(neighbours[body]) <= most:
                chosen.append(body)
                adjacent |= neighbours[body]
        if len(chosen) < MIN_ROUND or most > MAX_NEIGHBOURS:
            break
        fronts = []
        for body in chosen:
            around = neighbours.pop(body)
            for other in around:
                neighbours[other] |= around
                neighbours[other] -= {body, other}
            fronts.append([body, *sorted(around), *[-1] * (most - len(around))])
        rounds.append(np.array(fronts))
    return rounds, *_banded(neighbours)


def _banded(neighbours: dict[int, set[int]]) -> tuple[Ints, Ints]:
    """The bodies in an order that keeps coupled ones close (Cuthill and McKee 1969), and for each
    the end of the band in its tile's rows."""
    ranks: dict[int, int] = {}
    for start in sorted(neighbours, key=lambda body: len(neighbours[body])):
        if start not in ranks:
            ranks[start], reached = len(ranks), [start]
            for body in reached:
                for other in sorted(neighbours[body].difference(ranks)):
                    ranks[other] = len(ranks)
                    reached.append(other)
    count = len(ranks)
    farthest = [max(map(ranks.__getitem__, (body, *neighbours[body]))) for body in ranks]
    tiles = np.arange(count) // TILE
    stops = np.maximum.accumulate(farthest)[np.minimum(TILE * tiles + TILE, count) - 1] + 1
    return np.array(list(ranks)), np.where(TILE * tiles < count - DENSE_BODIES, stops, count)


def _solve_banded(rows: Floats, stops: Ints) -> Floats:
    """Solve a symmetric system (n, 1 + n), whose first column is the right-hand side, in place.

    The band of row i ends at the column `stops[i]` of the matrix.
    """
    right, matrix, size = rows[:, 0], rows[:, 1:], 6 * TILE
    eliminated = []
    for start in range(0, len(rows) - 6 * DENSE_BODIES, size):
        own, later = slice(start, start + size), slice(start + size, stops[start])
        coupling = matrix[own, later]
        reduced = np.linalg.solve(matrix[own, own], np.column_stack([right[own], coupling]))
        update = coupling.T @ reduced
        right[later] -= update[:, 0]
        matrix[later, later] -= update[:, 1:]
        eliminated.append((own, later, reduced))
    last = slice(size * len(eliminated), None)
    right[last] = np.linalg.solve(matrix[last, last], right[last])
    for own, later, reduced in reversed(eliminated):
        right[own] = reduced[:, 0] - reduced[:, 1:] @ right[later]
    return right
