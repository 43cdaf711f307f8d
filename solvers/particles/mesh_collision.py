"""Collision of points with a mesh.

Asking the mesh's tree takes a Python call a point, so each point remembers the triangle that is
nearest and the one that it is heading for, and asks again only once it has used up its clearance.
"""

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.neighbours import gather
from .bounding_spheres import BoundingSpheres
from .contact_planes import Planes, Ridges
from .integrator import Points, cross, dot, norm
from .mesh_collider import MeshCollider, nearest_shares

SIGHT = 0.5
"""How far a point looks for the mesh."""
DEEPEST = 0.12
"""A point that is no deeper than this inside a solid is put out of it."""
LEEWAY = 0.002
"""How far a touching point may slide before it asks again."""
SWERVE = 0.01
"""How far a point may leave its course between two looks."""


class MeshContacts:
    """Call `begin` once a frame, `look` as often as `pace` needs, and `push` in each substep."""

    def __init__(
        self, obstacle: MeshCollider, reach: Floats, friction: Floats, edges: Ints | None = None
    ) -> None:
        """`reach` (n,) is how far from the mesh each point stays. Minus infinity never touches.

        `edges` (2, m) between the points are kept off the mesh's ridges.
        """
        self._edges = edges
        self._obstacle, self._reach, self._friction = obstacle, np.maximum(reach, 1e-3), friction
        self._free = np.isfinite(reach)
        self._known = np.full((2, len(reach)), -1)
        self._seen_from = np.zeros((3, len(reach)), reach.dtype)
        self._clear = np.full(len(reach), -np.inf, reach.dtype)
        self._stale = np.zeros_like(self._clear)
        self._bounds = (
            BoundingSpheres(obstacle.triangles, obstacle.shapes)
            if len(obstacle.shapes) > 1
            else None
        )
        self._outward: int | None = None
        self._rows: list[Planes] = []
        self._ridges: Ridges | None = None

    def begin(self, frames: Ints, shifts: Floats) -> None:
        """Prepare the move between two of the mesh's frames, each shifted by a row of (2, 3)."""
        obstacle, self._frames = self._obstacle, frames.tolist()
        self._matrices = obstacle.matrices[frames].copy()
        self._matrices[:, :3, 3] += shifts
        self._handed = int(np.sign(np.linalg.det(self._matrices[0])))
        first, second = (obstacle.shape(frame) for frame in self._frames)
        self._bulge = float(norm(second - first).max()) if self._bounds else 0
        self._stale += self._bulge
        if self._bounds:
            self._bounds.begin(first, second)

    def pace(self, position: Floats, ahead: Floats) -> float:
        """How far past the mesh the points that may meet it go, if they go `ahead` this frame."""
        own = self._to_own(position, 0)
        move = norm(self._to_own(position + ahead, 1) - own) + self._bulge
        close = move + norm(own - self._seen_from) + self._stale > self._clear - self._reach
        return float(move[close & self._free].max(initial=0))

    def look(self, position: Floats, ahead: Floats, time: float, until: float) -> None:
        """Find the planes that hold from `time` to `until`, in which points go `ahead` (3, n)."""
        own = self._to_own(position, time)
        move = self._to_own(position + ahead, until) - own
        gone = norm(own - self._seen_from) + norm(move) + self._stale
        close = self._free & (gone > self._clear - self._reach)
        index = np.flatnonzero(close & (gone > LEEWAY))
        if len(index) and self._bounds and self._bulge and self._outward is not None:
            # A swinging foot uses up the clearance of every point, though it comes near to few.
            moves = move.take(index, 1)
            room, flow = self._bounds.room(own.take(index, 1) + moves / 2, time, until)
            far = room > norm(moves) / 2 + self._reach[index] + SWERVE
            self._known[:, index[far]] = -1
            self._ask(index[~far], own, move, flow[:, ~far], time, until)
        elif len(index):
            self._ask(index, own, move, np.zeros((3, 1)), time, until)

        if self._outward is None:
            self._outward, self._near = self._side(own), self._spans(position)
        self._rows, self._ridges = [], None
        near = self._free & (self._clear - self._reach < gone + self._near)
        for known in self._known:
            if len(index := np.flatnonzero(near & (known >= 0))):
                self._hold(index, known[index], position.take(index, 1), close[index], time)
        if self._rows and self._edges is not None:
            self._ridges = Ridges.under(
                self._edges, self._rows[0], position, self._reach, self._friction, time
            )

    def _spans(self, position: Floats) -> Floats:
        """How near each point must come to be given a plane. An edge needs one at both ends."""
        near = np.full(len(self._free), 0.02, position.dtype)
        if self._edges is not None:
            spans = norm(np.subtract(*gather(position, self._edges).swapaxes(0, 1)))
            np.maximum.at(near, self._edges.ravel(), np.tile(spans, 2))
        return near

    def _side(self, own: Floats) -> int:
        """The mesh's `outward`, unless the points start in it, as they do in a room."""
        index = np.flatnonzero(self._known[0] >= 0)
        a, b, c = self._obstacle.corners(self._frames[0], self._known[0, index]).swapaxes(0, 1)
        behind = dot(cross(b - a, c - a), own.take(index, 1) - a) * self._obstacle.outward < 0
        return 0 if behind.sum() > 0.75 * len(index) else self._obstacle.outward

    def _ask(
        self, index: Ints, own: Floats, move: Floats, flow: Floats, time: float, until: float
    ) -> None:
        """`flow` is about how the mesh deforms near those points, in the whole frame."""
        if not len(index):
            return
        obstacle, (frame, following) = self._obstacle, self._frames
        points, move, last = own.take(index, 1), move.take(index, 1), self._known[0, index]
        self._seen_from[:, index], self._stale[index] = points, self._bulge
        if self._bulge:
            # The tree is of the frame's start, so points go back by what their triangle has moved.
            change = obstacle.corners(following, last) - obstacle.corners(frame, last)
            flow = np.where(last < 0, flow, change.mean(1))
            points, move = points - flow * time, move - flow * (until - time)

        nearest = obstacle.nearest(frame, points, SIGHT)
        corners = obstacle.corners(frame, nearest)
        gap = points - (corners * nearest_shares(corners, points)).sum(1)
        self._clear[index] = clear = np.where(nearest < 0, SIGHT, norm(gap))
        other = np.where(last == nearest, self._known[1, index], last)
        fast = np.flatnonzero(norm(move) > np.maximum(clear, self._reach[index]))
        struck = obstacle.struck(frame, points.take(fast, 1), move.take(fast, 1))
        other[fast] = np.where(struck < 0, other[fast], struck)
        self._known[:, index] = nearest, np.where(other == nearest, -1, other)

    def _hold(
        self, index: Ints, triangles: Ints, position: Floats, sure: Bools, time: float
    ) -> None:
        """Have each point keep off the plane that touches its triangle where that is nearest.

        Behind a triangle is inside the mesh only for a point that is `sure` of having no nearer.
        """
        start, end = (
            np.tensordot(matrix[:3, :3], self._obstacle.corners(frame, triangles), 1)
            + matrix[:3, 3, None, None]
            for frame, matrix in zip(self._frames, self._matrices.astype(np.float32), strict=True)
        )
        moved = end - start
        corners = start + moved * time
        shares = nearest_shares(corners, position)
        gap, velocity = position - (corners * shares).sum(1), (moved * shares).sum(1)
        distance = norm(gap)
        facing = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        facing *= (self._outward or 1) * self._handed / norm(facing)
        normal = np.where(distance > 1e-6, gap / distance, facing)

        if self._outward and not self._rows:
            inside = sure & (dot(normal, facing) < -0.7) & (distance < DEEPEST)
            normal = np.where(inside, -normal, normal)
        level = dot(normal, position - gap - velocity * time) + self._reach[index]
        self._rows.append(Planes(index, normal, level, velocity, dot(normal, velocity)))

    def _to_own(self, position: Floats, time: float) -> Floats:
        start, end = self._matrices
        inverse = np.linalg.pinv(start + (end - start) * time).astype(position.dtype)
        return inverse[:3, :3] @ position + inverse[:3, 3:]

    def push(self, points: Points, time: float, slip: float, carried: Floats) -> None:
        """As `CapsuleContacts.push`."""
        if self._ridges:
            self._ridges.push(points, time, slip, carried)
        # The nearest triangle comes last, and so has the last word.
        for planes in self._rows[::-1]:
            index = planes.points
            position = gather(points.position, index)
            if (depth := planes.depth(position, time)).any():
                move = position + gather(carried - points.previous, index)
                unfelt, push = planes.pushes(depth, move, slip, self._friction[index])
                points.previous[:, index] += unfelt
                points.position[:, index] = position + push
