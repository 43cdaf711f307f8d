"""Meshes a body's distance function with quads, by surface nets."""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Floats, Ints, sum_by, unit
from . import sdf
from .sdf import Capsule

_BLOCK = 4
"""Cells along a side of the coarse blocks that are skipped when far from the surface."""


def mesh(capsules: Sequence[Capsule], cell: float) -> tuple[Floats, Ints]:
    """Points (n, 3) and outward-facing quads (m, 4), about `cell` wide."""
    low, high = sdf.bounds(capsules)
    blocks = np.ceil((high - low) / (cell * _BLOCK)).astype(int) + 1
    origin = (low + high - (blocks * _BLOCK - 1) * cell) / 2
    values = _sampled(capsules, origin, blocks, cell)

    # Each grid edge that crosses the surface makes a quad of the four cells round it.
    cells, crossings = [], []
    for axis in range(3):
        along, u, v = np.roll(np.eye(3, dtype=int), -axis, 0)
        nodes = np.argwhere(np.diff(values < 0, axis=axis))
        here, there = values[tuple(nodes.T)], values[tuple((nodes + along).T)]
        ring = nodes[:, None] - [u + v, v, 0 * u, u]
        cells.append(np.where(here[:, None, None] < 0, ring, ring[:, ::-1]))
        crossings.append(nodes + along * (here / (here - there))[:, None])
    keys = np.ravel_multi_index(tuple(np.concatenate(cells).reshape(-1, 3).T), values.shape)
    _, corners, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = sum_by(corners, np.concatenate(crossings).repeat(4, 0), len(counts))
    points, quads = origin + cell * sums / counts[:, None], corners.reshape(-1, 4)

    for _ in range(2):
        points = _projected(capsules, averaged(points, quads), cell)
    return points, quads


def averaged(values: Floats, quads: Ints) -> Floats:
    """Each vertex's values (n, k) as the mean over the quads that it is in."""
    around = values[quads].mean(1).repeat(4, 0)
    return sum_by(quads.ravel(), around, len(values)) / np.bincount(quads.ravel())[:, None]


def _sampled(capsules: Sequence[Capsule], origin: Floats, blocks: Ints, cell: float) -> Floats:
    """The distance field on the grid: exact near the surface, and one value per block elsewhere."""
    centres = np.indices(tuple(blocks)).reshape(3, -1).T * _BLOCK + (_BLOCK - 1) / 2
    values: Floats = sdf.distance(capsules, origin + cell * centres).reshape(blocks)
    for axis in range(3):
        values = values.repeat(_BLOCK, axis)
    near = np.argwhere(np.abs(values) < 1.5 * _BLOCK * cell)
    values[tuple(near.T)] = sdf.distance(capsules, origin + cell * near)
    return values


def _projected(capsules: Sequence[Capsule], points: Floats, cell: float) -> Floats:
    """One Newton step onto the surface."""
    here = sdf.distance(capsules, points)
    nudge = cell / 10
    slope = np.stack([sdf.distance(capsules, points + nudge * axis) for axis in np.eye(3)], -1)
    slope = (slope - here[:, None]) / nudge
    step = here / np.maximum(np.linalg.norm(slope, axis=1), 0.5)
    return points - unit(slope) * np.clip(step, -cell, cell)[:, None]
