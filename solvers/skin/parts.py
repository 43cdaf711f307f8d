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
        self._low, self._high = points.min(2)[..., None], points.max(2)[..., None]
        self._low[is_hidden] = np.inf

    def box_distances(self, points: Floats) -> Floats:
        """(frames, m): how far `points` (frames, 3, m) are outside the part's bounding box."""
        local = self._into[..., :3] @ points + self._into[..., 3:]
        outside = np.maximum(np.maximum(self._low - local, local - self._high), 0)
        outside /= length(self._into[..., :3])[..., None]
        return np.sqrt(np.einsum("fim,fim->fm", outside, outside))

    def gaps(self, frames: Ints, points: Floats) -> Floats:
        """How far the `points` (m, 3, k) are outside the surface on `frames` (m,), as (m, k)."""
        into = self._into[frames]
        local = into[..., :3] @ points + into[..., 3:]
        normals = into[..., :3].swapaxes(1, 2) @ local
        slope, radius = (np.einsum("mik,mik->mk", each, each) + 1e-12 for each in (normals, local))
        return self._map.height(frames[:, None], local.swapaxes(0, 1)) * np.sqrt(radius / slope)

    def normals(self, frames: Ints, points: Floats) -> Floats:
        """The directions (m, 3) in which `points` (m, 3) leave the part, as if an ellipsoid.

        The surface's own slope would lead out through the open end of a limb.
        """
        into = self._into[frames]
        return unit(turned(into.swapaxes(1, 2)[:, :3], transformed(into, points)))
