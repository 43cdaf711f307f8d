"""A region that agents may enter: all that is between a shape's bottom and its top."""

from dataclasses import dataclass

import numpy as np

from ...math.arrays import Bools, Floats
from ..grid import Lattice
from ..rasterising import tops

_NODES = 256**2


@dataclass(frozen=True)
class Volume:
    lattice: Lattice
    bottom: Floats
    top: Floats
    """The heights at each node, in the shape's own space. NaN beside it."""
    to_own: Floats
    """(frames, 4, 4): from the simulation's space to the shape's."""

    @classmethod
    def of(cls, triangles: Floats, to_own: Floats) -> "Volume":
        """From triangles (n, 3 corners, 3). A flat shape takes in all above and below it."""
        low, high = triangles.min((0, 1)), triangles.max((0, 1))
        margin = 0.02 * float((high - low).max()) or 1
        lattice = Lattice.over(low[:2] - margin, high[:2] + margin, margin / 20, _NODES)
        depth = np.inf if high[2] - low[2] < 1e-3 * margin else 0
        bottom, top = -tops(triangles * (1, 1, -1), lattice), tops(triangles, lattice)
        return cls(lattice, bottom - depth, top + depth, to_own)

    @classmethod
    def about_origin(cls, half: float, is_round: bool, to_own: Floats) -> "Volume":
        """A cube or a ball."""
        corner = np.full(2, 1.02 * half)
        lattice = Lattice.over(-corner, corner, half / 500, _NODES)
        x, y = lattice.nodes().reshape(2, *lattice.shape) / half
        squares = 1 - x * x - y * y if is_round else np.sign(1 - np.maximum(abs(x), abs(y)))
        top = half * np.sqrt(np.where(squares > 0, squares, np.nan))
        return cls(lattice, -top, top, to_own)

    def holds(self, points: Floats, frame: float) -> Bools:
        """Which of the points (3, n) are inside."""
        matrix = self.to_own[min(round(frame), len(self.to_own) - 1)]
        own = matrix[:3, :3] @ points + matrix[:3, 3:]
        nodes = self.lattice.nearest(own)
        return (self.bottom[nodes] <= own[2]) & (own[2] <= self.top[nodes])
