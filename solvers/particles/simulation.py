"""Runs a body of points along a track."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ...messages import Message
from ..math.arrays import Floats, Ints
from ..progress import Progress, Task
from . import forces, integrator
from .animated_input import AnimatedInput
from .colliders import CapsuleContacts, CollisionSegments, push_off_planes
from .constraints import RestConstraint, keep_near
from .face_collision import FaceContacts, Faces
from .forces import Drive, FaceDrag, Response, Tension
from .integrator import Points, norm
from .mesh_collider import MeshCollider
from .mesh_collision import MeshContacts
from .self_collision import SelfContacts

MAX_SUBSTEPS = 48
LIMIT_ROUNDS = 3
STRIDE = 0.03
"""How far points go before they look again for meshes, and for each other."""
REAL = np.float32
_STILL = np.zeros((3, 1), REAL)


@dataclass(frozen=True)
class ParticleSystem:
    weight: Floats
    """(n,), the inverse of each point's mass."""
    anchors: Ints
    """(n,), the pin that each point hangs from."""
    response: Response
    constraints: Sequence[RestConstraint]
    segments: CollisionSegments
    plane_reach: Floats
    """(planes, n): how far above each plane each point stays."""
    friction: Floats
    """(n,), on planes and meshes."""
    rate: float
    """Substeps a second. Fast colliders get more."""
    gusts: float = 0
    follows_shape: bool = False
    """Whether rest sizes follow the animation, as bones' do, or stay those of the first frame."""
    tension: Tension | None = None
    faces: Faces | None = None
    face_drag: FaceDrag | None = None
    obstacles: Sequence[tuple[MeshCollider, Floats]] = ()
    """Each with how far from it each point stays, (n,)."""
    edges: Ints | None = None
    """(2, edges): kept off the obstacles' ridges."""
    rest: Floats | None = None
    """(3, n): the shape that has the rest sizes, if the first frame does not."""
    limit: RestConstraint | None = None
    """Is met more exactly in what is shown of each frame."""
    leash: Floats | None = None
    """(n,): how far each point may go from the animated shape."""
    folds: SelfContacts | None = None


def simulate(body: ParticleSystem, track: AnimatedInput, fps: float, calm: int = 0) -> Task[Floats]:
    """The points' positions on every frame, (frames, 3, n).

    On the first `calm` frames they gather no speed, so that they can be eased out of colliders.
    """
    # Single precision is a third faster, and exact enough about an origin that follows the body.
    origin = track.goal[:, :, body.weight == 0].mean(2) if not body.weight.all() else 0 * track.wind
    track = track.shifted(-origin)
    positions = track.goal.astype(REAL)
    simulation = ParticleSimulation(body, positions[0].copy(), fps)
    for frame in range(1, len(track)):
        travel = (origin[frame] - origin[frame - 1]).astype(REAL)[:, None]
        simulation.advance(track, frame, travel)
        if frame <= calm:
            simulation.points.velocity = simulation.goal_velocity
        positions[frame] = simulation.shown
        yield Progress(Message("Simulating"), frame + 1, len(track))
    return positions + origin[..., None]


