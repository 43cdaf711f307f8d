"""The line solver's input: a line set's meshes welded into one, and its points in camera space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, ranges, unit
from ..math.columns import gather, magnitude
from ..math.topology import Surface
from .view import View


@dataclass(frozen=True, eq=False)
class LineMesh:
    """The topology and attributes of the welded mesh, which stay the same while it moves.

    Vertices are the welded ones. A hinge is an edge between two triangles, as in `Surface`.
    """

    surface: Surface
    materials: Ints
    """(triangles,): a number for each material, or -1 for a material that gets no lines."""
    inks: Ints
    """(triangles,): the index of each triangle's line colour."""
    opaque: Bools
    """(triangles,): whether each triangle hides lines behind it."""
    fronts: Ints
    """(triangles,): which side of each triangle hides lines, as in `Occluders.fronts`."""
    marks: Ints
    """(edges, 2): the vertices of the edges that have a Freestyle mark."""
    weights: Floats
    """(vertices,): factors of the line width."""
    first_points: Floats
    """(3, vertices): the pose in which it was welded."""
    vital: Bools | None = None
    """(vertices,): where lines are kept however short they are."""

    @cached_property
    def corners(self) -> Ints:
        """(3, triangles): vertex indices."""
        return self.surface.triangles.T.copy()

    @cached_property
    def opaque_triangles(self) -> tuple[Ints, Ints]:
        """The `corners` and `fronts` of the opaque triangles."""
        return self.corners.compress(self.opaque, 1), self.fronts[self.opaque]

    @cached_property
    def vertex_triangles(self) -> tuple[Ints, Ints]:
        """The triangles round each vertex, end to end, and where those of each vertex start."""
        vertices = self.surface.triangles.ravel()
        counts = np.bincount(vertices, minlength=len(self.weights))
        return np.argsort(vertices, kind="stable") // 3, np.append(0, counts.cumsum())

    @cached_property
    def between_polygons(self) -> tuple[Ints, Ints, Ints]:
        """The hinges that are not a quad's diagonal: their indices, triangles and windings."""
        surface = self.surface
        hinges = np.flatnonzero(np.not_equal(*surface.polygons[surface.hinge_triangles]))
        return hinges, gather(surface.hinge_triangles, hinges), surface.hinge_windings[hinges]

    @cached_property
    def inked_boundary(self) -> Ints:
        """Indices of the boundary edges whose material gets lines."""
        return np.flatnonzero(self.materials[self.surface.boundary_triangles] >= 0)

    @cached_property
    def material_borders(self) -> Ints:
        """Indices of the hinges between two different materials that both get lines."""
        first, second = self.materials[self.surface.hinge_triangles]
        return np.flatnonzero((first != second) & (first >= 0) & (second >= 0))

    @cached_property
    def marked(self) -> tuple[Ints, Ints]:
        """Indices of the marked hinges, and of the marked boundary edges."""
        marks = self.edge_keys(self.marks)
        hinges, boundary = (
            np.flatnonzero(np.isin(self.edge_keys(edges[: None if len(marks) else 0]), marks))
            for edges in (self.surface.hinges[:, :2], self.surface.boundary)
        )
        return hinges, boundary

    def edge_keys(self, edges: Ints) -> Ints:
        """One integer for each edge (n, 2), whichever way it is directed."""
        return np.minimum(*edges.T) * len(self.weights) + np.maximum(*edges.T)


@dataclass(frozen=True)
class CameraMesh:
    """A `LineMesh` with its vertex positions on one frame, in the space of a camera."""

    line_mesh: LineMesh
    points: Floats
    """(3, vertices), camera space. Rows of single precision are several times faster to gather."""
    view: View


@dataclass(frozen=True)
class MeshBatch:
    """A `LineMesh` on several frames, seen through the same lens."""

    line_mesh: LineMesh
    points: Floats
    """(3, frames, vertices), each frame in the space of its camera."""
    view: View
    """That of any of the frames."""
    factors: Callable[["MeshBatch", Ints, Ints], Floats] | None = None
    """Given frames and vertices, each (n,), gives what multiplies the weights there."""

    @classmethod
    def of(cls, frames: Sequence[CameraMesh]) -> "MeshBatch":
        return cls(
            frames[0].line_mesh, np.stack([each.points for each in frames], 1), frames[0].view
        )

    def __len__(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def corners(self) -> Floats:
        """(3 axes, frames, 3 corners, triangles)."""
        return gather(self.points, self.line_mesh.corners)

    @cached_property
    def normals(self) -> Floats:
        """(3, frames, triangles): of length 1, or 0 for a triangle without area."""
        first, second, third = np.moveaxis(self.corners, 2, 0)
        (ax, ay, az), (bx, by, bz) = second - first, third - first
        normals = np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
        normals /= magnitude(normals) + TINY
        return normals

    def vertex_normals(self, frames: Ints, vertices: Ints) -> Floats:
        """(n, 3): the direction of the summed normals of each vertex's triangles."""
        triangles, starts = self.line_mesh.vertex_triangles
        counts = starts[vertices + 1] - starts[vertices]
        around = gather(triangles, ranges(starts[vertices], counts))
        normals = on_frames(self.normals, frames.repeat(counts), around)
        return unit(np.add.reduceat(normals, counts.cumsum() - counts, 1, float).T)

    def weighted_points(self, frames: Ints, vertices: Ints) -> Floats:
        """(n, k, 4): the position and the width factor of vertices (n, k) on frames (n,)."""
        weights, count = self.line_mesh.weights[vertices], self.points.shape[2]
        if self.factors and vertices.size:
            places, factors = frames[:, None] * count + vertices, np.zeros(len(self) * count)
            factors[places] = 1
            distinct = np.flatnonzero(factors != 0)
            factors[distinct] = self.factors(self, *np.divmod(distinct, count))
            weights = weights * factors[places]
        points = on_frames(self.points, frames[:, None], vertices)
        return np.stack([*points, weights], -1, dtype=float)


def on_frames(vectors: Floats, frames: Ints, items: Ints) -> Floats:
    """`vectors[:, frames, items]`, in a fraction of the time."""
    return gather(vectors.reshape(3, -1), frames * vectors.shape[2] + items)
