"""The exact top of a terrain, for feet, and where its raster is too coarse for them."""

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length, ranges, runs
from ..math.columns import clamp, gather
from .grid import Field, Lattice, distance_to

_EDGE = 1e-6
"""How far outside a triangle a point still counts as on it, in barycentric coordinates."""
_BATCH = 8192
"""Places that are looked up at once: few enough to stay in the processor's cache."""


class TerrainSurface:
    """Triangles (n, 3 corners, 3), sorted into the cells round the nodes of a lattice."""

    def __init__(self, triangles: Floats, lattice: Lattice) -> None:
        self._lattice, (wide, deep) = lattice, lattice.shape
        triangles = _seen_from_above(triangles.astype(float))
        corners = (triangles[..., :2] - lattice.origin[:, 0]) / self._lattice.cell
        weights = np.linalg.inv(np.dstack([corners, np.ones(corners.shape[:2])]))
        heights = weights @ triangles[..., 2:]
        self._planes = np.concatenate([weights, heights], 2).reshape(-1, 12).T.copy()
        """By triangle, the factors of x, y and 1 for its three corners' weights and its height."""

        low = np.maximum(np.rint(corners.min(1)), 0).astype(int)
        spans = (np.minimum(np.rint(corners.max(1)), self._lattice.last.T) + 1 - low).clip(0)
        owner, number = runs(spans.prod(1).astype(int))
        x, y = low[owner].T + np.divmod(number, spans[owner, 1].astype(int))
        touches = np.ones(len(owner), bool)
        for along_x, along_y, constant in weights.T:
            reach = (np.abs(along_x) + np.abs(along_y)) / 2 + constant
            touches &= along_x[owner] * x + along_y[owner] * y + reach[owner] > -_EDGE
        cells = (x * deep + y)[touches]
        self._members = owner[touches][cells.argsort(kind="stable")]
        self._counts = np.bincount(cells, minlength=wide * deep)
        self._starts = self._counts.cumsum() - self._counts
        # Most cells have one triangle, or several in one plane, and need no search.
        some = np.flatnonzero(self._counts)
        planes = self._planes[3::4].take(self._members, 1)
        low, high = (
            each.reduceat(planes, self._starts[some], 1) for each in (np.minimum, np.maximum)
        )
        self._cell_planes = np.full((3, wide * deep), np.nan)
        self._cell_planes[:, some] = np.where(
            (high - low).max(0) < 1e-6 * lattice.cell, low, np.nan
        )

    def heights(self, x: Floats, y: Floats) -> Floats:
        """The highest surface over each place, or NaN."""
        found, places = np.empty(x.size), (x.reshape(-1), y.reshape(-1))
        for start in range(0, x.size, _BATCH):
            own = slice(start, start + _BATCH)
            found[own] = self._heights(
                self._lattice.steps(np.array([each[own] for each in places]))
            )
        return found.reshape(x.shape)

    def _heights(self, steps: Floats) -> Floats:
        x, y = np.rint(clamp(steps, 0, self._lattice.last.astype(float)))
        cell = (x * self._lattice.shape[1] + y).astype(int)
        along_x, along_y, constant = gather(self._cell_planes, cell)
        found = along_x * steps[0] + along_y * steps[1] + constant
        mixed = np.flatnonzero(np.isnan(found))
        found[mixed] = self._searched(gather(steps, mixed), cell[mixed])
        return found

    def _searched(self, steps: Floats, cell: Ints) -> Floats:
        counts = self._counts[cell]
        planes = gather(self._planes, self._members[ranges(self._starts[cell], counts)])
        x, y = steps.repeat(counts, 1)
        values = planes[:4] * x
        values += planes[4:8] * y
        values += planes[8:]
        inside = np.flatnonzero(np.minimum(np.minimum(*values[:2]), values[2]) > -_EDGE)
        found = np.full(len(cell), -np.inf)
        np.maximum.at(found, np.arange(len(cell)).repeat(counts)[inside], values[3, inside])
        return np.where(np.isinf(found), np.nan, found)


def _doubled_areas(triangles: Floats) -> Floats:
    """Of the triangles as they are seen from above."""
    (x, y), (other_x, other_y) = (triangles[:, 1:, :2] - triangles[:, :1, :2]).transpose(1, 2, 0)
    return np.abs(x * other_y - y * other_x)


def _longest_sides(triangles: Floats) -> Floats:
    return length(triangles - np.roll(triangles, 1, 1)).max(1)


def _seen_from_above(triangles: Floats) -> Floats:
    """Without the upright ones."""
    return triangles[_doubled_areas(triangles) > 1e-5 * _longest_sides(triangles) ** 2]


def uneven(heights: Field, triangles: Floats, reach: float, tolerance: float) -> Bools:
    """The nodes within `reach` of which the terrain is further than `tolerance` from a plane."""
    far = max(round(reach / heights.lattice.cell), 1)
    found = _under_fine_detail(heights, triangles, tolerance)
    for step in {1, far}:
        for values, marks in ((heights.values, found), (heights.values.T, found.T)):
            bend = (values[2 * step :] + values[: -2 * step]) / 2 - values[step:-step]
            marks[step:-step] |= np.abs(bend) > tolerance * max(heights.lattice.cell / reach, 1)
    return distance_to(found, far + 1) <= far


def _under_fine_detail(heights: Field, triangles: Floats, tolerance: float) -> Bools:
    """The nodes at which the raster misses the edge of a narrow triangle, such as a step's."""
    lattice = heights.lattice
    narrow = triangles[_doubled_areas(triangles) < 2 * lattice.cell * _longest_sides(triangles)]
    starts, spans = (each.reshape(-1, 3) for each in (narrow, np.roll(narrow, 1, 1) - narrow))
    counts = np.clip(length(spans[:, :2]) / lattice.cell, 1, sum(lattice.shape)).astype(int)
    edge, number = runs(counts)
    points = (starts[edge] + spans[edge] * (number / counts[edge])[:, None]).T
    nodes = np.array(lattice.nearest(points))
    is_inside = (np.abs(lattice.steps(points) - nodes) < 1).all(0)
    is_missed = (np.abs(heights.at(points) - points[2]) > tolerance) & is_inside
    found = np.zeros(lattice.shape, bool)
    found[tuple(nodes[:, is_missed])] = True
    return found
