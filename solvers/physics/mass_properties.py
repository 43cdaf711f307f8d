"""A mesh as a rigid body: a sphere or a convex hull, and how its mass lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Floats, Ints, cross, dot, length, runs, unit

MAX_CORNERS = 64
THINNEST = 0.002
"""The thickness that a flat mesh is given, as a part of its length."""
ROUND = 0.93
"""A mesh that is this thick every way, compared with its thickest, is a ball."""


@dataclass(frozen=True)
class Hull:
    corners: Floats
    triangles: Ints
    """Anticlockwise from outside."""

    @cached_property
    def _facets(self) -> Floats:
        return _planes(self.corners, self.triangles)

    @cached_property
    def planes(self) -> Floats:
        """(faces, 4): each a unit normal, and the face's height along it."""
        alike = self._facets[:, :3] @ self._facets[:, :3].T > 1 - 1e-7
        return self._facets[np.unique(alike.argmax(1))]

    @cached_property
    def edges(self) -> Floats:
        """(edges, 2, 3), without those that only cut a flat face into triangles."""
        sides = np.sort(_sides(self.triangles), 1)
        one, other = np.lexsort(sides.T).reshape(-1, 2).T
        is_sharp = dot(self._facets[one // 3, :3], self._facets[other // 3, :3]) < 1 - 1e-7
        return self.corners[sides[one[is_sharp]]]

    def samples(self, spacing: float) -> Floats:
        """Points inside the edges and faces that are longer than the spacing."""
        start, end = self.edges.swapaxes(0, 1)
        counts = (length(end - start) / spacing).astype(int)
        edge, number = runs(counts)
        along = ((number + 1) / (counts[edge] + 1))[:, None]
        a, b, c = self.corners[self.triangles].swapaxes(0, 1)
        broad = length(cross(b - a, c - a)) > 4 * spacing**2
        inside = np.array(
            [(2, 2, 2), (4, 1, 1), (1, 4, 1), (1, 1, 4), (3, 3, 0), (3, 0, 3), (0, 3, 3)]
        )
        faces = inside / 6 @ self.corners[self.triangles[broad]]
        return np.vstack([start[edge] + (end - start)[edge] * along, faces.reshape(-1, 3)])


@dataclass(frozen=True)
class Solid:
    frame: Floats
    """(4, 4): the centre of mass and the principal axes, in which the rest is given."""
    spread: Floats
    """The standard deviation of the mass along each axis."""
    volume: float
    radius: float
    """To its farthest point."""
    hull: Hull | None = None
    """A ball has none."""
    outline: Floats | None = None
    """Its outermost points, of which the hull may have only some."""

    def surface(self, direction: Floats) -> Floats:
        """The point where a line from the centre comes out."""
        if self.hull is None:
            return direction * self.radius
        planes = self.hull.planes
        return direction / (planes[:, :3] @ direction / planes[:, 3]).max()


def of(points: Floats, may_be_ball: bool = True) -> Solid:
    """The solid round points (n, 3) that do not all coincide."""
    frame = np.eye(4)
    middle = (points.min(0) + points.max(0)) / 2
    outline = _outermost(_thickened(points - middle))
    hull = _wrapped(outline)
    reach = (outline @ _directions(200).T).max(0)
    if may_be_ball and reach.min() > ROUND * reach.max():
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
    own = Hull((hull.corners - centre) @ axes, hull.triangles)
    outline = own.corners if len(own.corners) < MAX_CORNERS else (outline - centre) @ axes
    radius = float(length(outline).max())
    # A needle would spin up about its length at the least touch.
    spread = np.sqrt(np.maximum(variances, (0.02 * radius) ** 2))
    return Solid(frame, spread, float(volumes.sum()), radius, own, outline)


def _directions(count: int) -> Floats:
    """Spread evenly, on a Fibonacci spiral."""
    height = (2 * np.arange(count) + 1) / count - 1
    angle, ring = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])


def _thickened(points: Floats) -> Floats:
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    sizes = np.ptp(points @ axes.T, axis=0)
    for axis in axes[sizes < THINNEST * sizes.max() / 2]:
        half = axis * THINNEST * sizes.max() / 2
        points = np.vstack([points - half, points + half])
    return points


def _outermost(points: Floats) -> Floats:
    """Few enough to try every one against the floor."""
    if len(points) <= 4 * MAX_CORNERS:
        return np.unique(points, axis=0)
    # Also in directions that are even for the mesh squeezed round, to find the rim of a disc.
    variances, axes = np.linalg.eigh(np.cov(points.T))
    even = _directions(500)
    columns = np.ascontiguousarray(points.T, np.float32)
    ways = np.vstack([even, even / np.sqrt(variances) @ axes.T]).astype(np.float32)
    return points[np.unique([(way @ columns).argmax() for way in ways])]


def _wrapped(points: Floats) -> Hull:
    """Quickhull, farthest point first, so that stopping early leaves the best of few corners."""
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
        seen = heights[:, farthest] > 1e-10 * outward.max()
        sides = set(map(tuple, _sides(triangles[seen]).tolist()))
        fan = [(a, b, farthest) for a, b in sorted(sides) if (b, a) not in sides]
        triangles = np.vstack([triangles[~seen], fan])
    used, renumbered = np.unique(triangles, return_inverse=True)
    return Hull(points[used], renumbered.reshape(-1, 3))


def _sides(triangles: Ints) -> Ints:
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def _planes(points: Floats, triangles: Ints) -> Floats:
    a, b, c = points[triangles].swapaxes(0, 1)
    normals = unit(cross(b - a, c - a))
    return np.column_stack([normals, dot(normals, a)])
