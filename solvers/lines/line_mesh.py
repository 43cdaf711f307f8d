"""The line solver's input: a line set's meshes welded into one, and its points in camera space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, ranges, sum_by, unit
from ..math.columns import gather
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
    factors: Callable[["CameraMesh", Ints], Floats] | None = None
    """Gives what multiplies the weights of some vertices (n,) on this frame."""

    @cached_property
    def corners(self) -> Floats:
        """(3 axes, 3 corners, triangles)."""
        return gather(self.points, self.line_mesh.corners)

    @cached_property
    def normals(self) -> Floats:
        """(3, triangles): of length 1, or 0 for a triangle without area."""
        first, second, third = self.corners.swapaxes(0, 1)
        (ax, ay, az), (bx, by, bz) = second - first, third - first
        normals = np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
        normals /= np.sqrt(np.einsum("ij,ij->j", normals, normals)) + TINY
        return normals

    def vertex_normals(self, vertices: Ints) -> Floats:
        """(n, 3): the direction of the summed normals of each vertex's triangles."""
        triangles, starts = self.line_mesh.vertex_triangles
        counts = starts[vertices + 1] - starts[vertices]
        normals = gather(self.normals, triangles[ranges(starts[vertices], counts)])
        return unit(sum_by(np.arange(len(vertices)).repeat(counts), normals.T, len(vertices)))

    def weighted_points(self, vertices: Ints) -> Floats:
        """(..., 4): the camera-space position and the width factor of each of the vertices."""
        weights = self.line_mesh.weights[vertices]
        if self.factors and vertices.size:
            distinct, copies = np.unique(vertices.ravel(), return_inverse=True)
            weights = weights * self.factors(self, distinct)[copies].reshape(vertices.shape)
        return np.stack([*gather(self.points, vertices), weights], -1, dtype=float)
