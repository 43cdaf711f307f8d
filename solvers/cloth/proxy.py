"""Builds the coarse, single-layer proxy that is simulated in place of a dense or thick garment."""

from dataclasses import dataclass
from functools import cached_property
from math import dist, inf

import numpy as np

from ..math.arrays import Bools, Floats, Ints, cross, dot, length, sum_by, unit
from ..math.topology import Surface
from ..particles.mesh_collider import MeshCollider

MIN_REDUCTION = 2.5
"""A thin mesh is simplified only if it has this many times more vertices than the proxy would."""
MAX_THICKNESS = 0.03
"""Faces that are back to back within this many metres are the two sides of one sheet."""
SAG = 0.15
"""How far the garment may sink below the proxy over a knee, as a fraction of the node spacing."""


@dataclass(frozen=True)
class Proxy:
    """A simplified mesh. Each of its vertices, or *nodes*, is the mean of a garment patch."""

    node_of: Ints
    """(vertices,): the node of each garment vertex, or -1 for one that is not simulated."""
    is_averaged: Bools
    """(vertices,): which count toward their node's mean.

    In a patch with pins only those count, and otherwise in a patch on a boundary only the
    boundary's vertices.
    """
    surface: Surface
    edges: Ints
    margin: float = 0
    """How far the garment's faces may be from the proxy. It is added to the collision margin."""

    @property
    def count(self) -> int:
        return len(self.surface.kept)

    def mean(self, values: Floats) -> Floats:
        """Average values of the vertices (vertices, k) into values of the nodes (nodes, k)."""
        vertices, starts, counts = self._averaged
        averaged = values.take(vertices, 0).astype(float)
        if len(vertices) == self.count:
            return averaged
        return np.add.reduceat(averaged, starts) / counts[:, None]

    @cached_property
    def _averaged(self) -> tuple[Ints, Ints, Ints]:
        """The averaged vertices sorted by node, and each node's start and count in that array."""
        vertices = np.flatnonzero(self.is_averaged)
        nodes = self.node_of[vertices]
        counts = np.bincount(nodes)
        return vertices[np.argsort(nodes, kind="stable")], counts.cumsum() - counts, counts


def simplify(rest: Floats, surface: Surface, pinned: Bools, node_count: int) -> Proxy:
    """A proxy of about `node_count` nodes for the surface, whose vertices are at `rest` (n, 3).

    If `node_count` is 0, or the surface is thin and coarse already, every vertex is a node.
    """
    used = np.bincount(surface.triangles.ravel(), minlength=len(rest)) > 0
    opposite, thickness = (
        _opposite_vertices(rest, surface, used) if node_count else (surface.edges[:0], 0.0)
    )
    if not thickness and not 0 < MIN_REDUCTION * node_count < used.sum():
        return _from_patches(np.where(used, used.cumsum() - 1, -1), used, surface, 0)

    a, b, c = rest[surface.triangles.T]
    area = length(cross(b - a, c - a)).sum() / (4 if thickness else 2)
    radius = max(np.sqrt(area / (1.12 * node_count)), 1.5 * thickness)
    rank = np.where(pinned, 0, np.where(np.isin(np.arange(len(rest)), surface.boundary), 1, 2))
    # Corners have the fewest edges. They seed patches first, so that they keep their positions.
    order = np.lexsort([np.bincount(surface.edges.ravel(), minlength=len(rest)) > 3, rank])
    patches = _grow_patches(
        rest, np.concatenate([surface.edges, opposite]), order[used[order]], radius
    )
    first = np.full(patches.max() + 1, 2)
    np.minimum.at(first, patches[used], rank[used])
    return _from_patches(
        patches, used & (rank == first[patches]), surface, thickness / 2 + SAG * radius
    )


def _from_patches(patches: Ints, is_averaged: Bools, surface: Surface, margin: float) -> Proxy:
    edges = np.sort(patches[surface.edges])
    count = int(patches.max()) + 1
    keys = np.unique(edges[edges[:, 0] != edges[:, 1]] @ (count, 1))
    edges, coarse = (
        np.column_stack(np.divmod(keys, count)),
        Surface.of(patches[surface.triangles], count),
    )
    return Proxy(patches, is_averaged, coarse, edges, margin)


def _opposite_vertices(rest: Floats, surface: Surface, used: Bools) -> tuple[Ints, float]:
    """The pairs (m, 2) of vertices on opposite sides of a thick garment, and its median thickness.

    A thin garment has no pairs and a thickness of 0.
    """
    solid = MeshCollider.placed(surface.triangles, rest[None], np.eye(4)[None])
    a, b, c = rest[surface.triangles.T]
    faces = unit(cross(b - a, c - a)) * solid.outward
    inward = -unit(sum_by(surface.triangles.ravel(), faces.repeat(3, 0), len(rest)))

    def cast_inward(points: Ints) -> tuple[Ints, Floats]:
        direction = inward[points]
        hit = solid.struck(0, (rest[points] + 1e-4 * direction).T, MAX_THICKNESS * direction.T)
        found = (hit >= 0) & (dot(faces[hit], direction) > 0.5)
        points, corners = points[found], surface.triangles[hit[found]]
        offsets = rest[corners] - rest[points, None]
        nearest = corners[np.arange(len(points)), length(offsets).argmin(1)]
        return np.column_stack([points, nearest]), dot(offsets[:, 0], faces[hit[found]])

    vertices = np.flatnonzero(used)
    sample = vertices[:: len(vertices) // 200 + 1]
    if not solid.outward or len(cast_inward(sample)[0]) < len(sample) / 2:
        return surface.edges[:0], 0
    pairs, depths = cast_inward(vertices)
    return pairs, float(np.median(depths))


def _grow_patches(rest: Floats, edges: Ints, order: Ints, radius: float) -> Ints:
    """The patch of each vertex, or -1. Each vertex of `order` that has no patch yet seeds one.

    A patch takes the vertices within `radius` that are nearer to its seed than to another. It grows
    along edges, so two legs of trousers never share one.
    """
    starts_at, others = np.concatenate([edges, edges[:, ::-1]]).T
    neighbours = others[np.argsort(starts_at, kind="stable")].tolist()
    starts = [0, *np.bincount(starts_at, minlength=len(rest)).cumsum().tolist()]
    points = list(zip(*rest.T.tolist(), strict=True))
    patches, nearest, count = [-1] * len(points), [inf] * len(points), 0
    for seed in order.tolist():
        if patches[seed] < 0:
            patches[seed], nearest[seed], reached = count, 0, [seed]
            for point in reached:
                for other in neighbours[starts[point] : starts[point + 1]]:
                    if patches[other] != count:
                        distance = dist(points[seed], points[other])
                        if distance < radius and distance < nearest[other]:
                            patches[other], nearest[other] = count, distance
                            reached.append(other)
            count += 1
    return np.array(patches)
