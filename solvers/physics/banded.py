"""A banded solver for linear systems of bodies that are each coupled to only a few others."""

from typing import Any

import numpy as np

from ..math.arrays import Bools, Floats, Ints

TILE, LAST = 48, 96
"""The number of unknowns that are eliminated together, and the most that are left for the end.

For larger blocks LAPACK starts threads, which costs far more than it saves.
"""
_SIX = np.arange(6)


class Band:
    """Solves symmetric systems with six unknowns for each free body.

    The bodies are ordered so that coupled ones are close (Cuthill and McKee 1969). The matrix is
    then a narrow band, so a rope or a wall costs in proportion to its length.
    """

    def __init__(self, free: Bools, pairs: Ints) -> None:
        """`free` (bodies,) says which are solved for, and `pairs` (m, 2) which may be coupled."""
        linked = np.zeros((len(free),) * 2, bool)
        linked[pairs[:, 0], pairs[:, 1]] = True
        pairs = np.argwhere(linked & free & free[:, None])
        self.order, self.island = _breadth_first(free, pairs)
        """The free bodies in solving order, and for every body a label of its connected island."""
        self._rank = np.full(len(free), -1)
        self._rank[self.order] = np.arange(len(self.order))
        self._size = size = 6 * len(self.order)
        ranks = 6 * np.sort(self._rank[pairs], 1)
        stops = np.arange(TILE, size + TILE, TILE)
        np.maximum.at(stops, ranks[:, 0] // TILE, ranks[:, 1] + 6)
        stops = np.minimum(np.maximum.accumulate(stops), size)
        self._tiles = list(zip(range(0, size - LAST, TILE), stops.tolist(), strict=False))
        # Rows overlap in storage where they hold only zeros.
        widest = max((stop - start for start, stop in self._tiles), default=0)
        self._stride = min(2 * max(widest, LAST), size)
        self._diagonal = np.arange(size) * (self._stride + 1)

    def couple(self, ends: Ints) -> Ints:
        """Set the pairs of bodies (m, 2) whose blocks `solve` takes. Returns each pair's island."""
        ranks = self._rank.take(ends)
        rows = (6 * ranks[..., None] + _SIX).reshape(-1, 12)
        # Entries of a body that is not free are summed past the end, and never read.
        past = self._size * (self._stride + 1)
        rows = np.where(rows < 0, past, rows)
        self._rows = np.minimum(rows, self._size).ravel()
        self._cells = np.minimum((rows * self._stride)[:, :, None] + rows[:, None], past).ravel()
        return self.island[self.order[ranks.max(1)]]

    def solve(self, diagonal: Floats, blocks: Floats, loads: Floats) -> Floats:
        """The solution (bodies, 6), which is zero for bodies that are not free.

        The matrix is the sum of `diagonal` (bodies, 6) and the pairs' `blocks` (m, 12, 12). The
        right-hand side is the sum of the pairs' `loads` (m, 12).
        """
        size, stride = self._size, self._stride
        cells: Any = np.bincount(self._cells, blocks.ravel(), size * (stride + 1))
        cells[self._diagonal] += diagonal.take(self.order, 0).ravel()
        right: Any = np.bincount(self._rows, loads.ravel(), size)[:size]

        def square(start: int, stop: int) -> Floats:
            side = stop - start
            return cells[start * (stride + 1) :][: side * stride].reshape(side, stride)[:, :side]

        eliminated = []
        for start, stop in self._tiles:
            matrix, rhs = square(start, stop), right[start:stop]
            upper = matrix[:TILE, TILE:]
            both = np.linalg.solve(matrix[:TILE, :TILE], np.column_stack([upper, rhs[:TILE]]))
            for row in range(TILE, stop - start, TILE):
                # The matrix is symmetric, so only its upper half is updated.
                first = row if start + row + LAST < size else TILE
                update = upper[:, row - TILE : row].T @ both[:, first - TILE :]
                matrix[row : row + TILE, first:] -= update[:, :-1]
                rhs[row : row + TILE] -= update[:, -1]
            eliminated.append((start, stop, both))
        last = TILE * len(self._tiles)
        right[last:] = np.linalg.solve(square(last, size), right[last:])
        for start, stop, both in reversed(eliminated):
            right[start : start + TILE] = both[:, -1] - both[:, :-1] @ right[start + TILE : stop]
        solution = np.zeros(diagonal.shape)
        solution[self.order] = right.reshape(-1, 6)
        return solution


def _breadth_first(free: Bools, pairs: Ints) -> tuple[Ints, Ints]:
    """The free bodies in breadth-first order, and the island label of every body."""
    neighbours: dict[int, list[int]] = {body: [] for body in np.flatnonzero(free).tolist()}
    for first, second in pairs.tolist():
        neighbours[first].append(second)
        neighbours[second].append(first)
    order: list[int] = []
    island, seen = np.arange(len(free)), set()
    for start in sorted(neighbours, key=lambda body: len(neighbours[body])):
        if start not in seen:
            seen.add(start)
            reached = [start]
            for body in reached:
                for other in neighbours[body]:
                    if other not in seen:
                        seen.add(other)
                        reached.append(other)
            island[reached] = start
            order += reached
    return np.array(order, int), island
