"""Where agents start. Each layout gives fewer places than asked for if no more fit."""

from collections.abc import Callable

import numpy as np

from ..math.arrays import Bools, Floats, Ints, X, Y, Z, cross, length
from ..math.neighbours import pairs_within
from .model import yaw_of

Allowed = Callable[[Floats], Bools]
"""Tells which of the places (n, 3) are free of obstacles."""

_MAX_CELLS = 4_000_000
_THROWS = 40
_WHEELING = 150


def _anywhere(places: Floats) -> Bools:
    return np.ones(len(places), bool)


def _cells(size: Floats, spacing: float) -> Ints:
    return np.maximum(np.floor(size / spacing + 1e-6), 1).astype(int)


def capacity(size: Floats, diameter: float) -> int:
    """How many bodies a box holds. A side of zero holds one layer."""
    return int(np.prod(_cells(size, diameter), dtype=float))


def _on_grid(
    count: int, size: Floats, diameter: float, lay: Callable[[Floats, Floats], Floats]
) -> Floats:
    """Call `lay(centres, cell size)` on ever finer grids, until it returns `count` places."""
    spacing = max(float(size.max()), diameter)
    while True:
        is_last = spacing <= diameter or capacity(size, spacing) > _MAX_CELLS
        if is_last or capacity(size, spacing) >= count:
            cells = _cells(size, spacing)
            centres = (np.indices(cells.tolist()).reshape(3, -1).T + 0.5) * size / cells - size / 2
            places = lay(centres, size / cells)
            if is_last or len(places) >= count:
                return places
        spacing = max(0.96 * spacing, diameter)


def in_box(
    count: int,
    size: Floats,
    diameter: float,
    random: np.random.Generator,
    allowed: Allowed = _anywhere,
) -> Floats:
    """Places in a box about the origin. Each has a grid cell to itself, and any place in it."""

    def jittered(centres: Floats, cell: Floats) -> Floats:
        places = centres + np.maximum(cell - diameter, 0) * random.uniform(-0.5, 0.5, centres.shape)
        return places[allowed(places)]

    # Some cells stay empty, or the grid would show.
    return random.permutation(_on_grid(round(1.3 * count), size, diameter, jittered))[:count]


def in_rows(
    count: int, size: Floats, diameter: float, allowed: Allowed = _anywhere, front: Floats = -Y
) -> Floats:
    """Ranks and files that fill the box from its `front`, which is one of its axes."""
    places = _on_grid(count, size, diameter, lambda centres, _: centres[allowed(centres)])
    return places[np.lexsort((np.abs(places @ cross(front, Z)), -places @ front))[:count]]


def level_axis(way: Floats) -> Floats:
    """Of X, Y and their opposites, the nearest to a direction."""
    axes = np.array([-Y, Y, X, -X])
    return axes[(axes @ way).argmax()]


class Surface:
    """Triangles (n, 3, 3) to throw darts at, with a `density` (n, 3) at their corners."""

    def __init__(self, triangles: Floats, density: Floats, usable: Allowed = _anywhere) -> None:
        a, b, c = triangles.swapaxes(0, 1)
        self._triangles, self._density, self._usable = triangles, density, usable
        self.chances = length(cross(b - a, c - a)) * density.max(1)

    def darts(self, count: int, random: np.random.Generator) -> tuple[Floats, Bools]:
        """Random places, and which of them to keep so that they follow the density."""
        hit = random.choice(len(self.chances), count, p=self.chances / self.chances.sum())
        mix, density = random.dirichlet((1, 1, 1), count), self._density[hit]
        sticks = random.random(count) * density.max(1) < (mix * density).sum(1)
        darts = np.einsum("nc,nci->ni", mix, self._triangles[hit])
        return darts, sticks & self._usable(darts)


def on_surface(
    count: int,
    surface: Surface,
    diameter: float,
    random: np.random.Generator,
    allowed: Allowed = _anywhere,
    flat: bool = True,
) -> Floats:
    """Places on a surface, by dart throwing.

    If `flat`, they keep apart as seen from above.
    """
    places: Floats = np.zeros((0, 3))
    for _ in range(_THROWS if surface.chances.any() else 0):
        darts, sticks = surface.darts(max(count, 256), random)
        places = np.vstack([places, darts[sticks & allowed(darts)]])
        places = _thinned(places, (1, 1, not flat), diameter)[:count]
        if len(places) == count:
            break
    return places


def _thinned(places: Floats, axes: tuple[int, ...], diameter: float) -> Floats:
    """Without those that overlap an earlier one."""
    # The cap bounds the cost of darts that all hit one spot, so one pass may not be enough.
    while len(places) and len((pairs := pairs_within(places * axes, diameter, 16))[0]):
        places = np.delete(places, np.maximum(*pairs), 0)
    return places


def headings(places: Floats, flies: bool, random: np.random.Generator) -> Floats:
    """Starting yaws for agents with no target.

    A few fliers soon gather into one flock. Many would fly through each other for seconds before
    they circled in their bounds, so they start circling.
    """
    yaw = random.uniform(-np.pi, np.pi, len(places))
    if not flies or len(places) < _WHEELING:
        return yaw
    outward = yaw_of(places - places.mean(0))
    return outward + random.choice((-1, 1)) * 0.55 * np.pi + 0.1 * yaw


def roomy_size(count: int, diameter: float, flies: bool) -> Floats:
    """A box in which that many have room to flock."""
    if flies:
        return np.array([1, 1, 0.5]) * diameter * max(6.5 * count ** (1 / 3), 24)
    return np.array([1, 1, 0]) * diameter * max(4 * count**0.5, 16)
