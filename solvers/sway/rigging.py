"""Generates bone chains and skin weights for a mesh that hangs around a vertical axis."""

from dataclasses import dataclass

import numpy as np

from ..body import skin
from ..math import rotations
from ..math.arrays import Floats, Ints, X, Y, Z, across, length

MAX_RING_GAP = np.radians(50)
"""A mesh with a wider gap, seen from above, is an open sheet and not a ring."""
SPACING = {"LONG_HAIR": np.radians(36), "SKIRT": np.radians(22.5), "CAPE": np.radians(12)}
"""The default angle between neighbouring chains, by preset."""


@dataclass(frozen=True)
class GeneratedChains:
    """The joints of new bone chains, and the mesh's skin weights for their bones."""

    joints: Floats
    """(chains, bones + 1, 3)."""
    weights: Floats
    """(points, chains × bones). If they sum to less than 1, the old bones keep the rest."""


def guess_kind(points: Floats, floor: float, height: float) -> str:
    """The preset that suits a mesh's vertices: LONG_HAIR, SKIRT or CAPE.

    `points` is (n, 3) with Z up, on a character that is centred on the Z axis.
    """
    if points[:, 2].max() > floor + 0.9 * height:
        return "LONG_HAIR"
    lower = points[points[:, 2] <= np.median(points[:, 2])]
    return "SKIRT" if _widest_gap(_azimuths(lower))[1] < np.radians(120) else "CAPE"


def lay(
    points: Floats, triangles: Ints, kind: str, top: float, chains: int, bones: int
) -> GeneratedChains:
    """Place `chains` chains of `bones` bones each on the mesh, starting no higher than `top`.

    If `chains` is 0, their number follows from `SPACING`. `points` is (n, 3) with Z up, on a
    character that faces -Y and is centred on the Z axis.
    """
    surface = _surface_samples(points, triangles)
    low, high = surface.min(0), surface.max(0)
    centre: Floats = np.zeros(3)
    top = min(top, high[2])
    if kind == "LONG_HAIR":
        # Hair is held by the skull down to its widest.
        top = max(high[2] - 0.45 * (high[0] - low[0]), (low[2] + high[2]) / 2)
        crown = surface[surface[:, 2] >= top]
        centre = across((crown.min(0) + crown.max(0)) / 2, Z)
    elif kind == "CAPE":
        # From well in front, a flat sheet's azimuths are evenly spread.
        centre = Y * (low[1] - (high[0] - low[0]) / 2)
    surface = surface[surface[:, 2] <= top] - centre

    start, gap = _widest_gap(_azimuths(surface))
    closed = gap < MAX_RING_GAP
    spread = 2 * np.pi if closed else 2 * np.pi - gap
    chains = chains or max(round(spread / SPACING[kind]) + (not closed), 2)
    spacing = spread / max(chains - (not closed), 1)
    azimuths = (0 if closed else start + gap) + spacing * np.arange(chains)

    joints = np.array([_chain(surface, azimuth, spacing, top, bones) for azimuth in azimuths])
    apart = np.abs(_wrapped(_azimuths(points - centre)[:, None] - azimuths)) / spacing
    share = np.maximum(1 - apart, 1e-9 / (1 + apart) ** 8)
    share /= share.sum(1, keepdims=True)
    drops = top - joints[:, -1, 2]
    # Where little hangs, such as over the forehead, the mesh stays with the body.
    kept = np.flatnonzero(drops > 0.25 * drops.max())
    weights = [
        share[:, [chain]]
        * skin.along_chain((top - points[:, 2]) / drops[chain] * bones - 0.2, bones)[:, 1:]
        for chain in kept
    ]
    return GeneratedChains(joints[kept] + centre, np.hstack(weights))


def _surface_samples(points: Floats, triangles: Ints) -> Floats:
    """Points spread evenly over the surface, however coarse or uneven the mesh is."""
    corners, random = points[triangles], np.random.default_rng(0)
    areas = length(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    chosen = np.searchsorted(areas.cumsum(), np.linspace(0, areas.sum(), 20_000, endpoint=False))
    inside = np.einsum("nc,nci->ni", random.dirichlet(np.ones(3), len(chosen)), corners[chosen])
    return np.concatenate([inside, points[np.unique(triangles)]])


def _azimuths(points: Floats) -> Floats:
    """Each point's angle about Z: 0 in front, growing toward the character's left."""
    return np.arctan2(points[:, 0], -points[:, 1])


def _wrapped(angles: Floats) -> Floats:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _widest_gap(azimuths: Floats) -> tuple[float, float]:
    """Where the widest empty sector begins, and how wide it is."""
    ordered = np.sort(azimuths)
    gaps = np.diff(ordered, append=ordered[0] + 2 * np.pi)
    return float(ordered[gaps.argmax()]), float(gaps.max())


def _chain(surface: Floats, azimuth: float, spacing: float, top: float, bones: int) -> Floats:
    """Joints (bones + 1, 3) down the surface, from `top` to as low as it hangs at that azimuth."""
    off = _wrapped(_azimuths(surface) - azimuth) / spacing
    bottom = surface[np.abs(off) <= np.abs(off).min() + 0.5, 2].min()
    heights = np.linspace(top, bottom, bones + 1)
    band = (top - surface[:, 2].min()) / (4 * bones)
    distance = (3 * off) ** 2 + ((surface[:, 2] - heights[:, None]) / band) ** 2
    nearness = np.exp(distance.min(1, keepdims=True) - distance)
    radii = nearness @ length(surface[:, :2]) / nearness.sum(1)
    return np.outer(radii, np.sin(azimuth) * X - np.cos(azimuth) * Y) + np.outer(heights, Z)


def upright(up: Floats, forward: Floats) -> Floats:
    """The rotation (3, 3) that takes a character's `up` to Z and its `forward` to -Y."""
    return rotations.orthonormal(np.column_stack([np.cross(-forward, up), -forward, up])).T
