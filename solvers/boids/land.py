"""Terrain and obstacles, rasterised once: a look-up costs a hundredth of a ray cast."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, tan

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..toon.raster import DepthBuffer, Projected
from .fields import Field, Lattice, distance_to, flooded

MOST_NODES = 600_000
_MOST_REACH = 24
"""In cells: how far from an obstacle its distance is known."""
_LEVELS = 2**30
_KNEE = 0.15
"""Of its height: what a walker steps over."""


@dataclass(frozen=True)
class Body:
    """What the land must know of those who cross it."""

    flies: bool
    radius: float
    height: float
    foresight: float
    """How far ahead it must see an obstacle."""
    steepest: float
    """The slope that a walker can climb, in radians."""


@dataclass(frozen=True)
class Land:
    heights: Field | None = None
    clearance: Field | None = None
    """The distance from what is in the way, negative inside it. Flat for walkers."""

    def has_room(self, points: Floats, radius: float) -> Bools:
        """For a body at each of the points (3, n)."""
        if self.clearance is None:
            return np.ones(points.shape[1], bool)
        return self.clearance.at(points) >= radius


def survey(terrain: Floats, obstacles: Floats, box: Floats, level: float, body: Body) -> Land:
    """From triangles (n, 3 corners, 3), within a box (2, 3). Without terrain, all is at `level`."""
    if not len(terrain) and not len(obstacles):
        return Land()
    finest = max(body.radius * (1 if body.flies else 0.5), body.foresight / _MOST_REACH)
    axes = 3 if body.flies else 2
    lattice = Lattice.over(box[0, :axes], box[1, :axes], finest, MOST_NODES)
    ground, roofs = _tops(terrain, lattice), _tops(obstacles, lattice)
    heights = None
    if body.flies:
        altitude = lattice.origin[2] + lattice.cell * np.arange(lattice.shape[2])
        solid = _solid(obstacles, lattice, ~(roofs[..., None] >= altitude))
        solid |= ground[..., None] >= altitude
    else:
        heights = Field(lattice, _extended(ground, level))
        knee = heights.values + _KNEE * body.height
        band = knee, knee + max((1 - _KNEE) * body.height, lattice.cell)
        solid = _solid(obstacles, lattice, ~(roofs >= knee), band)
        if len(terrain):
            slope = np.hypot(*np.gradient(ground, lattice.cell))
            solid |= np.isnan(ground) | (slope > tan(body.steepest))
    clearance = _clearance(solid, lattice, body) if solid.any() else None
    return Land(heights if len(terrain) else None, clearance)


def _tops(triangles: Floats, lattice: Lattice) -> Floats:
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


def _extended(ground: Floats, level: float) -> Floats:
    """The ground, carried on a little past its edges, and `level` beyond that."""
    ground = ground.copy()
    for lines in 2 * (ground, ground[::-1], ground.T, ground.T[::-1]):
        np.copyto(lines[1:], lines[:-1].copy(), where=np.isnan(lines[1:]))
    return np.nan_to_num(ground, nan=level)


def _solid(
    triangles: Floats, lattice: Lattice, outdoors: Bools, band: tuple[Floats, Floats] | None = None
) -> Bools:
    """The nodes on the surfaces, and those that they seal off from the open sky.

    That needs no normals, and no closed mesh. On a flat lattice only surfaces within the `band` of
    heights count, so walkers pass under an arch.
    """
    shell = np.zeros(lattice.shape, bool)
    low = lattice.origin[:, 0] - lattice.cell / 2
    high = low + lattice.cell * np.array(lattice.shape)
    if band:
        low, high = np.append(low, band[0].min()), np.append(high, band[1].max())
    for points in _spread(triangles, 0.8 * lattice.cell, low[:, None], high[:, None]):
        nodes = lattice.nearest(points)
        if band:
            within = (points[2] >= band[0][nodes]) & (points[2] <= band[1][nodes])
            nodes = tuple(each[within] for each in nodes)
        shell[nodes] = True
    return ~flooded(~shell, outdoors) if shell.any() and outdoors.any() else shell


def _spread(triangles: Floats, spacing: float, low: Floats, high: Floats) -> Iterator[Floats]:
    """Points (3, n) all over the triangles within a box, by halving their longest sides."""
    a, b, c = triangles.astype(np.float32).transpose(1, 2, 0)
    points = np.hstack([a, b, c])
    while points.size:
        yield points[:, ((points >= low) & (points <= high)).all(0)]
        ab, bc, ca = (((p - q) ** 2).sum(0) for p, q in ((a, b), (b, c), (c, a)))
        longest = np.maximum(np.maximum(ab, bc), ca)
        least, most = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        wanted = (longest > spacing**2) & ((most >= low) & (least <= high)).all(0)
        turns = (ab == longest, bc == longest)
        a, b, c = (
            np.where(turns[0], p, np.where(turns[1], q, r))[:, wanted]
            for p, q, r in ((a, b, c), (b, c, a), (c, a, b))
        )
        points = (a + b) / 2
        a, b, c = np.hstack([a, points]), np.hstack([points, b]), np.hstack([c, c])


def _clearance(solid: Bools, lattice: Lattice, body: Body) -> Field:
    reach = min(ceil((body.foresight + body.radius) / lattice.cell) + 3, _MOST_REACH + 5)
    cells = np.where(solid, 0.5 - distance_to(~solid, 4), distance_to(solid, reach) - 0.5)
    return Field(lattice, (cells * lattice.cell).astype(np.float32))
