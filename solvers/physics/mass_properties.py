"""Approximates a mesh by a sphere or a convex hull, and computes its volume and inertia."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Floats, Ints, cross, dot, length, runs, unit

MAX_CORNERS = 64
MIN_THICKNESS = 0.002
"""The thickness that a flat mesh is given, as a fraction of its length."""
MIN_ROUNDNESS = 0.93
"""A mesh is a sphere if its least extent from its centre is this fraction of its greatest."""


@dataclass(frozen=True)
class Hull:
    """A convex hull, as corners (n, 3) and triangles that index them."""

    corners: Floats
    triangles: Ints
    """Anticlockwise from outside."""

    @cached_property
    def _triangle_planes(self) -> Floats:
        return _planes(self.corners, self.triangles)

    @cached_property
    def planes(self) -> Floats:
        """(faces, 4): each face's unit normal, and its distance from the origin along that."""
        alike = self._triangle_planes[:, :3] @ self._triangle_planes[:, :3].T > 1 - 1e-7
        return self._triangle_planes[np.unique(alike.argmax(1))]

    @cached_property
    def edges(self) -> Floats:
        """(edges, 2, 3), without those that only cut a flat face into triangles."""
        sides = np.sort(_sides(self.triangles), 1)
        one, other = np.lexsort(sides.T).reshape(-1, 2).T
        is_sharp = (
            dot(self._triangle_planes[one // 3, :3], self._triangle_planes[other // 3, :3])
            < 1 - 1e-7
        )
        return self.corners[sides[one[is_sharp]]]

    def samples(self, spacing: float) -> Floats:
        """Points (m, 3) within the edges and faces that are larger than `spacing`."""
        start, end = self.edges.swapaxes(0, 1)
        counts = (length(end - start) / spacing).astype(int)
        edge, number = runs(counts)
        along = ((number + 1) / (counts[edge] + 1))[:, None]
        a, b, c = self.corners[self.triangles].swapaxes(0, 1)
        broad = length(cross(b - a, c - a)) > 4 * spacing**2
        sixths = [(2, 2, 2), (4, 1, 1), (1, 4, 1), (1, 1, 4), (3, 3, 0), (3, 0, 3), (0, 3, 3)]
        faces = np.array(sixths) / 6 @ self.corners[self.triangles[broad]]
        return np.vstack([start[edge] + (end - start)[edge] * along, faces.reshape(-1, 3)])


@dataclass(frozen=True)
class Solid:
    """The collision shape and mass distribution of a body of uniform density."""

    frame: Floats
    """(4, 4), from its local space, in which the other fields are given, to the mesh's space."""
    spread: Floats
    """(3,): the standard deviation of the mass along each principal axis."""
    volume: float
    radius: float
    """The distance from the centre of mass to the farthest point."""
    hull: Hull | None = None
    """None for a sphere."""
    outline: Floats | None = None
    """(n, 3): the mesh's outermost points, of which the hull may have only some."""

    def surface(self, direction: Floats) -> Floats:
        """The local point at which a ray from the centre along the unit `direction` leaves it."""
        if self.hull is None:
            return direction * self.radius
        planes = self.hull.planes
        return direction / (planes[:, :3] @ direction / planes[:, 3]).max()


def of(points: Floats, may_be_ball: bool = True) -> Solid:
    """The solid that encloses `points` (n, 3), which must not all coincide."""
    frame = np.eye(4)
    middle = (points.min(0) + points.max(0)) / 2
    outline = _outermost(_thickened(points - middle))
    hull = _quickhull(outline)
    support = (outline @ _directions(200).T).max(0)
    if may_be_ball and support.min() > MIN_ROUNDNESS * support.max():
        radius, frame[:3, 3] = float(length(outline).max()), middle
        return Solid(frame, np.full(3, radius / 5**0.5), 4 / 3 * np.pi * radius**3, radius)

    # Integrals over the tetrahedra from the origin to each triangle.
    corners = hull.corners[hull.triangles]
    volumes, sums = np.linalg.det(corners) / 6, corners.sum(1)
    centre = volumes @ sums / 4 / volumes.sum()
    squares = corners.swapaxes(1, 2) @ corners + sums[:, :, None] * sums[:, None]
    moments = np.tensordot(volumes, squares, 1) / 20 / volumes.sum() - np.outer(centre, centre)
    variances, axes = np.linalg.eigh(moments)
    axes[:, 2] = cross(axes[:, 0], axes[:, 1])
    frame[:3, :3], frame[:3, 3] = axes, middle + centre
    local = Hull((hull.corners - centre) @ axes, hull.triangles)
    outline = local.corners if len(local.corners) < MAX_CORNERS else (outline - centre) @ axes
    radius = float(length(outline).max())
    # A needle would spin wildly about its length at the least touch.
    spread = np.sqrt(np.maximum(variances, (0.02 * radius) ** 2))
    return Solid(frame, spread, float(volumes.sum()), radius, local, outline)


def _directions(count: int) -> Floats:
    """Unit vectors (count, 3), spread evenly over the sphere on a Fibonacci spiral."""
    height = (2 * np.arange(count) + 1) / count - 1
    angle, ring = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])


