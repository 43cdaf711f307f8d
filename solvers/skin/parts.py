"""The pieces of a body or garment that swaying parts stay out of, at rest and posed."""

from collections.abc import Callable, Sequence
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
from ..math.columns import SMALL, gather
from .radial_map import RadialGrid, RadialMaps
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


class PosedParts:
    """One or more parts on a number of frames."""

    def __init__(self, parts: Sequence[Part], skinning: Floats, frames: Ints | None = None) -> None:
        """`skinning` is (frames, bones, 4, 4), and `frames` are its frames, or None at rest."""
        carriers = skinning[:, [part.bone for part in parts]]
        is_hidden = mean_scale(carriers) < 1e-3  # As a hand is, by a scale of zero.
        carriers[is_hidden] = np.eye(4)
        into = np.array([part.grid.matrix for part in parts]) @ inverted(carriers)
        counts = np.array([len(part.samples) for part in parts])
        starts = counts.cumsum() - counts
        points = np.empty((len(skinning), 3, counts.sum()), np.float32)
        for part, own, out in zip(
            parts, into.swapaxes(0, 1), np.split(points, starts[1:], 2), strict=True
        ):
            if part.animated is None or frames is None:
                part.samples.posed(skinning, own, out)
            else:
                out[:] = own[:, :3, :3] @ part.animated(frames) + own[:, :3, 3:]
        self._maps = RadialMaps([part.grid for part in parts], counts, points)
        self._into = into[:, :, :3].astype(np.float32)
        low, high = (
            each.reduceat(points, starts, 2).swapaxes(1, 2)[..., None]
            for each in (np.minimum, np.maximum)
        )
        scales = length(self._into[..., :3])[..., None]
        self._into_box, self._half_sides = self._into / scales, (high - low) / (2 * scales)
        self._into_box[..., 3:] -= (low + high) / (2 * scales)
        self._half_sides[is_hidden] = -np.inf
        columns = np.concatenate([self._into, scales**2], 3).transpose(3, 2, 0, 1)
        self._columns = columns.reshape(5, 3, -1).copy()
        """By frame and part: the four columns of the matrix, and its rows' squared lengths."""

    def box_distances(self, part: int, points: Floats) -> Floats:
        """(frames, m): how far homogeneous `points` (frames, 4, m) are outside its bounding box."""
        outside = self._into_box[:, part] @ points
        np.abs(outside, out=outside)
        outside -= self._half_sides[:, part]
        outside *= outside > 0
        return np.sqrt(np.einsum("fim,fim->fm", outside, outside))

    def gaps(self, frames: Ints, parts: Ints, points: Floats) -> Floats:
        """(k, m): how far `points` (3, k, m) are outside `parts` (m,) on `frames` (m,)."""
        columns = gather(self._columns, frames * self._into.shape[1] + parts)
        local = np.einsum("jim,jkm->ikm", columns[:3], points)
        local += columns[3, :, None]
        heights, radius = self._maps.heights(frames, parts, local)
        # The gradient of the radius converts a height in the scaled space to metres.
        local *= local
        slope = np.einsum("ikm,im->km", local, columns[4])
        slope += SMALL
        heights *= radius
        heights /= np.sqrt(slope, out=slope)
        return heights

    def normals(self, frames: Ints, parts: Ints, points: Floats) -> Floats:
        """The directions (m, 3) in which `points` (m, 3) leave their `parts`, as if ellipsoids.

        The surface's own slope would lead out through the open end of a limb.
        """
        into = self._into[frames, parts]
        return unit(turned(into.swapaxes(1, 2)[:, :3], transformed(into, points)))
