"""Has a garment's points follow its proxy, with their wrinkles and their thickness."""

import numpy as np
from mathutils.kdtree import KDTree

from ..arrays import TINY, Floats, Ints, length, ranges, sum_by
from ..verlet.forces import Normals
from ..verlet.simulation import REAL
from .proxy import Proxy

LEADERS = 6
"""The nodes that one point follows."""


class Binding:
    """Each node carries the space round it along, and a point blends its nearest nodes' spaces."""

    def __init__(self, proxy: Proxy, nodes: Floats, points: Floats, patches: Ints) -> None:
        """`nodes` and `points` are at rest. A point in patch -1 joins the nearest."""
        self._nodes, self._points = nodes, np.column_stack([points, np.ones(len(points))])
        self._points = self._points.astype(REAL)
        self._own, self._other = np.concatenate([proxy.edges, proxy.edges[:, ::-1]]).T
        self._normals = Normals(proxy.surface.triangles, nodes.T)
        self._spokes = nodes[self._other] - nodes[self._own]
        self._size = np.bincount(self._own, length(self._spokes) ** 2, len(nodes))[:, None, None]
        self._facing = self._normals(nodes.T).T[:, None]
        self._unshape = np.linalg.inv(self._moments(nodes))

        around = _around(proxy.edges, len(nodes))[_joined(patches, nodes, points)]
        away = np.where(around < 0, np.inf, length(nodes[around] - points[:, None]))
        order = np.argsort(away, 1)[:, : LEADERS + 1]
        away, around = (np.take_along_axis(each, order, 1) for each in (away, around))
        # Weights fade to nothing at the first node that is left out, so there is no crease.
        rim = 1.001 * np.where(np.isfinite(away), away, 0).max(1, keepdims=True) + 1e-9
        weights = np.maximum(1 - (away[:, :LEADERS] / rim) ** 2, 0) ** 3 + TINY
        weights /= weights.sum(1, keepdims=True)
        self._leaders, self._weights = around[:, :LEADERS].clip(0), weights[:, None].astype(REAL)

    def _moments(self, nodes: Floats) -> Floats:
        """(nodes, 3, 3), of the spokes and normals as they are against those at rest."""
        spokes = (nodes[self._other] - nodes[self._own])[:, :, None] * self._spokes[:, None]
        moments = sum_by(self._own, spokes.reshape(-1, 9), len(nodes)).reshape(-1, 3, 3)
        normals = self._normals(nodes.T).T[:, :, None] * self._facing
        return moments + self._size * (normals + 1e-3 * np.eye(3)) + 1e-18 * np.eye(3)

    def follow(self, nodes: Floats, matrix: Floats) -> Floats:
        """The points (n, 3) when the nodes are there, seen through a 4×4 matrix."""
        linear = self._moments(nodes) @ self._unshape
        moved = nodes[..., None] - linear @ self._nodes[..., None]
        spaces = matrix[:3, :3] @ np.concatenate([linear, moved], 2)
        spaces[..., 3] += matrix[:3, 3]
        spaces = spaces.reshape(-1, 12).astype(REAL)
        blended = (self._weights @ spaces.take(self._leaders, 0)).reshape(-1, 3, 4)
        return np.einsum("nij,nj->ni", blended, self._points)


def _joined(patches: Ints, nodes: Floats, points: Floats) -> Ints:
    tree = KDTree(len(nodes))  # type: ignore[call-arg]
    for number, node in enumerate(nodes.tolist()):
        tree.insert(node, number)
    tree.balance()
    patches = patches.copy()
    patches[patches < 0] = [tree.find(point)[1] for point in points[patches < 0].tolist()]
    return patches


def _around(edges: Ints, count: int, most: int = 20) -> Ints:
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
