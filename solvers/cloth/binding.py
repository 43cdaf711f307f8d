"""Deforms a garment by its simulated proxy, keeping the garment's wrinkles and thickness."""

import numpy as np

from ..math.arrays import TINY, Floats, Ints, length, ranges
from ..particles.normals import Normals
from ..particles.simulation import REAL
from .proxy import Proxy

NODES_PER_VERTEX = 8
"""The number of proxy nodes that influence one vertex."""
MAX_SPOKES = 8
"""The number of vectors, its normal among them, to which a node's deformation is fitted."""


class Binding:
    """Binds vertices to nodes by an offset from the weighted mean of their nearest nodes.

    The offset is transformed by the mean of those nodes' deformations. Linear blend skinning, in
    which each node carries the vertex by itself, would overshoot in a fold and stretch the mesh.
    """

    def __init__(self, proxy: Proxy, nodes: Floats, vertices: Floats, near_nodes: Ints) -> None:
        """`nodes` and `vertices` are rest positions. `near_nodes` has one node near each vertex."""
        self._ring = _two_ring(proxy.edges, len(nodes), MAX_SPOKES)
        self._ring = np.where(self._ring < 0, self._ring[:, :1], self._ring)
        self._normals = Normals(proxy.surface.triangles, nodes.T)
        spokes = nodes[self._ring] - nodes[:, None]
        self._size = length(spokes.reshape(len(nodes), -1))[:, None]
        self._rest_inverse = np.linalg.pinv(self._spokes(nodes), 1e-3)
        # A strap that is one node wide has no measurable twist, so it keeps its rest twist.
        self._null_space = np.eye(3) - self._spokes(nodes) @ self._rest_inverse

        neighbours = _two_ring(proxy.edges, len(nodes), 20)[near_nodes]
        distances = np.where(neighbours < 0, np.inf, length(nodes[neighbours] - vertices[:, None]))
        order = np.argsort(distances, 1)[:, : NODES_PER_VERTEX + 1]
        distances, neighbours = (
            np.take_along_axis(each, order, 1) for each in (distances, neighbours)
        )
        # Weights fade to nothing at the first node that is left out, so there is no crease.
        cutoff = 1.001 * np.where(np.isfinite(distances), distances, 0).max(1, keepdims=True) + 1e-9
        weights = np.maximum(1 - (distances[:, :NODES_PER_VERTEX] / cutoff) ** 2, 0) ** 3 + TINY
        weights /= weights.sum(1, keepdims=True)
        self._nodes = neighbours[:, :NODES_PER_VERTEX].clip(0)
        self._weights = weights[:, None].astype(REAL)
        offsets = vertices - (weights[:, None] @ nodes[self._nodes])[:, 0]
        self._offsets = np.column_stack([offsets, np.ones(len(vertices))]).astype(REAL)

    def _spokes(self, nodes: Floats) -> Floats:
        """(nodes, 3, spokes): each node's scaled normal, and the vectors to its neighbours."""
        spokes = nodes.take(self._ring, 0) - nodes[:, None]
        spokes[:, 0] = self._normals(nodes.T).T * self._size
        return spokes.swapaxes(1, 2)

    def deform(self, nodes: Floats, matrix: Floats) -> Floats:
        """The vertices (n, 3) for the positions `nodes` (nodes, 3), transformed by a 4×4 matrix."""
        linear = self._spokes(nodes) @ self._rest_inverse + self._null_space
        transforms = matrix[:3, :3] @ np.concatenate([linear, nodes[..., None]], 2)
        transforms[..., 3] += matrix[:3, 3]
        transforms = transforms.reshape(-1, 12).astype(REAL)
        blended = self._weights @ transforms.take(self._nodes, 0, mode="wrap")
        return np.einsum("nij,nj->ni", blended.reshape(-1, 3, 4), self._offsets)


def _two_ring(edges: Ints, count: int, width: int) -> Ints:
    """(count, width): each node, its neighbours and then theirs, padded with -1."""
    pairs = np.concatenate([np.tile(np.arange(count), (2, 1)).T, edges, edges[:, ::-1]])
    node, other = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    counts = np.bincount(node)
    beyond = other[ranges((counts.cumsum() - counts)[other], counts[other])]
    keys = node.repeat(counts[other]) * count + beyond
    node, other = np.divmod(keys[np.sort(np.unique(keys, return_index=True)[1])], count)
    column = np.arange(len(node)) - np.searchsorted(node, node)
    table = np.full((count, width), -1)
    table[node[column < width], column[column < width]] = other[column < width]
    return table
