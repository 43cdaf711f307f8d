"""Chooses the pinned vertices of cloth that has no pin group, and finds trim such as buttons."""

import numpy as np

from ..math.arrays import Bools, Floats, Ints, across, any_across, dot, length
from ..math.topology import Surface, components
from ..particles.mesh_collider import MeshCollider
from ..rig.skeleton import Skeleton

PINNED_TOP, PINNED_TOP_WORN = 0.02, 0.12
"""The fraction of a piece's height that is pinned: off a character (a banner), and on one (a cape).
"""
MAX_LEVEL_HEIGHT = 0.05
"""Cloth whose height is at most this fraction of its width is horizontal, and has no top to pin."""
MAX_TRIM_SIZE = 0.2
"""A piece smaller than this fraction of the largest may be trim, which follows the cloth under it.
"""
MAX_TRIM_GAP = 0.04
"""Trim must come this close to a large piece, as a fraction of the largest piece's size."""


def connected_pieces(count: int, edges: Ints, among: Bools) -> list[Ints]:
    """The vertex indices of each connected component of the selection `among` (count,)."""
    label = components(count, *edges[among[edges].all(1)].T)
    order = np.flatnonzero(among)[np.argsort(label[among], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(label[order])) + 1) if among.any() else []


def extent(points: Floats) -> float:
    """The size of `points` (n, 3) in any rotation: the side of a square with their diameter."""
    far = points[length(points - points.mean(0)).argmax()]
    return float(length(points - far).max() / np.sqrt(2))


def is_level(points: Floats) -> bool:
    """Whether the points (n, 3) lie in a nearly horizontal plane."""
    sides = np.ptp(points, axis=0)
    return bool(sides[2] <= MAX_LEVEL_HEIGHT * sides.max())


def find_trim(points: Floats, surface: Surface, cloth: Bools) -> Ints:
    """(n,): for each vertex of trim, the vertex of a large piece that it follows; else -1."""
    found, hosts = connected_pieces(len(points), surface.edges, cloth), np.full(len(points), -1)
    sizes = [np.ptp(points[piece], axis=0).max() for piece in found]
    largest = max(sizes, default=0)
    small = [
        each for each, size in zip(found, sizes, strict=True) if size < MAX_TRIM_SIZE * largest
    ]
    if not small:
        return hosts
    large = surface.triangles[~np.isin(surface.triangles, np.concatenate(small)).any(1)]
    collider = MeshCollider(large, points.T[None], np.eye(4)[None])
    for piece in small:
        if collider.nearest(0, points[piece].T, MAX_TRIM_GAP * largest).max() >= 0:
            corners = large[collider.nearest(0, points[piece].T, largest)]
            nearest = length(points[corners] - points[piece, None]).argmin(1)
            hosts[piece] = corners[np.arange(len(piece)), nearest]
    return hosts


def hanging(points: Floats, surface: Surface, cloth: Bools, character: Skeleton | None) -> Bools:
    """Which of the `points` (n, 3) to pin.

    They are in the character's rest pose, or else the world.

    These are the top of each piece, whatever is above the waist in a piece that encircles it, and
    the body, which is all that `cloth` (n,) does not select.
    """
    heights, edges = points @ character.up if character else points[:, 2], surface.edges
    pinned, large = ~cloth, cloth & (find_trim(points, surface, cloth) < 0)
    for piece in connected_pieces(len(points), edges, large):
        piece_heights = heights[piece]
        if character or not is_level(points[piece]):
            pinned[piece] = piece_heights >= piece_heights.max() - (
                PINNED_TOP_WORN if character else PINNED_TOP
            ) * np.ptp(piece_heights)
        waist = _waist(character) if character else None
        if character and waist is not None:
            inside = edges[np.isin(edges[:, 0], piece)]
            if _encircles_origin(points[inside] - waist, character.up):
                pinned[piece] |= piece_heights >= waist @ character.up
    return pinned | _sewn_below(heights, edges, cloth, pinned)


def _waist(character: Skeleton) -> Floats | None:
    """A point a little above the hip joints, where a dress still lies on the body."""
    if not character.hips:
        return None
    return character.heads[character.hips[1]].mean(0) + 0.02 * character.size * character.up


def _encircles_origin(edges: Floats, up: Floats) -> bool:
    """Whether edges (n, 2, 3) cross the origin's height all round it, with no gap of 90°."""
    start, end = edges.swapaxes(0, 1)
    crossing = (start @ up > 0) != (end @ up > 0)
    start, span = start[crossing], (end - start)[crossing]
    crossings = across(start - span * (start @ up / (span @ up))[:, None], up)
    side = any_across(up)
    angles = np.sort(np.arctan2(dot(crossings, np.cross(up, side)), dot(crossings, side)))
    return len(angles) > 3 and np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi / 2


def _sewn_below(heights: Floats, edges: Ints, cloth: Bools, pinned: Bools) -> Bools:
    """The free pieces whose lower end is joined to the body, like shorts under a dress."""
    sewn, body = np.zeros_like(cloth), np.zeros_like(cloth)
    sewn[edges[~cloth[edges].all(1)]] = True
    for piece in connected_pieces(len(heights), edges, ~pinned):
        piece_heights = heights[piece]
        body[piece] = (
            sewn[piece] & (piece_heights <= piece_heights.min() + 0.25 * np.ptp(piece_heights))
        ).any()
    return body
