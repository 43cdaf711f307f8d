"""The outer surface of a body part, as its distance from the part's centre in every direction.

Only the outermost surface counts, so the mesh may be open, layered, double-sided or inside out.
Directions are taken in a space that is scaled to make the part about as long as it is wide.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import ONE, SMALL, gather, norm
from .samples import SPACING

CELL = 1.3 * SPACING
"""The side of a cell on the surface. Smaller cells would be left empty between samples."""


@dataclass(frozen=True)
class RadialGrid:
    """A part's scaled space, and a grid of directions in it: rows along Z, and columns round it."""

    matrix: Floats
    """(4, 4), from the rest pose to the scaled space."""
    rows: int
    columns: int

    @classmethod
    def around(cls, points: Floats) -> "RadialGrid":
        """The grid for a part's samples (n, 3) at rest. Z is their longest principal axis."""
        axes = np.linalg.eigh(np.cov(points.T))[1]
        low, high = (points @ axes).min(0), (points @ axes).max(0)
        radii = np.maximum((high - low) / 2, SPACING)
        matrix = np.eye(4)
        matrix[:3] = np.c_[axes.T, -(low + high) / 2] / radii[:, None]
        return cls(matrix, ceil(2.4 * radii[2] / CELL), ceil(np.pi * radii[:2].sum() / CELL))

    def coordinates(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """The radius, fractional row and fractional column of scaled points (3, ...)."""
        radius = norm(points)
        row = (points[2] / radius + 1) * (0.4999 * self.rows)
        # The distance round a diamond, from -2 to 2, serves for the angle and is much quicker.
        x, y = points[0], points[1]
        around = np.copysign(ONE - x / (np.abs(x) + np.abs(y) + SMALL), y)
        return radius, row, (around + 2) * (0.24999 * self.columns)


class RadialMap:
    """A part's surface on each of a number of frames."""

    def __init__(self, grid: RadialGrid, points: Floats) -> None:
        """`points` (frames, 3, n) are the part's posed samples, in its scaled space."""
        self._grid, rows, columns = grid, grid.rows, grid.columns
        radius, row, column = grid.coordinates(points.swapaxes(0, 1))
        cell = row.astype(np.int32) * columns + column.astype(np.int32)
        cell += np.arange(len(points), dtype=np.int32)[:, None] * (rows * columns)
        cells = np.zeros(len(points) * rows * columns, np.float32)
        np.maximum.at(cells, cell.ravel(), radius.ravel())
        # Each corner of the grid takes the largest radius of the four cells that meet there.
        table = cells.reshape(-1, rows, columns)
        padded = np.zeros((len(points), rows + 2, columns + 2), np.float32)
        padded[:, 1:-1] = np.concatenate([table[..., -1:], table, table[..., :1]], 2)
        by_row = np.maximum(padded[:, 1:], padded[:, :-1])
        self._radii = np.maximum(by_row[..., 1:], by_row[..., :-1]).ravel()

    def height(self, frames: Ints, points: Floats) -> tuple[Floats, Floats]:
        """How far points (3, ...) are outside the surface on `frames`, and from the centre.

        Both are in the scaled space.
        """
        radius, row, column = self._grid.coordinates(points)
        stride, whole_row, whole_column = self._grid.columns + 1, np.floor(row), np.floor(column)
        first = (whole_row * stride + whole_column).astype(int)
        first += frames * (stride * (self._grid.rows + 1))
        a, b, c, d = (gather(self._radii[step:], first) for step in (0, 1, stride, stride + 1))
        column -= whole_column
        near, far = a + (b - a) * column, c + (d - c) * column
        return radius - (near + (far - near) * (row - whole_row)), radius
