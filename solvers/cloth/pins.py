"""Where cloth with no pin group hangs from."""

import numpy as np

from ..math.arrays import Bools, Floats, Ints, across, any_across, dot, length
from ..math.topology import Surface, components
from ..particles.mesh_collider import MeshCollider
from ..rig.skeleton import Skeleton

TOP, WORN_TOP = 0.02, 0.12
"""The part of its height that holds a banner, and a cape."""
LEVEL = 0.05
"""Cloth that is this much less high than wide lies level, and has no top."""
TRIM = 0.2
"""A piece this much smaller than the largest is trim, such as a button, and rides on the rest."""
SEWN = 0.04
"""If it is no farther from the rest than this part of the largest."""


def pieces(count: int, edges: Ints, among: Bools) -> list[Ints]:
    """The points of each connected piece of those that are chosen."""
    label = components(count, *edges[among[edges].all(1)].T)
    order = np.flatnonzero(among)[np.argsort(label[among], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(label[order])) + 1) if among.any() else []


def extent(points: Floats) -> float:
    """How long some cloth is, whichever way it is turned: the side of a square as far across."""
    far = points[length(points - points.mean(0)).argmax()]
    return float(length(points - far).max() / np.sqrt(2))


def is_level(points: Floats) -> bool:
    sides = np.ptp(points, axis=0)
    return bool(sides[2] <= LEVEL * sides.max())


def trim(points: Floats, surface: Surface, cloth: Bools) -> Ints:
    """For each point of a small piece that lies on a larger one, the nearest of that; else -1."""
    found, hosts = pieces(len(points), surface.edges, cloth), np.full(len(points), -1)
    sizes = [np.ptp(points[piece], axis=0).max() for piece in found]
    largest = max(sizes, default=0)
    small = [each for each, size in zip(found, sizes, strict=True) if size < TRIM * largest]
    if not small:
        return hosts
    large = surface.triangles[~np.isin(surface.triangles, np.concatenate(small)).any(1)]
    below = MeshCollider(large, points.T[None], np.eye(4)[None])
    for piece in small:
        if below.nearest(0, points[piece].T, SEWN * largest).max() >= 0:
            corners = large[below.nearest(0, points[piece].T, largest)]
            nearest = length(points[corners] - points[piece, None]).argmin(1)
            hosts[piece] = corners[np.arange(len(piece)), nearest]
    return hosts


def hanging(points: Floats, surface: Surface, cloth: Bools, wearer: Skeleton | None) -> Bools:
    """The pins among points (n, 3), which are in the world or in the wearer's rest pose.

    What is not `cloth` is body.
    """
    heights, edges = points @ wearer.up if wearer else points[:, 2], surface.edges
    pinned, large = ~cloth, cloth & (trim(points, surface, cloth) < 0)
    for piece in pieces(len(points), edges, large):
        own = heights[piece]
        if wearer or not is_level(points[piece]):
            pinned[piece] = own >= own.max() - (WORN_TOP if wearer else TOP) * np.ptp(own)
        waist = _waist(wearer) if wearer else None
        if wearer and waist is not None:
            inside = edges[np.isin(edges[:, 0], piece)]
            if _goes_round(points[inside] - waist, wearer.up):
                pinned[piece] |= own >= waist @ wearer.up
    return pinned | _sewn_below(heights, edges, cloth, pinned)


def _waist(wearer: Skeleton) -> Floats | None:
    """A little above the hip joints, where a dress still lies on the body."""
    if not wearer.hips:
        return None
    return wearer.heads[wearer.hips[1]].mean(0) + 0.02 * wearer.size * wearer.up


def _goes_round(edges: Floats, up: Floats) -> bool:
    """Whether edges (n, 2, 3) cross the level of the origin on all sides of it, or nearly."""
    start, end = edges.swapaxes(0, 1)
    crossing = (start @ up > 0) != (end @ up > 0)
    start, span = start[crossing], (end - start)[crossing]
    at = across(start - span * (start @ up / (span @ up))[:, None], up)
    side = any_across(up)
    angles = np.sort(np.arctan2(dot(at, np.cross(up, side)), dot(at, side)))
    return len(angles) > 3 and np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi / 2


def _sewn_below(heights: Floats, edges: Ints, cloth: Bools, pinned: Bools) -> Bools:
    """What is joined to the body at its lower end, as shorts under a dress are, is body too."""
    sewn, body = np.zeros_like(cloth), np.zeros_like(cloth)
    sewn[edges[~cloth[edges].all(1)]] = True
    for piece in pieces(len(heights), edges, ~pinned):
        own = heights[piece]
        body[piece] = (sewn[piece] & (own <= own.min() + 0.25 * np.ptp(own))).any()
    return body
