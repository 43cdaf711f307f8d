"""Contacts of rigid bodies with a mesh collider."""

from collections.abc import Iterator

import numpy as np

from ..math.arrays import Bools, Floats, Ints, cross, dot, length, taken, transformed, unit
from ..particles.mesh_collider import MeshCollider, nearest_shares
from .bodies import BodyStates
from .hull_collision import Hulls
from .shapes import SPACING, ContactPoints, Shapes, contact_key

SURFACES, RIDGES = 4, 5
"""The kinds of contact, for `contact_key`: a body's point on the mesh, and the reverse."""


class BodyMeshContacts:
    """Each body's sample points query the nearest triangle, and are kept on their side of it."""

    def __init__(self, mesh: MeshCollider, shapes: Shapes, fps: float) -> None:
        self._mesh, self._shapes, self._fps = mesh, shapes, fps
        self._sides = np.zeros_like(shapes.samples.centres)
        self._hull_of = np.full(len(shapes.radii), -1)
        self._hull_of[shapes.hull_owners] = np.arange(len(shapes.hull_owners))
        self._sample_gap = SPACING * shapes.radii * (self._hull_of >= 0)

    def broad_phase(
        self, bodies: BodyStates, is_released: Bools, reach: Floats, before: int, after: int
    ) -> Bools:
        """Select the samples that may touch the mesh between the frames `before` and `after`.

        Each body may move as far as its `reach`. Returns a mask of the bodies that the mesh is
        near, if it moves.
        """
        mesh, samples = self._mesh, self._shapes.samples
        self._frames, self._sweep = (before, after), self._farthest_move(before, after)
        reach = reach + self._sweep + self._sample_gap
        local = transformed(np.linalg.inv(mesh.matrices[before]), bodies.centre)
        is_near = np.zeros(len(is_released), bool)
        for body in np.flatnonzero(is_released):
            within = reach[body] + self._shapes.radii[body]
            is_near[body] = mesh.nearest(before, local[body, :, None], within)[0] >= 0
        self._near = np.flatnonzero(is_near[samples.owners])
        self._sides[~is_near[samples.owners]] = 0
        self._clearance = np.zeros(len(self._near))
        return is_near & (self._sweep > 0)

    def _farthest_move(self, before: int, after: int) -> float:
        mesh = self._mesh
        if len(mesh.shapes) == 1 and np.array_equal(*mesh.matrices[[before, after]]):
            return 0
        start, end = (
            transformed(mesh.matrices[each], mesh.shape(each).T) for each in (before, after)
        )
        return float(length(end - start).max())

    def find(
        self, bodies: BodyStates, hulls: Hulls | None, margin: Floats, time: float, number: int
    ) -> Iterator[ContactPoints]:
        """The contacts at `time` (0 to 1) in the frame. `number` identifies this mesh in keys."""
        samples = self._shapes.samples
        # A sample is not queried again until it may have moved as far as its clearance.
        step = (margin + self._sweep)[samples.owners[self._near]]
        self._clearance -= step
        due = (self._clearance < 0) & bodies.free[samples.owners[self._near]]
        if not due.any():
            return
        queried = self._near[due]
        owners, centres, radii = taken(samples, queried)
        positions = bodies.to_world(owners, centres)
        nearest, facing, surface_velocity = self._nearest(positions, time)
        apart = positions - nearest
        distance, height = length(apart), dot(apart, facing)
        known = length(self._sides[queried])[:, None] > 0
        side = np.where(known, self._sides[queried], bodies.centre[owners] - nearest)
        outward = np.where(dot(side, facing) < 0, -1, 1)
        is_over = np.abs(height) > 0.9 * distance - 1e-5 * self._shapes.radii[owners]
        normal = np.where(is_over[:, None], facing * outward[:, None], unit(apart))
        gap = np.where(is_over, height * outward, distance) - radii
        # A sample that is far behind a triangle has not passed through it, but gone round.
        is_wrong_side = (gap + radii < -4 * step[due]) & known[:, 0] & (dot(side, normal) < 0.7)
        normal[is_wrong_side] = -normal[is_wrong_side]
        gap[is_wrong_side] = (distance - radii)[is_wrong_side]
        self._sides[queried], self._clearance[due] = normal, gap - self._sample_gap[owners]

        ends = np.column_stack([owners, np.full_like(owners, self._shapes.ground)])
        keys, near = contact_key(SURFACES, queried, number), gap < step[due]
        found = ContactPoints(
            ends, keys, positions - normal * radii[:, None], normal, gap, surface_velocity
        )
        yield ContactPoints(*taken(found, np.flatnonzero(near)))
        beside = np.flatnonzero((self._hull_of[owners] >= 0) & (np.abs(height) < 0.999 * distance))
        if hulls and len(beside):
            owner_hulls = hulls.at(self._hull_of[owners[beside]])
            normal, gap = _gaps_to_faces(owner_hulls, nearest[beside])
            near = gap < step[due][beside]
            ridge, keys = beside[near], contact_key(RIDGES, queried, number)
            yield ContactPoints(
                ends[ridge],
                keys[ridge],
                nearest[ridge],
                normal[near],
                gap[near],
                surface_velocity[ridge],
            )

    def _nearest(self, positions: Floats, time: float) -> tuple[Floats, Floats, Floats]:
        """The mesh's nearest points to world `positions` (n, 3), and its normals and velocities."""
        mesh, (before, after) = self._mesh, self._frames
        matrices = mesh.matrices
        now = matrices[before] + (matrices[after] - matrices[before]) * time
        triangles: Ints = mesh.nearest(before, transformed(np.linalg.inv(now), positions).T, 1e18)
        start, end = (
            transformed(matrices[frame], mesh.corners(frame, triangles).T) for frame in self._frames
        )
        corners = start + (end - start) * time
        weights = nearest_shares(corners.T, positions.T).T[:, None]
        facing = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        return (weights @ corners)[:, 0], facing, (weights @ (end - start))[:, 0] * self._fps


def _gaps_to_faces(hulls: Hulls, points: Floats) -> tuple[Floats, Floats]:
    """The inward normal of the hull's face over each mesh point, and the gap to that face.

    This catches a rail or a spike between a hull's samples. The gap is infinite near the rim of a
    face, where a sliding box would catch on a table's edge.
    """
    above = (hulls.normals @ points[..., None])[..., 0] - hulls.heights
    normal, gap = hulls.normals[np.arange(len(points)), above.argmax(1)], above.max(1)
    alike = (hulls.normals @ normal[..., None])[..., 0]
    rim = np.where(alike < 0.9, above - gap[:, None] * alike, -np.inf).max(1)
    return -normal, np.where(rim < -0.02 * hulls.radii, gap, np.inf)
