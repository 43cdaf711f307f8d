"""The surface of the swaying parts, and the gap that it keeps from each part of the body."""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length
from ..threads import product
from .parts import Part, PosedPart
from .samples import Samples

CLUSTER = 16
"""The number of neighbouring samples that are culled together."""
GAP = 0.009
"""The distance that is kept between the surfaces, unless they were modelled closer."""
STEP = 0.015
"""How far to each side of a sample a step in the surface is looked for."""


class SwayingSurface:
    """The samples of all swaying parts, in clusters. A cluster belongs to one bone."""

    def __init__(self, samples: Samples, owners: Ints, parts: Sequence[Part]) -> None:
        """`owners` is the swaying bone that moves each sample most, as `Part.met_by` counts."""
        self.by_bone, rows = [], []
        for owner in np.unique(owners):
            rows += (own := _clusters(samples.points, np.flatnonzero(owners == owner)))
            self.by_bone.append(samples.at(np.concatenate(own)))
        order = np.array(rows)
        rest = samples.points[order].astype(np.float32)
        self.samples = samples.at(order.ravel())
        self.owners = owners[order[:, 0]]
        self.radii = length(rest - rest.mean(1, keepdims=True)).max(1)
        self.kept_gaps = []
        """For each part, (clusters, CLUSTER). It is minus infinity where they pass through."""

        at_rest = np.broadcast_to(np.eye(4), (1, samples.weights.shape[1], 4, 4))
        homogeneous = np.ones((len(rest), 4, CLUSTER), np.float32)
        homogeneous[:, :3] = rest.swapaxes(1, 2)
        for part in parts:
            gaps = _gaps_at_rest(PosedPart(part, at_rest), homogeneous, self.radii)
            passes = ~part.met_by[self.owners, None] | (part.is_garment & (gaps < -3 * GAP))
            self.kept_gaps.append(np.where(passes, -np.inf, np.minimum(gaps - 1e-4, GAP)))

    def meeting(self, part: int, count: int) -> Bools:
        """For each of `count` swaying bones, whether most of its skin stays outside the part."""
        return np.bincount(self.owners, np.isfinite(self.kept_gaps[part]).mean(1) - 0.5, count) > 0


class PosedSurface:
    """The surface's samples on a number of frames."""

    def __init__(self, surface: SwayingSurface, frames: int) -> None:
        self._surface, self._clusters = surface, len(surface.owners)
        # The last row stays 1, and is the fourth coordinate of every point.
        self._rows = np.ones((3 * frames + 1, self._clusters * CLUSTER), np.float32)
        self._rows_of = np.c_[np.arange(3 * frames).reshape(-1, 3), np.full(frames, 3 * frames)]

    def pose(self, skinning: Floats) -> Floats:
        """Move the samples by matrices from rest to the pose.

        Returns the clusters' homogeneous centres (frames, 4, clusters).
        """
        start = 0
        for each in self._surface.by_bone:
            each.posed(skinning, out=self._rows[:-1, start : (start := start + len(each))])
        centres = product(
            self._rows.reshape(-1, CLUSTER), np.full((CLUSTER, 1), 1 / CLUSTER, np.float32)
        )
        return centres.reshape(len(self._rows), -1)[self._rows_of]

    def points(self, frames: Ints, clusters: Ints) -> Floats:
        """The homogeneous samples (m, 4, CLUSTER) of each cluster on its frame."""
        index = self._rows_of.take(frames, 0) * self._clusters + clusters[:, None]
        return self._rows.reshape(-1, CLUSTER).take(index, 0)


def _gaps_at_rest(part: PosedPart, clusters: Floats, radii: Floats) -> Floats:
    """How far the samples (clusters, 4, CLUSTER) are outside the part, or infinity if it is far.

    Beside a step in the surface, such as the edge of a hat, a sample counts as under that step.
    Otherwise the least swing would seem to take it deep inside.
    """
    gaps = np.full((len(clusters), CLUSTER), np.inf, np.float32)
    near = np.flatnonzero(part.box_distances(clusters.mean(2).T[None])[0] < radii + 2 * STEP)
    gaps[near] = part.gaps(0 * near, clusters[near])
    for offset in np.vstack([np.eye(3, 4), -np.eye(3, 4)]).astype(np.float32) * STEP:
        beside = part.gaps(0 * near, clusters[near] + offset[:, None])
        gaps[near] = np.where(beside < gaps[near] - 1.5 * STEP, beside, gaps[near])
    return gaps


def _clusters(points: Floats, index: Ints) -> list[Ints]:
    """Split the points `index` along their widest axis into sets of `CLUSTER`, with repeats."""
    if len(index) <= CLUSTER:
        return [np.resize(index, CLUSTER)]
    own = points[index]
    index = index[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    half = CLUSTER * ((len(index) + CLUSTER - 1) // CLUSTER // 2)
    return _clusters(points, index[:half]) + _clusters(points, index[half:])
