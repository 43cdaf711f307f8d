"""A line set's meshes as one welded surface, and that surface in front of a camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints
from ..math.topology import Surface
from .view import View


@dataclass(frozen=True, eq=False)
class LineMesh:
    """What stays the same while the meshes move."""

    surface: Surface
    materials: Ints
    """(triangles,): a number for each material, or -1 for one that is left out."""
    inks: Ints
    """(triangles,): which colour each one's lines have."""
    opaque: Bools
    """(triangles,)."""
    fronts: Ints
    """(triangles,), as a `Screen` has them."""
    marks: Ints
    """(edges, 2) places."""
    weights: Floats
    """(places,), which multiply the width."""

    @cached_property
    def corners(self) -> Ints:
        """(3, triangles)."""
        return self.surface.triangles.T.copy()

    @cached_property
    def solid(self) -> tuple[Ints, Ints]:
        """The corners and fronts of the opaque triangles."""
        return self.corners.compress(self.opaque, 1), self.fronts[self.opaque]

    @cached_property
    def between_polygons(self) -> Bools:
        """(hinges,): false for a quad's diagonal."""
        first, second = self.surface.polygons[self.surface.hinge_triangles]
        return first != second

    @cached_property
    def material_borders(self) -> Ints:
        """Hinges. A material that is left out has no border."""
        first, second = self.materials[self.surface.hinge_triangles]
        return np.flatnonzero((first != second) & (first >= 0) & (second >= 0))

    @cached_property
    def marked(self) -> tuple[Ints, Ints]:
        """The marked hinges, and the marked edges of the boundary."""

        def keys(edges: Ints) -> Ints:
            return edges.min(1) * len(self.weights) + edges.max(1)

        hinges, boundary = (
            np.flatnonzero(np.isin(keys(edges[: None if len(self.marks) else 0]), keys(self.marks)))
            for edges in (self.surface.hinges[:, :2], self.surface.boundary)
        )
        return hinges, boundary


@dataclass(frozen=True)
class CameraMesh:
    """A figure as a camera sees it on one frame."""

    figure: LineMesh
    points: Floats
    """(3, places), camera space. Rows of single precision are several times faster to gather."""
    view: View

    @cached_property
    def corners(self) -> Floats:
        """(3 axes, 3 corners, triangles)."""
        return self.points.take(self.figure.corners, 1)

    @cached_property
    def normals(self) -> Floats:
        """(3, triangles): of length 1, or 0 for a triangle without area."""
        first, second, third = self.corners.swapaxes(0, 1)
        (ax, ay, az), (bx, by, bz) = second - first, third - first
        normals = np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
        return normals / (np.sqrt(np.einsum("ij,ij->j", normals, normals)) + TINY)
