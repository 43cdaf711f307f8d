"""Terrain and still obstacles, rasterised once: a look-up costs a hundredth of a ray cast."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, tan

import numpy as np

from ..math.arrays import Bools, Floats, smoothstep
from .grid import Field, Lattice, blurred
from .moving_obstacles import MovingObstacle
from .rasterising import MAX_NODES, MAX_REACH, AgentShape, altitudes, blocked, distances, tops

STEEP = 0.38, 0.58
"""The slopes from which strides get shorter, and at which they are shortest, as on stairs."""
SHORTEST_STRIDE = 0.55


@dataclass(frozen=True)
class Land:
    """The terrain's heights and the obstacles' distances. Either is None if there are none."""

    heights: Field | None = None
    clearance: Field | None = None
    """The signed distance from the nearest obstacle, negative inside it. It is 2D for walkers."""
    moving: Sequence[MovingObstacle] = ()
    """The obstacles that move, which are not in `clearance`."""
    terrain: Floats | None = None
    """The triangles that `heights` was made from."""
    grades: tuple[Field, Field] | None = None
    """The mean slope over a stride along X and Y, if it is anywhere steep enough to shorten one."""

    def stride_shares(self, points: Floats, heading: Floats) -> Floats | float:
        """The share of their stride, and so of their speed, that walkers keep on a steep climb.

        `points` and `heading` are (2 or more, n).
        """
        if self.grades is None:
            return 1.0
        nodes = self.grades[0].lattice.nearest(points)
        rise = sum(
            grade.values[nodes] * way for grade, way in zip(self.grades, heading, strict=False)
        )
        return 1 - (1 - SHORTEST_STRIDE) * smoothstep(*STEEP, np.abs(rise))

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
    if heights is None or not len(terrain):
        return Land(None, clearance)
    return Land(heights, clearance, (), terrain, _grades(heights, ~solid, body))


def _grades(heights: Field, is_free: Bools, body: AgentShape) -> tuple[Field, Field] | None:
    lattice = heights.lattice
    reach = round(0.25 * body.height / lattice.cell)
    x, y = (blurred(each * is_free, reach) for each in np.gradient(heights.values, lattice.cell))
    is_steep = np.hypot(x, y).max() > STEEP[0]
    return (Field(lattice, x), Field(lattice, y)) if is_steep else None


def _extended(ground: Floats, level: float) -> Floats:
    """The heights, extended a little past the terrain's edges, and `level` beyond that."""
    ground = ground.copy()
    for lines in 2 * (ground, ground[::-1], ground.T, ground.T[::-1]):
        np.copyto(lines[1:], lines[:-1].copy(), where=np.isnan(lines[1:]))
    return np.nan_to_num(ground, nan=level)
