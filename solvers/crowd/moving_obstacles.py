"""Obstacles that move, each as a small signed distance field on every frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import gather
from .grid import Field, Lattice
from .rasterising import MAX_NODES, MAX_REACH, AgentShape, blocked, distances

_MAX_OWN_NODES = 60_000
"""The most grid nodes within one obstacle's box."""
_REACH = 3
"""In body radii: how far from a moving obstacle its distance is known."""


@dataclass(frozen=True)
class MovingObstacle:
    clearances: Sequence[Field | None]
    """Its distance field on each frame; None while it is outside the crowd's region."""

    def _on(self, frame: int) -> Field | None:
        return self.clearances[min(frame, len(self.clearances) - 1)]

    def near(self, points: Floats, frame: float) -> tuple[Ints, Floats, Floats]:
        """The indices of the points (axes, n) that are within its field, their distances and
        gradients.
        """
        field, later = self._on(int(frame)), self._on(int(frame) + 1)
        if field is None:
            return np.zeros(0, int), np.zeros(0), points[:, :0]
        points = points[: len(field.lattice.shape)]
        if later and frame % 1:  # Between frames, it slides toward its next place.
            points = points - (later.lattice.origin - field.lattice.origin) * (frame % 1)
        steps = field.lattice.steps(points)
        near = np.flatnonzero(((steps > 0) & (steps < field.lattice.last)).all(0))
        if not len(near):
            return near, np.zeros(0), points[:, :0]
        return near, *field.with_slope(gather(points, near))

    def covers(self, lattice: Lattice, frame: int, radius: float) -> Bools:
        """The nodes of another lattice on which it leaves no room for a body."""
        covered = np.zeros(lattice.shape, bool)
        if field := self._on(frame):
            own = field.lattice
            low = lattice.nearest(own.origin)
            high = lattice.nearest(own.origin + own.last * own.cell)
            window = tuple(slice(a[0], b[0] + 1) for a, b in zip(low, high, strict=True))
            room = field.at(lattice.nodes(window))
            covered[window] = (room < max(radius, lattice.cell / 2)).reshape(covered[window].shape)
        return covered


class Rasteriser:
    """Rasterises one obstacle, frame after frame, as far as it is within a box (2, 3).

    Walkers stand at `heights`, or else at `level`.
    """

    def __init__(self, heights: Field | None, box: Floats, level: float, body: AgentShape) -> None:
        self._heights, self._box, self._level, self._body = heights, box, level, body
        self._triangles: Floats = np.zeros((0, 3, 3))
        self._field: Field | None = None

    def clearance(self, triangles: Floats) -> Field | None:
        """The distance from the triangles (n, 3 corners, 3). It is reused until they move."""
        if self._has_moved(triangles):
            self._triangles, self._field = triangles, self._rasterised(triangles)
        return self._field

    def _has_moved(self, triangles: Floats) -> bool:
        if triangles.shape != self._triangles.shape:
            return True
        return bool(np.abs(triangles - self._triangles).max(initial=0) > self._body.cell / 20)

    def _rasterised(self, triangles: Floats) -> Field | None:
        body, box = self._body, self._box[:, : self._body.axes]
        least, most = triangles.min(1)[:, : body.axes], triangles.max(1)[:, : body.axes]
        within = ((most >= box[0]) & (least <= box[1])).all(1)
        if not within.any():
            return None
        # The lattice moves with the obstacle, so that its edge does not advance a cell at a time.
        low = np.maximum(least[within].min(0), box[0])
        high = np.minimum(most[within].max(0), box[1])
        cell = Lattice.over(low, high, body.cell, _MAX_OWN_NODES).cell
        reach = ceil(_REACH * body.radius / cell) + 1
        lattice = Lattice.over(low - reach * cell, high + reach * cell, cell, MAX_NODES)
        solid = blocked(triangles[within], lattice, self._ground(lattice), body)
        depth = min(min(lattice.shape) // 2, MAX_REACH)
        return distances(solid, lattice, reach + 1, depth) if solid.any() else None

    def _ground(self, lattice: Lattice) -> Floats | None:
        if self._body.flies:
            return None
        if self._heights:
            return self._heights.at(lattice.nodes()).reshape(lattice.shape)
        return np.full(lattice.shape, self._level)
