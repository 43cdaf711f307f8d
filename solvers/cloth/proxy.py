"""The coarser, single sheet that is simulated in place of a dense or thick garment."""

from dataclasses import dataclass
from functools import cached_property
from math import dist, inf

import numpy as np

from ..math.arrays import Bools, Floats, Ints, cross, dot, length, sum_by, unit
from ..math.topology import Surface
from ..particles.mesh_collider import MeshCollider

DENSE = 2.5
"""A mesh gets a proxy from this many times the proxy's points."""
THICKEST = 0.03
"""In metres: two faces that are back to back within this are the sides of one sheet."""
SAG = 0.15
"""How far the garment cuts the corner over a knee, as a part of the nodes' spacing."""


@dataclass(frozen=True)
class Proxy:
    """Each of its nodes is the middle of a patch of the garment's points."""

    patches: Ints
    """(points,): each point's node, or -1 for a point that only rides along."""
    leading: Bools
    """(points,): those that place their node. In a patch with pins or a hem, only those do."""
    surface: Surface
    edges: Ints
    bulk: float = 0
    """How far the garment's faces may be from the proxy."""

    @property
    def count(self) -> int:
        return len(self.surface.kept)

    def mean(self, values: Floats) -> Floats:
        """From (points, k) to (nodes, k)."""
        leaders, starts, counts = self._leaders
        return np.add.reduceat(values.take(leaders, 0), starts, dtype=float) / counts[:, None]

    @cached_property
    def _leaders(self) -> tuple[Ints, Ints, Ints]:
        """The leading points by node, where each node's begin, and how many it has."""
        leaders = np.flatnonzero(self.leading)
        nodes = self.patches[leaders]
        counts = np.bincount(nodes)
        return leaders[np.argsort(nodes, kind="stable")], counts.cumsum() - counts, counts


def simplify(rest: Floats, surface: Surface, pinned: Bools, wanted: int) -> Proxy:
    """A proxy of about `wanted` nodes for the surface's triangles, or those themselves.

    With 0 wanted, it is always those themselves.
    """
    used = np.bincount(surface.triangles.ravel(), minlength=len(rest)) > 0
    through, thickness = _through(rest, surface, used) if wanted else (surface.edges[:0], 0.0)
    if not thickness and not 0 < DENSE * wanted < used.sum():
        return _over(np.where(used, used.cumsum() - 1, -1), used, surface, 0)

    a, b, c = rest[surface.triangles.T]
    area = length(cross(b - a, c - a)).sum() / (4 if thickness else 2)
    radius = max(np.sqrt(area / (1.12 * wanted)), 1.5 * thickness)
    rank = np.where(pinned, 0, np.where(np.isin(np.arange(len(rest)), surface.boundary), 1, 2))
    # Corners have the fewest edges, and going first they keep their place.
    order = np.lexsort([np.bincount(surface.edges.ravel(), minlength=len(rest)) > 3, rank])
    patches = _patches(rest, np.concatenate([surface.edges, through]), order[used[order]], radius)
    first = np.full(patches.max() + 1, 2)
    np.minimum.at(first, patches[used], rank[used])
    return _over(patches, used & (rank == first[patches]), surface, thickness / 2 + SAG * radius)


def _over(patches: Ints, leading: Bools, surface: Surface, bulk: float) -> Proxy:
    edges = np.sort(patches[surface.edges])
    edges = np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0)
    coarse = Surface.of(patches[surface.triangles], int(patches.max()) + 1)
    return Proxy(patches, leading, coarse, edges, bulk)


def _through(rest: Floats, surface: Surface, used: Bools) -> tuple[Ints, float]:
    """If the garment is thick: pairs of points that are back to back, and how far apart."""
    solid = MeshCollider.placed(surface.triangles, rest[None], np.eye(4)[None])
    a, b, c = rest[surface.triangles.T]
    faces = unit(cross(b - a, c - a)) * solid.outward
    inward = -unit(sum_by(surface.triangles.ravel(), faces.repeat(3, 0), len(rest)))

    def backed(points: Ints) -> tuple[Ints, Floats]:
        way = inward[points]
        hit = solid.struck(0, (rest[points] + 1e-4 * way).T, THICKEST * way.T)
        found = (hit >= 0) & (dot(faces[hit], way) > 0.5)
        points, corners = points[found], surface.triangles[hit[found]]
        offsets = rest[corners] - rest[points, None]
        nearest = corners[np.arange(len(points)), length(offsets).argmin(1)]
        return np.column_stack([points, nearest]), dot(offsets[:, 0], faces[hit[found]])

    every = np.flatnonzero(used)
    some = every[:: len(every) // 200 + 1]
    if not solid.outward or len(backed(some)[0]) < len(some) / 2:
        return surface.edges[:0], 0
    pairs, depths = backed(every)
    return pairs, float(np.median(depths))


def _patches(rest: Floats, edges: Ints, order: Ints, radius: float) -> Ints:
    """Each point in turn that is beyond `radius` of all patches starts one, which then spreads.

    Patches spread along edges, so two legs of trousers never share one.
    """
    own, others = np.concatenate([edges, edges[:, ::-1]]).T
    neighbours = others[np.argsort(own, kind="stable")].tolist()
    starts = [0, *np.bincount(own, minlength=len(rest)).cumsum().tolist()]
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
