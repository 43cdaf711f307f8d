"""Rasterises triangles into grids of heights, of blocked nodes and of signed distances."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import dot, gather
from ..math.raster import DepthBuffer, Projected
from .grid import Field, Lattice, distance_to, flooded

MAX_NODES = 600_000
MAX_REACH = 24
"""In cells: how far from an obstacle its distance is known."""
_LEVELS = 2**30
_KNEE = 0.15
"""The fraction of its height that a walker steps over."""


@dataclass(frozen=True)
class AgentShape:
    """The agents' size and abilities, as far as rasterising needs them."""

    flies: bool
    radius: float
    height: float
    foresight: float
    """How far ahead it must see an obstacle."""
    steepest: float
    """The slope that a walker can climb, in radians."""
    smallest: float = 1
    """The radius of the smallest character, as a fraction of `radius`."""

    @property
    def axes(self) -> int:
        return 3 if self.flies else 2

    @property
    def cell(self) -> float:
        """The finest cell size that is of any use."""
        return self.smallest * self.radius * (1 if self.flies else 0.5)


def altitudes(lattice: Lattice) -> Floats:
    return lattice.origin[2] + lattice.cell * np.arange(lattice.shape[2])


def blocked(obstacles: Floats, lattice: Lattice, ground: Floats | None, body: AgentShape) -> Bools:
    """The nodes that the triangles block: for walkers at heights `ground`, or else for fliers."""
    roofs = tops(obstacles, lattice)
    if ground is None:
        return _solid(obstacles, _Zone(lattice), ~(roofs[..., None] >= altitudes(lattice)))
    knee = ground + _KNEE * body.height
    band = knee, knee + max((1 - _KNEE) * body.height, lattice.cell)
    return _solid(obstacles, _Zone(lattice, band), ~(roofs >= knee))


def tops(triangles: Floats, lattice: Lattice) -> Floats:
    """The highest surface over each node of the lattice's first two axes; NaN if there is none."""
    wide, deep = lattice.shape[:2]
    if not len(triangles):
        return np.full((wide, deep), np.nan, np.float32)
    low = triangles[..., 2].min() - lattice.cell
    rise = triangles[..., 2].max() + lattice.cell - low
    # An orthographic view from above, with a pixel for each node. Its rows run down.
    corner = np.append(lattice.origin[:2, 0] - lattice.cell / 2, low)
    shares = ((triangles - corner) / (wide * lattice.cell, deep * lattice.cell, rise)).T
    view = np.array([[2, 0, 0, -1], [0, -2, 0, 1], [0, 0, -2, 1], [0, 0, 0, 1.0]])
    buffer = DepthBuffer(Projected.of(shares, view, (wide, deep)))
    buffer.draw(np.arange(len(triangles)))

    def height(owners: Ints, weights: Floats) -> Ints:
        return ((shares[2].take(owners, 1) * weights).sum(0) * _LEVELS).astype(np.int32)

    levels = buffer.shaded(height, 1).T
    return np.where(levels < 0, np.nan, low + levels * (rise / _LEVELS)).astype(np.float32, "C")


class _Zone:
    """The space in which a surface blocks a node.

    For walkers it is a band of heights above each.
    """

    def __init__(self, lattice: Lattice, band: tuple[Floats, Floats] | None = None) -> None:
        self.lattice, self._band = lattice, band
        self._steepest = (
            max(np.abs(np.diff(band[0], axis=axis)).max() for axis in (0, 1)) if band else 0
        )

    def may_meet(self, least: Floats, most: Floats) -> Bools:
        """Which boxes, given by their corners (3, n), may reach into the zone.

        Exact for a point.
        """
        low, high = self.lattice.steps(least), self.lattice.steps(most)
        meets: Any = ((high >= -0.5) & (low <= self.lattice.last + 0.5)).all(0)
        if self._band:
            nodes, rise = self.lattice.nearest(least), self._steepest * np.ceil(high - low).sum(0)
            meets &= (most[2] >= self._band[0][nodes] - rise) & (
                least[2] <= self._band[1][nodes] + rise
            )
        return meets


def _solid(triangles: Floats, zone: _Zone, outdoors: Bools) -> Bools:
    """The nodes on the surfaces, and those that they seal off from the open sky.

    That needs no normals, and no closed mesh.
    """
    shell = np.zeros(zone.lattice.shape, bool)
    for points in _spread(triangles, 0.8 * zone.lattice.cell, zone):
        shell[zone.lattice.nearest(points.compress(zone.may_meet(points, points), 1))] = True
    return ~flooded(~shell, outdoors) if shell.any() and outdoors.any() else shell


def _spread(triangles: Floats, spacing: float, zone: _Zone) -> Iterator[Floats]:
    """Points (3, n) all over the triangles in the zone, by halving their longest sides."""
    a, b, c = np.ascontiguousarray(triangles.transpose(1, 2, 0), np.float32)
    points = np.hstack([a, b, c])
    while points.size:
        yield points
        ab, bc, ca = (dot(side, side) for side in (a - b, b - c, c - a))
        longest = np.maximum(np.maximum(ab, bc), ca)
        least, most = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        (wanted,) = ((longest > spacing**2) & zone.may_meet(least, most)).nonzero()
        first = np.where(ab == longest, 0, np.where(bc == longest, 1, 2))[wanted]
        corners = np.hstack([a, b, c])
        a, b, c = (gather(corners, (first + turn) * len(ab) + wanted) for turn in range(3))
        points = (a + b) / 2
        a, b, c = np.hstack([a, points]), np.hstack([points, b]), np.hstack([c, c])


def distances(solid: Bools, lattice: Lattice, reach: int, depth: int) -> Field:
    """The signed distance from the solid nodes.

    It is known for `reach` cells outside them, and for `depth` cells inside.
    """
    cells = np.where(solid, 0.5 - distance_to(~solid, depth), distance_to(solid, reach) - 0.5)
    return Field(lattice, (cells * lattice.cell).astype(np.float32))
