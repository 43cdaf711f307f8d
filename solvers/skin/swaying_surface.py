"""The surface of the swaying parts, and the gap that it keeps from each part of the body."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints, fraction_along, length, runs, transformed
from .parts import Part, PosedParts
from .samples import Samples

CLUSTER = 16
"""The number of neighbouring samples that are culled together."""
GAP = 0.009
"""The distance that is kept between the surfaces, unless they were modelled closer."""
STEP = 0.015
"""How far to each side of a sample a step in the surface is looked for."""


class SwayingBones(NamedTuple):
    """The bones that carry the swaying surface."""

    indices: Ints
    """Those in the skeleton."""
    ends: Floats
    """(2, bones, 3): the heads and the tips, at rest."""
    are_locks: Bools
    """Whether each runs through a lock that hangs freely, and not along a sheet or the scalp."""


class SwayingSurface:
    """The samples of all swaying parts, in clusters. A cluster belongs to one bone."""

    def __init__(
        self, samples: Samples, owners: Ints, bones: SwayingBones, parts: Sequence[Part]
    ) -> None:
        """`owners` is the one of `bones` that moves each sample most, as `Part.met_by` counts."""
        self.bones = bones
        self.by_bone, rows = dict[int, Samples](), []
        for owner in np.unique(owners).tolist():
            rows += (own := _clusters(samples.points, np.flatnonzero(owners == owner)))
            self.by_bone[owner] = samples.at(np.concatenate(own))
        order = np.array(rows)
        rest = samples.points[order].astype(np.float32)
        self.samples = samples.at(order.ravel())
        self.owners = owners[order[:, 0]]
        self.radii = length(rest - rest.mean(1, keepdims=True)).max(1)
        weights = self.samples.weights.reshape(len(rest), CLUSTER, -1)
        self._centres = Samples(rest.mean(1), weights.mean(1))
        self.kept_gaps = np.full((CLUSTER, len(parts), len(rest)), -np.inf, np.float32)
        """(CLUSTER, parts, clusters). It is minus infinity where they pass through."""

        for number, gaps in enumerate(self._gaps_at_rest(parts, rest.T) if parts else ()):
            part = parts[number]
            meets = part.met_by[self.owners] & ~(part.is_garment & (gaps < -3 * GAP))
            self.kept_gaps[:, number][meets] = np.minimum(gaps[meets] - 1e-4, GAP)

    def meeting(self, part: int, count: int) -> Bools:
        """For each of `count` swaying bones, whether most of its skin stays outside the part."""
        shares = np.isfinite(self.kept_gaps[:, part]).mean(0)
        return np.bincount(self.owners, shares - 0.5, count) > 0

    def centres(self, skinning: Floats) -> Floats:
        """The clusters' homogeneous centres (frames, 4, clusters), as in `Samples.posed`."""
        centres = np.ones((len(skinning), 4, len(self.owners)), np.float32)
        centres[:, :3] = self._centres.posed(skinning)
        return centres

    def on_bones(self, skinning: Floats, frames: Ints, samples: Ints) -> Floats:
        """(m, 3): the point of each sample's bone that is nearest to it, posed on its frame."""
        owners = self.owners[samples // CLUSTER]
        head, tip = self.bones.ends[:, owners]
        along = fraction_along(self.samples.points[samples], head, tip)[:, None]
        return transformed(
            skinning[frames, self.bones.indices[owners]], head + (tip - head) * along
        )

    def _gaps_at_rest(self, parts: Sequence[Part], points: Floats) -> Floats:
        """(parts, CLUSTER, clusters): how far `points` (3, CLUSTER, clusters) are outside parts.

        It is infinity where they are far. Beside a step in the surface, such as the edge of a hat,
        a sample counts as under that step. Otherwise the least swing would seem to take it deep
        inside.
        """
        skinning = np.broadcast_to(np.eye(4), (1, self.samples.weights.shape[1], 4, 4))
        posed, centres = PosedParts(parts, skinning), self.centres(skinning)
        distances = np.concatenate([posed.box_distances(n, centres) for n in range(len(parts))])
        part, cluster = np.nonzero(distances < self.radii + 2 * STEP)
        points = points.take(cluster, 2)
        near = posed.gaps(0 * part, part, points)
        for offset in np.vstack([np.eye(3), -np.eye(3)]).astype(np.float32) * STEP:
            beside = posed.gaps(0 * part, part, points + offset[:, None, None])
            near = np.where(beside < near - 1.5 * STEP, beside, near)
        gaps = np.full((len(parts), CLUSTER, len(self.owners)), np.inf, np.float32)
        gaps[part, :, cluster] = near.T
        return gaps


class PosedSurface:
    """Some of the surface's clusters, on some of a number of frames."""

    def __init__(self, surface: SwayingSurface, frames: int) -> None:
        self._surface, self._sizes = surface, np.bincount(surface.owners)
        self._numbers = runs(self._sizes)[1]
        self._blocks = np.empty((3 * frames * len(surface.owners), CLUSTER), np.float32)
        """For each bone, frame and axis in turn, a row for each of the bone's clusters."""

    def pose(self, skinning: Floats, frames: Ints, clusters: Ints) -> None:
        """Move each of `clusters` by matrices from rest to the pose on its one of `frames`."""
        wanted = np.zeros((len(self._sizes), len(skinning)), bool)
        wanted[self._surface.owners[clusters], frames] = True
        counts = 3 * self._sizes[:, None] * wanted
        stops = counts.cumsum().reshape(counts.shape)
        self._starts = stops - counts
        for bone in np.flatnonzero(wanted.any(1)).tolist():
            out = self._blocks[self._starts[bone, 0] : stops[bone, -1]]
            self._surface.by_bone[bone].posed(skinning, None, out, np.flatnonzero(wanted[bone]))

    def points(self, frames: Ints, clusters: Ints) -> Floats:
        """The samples (3, CLUSTER, m) of each cluster on its frame, once they have been posed."""
        bones = self._surface.owners[clusters]
        first = self._starts[bones, frames] + self._numbers[clusters]
        rows = first + np.arange(3)[:, None] * self._sizes[bones]
        return np.ascontiguousarray(self._blocks.take(rows, 0).swapaxes(1, 2))


def _clusters(points: Floats, index: Ints) -> list[Ints]:
    """Split the points `index` along their widest axis into sets of `CLUSTER`, with repeats."""
    if len(index) <= CLUSTER:
        return [np.resize(index, CLUSTER)]
    own = points[index]
    index = index[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    half = CLUSTER * ((len(index) + CLUSTER - 1) // CLUSTER // 2)
    return _clusters(points, index[:half]) + _clusters(points, index[half:])
