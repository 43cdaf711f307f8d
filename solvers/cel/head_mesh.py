"""A character's mesh at rest around the head, and orthographic views of it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ..math import raster
from ..math.arrays import Bools, Floats, Ints
from ..math.topology import components, weld

PIXELS = 128
"""The side of a view."""


class Region(IntEnum):
    """What a polygon is on the head. Files store these numbers."""

    NONE = 0
    FACE = 1
    FEATURE = 2
    """Eyes, brows, lashes, blush and the inside of the mouth."""
    HAIR = 3
    FACE_WITH_NORMALS = 4
    """A face that is shaded by the custom normals that its author gave it."""


@dataclass(frozen=True, eq=False)
class HeadMesh:
    """Triangles in head space: the origin is the head's joint, Y is forward and Z is up."""

    points: Floats
    triangles: Ints
    """(triangles, 3): vertices. The other fields have a row for each triangle too."""
    normals: Floats
    """(triangles, 3, 3): the shading normals at the corners."""
    materials: Ints
    colours: Floats
    """The linear base colour at the centre."""
    is_solid: Bools
    is_on_head: Bools
    """Whether the head's bone, or one below it in the hierarchy, moves it."""
    is_named_hair: Bools

    @cached_property
    def corners(self) -> Floats:
        """(triangles, 3 corners, 3)."""
        return self.points[self.triangles]

    @cached_property
    def centres(self) -> Floats:
        return self.corners.mean(1)

    @cached_property
    def area_normals(self) -> Floats:
        """The normal of each triangle, as long as twice its area."""
        first, second, third = self.corners.swapaxes(0, 1)
        return np.cross(second - first, third - first)

    @cached_property
    def welded(self) -> Ints:
        """For each vertex, a number that it shares with the others at its place."""
        return weld(self.points)[1]

    @cached_property
    def islands(self) -> Ints:
        """For each triangle, a label that it shares with the connected ones of its material."""
        keys = self.welded[self.triangles] * (self.materials.max() + 1) + self.materials[:, None]
        nodes = np.unique(keys, return_inverse=True)[1].reshape(-1, 3)
        labels = components(nodes.max() + 1, nodes[:, :2].ravel(), nodes[:, 1:].ravel())
        return np.unique(labels[nodes[:, 0]], return_inverse=True)[1]

    def search_tree(self, chosen: Bools) -> Any:
        return BVHTree.FromPolygons(self.points.tolist(), self.triangles[chosen].tolist())  # type: ignore[call-arg]

    def island_means(self, values: Any) -> Floats:
        """For each triangle, the mean of the values over its island."""
        return (np.bincount(self.islands, values) / np.bincount(self.islands))[self.islands]


@dataclass(frozen=True)
class HeadView:
    """An orthographic picture of a square of head space. Row 0 is its lowest."""

    middle: float
    """The height of its centre."""
    radius: float
    triangles: Ints
    """(rows, columns): the triangle that each pixel shows, or -1."""
    depths: Floats
    """(rows, columns): how far toward the viewer that is, or -inf."""

    @classmethod
    def of(
        cls, mesh: HeadMesh, shown: Bools, middle: float, radius: float, behind: bool = False
    ) -> "HeadView":
        """The `shown` triangles, from the front or from `behind`."""
        drawn, toward = np.flatnonzero(shown), -1 if behind else 1
        x, y, z = mesh.corners[drawn].T
        points = np.array([x, middle - z, -toward * y / 16]) / radius
        projected = raster.Projected.of(points, np.eye(4), (PIXELS, PIXELS))
        buffer = raster.DepthBuffer(projected)
        buffer.draw(np.arange(len(drawn)))
        seen = buffer.shaded(lambda triangles, _: triangles, PIXELS).ravel()
        pixels = np.flatnonzero(seen >= 0)
        depths = np.full(len(seen), -np.inf)
        weights = projected.weights(seen[pixels], pixels)
        depths[pixels] = toward * (weights * y[:, seen[pixels]]).sum(0)
        triangles = np.append(drawn, -1)[seen]
        return cls(middle, radius, *(each.reshape(PIXELS, PIXELS) for each in (triangles, depths)))

    @cached_property
    def x(self) -> Floats:
        """Of each column."""
        return ((np.arange(PIXELS) + 0.5) / PIXELS * 2 - 1) * self.radius

    @cached_property
    def z(self) -> Floats:
        """Of each row."""
        return self.x + self.middle

    def shows(self, chosen: Bools) -> Bools:
        """(rows, columns): where one of the chosen triangles shows."""
        return np.append(chosen, False)[self.triangles]

    def pixels_at(self, points: Floats) -> tuple[Ints, Ints]:
        """The rows and columns that are nearest to the points (..., 3)."""
        shares = (points[..., ::-2] - (self.middle, 0)) / (2 * self.radius) + 0.5
        rows, columns = np.moveaxis((shares * PIXELS).astype(int).clip(0, PIXELS - 1), -1, 0)
        return rows, columns
