"""Where bodies touch a mesh collider."""

from collections.abc import Iterator

import numpy as np

from ..math.arrays import Bools, Floats, Ints, cross, dot, length, taken, transformed, unit
from ..particles.mesh_collider import MeshCollider, nearest_shares
from .bodies import Bodies
from .hull_collision import Hulls
from .shapes import SPACING, ContactPoints, Shapes, key

SURFACES, RIDGES = 4, 5


class BodyMeshContacts:
    """Points spread over each body feel for the nearest triangle, and stay on their side of it."""

    def __init__(self, obstacle: MeshCollider, shapes: Shapes, fps: float) -> None:
        self._obstacle, self._shapes, self._fps = obstacle, shapes, fps
        self._sides = np.zeros_like(shapes.feelers.centres)
        self._hull_of = np.full(len(shapes.radii), -1)
        self._hull_of[shapes.hull_owners] = np.arange(len(shapes.hull_owners))
        self._between = SPACING * shapes.radii * (self._hull_of >= 0)

    def survey(self, bodies: Bodies, loose: Bools, reach: Floats, before: int, after: int) -> Bools:
        """Pick the points that may touch in a frame. Returns the bodies that it moves near."""
        obstacle, feelers = self._obstacle, self._shapes.feelers
        self._frames, self._sweep = (before, after), self._farthest_move(before, after)
        reach = reach + self._sweep + self._between
        local = transformed(np.linalg.inv(obstacle.matrices[before]), bodies.centre)
        is_near = np.zeros(len(loose), bool)
        for body in np.flatnonzero(loose):
            within = reach[body] + self._shapes.radii[body]
            is_near[body] = obstacle.nearest(before, local[body, :, None], within)[0] >= 0
        self._near = np.flatnonzero(is_near[feelers.owners])
        self._sides[~is_near[feelers.owners]] = 0
        self._clear = np.zeros(len(self._near))
        return is_near & (self._sweep > 0)

    def _farthest_move(self, before: int, after: int) -> float:
        obstacle = self._obstacle
        if len(obstacle.shapes) == 1 and np.array_equal(*obstacle.matrices[[before, after]]):
            return 0
        start, end = (
            transformed(obstacle.matrices[each], obstacle.shape(each).T) for each in (before, after)
        )
        return float(length(end - start).max())

    def find(
        self, bodies: Bodies, hulls: Hulls | None, margin: Floats, time: float, number: int
    ) -> Iterator[ContactPoints]:
        feelers = self._shapes.feelers
        # A point is not asked again until it can have used up the room that it had.
        step = (margin + self._sweep)[feelers.owners[self._near]]
        self._clear -= step
        due = (self._clear < 0) & bodies.free[feelers.owners[self._near]]
        if not due.any():
            return
        asked = self._near[due]
        owners, centres, radii = taken(feelers, asked)
        places = bodies.placed(owners, centres)
        spot, facing, drift = self._nearest(places, time)
        apart = places - spot
        distance, height = length(apart), dot(apart, facing)
        known = length(self._sides[asked])[:, None] > 0
        side = np.where(known, self._sides[asked], bodies.centre[owners] - spot)
        outward = np.where(dot(side, facing) < 0, -1, 1)
        is_over = np.abs(height) > 0.9 * distance - 1e-5 * self._shapes.radii[owners]
        normal = np.where(is_over[:, None], facing * outward[:, None], unit(apart))
        gap = np.where(is_over, height * outward, distance) - radii
        # Far from the surface, the side that a point is on is simply the side that it is on.
        is_astray = (gap + radii < -4 * step[due]) & known[:, 0] & (dot(side, normal) < 0.7)
        normal[is_astray], gap[is_astray] = -normal[is_astray], (distance - radii)[is_astray]
        self._sides[asked], self._clear[due] = normal, gap - self._between[owners]

        ends = np.column_stack([owners, np.full_like(owners, self._shapes.ground)])
        keys, near = key(SURFACES, asked, number), gap < step[due]
        found = ContactPoints(ends, keys, places - normal * radii[:, None], normal, gap, drift)
        yield ContactPoints(*taken(found, np.flatnonzero(near)))
        beside = np.flatnonzero((self._hull_of[owners] >= 0) & (np.abs(height) < 0.999 * distance))
        if hulls and len(beside):
            own = hulls.at(self._hull_of[owners[beside]])
            normal, gap = _under_faces(own, spot[beside])
            near = gap < step[due][beside]
            ridge, keys = beside[near], key(RIDGES, asked, number)
            yield ContactPoints(
                ends[ridge], keys[ridge], spot[ridge], normal[near], gap[near], drift[ridge]
            )

    def _nearest(self, places: Floats, time: float) -> tuple[Floats, Floats, Floats]:
        """The nearest spots on the mesh, its normals there, and its velocities."""
        obstacle, (before, after) = self._obstacle, self._frames
        matrices = obstacle.matrices
        now = matrices[before] + (matrices[after] - matrices[before]) * time
        triangles: Ints = obstacle.nearest(before, transformed(np.linalg.inv(now), places).T, 1e18)
        start, end = (
            transformed(matrices[frame], obstacle.corners(frame, triangles).T)
            for frame in self._frames
        )
        corners = start + (end - start) * time
        shares = nearest_shares(corners.T, places.T).T[:, None]
        facing = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        return (shares @ corners)[:, 0], facing, (shares @ (end - start))[:, 0] * self._fps


def _under_faces(hulls: Hulls, spots: Floats) -> tuple[Floats, Floats]:
    """For a rail or a spike between a hull's points: the inward normal over each spot, and the gap.

    The gap is infinite near the rim of a face, where a sliding box would catch on a table's edge.
    """
    above = (hulls.normals @ spots[..., None])[..., 0] - hulls.heights
    normal, gap = hulls.normals[np.arange(len(spots)), above.argmax(1)], above.max(1)
    alike = (hulls.normals @ normal[..., None])[..., 0]
    rim = np.where(alike < 0.9, above - gap[:, None] * alike, -np.inf).max(1)
    return -normal, np.where(rim < -0.02 * hulls.radii, gap, np.inf)
