"""Balls round the parts of a deforming mesh, which tell at little cost what is far from it."""

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.neighbours import gather
from .integrator import dot, norm

PARTS = 192


class BoundingSpheres:
    """Call `begin` for each move of the mesh. Points are (3, n), in its own space."""

    def __init__(self, triangles: Ints, shapes: Floats) -> None:
        """`shapes` is (frames, 3, vertices). A part is what stays together on some of them."""
        tracks = shapes[:: len(shapes) // 4 + 1].take(triangles[:, 0], 2)
        parts = [np.unique(triangles[each]) for each in _parts(np.concatenate(tracks))]
        self._vertices, self._counts = np.concatenate(parts), np.array(list(map(len, parts)))
        self._starts = self._counts.cumsum() - self._counts

    def begin(self, first: Floats, second: Floats) -> None:
        """Vertices go straight from one shape to the other, so a ball that fits both fits all."""
        (self._centres, radii), (arrival, later) = self._balls(first), self._balls(second)
        self._moves, self._radii = arrival - self._centres, np.maximum(radii, later)

    def _balls(self, shape: Floats) -> tuple[Floats, Floats]:
        points, starts = gather(shape, self._vertices), self._starts
        centres = (
            np.minimum.reduceat(points, starts, 1) + np.maximum.reduceat(points, starts, 1)
        ) / 2
        return centres, np.maximum.reduceat(norm(points - centres.repeat(self._counts, 1)), starts)

    def room(self, points: Floats, time: float, until: float) -> tuple[Floats, Floats]:
        """How far at least the mesh stays from each point then, and its nearest part's move."""
        middle = points.mean(1, keepdims=True)
        points, centres = (
            points - middle,
            self._centres + self._moves * ((time + until) / 2) - middle,
        )
        gaps = points.T @ (-2 * centres)
        gaps += dot(centres, centres)
        gaps += dot(points, points)[:, None]
        np.sqrt(np.abs(gaps, out=gaps), out=gaps)
        gaps -= self._radii + norm(self._moves) * ((until - time) / 2)
        nearest = gaps.argmin(1)
        return gaps[np.arange(len(gaps)), nearest], gather(self._moves, nearest)


def _parts(tracks: Floats) -> list[Ints]:
    """The columns in groups, got by halving the widest again and again."""

    def measured(part: Ints) -> tuple[float, int, Ints]:
        sides = np.ptp(gather(tracks, part), axis=1)
        return float(sides.max()), int(sides.argmax()), part

    parts = [measured(np.arange(tracks.shape[1]))]
    while len(parts) < PARTS:
        _, axis, part = parts[-1]
        along = tracks[axis, part]
        beyond = along > (along.min() + along.max()) / 2
        if not beyond.any():
            break
        parts[-1:] = measured(part[beyond]), measured(part[~beyond])
        parts.sort(key=lambda each: each[0])
    return [part for *_, part in parts]
