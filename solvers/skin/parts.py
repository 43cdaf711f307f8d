"""The pieces of a body or garment that swaying parts stay out of, at rest and posed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..math.arrays import (
    Bools,
    Floats,
    Ints,
    inverted,
    length,
    mean_scale,
    transformed,
    turned,
    unit,
)
from ..math.columns import norm
from .radial_map import RadialGrid, RadialMap
from .samples import Samples


@dataclass(frozen=True)
class Part:
    """A piece of the body or of a garment that swaying parts stay outside of."""

    bone: int
    """The bone that it mostly moves with."""
    grid: RadialGrid
    samples: Samples
    """At rest."""
    met_by: Bools
    """(swaying bones,)."""
    presses: Bools | bool = False
    """(swaying bones,): the skirts that it belongs outside of, as an arm does."""
    is_garment: bool = False
    """What is modelled under a garment does not meet it."""
    animated: Callable[[Ints], Floats] | None = None
    """For cloth: gives the samples' positions (frames, 3, samples) on any frames."""


class PosedPart:
    """A part on a number of frames."""

    def __init__(self, part: Part, skinning: Floats, frames: Ints | None = None) -> None:
        """`skinning` is (frames, bones, 4, 4), and `frames` are its frames, or None at rest."""
        is_hidden = mean_scale(skinning[:, part.bone]) < 1e-3  # As a hand is, by a scale of zero.
        carriers = np.where(is_hidden[:, None, None], np.eye(4), skinning[:, part.bone])
        into = part.grid.matrix @ inverted(carriers)
        if part.animated is None or frames is None:
            points = part.samples.posed(skinning, into)
        else:
            points = (into[:, :3, :3] @ part.animated(frames) + into[:, :3, 3:]).astype(np.float32)
        self._map, self._into = RadialMap(part.grid, points), into[:, :3].astype(np.float32)
        low, high = points.min(2)[..., None], points.max(2)[..., None]
        scales = length(self._into[..., :3])[..., None]
        self._into_box, self._half_sides = self._into / scales, (high - low) / (2 * scales)
        self._into_box[..., 3:] -= (low + high) / (2 * scales)
        self._half_sides[is_hidden] = -np.inf
        self._with_normals = np.hstack(
            [self._into, self._into[..., :3].swapaxes(1, 2) @ self._into]
        )

    def box_distances(self, points: Floats) -> Floats:
        """(frames, m): how far homogeneous `points` (frames, 4, m) are outside the bounding box."""
        outside = self._into_box @ points
        np.abs(outside, out=outside)
        outside -= self._half_sides
        outside *= outside > 0
        return np.sqrt(np.einsum("fim,fim->fm", outside, outside))

    def gaps(self, frames: Ints, points: Floats) -> Floats:
        """(m, k): how far homogeneous `points` (m, 4, k) are outside the surface on `frames`."""
        rows = np.empty((6, len(points), points.shape[2]), np.float32)
        np.matmul(self._with_normals.take(frames, 0), points, out=rows.swapaxes(0, 1))
        local, normals = rows[:3], rows[3:]
        heights, radius = self._map.height(frames[:, None], local)
        return heights * (radius + 1e-6) / (norm(normals) + 1e-6)

    def normals(self, frames: Ints, points: Floats) -> Floats:
        """The directions (m, 3) in which `points` (m, 3) leave the part, as if an ellipsoid.

        The surface's own slope would lead out through the open end of a limb.
        """
        into = self._into[frames]
        return unit(turned(into.swapaxes(1, 2)[:, :3], transformed(into, points)))
