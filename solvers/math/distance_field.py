"""Signed distances from the outline of a shape in an image."""

import numpy as np

from .arrays import Bools, Floats


def signed(levels: Floats, reach: int) -> Floats:
    """The distance in pixels from where `levels` (rows, columns) crosses zero, up to `reach`.

    A diagonal step counts as one, so it is never too large. Beside the outline, the levels are
    kept, which run from -0.5 to 0.5 and place it within a pixel.
    """
    inside = levels > 0
    distances = np.full(levels.shape, float(reach), np.float32)
    reached = _grown(inside) & _grown(~inside)
    distances[reached] = np.abs(levels[reached]).clip(0.13)
    for step in range(1, reach):
        before, reached = reached, _grown(reached)
        distances[reached & ~before] = step + 0.5
    return np.where(inside, distances, -distances)


def sampled(distances: Floats, places: Floats) -> Floats:
    """Bilinear values at places (n, 2), given as column and row from the image's corner."""
    places = (places - 0.5).clip(0, np.array(distances.shape[::-1]) - 1.001)
    (x, y), (across, up) = places.astype(int).T, (places % 1).T
    rows = (distances[y + n, x] * (1 - across) + distances[y + n, x + 1] * across for n in (0, 1))
    return next(rows) * (1 - up) + next(rows) * up


def _grown(mask: Bools) -> Bools:
    rows = mask.copy()
    rows[1:] |= mask[:-1]
    rows[:-1] |= mask[1:]
    both = rows.copy()
    both[:, 1:] |= rows[:, :-1]
    both[:, :-1] |= rows[:, 1:]
    return both