class ParticleSimulation:
    """A body in motion, to be taken on one frame at a time."""

    def __init__(self, body: ParticleSystem, shape: Floats, fps: float) -> None:
        self.body, self.fps = body, fps
        self.points = Points.resting(shape, body.weight)
        self.shown, self.goal_velocity = shape, np.zeros_like(shape)
        self._drive = Drive(body.response, body.weight)
        self._contacts = CapsuleContacts(body.segments, body.weight)
        self._faces = body.faces and FaceContacts(body.faces, body.weight)
        self._meshes = [MeshContacts(*each, body.friction, body.edges) for each in body.obstacles]
        self._touched = np.isfinite(body.segments.reach).any(0)
        self._started = False
        for constraint in filter(None, (*body.constraints, body.limit)):
            constraint.measure(shape if body.rest is None else body.rest)

    def advance(self, track: AnimatedInput, frame: int, travel: Floats = _STILL) -> None:
        """Go on to that frame of the track, whose origin is `travel` (3, 1) from the last one's."""
        body, points, fps = self.body, self.points, self.fps
        both = slice(frame - 1, frame + 1)
        start, end = track.goal[both].astype(REAL)
        before, after = track.capsules[both].astype(REAL)
        for earlier in (start, before[:3], points.position):
            earlier -= travel
        move = end - start
        lifted = (track.lift[frame] - track.lift[frame - 1]).astype(REAL)
        unfelt = lifted + self._unfelt(move - lifted)
        self.goal_velocity = (move - unfelt) * fps
        if not self._started:
            points.velocity, self._started = self.goal_velocity, True
        substeps = self._substeps(move, before, after)
        dt, carried, felt = 1 / (fps * substeps), unfelt / substeps, (move - unfelt) / substeps

        wind = forces.gusty(
            track.wind[frame].astype(REAL), body.gusts, float(track.seconds[frame]), points.position
        )
        self._drive.begin(dt, track.gravity[frame - 1].astype(REAL), self.goal_velocity, wind)
        if body.tension:
            body.tension.begin(dt, self.goal_velocity)
        extra = []
        if body.face_drag:
            body.face_drag.begin(points, wind)
            extra.append(body.face_drag)
        for constraint in body.constraints if body.follows_shape else ():
            constraint.measure(end)
        ahead = np.where(body.weight > 0, points.velocity / fps + unfelt, move)
        self._contacts.begin(points, start, ahead, before, after, track.axes[frame - 1])
        if self._faces:
            self._faces.begin(points, ahead, before, after)
        meshes = self._meshes if track.moments[both].min() >= 0 else []
        for mesh in meshes:
            mesh.begin(track.moments[both], track.shift[both] - [travel[:, 0], (0, 0, 0)])
        planes, time = track.planes[frame].astype(REAL), 0.0

        def drive(points: Points, _: float) -> None:
            # Springs compare the points with the goal of the same moment, the substep's start.
            arrival = start + move * time
            goal: Floats = arrival - felt
            if body.tension:
                goal = forces.swing_only(points.position, goal, body.anchors)
                body.tension.apply(points, goal)
            self._drive.apply(points, goal, arrival)

        def collide(points: Points) -> None:
            if body.leash is not None:
                keep_near(points, start + move * time, body.leash)
            if body.folds:
                body.folds.push(points)
            if self._faces:
                self._faces.push(points, time)
            self._contacts.push(points, time, 1 / substeps, carried)
            for mesh in meshes:
                mesh.push(points, time, 1 / substeps, carried)
            push_off_planes(points, planes, body.plane_reach, body.friction, carried)

        paces = [each.pace(points.position, ahead) for each in (body.folds, *meshes) if each]
        looks = min(1 + int(max(paces, default=0) / STRIDE), ceil(substeps / 2))
        for run in np.array_split(range(substeps), looks):
            ahead = (points.velocity * dt + carried) * len(run)
            if body.folds:
                body.folds.look(points.position, ahead)
            for mesh in meshes:
                mesh.look(points.position, ahead, time, time + len(run) / substeps)
            for substep in run.tolist():
                time = (substep + 1) / substeps
                points.position += carried
                integrator.step(points, dt, (drive, *extra), (*body.constraints, collide))
        self.shown = points.position
        if body.limit:
            # On a copy: the next substep would turn what this upsets into speed.
            limited = replace(points, position=points.position.copy())
            for _ in range(LIMIT_ROUNDS):
                body.limit(limited)
                body.limit(limited)
                collide(limited)
            self.shown = limited.position

    def _unfelt(self, move: Floats) -> Floats:
        """The part of each point's anchor's move that takes the point along for free."""
        anchor, response = move.take(self.body.anchors, 1), self.body.response
        felt = np.minimum(response.inertia, response.top_speed / (norm(anchor) * self.fps))
        return anchor * (1 - felt)

    def _substeps(self, move: Floats, before: Floats, after: Floats) -> int:
        """Enough that no capsule sweeps more than half its radius past the body in one."""
        moved = (after - before)[:, self._touched]
        drift = moved[:3] - move.mean(1, keepdims=True)
        swept = np.maximum(norm(drift), norm(drift + moved[3:6]))
        radii = np.maximum(after[6:, self._touched].mean(0), 0.04)
        needed = min(float((2 * swept / radii).max(initial=0)), MAX_SUBSTEPS)
        return ceil(max(self.body.rate / self.fps, needed) - 1e-3)
