"""Has a garment's points follow its proxy, with their wrinkles and their thickness."""

import numpy as np

from ..math.arrays import TINY, Floats, Ints, length, ranges
from ..particles.forces import Normals
from ..particles.simulation import REAL
from .proxy import Proxy

LEADERS = 8
"""The nodes that one point follows."""
MAX_SPOKES = 8
"""How many nodes, itself among them, tell how a node has turned."""


class Binding:
    """A point keeps its offset from a blend of its nearest nodes, turned as they have turned.

    Blending where each node alone would carry it overshoots in a fold, and stretches the mesh.
    """

    def __init__(self, proxy: Proxy, nodes: Floats, points: Floats, patches: Ints) -> None:
        """`nodes` and `points` are at rest, and `patches` has a node near each point."""
        self._ring = _around(proxy.edges, len(nodes), MAX_SPOKES)
        self._ring = np.where(self._ring < 0, self._ring[:, :1], self._ring)
        self._normals = Normals(proxy.surface.triangles, nodes.T)
        spokes = nodes[self._ring] - nodes[:, None]
        self._size = length(spokes.reshape(len(nodes), -1))[:, None]
        self._unshape = np.linalg.pinv(self._spokes(nodes), 1e-3)
        # A strap that is one node wide cannot tell how it has twisted, and so does not.
        self._untold = np.eye(3) - self._spokes(nodes) @ self._unshape

        around = _around(proxy.edges, len(nodes), 20)[patches]
        away = np.where(around < 0, np.inf, length(nodes[around] - points[:, None]))
        order = np.argsort(away, 1)[:, : LEADERS + 1]
        away, around = (np.take_along_axis(each, order, 1) for each in (away, around))
        # Weights fade to nothing at the first node that is left out, so there is no crease.
        rim = 1.001 * np.where(np.isfinite(away), away, 0).max(1, keepdims=True) + 1e-9
        weights = np.maximum(1 - (away[:, :LEADERS] / rim) ** 2, 0) ** 3 + TINY
        weights /= weights.sum(1, keepdims=True)
        self._leaders, self._weights = around[:, :LEADERS].clip(0), weights[:, None].astype(REAL)
        offsets = points - (weights[:, None] @ nodes[self._leaders])[:, 0]
        self._offsets = np.column_stack([offsets, np.ones(len(points))]).astype(REAL)

    def _spokes(self, nodes: Floats) -> Floats:
        """(nodes, 3, spokes): each node's normal, and the ways to the nodes round it."""
        spokes = nodes.take(self._ring, 0) - nodes[:, None]
        spokes[:, 0] = self._normals(nodes.T).T * self._size
        return spokes.swapaxes(1, 2)

    def follow(self, nodes: Floats, matrix: Floats) -> Floats:
        """The points (n, 3) when the nodes are there, seen through a 4×4 matrix."""
        linear = self._spokes(nodes) @ self._unshape + self._untold
        spaces = matrix[:3, :3] @ np.concatenate([linear, nodes[..., None]], 2)
        spaces[..., 3] += matrix[:3, 3]
        spaces = spaces.reshape(-1, 12).astype(REAL)
        blended = self._weights @ spaces.take(self._leaders, 0, mode="wrap")
        return np.einsum("nij,nj->ni", blended.reshape(-1, 3, 4), self._offsets)


def _around(edges: Ints, count: int, most: int) -> Ints:
    """(nodes, most): each node and those within two edges of it, the nearer first; then -1."""
    pairs = np.concatenate([np.tile(np.arange(count), (2, 1)).T, edges, edges[:, ::-1]])
    own, other = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    counts = np.bincount(own)
    beyond = other[ranges((counts.cumsum() - counts)[other], counts[other])]
    keys = own.repeat(counts[other]) * count + beyond
    own, other = np.divmod(keys[np.sort(np.unique(keys, return_index=True)[1])], count)
    column = np.arange(len(own)) - np.searchsorted(own, own)
    table = np.full((count, most), -1)
    table[own[column < most], column[column < most]] = other[column < most]
    return table
