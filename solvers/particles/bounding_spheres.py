"""Bounding spheres of a deforming mesh, which cheaply rule out points that are far from it."""

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import dot, gather, norm

MAX_SPHERES = 192


class BoundingSpheres:
    """One sphere for each cluster of triangles. Points are (3, n), in the mesh's local space."""

    def __init__(self, triangles: Ints, shapes: Floats) -> None:
        """Cluster the triangles that stay together on a few of `shapes` (frames, 3, vertices)."""
        paths = shapes[:: len(shapes) // 4 + 1].take(triangles[:, 0], 2)
        clusters = [np.unique(triangles[each]) for each in _clusters(np.concatenate(paths))]
        self._vertices, self._counts = np.concatenate(clusters), np.array(list(map(len, clusters)))
        self._starts = self._counts.cumsum() - self._counts

    def begin(self, first: Floats, second: Floats) -> None:
        """Fit the spheres to a frame in which the mesh goes from shape `first` to `second`.

        Vertices move linearly, so a moving sphere that bounds both shapes bounds all between.
        """
        (self._centres, radii) = self._spheres(first)
        (end_centres, end_radii) = self._spheres(second)
        self._moves, self._radii = end_centres - self._centres, np.maximum(radii, end_radii)

    def _spheres(self, shape: Floats) -> tuple[Floats, Floats]:
        """The centre (3, clusters) and radius of each cluster in one shape."""
        points, starts = gather(shape, self._vertices), self._starts
        centres = (
            np.minimum.reduceat(points, starts, 1) + np.maximum.reduceat(points, starts, 1)
        ) / 2
        return centres, np.maximum.reduceat(norm(points - centres.repeat(self._counts, 1)), starts)

    def clearance(self, points: Floats, time: float, until: float) -> tuple[Floats, Floats]:
        """A lower bound (n,) on each point's distance from the mesh between `time` and `until`.

        Times run from 0 to 1 in the frame. Also returns how far the sphere that is nearest to each
        point moves in the whole frame, (3, n).
        """
        middle = points.mean(1, keepdims=True)
        points = points - middle
        centres = self._centres + self._moves * ((time + until) / 2) - middle
        gaps = points.T @ (-2 * centres)
        gaps += dot(centres, centres)
        gaps += dot(points, points)[:, None]
        np.sqrt(np.abs(gaps, out=gaps), out=gaps)
        gaps -= self._radii + norm(self._moves) * ((until - time) / 2)
        nearest = gaps.argmin(1)
        return gaps[np.arange(len(gaps)), nearest], gather(self._moves, nearest)


def _clusters(paths: Floats) -> list[Ints]:
    """Group the columns of `paths` by repeatedly halving the widest group on its widest axis."""

    def with_extent(cluster: Ints) -> tuple[float, int, Ints]:
        sides = np.ptp(gather(paths, cluster), axis=1)
        return float(sides.max()), int(sides.argmax()), cluster

    clusters = [with_extent(np.arange(paths.shape[1]))]
    while len(clusters) < MAX_SPHERES:
        _, axis, cluster = clusters[-1]
        along = paths[axis, cluster]
        beyond = along > (along.min() + along.max()) / 2
        if not beyond.any():
            break
        clusters[-1:] = with_extent(cluster[beyond]), with_extent(cluster[~beyond])
        clusters.sort(key=lambda each: each[0])
    return [cluster for *_, cluster in clusters]
