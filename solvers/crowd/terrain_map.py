"""Terrain and still obstacles, rasterised once: a look-up costs a hundredth of a ray cast."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, tan

import numpy as np

from ..math.arrays import Bools, Floats
from .grid import Field, Lattice
from .moving_obstacles import MovingObstacle
from .rasterising import MAX_NODES, MAX_REACH, AgentShape, altitudes, blocked, distances, tops


@dataclass(frozen=True)
class Land:
    """The terrain's heights and the obstacles' distances. Either is None if there are none."""

    heights: Field | None = None
    clearance: Field | None = None
    """The signed distance from the nearest obstacle, negative inside it. It is 2D for walkers."""
    moving: Sequence[MovingObstacle] = ()
    """The obstacles that move, which are not in `clearance`."""

    def has_room(self, points: Floats, radius: Floats | float, frame: float = 0) -> Bools:
        """Whether a body of that radius is clear of all obstacles at each of the points (3, n)."""
        if self.clearance is None:
            return np.ones(points.shape[1], bool)
        is_free = self.clearance.at(points) >= radius
        for obstacle in self.moving:
            near, room, _ = obstacle.near(points, frame)
            is_free[near] &= room >= np.broadcast_to(radius, len(is_free))[near]
        return is_free


def survey(
    terrain: Floats,
    obstacles: Floats,
    box: Floats,
    level: float,
    body: AgentShape,
    has_moving: bool = False,
) -> Land:
    """Rasterise triangles (n, 3 corners, 3) within a box (2, 3). With no terrain, all is at
    `level`.

    With `has_moving` obstacles there is always a clearance field, since routes are planned on it.
    """
    if not (len(terrain) or len(obstacles) or has_moving):
        return Land()
    finest = max(body.cell, body.foresight / MAX_REACH)
    lattice = Lattice.over(box[0, : body.axes], box[1, : body.axes], finest, MAX_NODES)
    ground, heights = tops(terrain, lattice), None
    if body.flies:
        solid = blocked(obstacles, lattice, None, body)
        solid |= ground[..., None] >= altitudes(lattice)
    else:
        heights = Field(lattice, _extended(ground, level))
        solid = blocked(obstacles, lattice, heights.values, body)
        if len(terrain):
            slope = np.hypot(*np.gradient(ground, lattice.cell))
            solid |= np.isnan(ground) | (slope > tan(body.steepest))
    reach = min(ceil((body.foresight + body.radius) / lattice.cell) + 3, MAX_REACH + 5)
    clearance = distances(solid, lattice, reach, 4) if has_moving or solid.any() else None
    return Land(heights if len(terrain) else None, clearance)


def _extended(ground: Floats, level: float) -> Floats:
    """The heights, extended a little past the terrain's edges, and `level` beyond that."""
    ground = ground.copy()
    for lines in 2 * (ground, ground[::-1], ground.T, ground.T[::-1]):
        np.copyto(lines[1:], lines[:-1].copy(), where=np.isnan(lines[1:]))
    return np.nan_to_num(ground, nan=level)