def _thickened(points: Floats) -> Floats:
    """The points, extruded along any principal axis on which they are nearly flat."""
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    sizes = np.ptp(points @ axes.T, axis=0)
    for axis in axes[sizes < MIN_THICKNESS * sizes.max() / 2]:
        half = axis * MIN_THICKNESS * sizes.max() / 2
        points = np.vstack([points - half, points + half])
    return points


def _outermost(points: Floats) -> Floats:
    """The extreme points in many directions: few enough to test every one against the floor."""
    if len(points) <= 4 * MAX_CORNERS:
        return np.unique(points, axis=0)
    # Also use directions that are even once the mesh is scaled round, to find a disc's rim.
    variances, axes = np.linalg.eigh(np.cov(points.T))
    even = _directions(500)
    columns = np.ascontiguousarray(points.T, np.float32)
    directions = np.vstack([even, even / np.sqrt(variances) @ axes.T]).astype(np.float32)
    return points[np.unique([(direction @ columns).argmax() for direction in directions])]


def _quickhull(points: Floats) -> Hull:
    """The convex hull, with at most `MAX_CORNERS` corners.

    The farthest point is always added first, so that stopping early leaves a good approximation.
    """
    outward = length(points)
    nudge = 1e-7 * outward  # Of points that tie, a corner wins.
    chosen, apart = [int(outward.argmax())], points - points[outward.argmax()]
    for _ in range(3):
        chosen.append(int((length(apart) + nudge).argmax()))
        apart = apart - np.outer(apart @ unit(apart[chosen[-1]]), unit(apart[chosen[-1]]))
    if np.linalg.det(points[chosen[1:]] - points[chosen[0]]) < 0:
        chosen[:2] = chosen[1::-1]
    triangles = np.array(chosen)[[(0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2)],]
    for _ in range(MAX_CORNERS - 4):
        planes = _planes(points, triangles)
        heights = planes[:, :3] @ points.T - planes[:, 3:]
        farthest = (heights.max(0) + nudge).argmax()
        if heights[:, farthest].max() < 1e-4 * outward.max():
            break
        is_visible = heights[:, farthest] > 1e-10 * outward.max()
        sides = set(map(tuple, _sides(triangles[is_visible]).tolist()))
        fan = [(a, b, farthest) for a, b in sorted(sides) if (b, a) not in sides]
        triangles = np.vstack([triangles[~is_visible], fan])
    used, renumbered = np.unique(triangles, return_inverse=True)
    return Hull(points[used], renumbered.reshape(-1, 3))


def _sides(triangles: Ints) -> Ints:
    """The three directed edges of each triangle, (3 × triangles, 2)."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def _planes(points: Floats, triangles: Ints) -> Floats:
    """(triangles, 4): each triangle's unit normal, and its distance from the origin along that."""
    a, b, c = points[triangles].swapaxes(0, 1)
    normals = unit(cross(b - a, c - a))
    return np.column_stack([normals, dot(normals, a)])
