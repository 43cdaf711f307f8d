"""The outer surface of a body part, as its distance from the part's centre in every direction.

Only the outermost surface counts, so the mesh may be open, layered, double-sided or inside out.
Directions are taken in a space that is scaled to make the part about as long as it is wide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..math.arrays import Floats, Ints, runs
from ..math.columns import ONE, SMALL, gather, norm
from .samples import SPACING

CELL = 1.3 * SPACING
"""The side of a cell on the surface. Smaller cells would be left empty between samples."""
BATCH = 1 << 18
"""The points that go to one call of numpy. Fewer keep threads waiting for the interpreter's lock,
and more do not fit in the processor's cache."""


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


def coordinates(
    points: Floats, rows: Floats | int, columns: Floats | int
) -> tuple[Floats, Floats, Floats]:
    """The radius, fractional row and fractional column of scaled points (3, ..., n).

    `rows` and `columns` are the size of each point's grid.
    """
    (x, y, z), radius = points, norm(points)
    row = z / radius
    row += ONE
    row *= 0.4999 * rows
    # The distance round a diamond, from -2 to 2, serves for the angle and is much quicker.
    around = np.abs(x)
    around += np.abs(y)
    around += SMALL
    np.divide(x, around, out=around)
    np.copysign(np.subtract(ONE, around, out=around), y, out=around)
    around += 2
    around *= 0.24999 * columns
    return radius, row, around


def _mixed(start: Floats, end: Floats, share: Floats) -> Floats:
    """The linear interpolation, which is written to `end`."""
    end -= start
    end *= share
    end += start
    return end


class RadialMaps:
    """The surfaces of several parts on each of a number of frames."""

    def __init__(self, grids: Sequence[RadialGrid], counts: Ints, points: Floats) -> None:
        """`points` (frames, 3, n) are `counts` posed samples of each part, in its scaled space."""
        rows, columns = np.array([(each.rows, each.columns) for each in grids]).T
        # A grid has a border of one cell, so that it can be read without a test of its edges.
        strides, sizes = columns + 2, (rows + 2) * (columns + 2)
        self._starts, self._size = sizes.cumsum() - sizes, int(sizes.sum())
        self._shapes = np.array([rows, columns, strides], np.float32)
        shapes, inner = self._shapes.repeat(counts, 1), (self._starts + strides + 1).repeat(counts)
        cells, step = np.zeros((len(points), self._size), np.float32), BATCH // len(inner) + 1
        for frame in range(0, len(points), step):
            batch = points[frame : frame + step].swapaxes(0, 1)
            radius, row, column = coordinates(batch, *shapes[:2])
            cell = (np.floor(row) * shapes[2] + np.floor(column)).astype(np.intp)
            cell += inner + np.arange(frame, frame + len(cell))[:, None] * self._size
            np.maximum.at(cells.reshape(-1), cell.ravel(), radius.ravel())

        # The columns go all the way round, so the first and the last are neighbours.
        part, row_of_part = runs(rows + 2)
        left = self._starts[part] + row_of_part * strides[part]
        right = left + columns[part] + 1
        cells[:, left], cells[:, right] = cells[:, right - 1], cells[:, left + 1]
        # Each corner of the grid takes the largest radius of the four cells that meet there.
        by_row = np.maximum(cells[:, :-1], cells[:, 1:])
        for start, stride, stop in zip(self._starts, strides, sizes.cumsum() - 1, strict=True):
            above, below = slice(start, stop - stride), slice(start + stride, stop)
            np.maximum(by_row[:, above], by_row[:, below], out=cells[:, above])
        self._radii = cells.ravel()

    def heights(self, frames: Ints, parts: Ints, points: Floats) -> tuple[Floats, Floats]:
        """How far points (3, k, m) are outside the surface of their part, and from its centre.

        `frames` and `parts` are (m,). The points and the results are in each part's scaled space.
        """
        rows, columns, stride = gather(self._shapes, parts)
        radius, row, column = coordinates(points, rows, columns)
        whole_row, whole_column = np.floor(row), np.floor(column)
        row -= whole_row
        column -= whole_column
        whole_row *= stride
        whole_row += whole_column
        corner = whole_row.astype(np.intp)
        corner += self._starts[parts] + frames * self._size
        near = _mixed(gather(self._radii, corner), gather(self._radii[1:], corner), column)
        corner += stride.astype(np.intp)
        far = _mixed(gather(self._radii, corner), gather(self._radii[1:], corner), column)
        return np.subtract(radius, _mixed(near, far, row), out=far), radius
