"""Evenly spaced points on a skinned mesh, and their positions in a pose."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..body.skin import MAX_INFLUENCES
from ..math.arrays import Bools, Floats, Ints, length, runs
from ..threads import product

SPACING = 0.012
"""The distance between samples, in metres. It is less than a finger is thick."""
MAX_SAMPLES = 60_000
"""The spacing is widened for a surface so large that it would get more."""


class SkinnedMesh(NamedTuple):
    """Triangles at rest, with the bones that move each vertex."""

    points: Floats
    triangles: Ints
    bones: Ints
    """(points, influences)."""
    weights: Floats
    """(points, influences). Each row sums to 1."""

    @classmethod
    def empty(cls) -> "SkinnedMesh":
        influences = np.zeros((0, MAX_INFLUENCES), int)
        return cls(np.zeros((0, 3)), np.zeros((0, 3), int), influences, influences * 0.0)


class AnimatedMesh(NamedTuple):
    """Triangles that bones alone do not move, such as baked cloth."""

    points: Floats
    """(frames, vertices, 3)."""
    triangles: Ints


class SurfacePoints(NamedTuple):
    """Places on a mesh's triangles."""

    corners: Ints
    """(n, 3), the vertices of the triangle that each lies on."""
    shares: Floats
    """(n, 3), barycentric weights."""

    def of(self, values: Floats) -> Floats:
        """Interpolate `values` (..., vertices, k) to (..., n, k)."""
        return np.einsum("...nck,nc->...nk", values[..., self.corners, :], self.shares)


@dataclass(frozen=True)
class Samples:
    """Points on a skin at rest."""

    points: Floats
    weights: Floats
    """(points, the skeleton's bones)."""

    @classmethod
    def on(cls, mesh: SkinnedMesh, bone_count: int) -> "Samples":
        places = spread(mesh.points, mesh.triangles)
        weights = np.zeros((len(places.corners), bone_count), np.float32)
        rows = np.arange(len(weights))[:, None, None]
        shares = mesh.weights[places.corners] * places.shares[..., None]
        np.add.at(weights, (rows, mesh.bones[places.corners]), shares.astype(np.float32))
        return cls(places.of(mesh.points), weights)

    def __len__(self) -> int:
        return len(self.points)

    def at(self, index: Ints | Bools) -> "Samples":
        return Samples(self.points[index], self.weights[index])

    def posed(
        self,
        skinning: Floats,
        into: Floats | None = None,
        out: Floats | None = None,
        frames: Ints | None = None,
    ) -> Floats:
        """The positions (frames, 3, n) for matrices (frames, bones, 4, 4) from rest to the pose.

        The matrices `into` (frames, 4, 4) are applied after that. The result may be written to
        `out`. With `frames`, it has only those of the matrices' frames.
        """
        bones, weighted = self._weighted
        matrices = skinning.take(bones, 1) if frames is None else skinning[frames[:, None], bones]
        matrices = matrices[:, :, :3] if into is None else into[:, None, :3] @ matrices
        rows = matrices.swapaxes(1, 2).astype(np.float32, "C").reshape(3 * len(matrices), -1)
        out = None if out is None else out.reshape(len(rows), -1)
        return product(rows, weighted, out).reshape(len(matrices), 3, -1)

    @cached_property
    def _weighted(self) -> tuple[Ints, Floats]:
        """The bones in use, and (4 × bones, n) with which skinning is one matrix product."""
        bones = np.flatnonzero(self.weights.any(0))
        homogeneous = np.vstack([self.points.T, np.ones(len(self))])
        weighted = self.weights.T[bones, None] * homogeneous
        return bones, weighted.reshape(-1, len(self)).astype(np.float32)


def spread(points: Floats, triangles: Ints) -> SurfacePoints:
    """About one place for each `SPACING` square of the surface. Layers that touch count once."""
    corners = points[triangles]
    area = length(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    spacing = max(SPACING, np.sqrt(area.sum() / MAX_SAMPLES))
    sides = length(corners - np.roll(corners, 1, 1))
    # Vertices come first and edges second, so that tips and rims are the places that are kept.
    _, first_use = np.unique(triangles, return_index=True)
    counts = (sides.ravel() / spacing).astype(int)
    edge, step = runs(counts)
    along = ((step + 1) / (counts[edge] + 1))[:, None]
    on_edges = np.eye(3)[edge % 3] * along + np.eye(3)[(edge - 1) % 3] * (1 - along)
    face, number = runs((3 * area / spacing**2).astype(int))
    # Roberts' R2 sequence fills a square evenly, and its far half is folded onto the triangle.
    square = (0.5 + number[:, None] * np.array([0.7548777, 0.5698403])) % 1
    square = np.where(square.sum(1, keepdims=True) > 1, 1 - square, square)
    places = SurfacePoints(
        triangles[np.concatenate([first_use // 3, edge // 3, face])],
        np.vstack([np.eye(3)[first_use % 3], on_edges, np.c_[square, 1 - square.sum(1)]]),
    )
    cells = np.floor(places.of(points) / spacing + 1 / np.pi).astype(int)
    _, kept = np.unique(cells @ (1, 1 << 20, 1 << 40), return_index=True)
    return SurfacePoints(places.corners[kept], places.shares[kept])
