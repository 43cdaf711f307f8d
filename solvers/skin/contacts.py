"""Finds where the surface of swaying parts is inside the surface of a body part, or close to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, inverted, joined, length, transformed, turned, unit
from .radial_map import RadialGrid, RadialMap
from .samples import Samples

CLUSTER = 16
"""The number of neighbouring samples that are culled together."""
GAP = 0.009
"""The distance that is kept between the surfaces, unless they were modelled closer."""
SEARCH = 0.004
"""How far outside its gap a sample still makes a contact, which stops it from being pushed in."""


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
        into = part.grid.matrix @ inverted(skinning[:, part.bone])
        if part.animated is None or frames is None:
            points = part.samples.posed(skinning, into)
        else:
            points = (into[:, :3, :3] @ part.animated(frames) + into[:, :3, 3:]).astype(np.float32)
        self._map, self._into = RadialMap(part.grid, points), into[:, :3].astype(np.float32)
        self._low, self._high = points.min(2)[..., None], points.max(2)[..., None]

    def near(self, centres: Floats, radii: Floats) -> Bools:
        """(frames, m): whether spheres, with `centres` (frames, 3, m), reach the bounding box."""
        local = self._into[..., :3] @ centres + self._into[..., 3:]
        outside = np.maximum(np.maximum(self._low - local, local - self._high), 0)
        outside /= length(self._into[..., :3])[..., None]
        return np.einsum("fim,fim->fm", outside, outside) < radii**2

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


class Contacts(NamedTuple):
    """Samples of swaying parts that are too close to a part, or nearly so."""

    frames: Ints
    samples: Ints
    parts: Ints
    """-1 for the floor."""
    positions: Floats
    normals: Floats
    depths: Floats
    """How far each must move along its normal. It is negative if there is room to spare."""


class SwayingSurface:
    """The samples of all swaying parts, in clusters, and the gap that each keeps from each part."""

    def __init__(self, samples: Samples, owners: Ints, parts: Sequence[Part]) -> None:
        """`owners` is the swaying bone that moves each sample most, as `Part.met_by` counts."""
        self._groups, rows = [], []
        for owner in np.unique(owners):
            rows += (own := _clusters(samples.points, np.flatnonzero(owners == owner)))
            self._groups.append(samples.at(np.concatenate(own)))
        order = np.array(rows)
        self.samples, self._owners = samples.at(order.ravel()), owners[order[:, 0]]
        rest = samples.points[order].astype(np.float32)
        self._radii = 1.2 * length(rest - rest.mean(1, keepdims=True)).max(1) + GAP + SEARCH

        at_rest = np.broadcast_to(np.eye(4), (1, samples.weights.shape[1], 4, 4))
        self._kept_gaps = []
        for part in parts:
            gaps = PosedPart(part, at_rest).gaps(0 * self._owners, rest.swapaxes(1, 2))
            passes = ~part.met_by[self._owners, None] | (part.is_garment & (gaps < -3 * GAP))
            self._kept_gaps.append(np.where(passes, -np.inf, np.minimum(gaps - 1e-4, GAP)))

    def meeting(self, part: int, count: int) -> Bools:
        """For each of `count` swaying bones, whether most of its skin stays outside the part."""
        return (
            np.bincount(self._owners, np.isfinite(self._kept_gaps[part]).mean(1) - 0.5, count) > 0
        )

    def contacts(self, skinning: Floats, parts: Sequence[PosedPart], floors: Floats | None) -> Contacts:
        """The deepest contact of each swaying bone with each part and its floor, on each frame.

        `floors` (frames, swaying bones, 4) give a point's height by their product with it and 1.
        """
        points = np.concatenate([each.posed(skinning) for each in self._groups], 2)
        points = points.reshape(len(skinning), 3, -1, CLUSTER)
        centres = points @ np.full(CLUSTER, 1 / CLUSTER, np.float32)
        found = []
        for number, (part, kept) in enumerate(zip(parts, self._kept_gaps, strict=True)):
            frames, clusters = np.nonzero(part.near(centres, self._radii) & np.isfinite(kept).any(1))
            depths = kept[clusters] - part.gaps(frames, points[frames, :, clusters])
            own = self._deepest(points, frames, clusters, depths, number)
            found.append(own._replace(normals=part.normals(own.frames, own.positions)))
        if floors is not None:
            planes = floors[:, self._owners]
            heights = dot(planes[..., :3], centres.swapaxes(1, 2)) + planes[..., 3]
            frames, clusters = np.nonzero(heights < self._radii)
            near = planes[frames, clusters, None]
            depths = -(near[..., :3] @ points[frames, :, clusters])[:, 0] - near[..., 3]
            own = self._deepest(points, frames, clusters, depths, -1)
            found.append(own._replace(normals=planes[own.frames, own.samples // CLUSTER, :3]))
        return joined(found)

    def _deepest(self, points: Floats, frames: Ints, clusters: Ints, depths: Floats, part: int) -> Contacts:
        """One contact, without its normal, for each bone and frame among `depths` (m, CLUSTER)."""
        deepest, depth = depths.argmax(1), depths.max(1)
        rows = np.flatnonzero(depth > -SEARCH)
        rows = rows[np.argsort(-depth[rows], kind="stable")]
        pairs = self._owners[clusters[rows]] * len(points) + frames[rows]
        rows = rows[np.unique(pairs, return_index=True)[1]]
        frames, clusters, deepest = frames[rows], clusters[rows], deepest[rows]
        positions, parts = points[frames, :, clusters, deepest], np.full(len(rows), part)
        return Contacts(frames, clusters * CLUSTER + deepest, parts, positions, positions, depth[rows])


def _clusters(points: Floats, index: Ints) -> list[Ints]:
    """Split the points `index` along their widest axis into sets of `CLUSTER`, with repeats."""
    if len(index) <= CLUSTER:
        return [np.resize(index, CLUSTER)]
    own = points[index]
    index = index[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    half = CLUSTER * ((len(index) + CLUSTER - 1) // CLUSTER // 2)
    return _clusters(points, index[:half]) + _clusters(points, index[half:])
