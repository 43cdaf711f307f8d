"""A closed, smooth surface round a body part, as its radius in every direction from a centre."""

from dataclasses import dataclass

import numpy as np

from ...math.arrays import TINY, Floats, length, unit
from ...skin import radial_map

ROWS, COLUMNS = 12, 20
ALONG_A_TUBE = 0.25
"""The ends of a thigh or a skirt are no way out of it, so normals have this share of their lean."""


@dataclass(frozen=True)
class StarShape:
    """Its unit space has the part's box from -1 to 1, so a direction is one place on any body."""

    axes: Floats
    """(3, 3): those of the box as columns, in the reference pose."""
    centre: Floats
    extents: Floats
    radii: Floats
    """(rows, columns), in the unit space."""
    is_tube: bool

    @classmethod
    def around(cls, points: Floats, axes: Floats, is_tube: bool) -> "StarShape":
        """Only the outermost points count. Openings are closed smoothly from their rims."""
        low, high = np.percentile(points @ axes, (1, 99), axis=0)
        extents = np.maximum(high - low, 0.1 * (high - low).max()) / 2
        radius, row, column = _coordinates((points @ axes - (low + high) / 2) / extents)
        known = np.zeros((ROWS, COLUMNS))
        np.maximum.at(known, (row.astype(int), column.astype(int)), radius)
        radii = np.where(known > 0, known, known[known > 0].mean())
        for _ in range(ROWS):
            padded = _padded(radii)
            mean = (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]) / 4
            radii = np.where(known > 0, np.maximum(known, (known + 2 * mean) / 3), mean)
        return cls(axes, axes @ (low + high) / 2, extents, _padded(radii), is_tube)

    @property
    def reach(self) -> float:
        """No point of it is farther from its centre."""
        return float(self.radii.max() * self.extents.max())

    def to_unit(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.axes / self.extents

    def _radius(self, places: Floats) -> Floats:
        _, row, column = _coordinates(places)
        (down, top), (right, left) = np.modf(row + 0.5), np.modf(column + 0.5)
        first = (top * (COLUMNS + 2) + left).astype(int)
        a, b, c, d = (self.radii.take(first + step) for step in (0, 1, COLUMNS + 2, COLUMNS + 3))
        near = a + (b - a) * right
        return near + (c + (d - c) * right - near) * down

    def gaps(self, points: Floats) -> tuple[Floats, Floats]:
        """How far points (..., n, 3) are outside the surface, and the directions that lead out."""
        places = self.to_unit(points)
        radius, slope = length(places), places / self.extents
        gaps = (radius - self._radius(places)) * radius / (length(slope) + TINY)
        return gaps, unit(slope * (1, 1, ALONG_A_TUBE if self.is_tube else 1)) @ self.axes.T

    def surface(self, places: Floats) -> Floats:
        """The points of the surface that lie toward places of the unit space."""
        on_surface = unit(places) * self._radius(places)[..., None]
        return self.centre + (on_surface * self.extents) @ self.axes.T


def _coordinates(places: Floats) -> tuple[Floats, Floats, Floats]:
    return radial_map.coordinates(np.moveaxis(places, -1, 0) + 1e-9, ROWS, COLUMNS)


def _padded(radii: Floats) -> Floats:
    return np.pad(np.pad(radii, ((1, 1), (0, 0)), "edge"), ((0, 0), (1, 1)), "wrap")
