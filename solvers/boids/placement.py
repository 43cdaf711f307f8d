"""Where agents start."""

import numpy as np

from ..arrays import Floats, Ints


def _cells(size: Floats, spacing: float) -> Ints:
    return np.maximum(np.floor(size / spacing + 1e-9), 1).astype(int)


def capacity(size: Floats, diameter: float) -> int:
    """How many bodies a box holds. A side of zero holds one layer."""
    return int(np.prod(_cells(size, diameter), dtype=float))


def scatter(count: int, size: Floats, diameter: float, random: np.random.Generator) -> Floats:
    """Places (count, 3) in a box about the origin, at least `diameter` apart.

    Each has a grid cell to itself, and a random place in it.
    """
    spacing = max(float(size.max()), diameter)
    while spacing > diameter and capacity(size, spacing) < 1.3 * count:
        spacing = max(0.95 * spacing, diameter)
    cells = _cells(size, spacing)
    chosen = np.column_stack(
        np.unravel_index(random.choice(cells.prod(), count, replace=False), cells)
    )
    play = np.maximum(size / cells - diameter, 0)
    return (chosen + 0.5) * size / cells - size / 2 + play * random.uniform(-0.5, 0.5, (count, 3))


def roomy_size(count: int, diameter: float, flies: bool) -> Floats:
    """A box in which that many have room to flock."""
    if flies:
        return np.array([1, 1, 0.5]) * diameter * max(6.5 * count ** (1 / 3), 24)
    return np.array([1, 1, 0]) * diameter * max(4 * count**0.5, 16)
