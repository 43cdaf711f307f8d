"""Collision of particles with a mesh collider.

A BVH query costs one Python call for each particle. So each particle caches two triangles, the
nearest and the one that it is heading for, and queries again only when it may have moved as far as
its distance from the mesh.
"""

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import ZERO, cross, dot, gather, norm, scatter
from .bounding_spheres import BoundingSpheres
from .contact_planes import ContactPlanes, RidgeContacts, corrections
from .integrator import Points
from .mesh_collider import MeshCollider, nearest_shares

SEARCH_RADIUS = 0.5
"""The greatest distance at which a query finds the mesh."""
MAX_DEPTH = 0.12
"""A particle inside a closed mesh is pushed out if it is no deeper than this."""
REQUERY_DISTANCE = 0.002
"""How far a particle that touches the mesh may slide before its next query."""
MAX_DEVIATION = 0.01
"""How far a particle may stray from its predicted path between two calls of `find_contacts`."""
SLOP = 0.1
"""The fraction of its margin by which a particle may come nearer to its second triangle.

Without it, the almost equal planes of a smooth surface would both have to be solved.
"""


class MeshContacts:
    """Keeps particles off one mesh collider. Times run from 0 to 1 in the frame.

    Call `begin` once a frame, `find_contacts` as often as `relative_travel` makes necessary, and
    `push` in each substep.
    """

    def __init__(
        self, mesh: MeshCollider, margin: Floats, friction: Floats, edges: Ints | None = None
    ) -> None:
        """`margin` and `friction` are (n,). The `edges` (2, m) are kept off the mesh's ridges."""
        self._edges = edges
        self._mesh, self._margin, self._friction = mesh, np.maximum(margin, 1e-3), friction
        self._collides = np.isfinite(margin)
        self._triangles = np.full((2, len(margin)), -1)
        self._queried_at = np.zeros((3, len(margin)), margin.dtype)
        self._clearance = np.full(len(margin), -np.inf, margin.dtype)
        self._deformed_since = np.zeros_like(self._clearance)
        self._bounds = (
            BoundingSpheres(mesh.triangles, mesh.shapes) if len(mesh.shapes) > 1 else None
        )
        self._inverted: tuple[Floats, Floats] = np.eye(4), np.eye(4)
        """The latest matrix that was inverted, and its inverse."""
        self._outward: int | None = None
        self._planes: list[ContactPlanes] = []
        self._ridges: RidgeContacts | None = None

    def begin(self, frames: Ints, offsets: Floats) -> None:
        """Start a frame in which the mesh moves between two of its `frames`.

        `offsets` (2, 3) are translations that are added to its matrix on each of them.
        """
        mesh, self._frames = self._mesh, frames.tolist()
        self._matrices = mesh.matrices[frames].copy()
        self._matrices[:, :3, 3] += offsets
        self._handedness = int(np.sign(np.linalg.det(self._matrices[0])))
        first, second = (mesh.shape(frame) for frame in self._frames)
        self._deformation = float(norm(second - first).max()) if self._bounds else 0
        self._deformed_since += self._deformation
        self._moves = bool(self._deformation) or not np.array_equal(*self._matrices)
        if self._bounds:
            self._bounds.begin(first, second)

    @property
    def is_ground(self) -> bool:
        return self._mesh.is_ground

    @property
    def has_begun(self) -> bool:
        """Whether contacts have been searched for yet."""
        return self._outward is not None

    def lift(self, particles: Points, anchors: Ints) -> None:
        """Put particles on top of the mesh if it is between them and the pins that they hang from.

        A pose in which she lies down has her hair pointing through the ground.
        """
        position = particles.position
        pins = gather(position, anchors) + np.array([[0], [0], [MAX_DEPTH]], position.dtype)
        start = self._to_local(pins, 0)
        struck = self._mesh.struck(self._frames[0], start, self._to_local(position, 0) - start)
        index = np.flatnonzero((struck >= 0) & self._collides & (particles.weight > 0))
        corners = self._mesh.corners(self._frames[0], struck[index])
        nearest = (corners * nearest_shares(corners, self._to_local(position, 0)[:, index])).sum(1)
        heights = self._matrices[0, 2, :3] @ nearest + self._matrices[0, 2, 3]
        position[2, index] = np.maximum(position[2, index], heights + self._margin[index])

    def relative_travel(self, position: Floats, displacement: Floats) -> float:
        """The farthest that a particle near the mesh moves relative to it in this frame.

        `displacement` (3, n) is the particles' predicted move.
        """
        local = self._to_local(position, 0)
        move = norm(self._to_local(position + displacement, 1) - local) + self._deformation
        travel = move + norm(local - self._queried_at) + self._deformed_since
        close = travel > self._clearance - self._margin
        return float(move[close & self._collides].max(initial=0))

    def find_contacts(
        self, position: Floats, displacement: Floats, time: float, until: float
    ) -> None:
        """Find the contact planes from `time` to `until`, for a predicted `displacement` (3, n)."""
        local = self._to_local(position, time)
        move = self._to_local(position + displacement, until) - local
        travel = norm(local - self._queried_at) + norm(move) + self._deformed_since
        close = self._collides & (travel > self._clearance - self._margin)
        index = np.flatnonzero(close & (travel > REQUERY_DISTANCE))
        if len(index) and self._bounds and self._deformation and self._outward is not None:
            # A swinging foot uses up every particle's clearance, though it comes near to few. The
            # bounding spheres spare the others a query.
            moves = move.take(index, 1)
            distance, mesh_move = self._bounds.clearance(
                local.take(index, 1) + moves / 2, time, until
            )
            far = distance > norm(moves) / 2 + self._margin[index] + MAX_DEVIATION
            self._triangles[:, index[far]] = -1
            self._query(index[~far], local, move, mesh_move[:, ~far], time, until)
        elif len(index):
            self._query(index, local, move, np.zeros((3, 1)), time, until)

        if self._outward is None:
            self._outward = self._outward_sign(local)
            self._plane_distance = self._plane_distances(position)
        self._planes, self._ridges = [], None
        near = self._collides & (self._clearance - self._margin < travel + self._plane_distance)
        index = np.flatnonzero(near & (self._triangles[0] >= 0))
        if len(index):
            nearest = self._planes_of(index, self._triangles[0], position, time, close[index])
            # A clearance from long ago says little, but a plane shows if its particle is still far.
            reach = norm(move) + self._deformation + self._plane_distance
            nearest = nearest.only(-nearest.depth(gather(position, index), time) < reach[index])
            self._planes = [nearest, *self._second_planes(nearest, position, time, until)]
        if self._planes and self._edges is not None:
            self._ridges = RidgeContacts.find(
                self._edges, self._planes[0], position, self._margin, self._friction, time
            )

    def _second_planes(
        self, nearest: ContactPlanes, position: Floats, time: float, until: float
    ) -> list[ContactPlanes]:
        """The planes of the second triangles that reach in front of the `nearest` planes, if any.

        The other second triangles are forgotten: on a convex part, one plane keeps off both.
        """
        nearest = nearest.only(self._triangles[1, nearest.indices] >= 0)
        index, normal = nearest.indices, nearest.normal[:, None]
        if not len(index):
            return []
        corners, moved = self._corners(self._triangles[1, index])
        heights = dot(corners, normal) - nearest.offset + self._margin[index]
        if moved is not None:
            rises = dot(moved, normal) - nearest.normal_speed
            heights += np.maximum(rises * time, rises * until)
        is_behind = heights.max(0) < SLOP * self._margin[index]
        self._triangles[1, index[is_behind]] = -1
        if not len(index := index[~is_behind]):
            return []
        planes = self._planes_of(index, self._triangles[1], position, time)
        return [planes._replace(offset=planes.offset - SLOP * self._margin[index])]

    def _plane_distances(self, position: Floats) -> Floats:
        """(n,): the distance from the mesh within which each particle gets a contact plane.

        It is at least the particle's longest edge, since a ridge needs a plane at both ends.
        """
        near = np.full(len(self._collides), 0.02, position.dtype)
        if self._edges is not None:
            spans = norm(np.subtract(*gather(position, self._edges).swapaxes(0, 1)))
            np.maximum.at(near, self._edges.ravel(), np.tile(spans, 2))
        return near

    def _outward_sign(self, local: Floats) -> int:
        """The mesh's `outward` sign, or 0 if most particles start inside it, as in a room."""
        index = np.flatnonzero(self._triangles[0] >= 0)
        a, b, c = self._mesh.corners(self._frames[0], self._triangles[0, index]).swapaxes(0, 1)
        behind = dot(cross(b - a, c - a), local.take(index, 1) - a) * self._mesh.outward < 0
        return 0 if behind.sum() > 0.75 * len(index) else self._mesh.outward

    def _query(
        self, index: Ints, local: Floats, move: Floats, mesh_move: Floats, time: float, until: float
    ) -> None:
        """Update the cached triangles and clearances of the particles `index` from the BVH tree.

        `mesh_move` estimates how far the mesh near each of them deforms in the whole frame.
        """
        if not len(index):
            return
        mesh, (frame, following) = self._mesh, self._frames
        points, move, last = local.take(index, 1), move.take(index, 1), self._triangles[0, index]
        self._queried_at[:, index], self._deformed_since[index] = points, self._deformation
        if self._deformation:
            # The tree has the shape at the frame's start, so move each query point back by as much
            # as its triangle has moved since.
            change = mesh.corners(following, last) - mesh.corners(frame, last)
            mesh_move = np.where(last < 0, mesh_move, change.mean(1))
            points, move = points - mesh_move * time, move - mesh_move * (until - time)

        nearest, clearance = mesh.nearest_with_distance(frame, points, SEARCH_RADIUS)
        self._clearance[index] = clearance
        other = np.where(last == nearest, self._triangles[1, index], last)
        fast = np.flatnonzero(norm(move) > np.maximum(clearance, self._margin[index]))
        struck = mesh.struck(frame, points.take(fast, 1), move.take(fast, 1))
        other[fast] = np.where(struck < 0, other[fast], struck)
        nearest[fast] = np.where(nearest[fast] < 0, struck, nearest[fast])
        self._triangles[:, index] = nearest, np.where(other == nearest, -1, other)

    def _planes_of(
        self,
        index: Ints,
        triangles: Ints,
        position: Floats,
        time: float,
        is_nearest: Bools | None = None,
    ) -> ContactPlanes:
        """A plane for each particle of `index`, through the nearest point of its triangle.

        `triangles` and `position` are for all particles. One that is behind its triangle counts as
        inside the mesh only where `is_nearest` (m,) says that no other triangle can be nearer.
        """
        position, (corners, moved) = gather(position, index), self._corners(triangles[index])
        if moved is not None:
            corners += moved * time
        weights = nearest_shares(corners, position)
        gap = position - (corners * weights).sum(1)
        velocity = np.zeros_like(gap) if moved is None else (moved * weights).sum(1)
        distance = norm(gap)
        facing = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        facing *= (self._outward or 1) * self._handedness / norm(facing)
        normal = np.where(distance > 1e-6, gap / distance, facing)

        if self._outward and is_nearest is not None:
            inside = is_nearest & (dot(normal, facing) < -0.7) & (distance < MAX_DEPTH)
            normal = np.where(inside, -normal, normal)
        offset = dot(normal, position - gap - velocity * time) + self._margin[index]
        return ContactPlanes(index, normal, offset, velocity, dot(normal, velocity))

    def _corners(self, triangles: Ints) -> tuple[Floats, Floats | None]:
        """The corners (3 axes, 3 corners, n) at the frame's start, and their move in it if any."""

        def placed(end: int) -> Floats:
            matrix = self._matrices[end, :3].astype(np.float32)
            local = self._mesh.corners(self._frames[end], triangles)
            return (matrix[:, :3] @ local.reshape(3, -1) + matrix[:, 3:]).reshape(local.shape)

        start = placed(0)
        return start, placed(1) - start if self._moves else None

    def _to_local(self, position: Floats, time: float) -> Floats:
        start, end = self._matrices
        matrix = start + (end - start) * time
        if not np.array_equal(matrix, self._inverted[0]):
            self._inverted = matrix, np.linalg.pinv(matrix)
        inverse = self._inverted[1].astype(position.dtype)
        return inverse[:3, :3] @ position + inverse[:3, 3:]

    def push(self, particles: Points, time: float, duration: float, transport: Floats) -> None:
        """Correct the positions for one substep. See `CapsuleContacts.push` for the arguments."""
        if self._ridges:
            self._ridges.push(particles, time, duration, transport)
        # The nearest triangle is solved last, so that it takes precedence.
        for planes in self._planes[::-1]:
            depth = planes.depth(gather(particles.position, planes.indices), time)
            if len(hits := (depth > ZERO).nonzero()[0]):
                index, normal = planes.indices[hits], gather(planes.normal, hits)
                position = gather(particles.position, index)
                previous = gather(particles.previous, index)
                slide = position + (gather(transport, index) - previous)
                if self._moves:
                    slide -= gather(planes.velocity, hits) * duration
                to_previous, push = corrections(normal, depth[hits], slide, self._friction[index])
                scatter(particles.previous, index, previous + to_previous)
                scatter(particles.position, index, position + push)
