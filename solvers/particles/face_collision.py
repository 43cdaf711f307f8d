"""Keeps the spherical ends of capsules on the inner side of a sheet's triangles.

Segments stop a limb that comes sideways, but a knee or toe could poke into the gap between them.
"""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import ONE, cross, dot, norm
from .colliders import SEARCH_DISTANCE, apply_corrections, by_replica, near_spheres
from .integrator import Points


@dataclass(frozen=True)
class Faces:
    """The triangles of a particle system that collide with the ends of capsules."""

    corners: Ints
    """(3, faces): particle indices, anticlockwise from outside."""
    margin: Floats
    """(faces, 2 × capsules): added to the radius of each capsule's start, then of each end."""


def as_modelled(corners: Ints, margin: Floats, shape: Floats, fitted: Floats) -> Faces:
    """Collision faces whose margins are reduced so that the rest `shape` (3, n) is not pushed out.

    A skirt of few chains has wide faces, which cut through the hips even at rest. `margin` is
    (faces, capsules). `fitted` are the packed capsules with their automatically fitted radii; those
    with a radius of 0 were not fitted, and keep the full margin.
    """
    spheres = _end_spheres(fitted)
    face, sphere = np.indices((corners.shape[1], spheres.shape[1])).reshape(2, -1)
    weights, _, height = _project(shape[:, corners[:, face]], spheres[:3, sphere])
    is_over = (weights.min(0) > -0.25) & (spheres[3, sphere] > 0) & (height < spheres[3, sphere])
    rest_gap = np.where(is_over, -height - spheres[3, sphere], np.inf).reshape(len(margin), -1)
    return Faces(corners, np.minimum(np.tile(margin, 2), rest_gap).astype(margin.dtype))


class FaceContacts:
    """Pushes faces off capsule ends. Call `begin` once a frame, and `push` in each substep."""

    def __init__(self, faces: Faces, inverse_mass: Floats, replicas: int) -> None:
        self._faces, self._inverse_mass, self._replicas = faces, inverse_mass, replicas

    def begin(self, particles: Points, displacement: Floats, before: Floats, after: Floats) -> None:
        """Find the capsule ends that start the frame on the inner side of a face and may touch it.

        The side is fixed for the frame, so an end that gets past a face is still brought back. The
        arguments are those of `CapsuleContacts.begin`.
        """
        position, displacement, before, after = by_replica(
            self._replicas, particles.position, displacement, before, after
        )
        faces, start = self._faces, _end_spheres(before)
        move = (_end_spheres(after) - start)[:3]
        a, b, c = (position.take(each, 2) for each in faces.corners)
        centres, face_move = (a + b + c) / 3, displacement.take(faces.corners[0], 2)
        radii = np.maximum(np.maximum(norm(a - centres), norm(b - centres)), norm(c - centres))
        drift = face_move[..., :1]
        replica, face, sphere = near_spheres(
            centres + face_move / 2,
            radii + SEARCH_DISTANCE + norm(face_move - drift) / 2,
            start[:3] + move / 2,
            start[3] + norm(move - drift) / 2,
            faces.margin,
        )

        of_face, of_sphere = replica * radii.shape[1] + face, replica * start.shape[2] + sphere
        centre = centres.reshape(3, -1).take(of_face, 1)
        moved = face_move.reshape(3, -1).take(of_face, 1)
        start = start.reshape(4, -1).take(of_sphere, 1)
        move = move.reshape(3, -1).take(of_sphere, 1)
        corners = faces.corners.take(face, 1) + replica * position.shape[2]
        closing, contact_distance = move - moved, start[3] + faces.margin[face, sphere]
        speed, search_distance = norm(closing), contact_distance + SEARCH_DISTANCE
        apart = norm(start[:3] - centre + closing / 2)
        _, _, height = _project(particles.position.take(corners, 1), start[:3])
        kept = np.flatnonzero(
            (apart < radii.take(of_face) + search_distance + speed / 2)
            & (height < 0)
            & (height + search_distance + speed > 0)
        )
        self._corners, self._distance = corners.take(kept, 1), contact_distance[kept]
        self._start, self._move = start[:3].take(kept, 1), move.take(kept, 1)

    def push(self, particles: Points, time: float) -> None:
        """Move faces outward, off the spheres as they are at `time` (0 to 1) in the frame."""
        if not len(self._distance):
            return
        centres = self._start + self._move * time
        weights, normal, height = _project(particles.position.take(self._corners, 1), centres)
        hits = ((weights.min(0) > 0) & (np.abs(height) < self._distance - 1e-7)).nonzero()[0]
        if len(hits):
            corners, weights = self._corners.take(hits, 1), weights.take(hits, 1)
            levers = weights * self._inverse_mass[corners]
            levers *= (height + self._distance)[hits] / np.maximum((levers * weights).sum(0), 0.2)
            pushes = normal.take(hits, 1)[:, None] * levers
            apply_corrections(particles, corners.ravel(), pushes.reshape(3, -1), levers.ravel())


def _end_spheres(packed: Floats) -> Floats:
    """(4, ..., 2 × capsules): the centre and radius of each capsule's start, then of each end."""
    starts, ends = packed.take((0, 1, 2, 6), 0), packed.take((0, 1, 2, 7), 0)
    ends[:3] += packed[3:6]
    return np.concatenate([starts, ends], -1)


def _project(corners: Floats, centres: Floats) -> tuple[Floats, Floats, Floats]:
    """Project `centres` (3, n) onto the planes of triangles (3 axes, 3 corners, n).

    Returns the barycentric weights, the unit normals, and the signed heights above the planes.
    """
    origin = corners[:, 0]
    first, second = corners[:, 1] - origin, corners[:, 2] - origin
    normal, offset = cross(first, second), centres - origin
    area = norm(normal)
    normal /= area
    rotated = cross(normal, offset) / area
    u, v = dot(rotated, second), -dot(rotated, first)
    return np.array([ONE - u - v, u, v]), normal, dot(offset, normal)
