"""Simulates a particle system frame by frame, with its forces, constraints and collisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ...messages import Message
from ..math.arrays import Floats, Ints
from ..math.columns import norm
from ..progress import Progress, Task
from . import forces, integrator
from .animated_input import AnimatedInput
from .colliders import CapsuleContacts, CollisionSegments, collide_with_planes
from .constraints import RestConstraint, limit_distance
from .face_collision import FaceContacts, Faces
from .face_drag import FaceDrag
from .forces import LinearForces, Response, Tension
from .integrator import Points
from .mesh_collider import MeshCollider
from .mesh_collision import MeshContacts
from .self_collision import SelfContacts

MAX_SUBSTEPS = 48
STRAIN_LIMIT_ROUNDS = 3
STRAIN_LIMIT_TOLERANCE = 5e-5
"""The strain limit has converged once no particle moves this far, in metres."""
QUERY_DISTANCE = 0.03
"""How far particles may move before mesh contacts and self-contacts are searched for again."""
REAL = np.float32
_NO_MOVE = np.zeros((1, 3))


@dataclass(frozen=True)
class ParticleSystem:
    """The description of n particles: their masses, forces, constraints and collision shapes."""

    weight: Floats
    """(n,): the inverse of each mass, which is 0 for a pin."""
    anchors: Ints
    """(n,): the pin that each particle hangs from."""
    response: Response
    constraints: Sequence[RestConstraint]
    segments: CollisionSegments
    plane_margin: Floats
    """(planes, n): the distance that each particle keeps from each plane."""
    friction: Floats
    """(n,): the coefficient of friction on planes and meshes."""
    rate: float
    """The least number of substeps a second. More are taken while capsules move fast."""
    gusts: float = 0
    """The strength of gusts, as a fraction of the wind."""
    follows_shape: bool = False
    """Whether the constraints measure their rest shape from the goal on every frame, as for bones.
    """
    tension: Tension | None = None
    faces: Faces | None = None
    face_drag: FaceDrag | None = None
    obstacles: Sequence[tuple[MeshCollider, Floats]] = ()
    """Each mesh collider, with the distance (n,) that the particles keep from it."""
    edges: Ints | None = None
    """(2, edges): the edges that are kept off the ridges of mesh colliders."""
    rest: Floats | None = None
    """(3, n): the constraints' rest shape. By default it is the goal on the first frame."""
    strain_limit: RestConstraint | None = None
    """A constraint that is applied only to each frame's output, and not to the simulated state."""
    max_distance: Floats | None = None
    """(n,): how far each particle may move from its goal."""
    self_contacts: SelfContacts | None = None
    hard_limit: RestConstraint | None = None
    """A constraint that is applied after the capsules, and so holds against them."""
    followed: Ints | None = None
    """(2, capsules): the particles whose distance from their goal moves each capsule's start and
    end. It is a pin for a capsule that only follows the animation."""
    replicas: int = 1
    """The number of copies of one system that the particles form, each on a frame of its own.

    `segments` and `faces` describe one copy.
    """


def simulate(
    system: ParticleSystem,
    track: AnimatedInput,
    fps: float,
    damped_frames: int = 0,
    substeps: Sequence[int] = (),
    start: Floats | None = None,
) -> Task[Floats]:
    """Simulate every frame of `track`, and return the positions (frames, 3, n).

    After each of the first `damped_frames` the velocities are reset to the goal's, so that
    colliders can push particles aside without throwing them. By default `substeps` are those of
    `substep_counts`. `start` (2, 3, n) is added to the goal's first position and velocity.
    """
    track, origin = about_pins(system, track)
    positions = track.goal.astype(REAL)
    simulation = ParticleSimulation(system, positions[0].copy(), fps)
    if start is not None:
        positions[0] += start[0]
        simulation.points.position += start[0]
        simulation.points.velocity += start[1]
    substeps, origin_moves = substeps or substep_counts(system, track, fps), np.diff(origin, axis=0)
    for frame in range(1, len(track)):
        simulation.advance(track, np.array([frame]), substeps[frame], origin_moves[None, frame - 1])
        if frame <= damped_frames:
            simulation.points.velocity = simulation.goal_velocity
        positions[frame] = simulation.output
        yield Progress(Message("Simulating"), frame + 1, len(track))
    return positions + origin[..., None]


def about_pins(system: ParticleSystem, track: AnimatedInput) -> tuple[AnimatedInput, Floats]:
    """The track relative to the centre of the pins, and that centre (frames, 3).

    Single precision is a third faster, and exact enough if the origin follows the pins.
    """
    pins = system.weight == 0
    origin = track.goal[:, :, pins].mean(2) if pins.any() else 0 * track.wind
    return track.shifted(-origin), origin


def substep_counts(system: ParticleSystem, track: AnimatedInput, fps: float) -> list[int]:
    """The number of substeps that lead to each frame.

    It is raised until no capsule moves more than half its radius in one, relative to the goal.
    """
    capsules = track.capsules[..., np.isfinite(system.segments.margin).any(0)]
    moved, move = (
        np.diff(each, axis=0, prepend=each[:1]).swapaxes(0, 1)
        for each in (capsules, track.goal.mean(2, keepdims=True))
    )
    drift = moved[:3] - move
    swept = np.maximum(norm(drift), norm(drift + moved[3:6]))
    radii = np.maximum(capsules[:, 6:].mean(1), 0.04)
    needed = (2 * swept / radii).max(1, initial=0).clip(max=MAX_SUBSTEPS)
    return [ceil(max(system.rate / fps, each) - 1e-3) for each in needed.tolist()]


def _in_turn(values: Floats, count: int) -> Floats:
    """The columns of each replica in turn, from `values` (replicas, ..., `count` or 1)."""
    columns = np.empty((*values.shape[1:-1], len(values), count), REAL)
    columns[:] = values.transpose(*range(1, values.ndim - 1), 0, -1)
    return columns.reshape(*columns.shape[:-2], len(values) * count)


class ParticleSimulation:
    """The running state of a particle system, which is advanced one frame at a time.

    `output` (3, n) has the positions to show for the latest frame.
    """

    def __init__(self, system: ParticleSystem, shape: Floats, fps: float) -> None:
        self.system, self.fps = system, fps
        self.points = Points.resting(shape, system.weight)
        self.output, self.goal_velocity = shape, np.zeros_like(shape)
        self._linear_forces = LinearForces(system.response, system.weight)
        self._contacts = CapsuleContacts(system.segments, system.weight, system.replicas)
        self._faces = system.faces and FaceContacts(system.faces, system.weight, system.replicas)
        self._meshes = [
            MeshContacts(*each, system.friction, system.edges) for each in system.obstacles
        ]
        self.has_started = False
        for constraint in filter(
            None, (*system.constraints, system.hard_limit, system.strain_limit)
        ):
            constraint.measure(shape if system.rest is None else system.rest)

    def advance(
        self, track: AnimatedInput, frames: Ints, substeps: int, origin_moves: Floats = _NO_MOVE
    ) -> None:
        """Simulate each replica up to its one of the track's `frames`, from the frame before.

        `origin_moves` (replicas, 3) is how far the origin of the track's coordinates moves between.
        """
        system, particles, fps, earlier = self.system, self.points, self.fps, frames - 1
        count, capsule_count = track.goal.shape[2], track.capsules.shape[2]
        start, end = (_in_turn(track.goal[each], count) for each in (earlier, frames))
        before, after = (
            _in_turn(track.capsules[each], capsule_count) for each in (earlier, frames)
        )
        origin_move = _in_turn(origin_moves[..., None], count)
        start -= origin_move
        particles.position -= origin_move
        before[:3] -= _in_turn(origin_moves[..., None], capsule_count)
        move = end - start
        transported = _in_turn(track.transported[frames] - track.transported[earlier], count)
        frame_transport = transported + self._anchor_transport(move - transported)
        self.goal_velocity = (move - frame_transport) * fps
        if not self.has_started:
            particles.velocity, self.has_started = particles.velocity + self.goal_velocity, True
        displacement = np.where(system.weight > 0, particles.velocity / fps + frame_transport, move)
        if system.followed is not None:
            offset = particles.position - start
            for capsules, moved in ((before, offset), (after, offset + displacement - move)):
                first, second = moved[:, system.followed].swapaxes(0, 1)
                capsules[:6] += np.vstack([first, second - first])
        dt = 1 / (fps * substeps)
        transport = frame_transport / substeps
        inertial = (move - frame_transport) / substeps

        wind, gravity = self._wind(track, frames), _in_turn(track.gravity[earlier], count)
        self._linear_forces.begin(dt, gravity, self.goal_velocity, wind)
        if system.tension:
            system.tension.begin(dt, self.goal_velocity)
        extra = []
        if system.face_drag:
            system.face_drag.begin(particles, wind)
            extra.append(system.face_drag)
        if system.follows_shape:
            for constraint in filter(None, (*system.constraints, system.hard_limit)):
                constraint.measure(end)
        self._contacts.begin(particles, start, displacement, before, after, track.axes[earlier])
        if self._faces:
            self._faces.begin(particles, displacement, before, after)
        both = slice(frames[0] - 1, frames[0] + 1)  # Only a lone replica has mesh colliders.
        meshes = self._meshes if track.mesh_frames[both].min() >= 0 else []
        for mesh in meshes:
            mesh.begin(
                track.mesh_frames[both], track.mesh_offset[both] - [origin_move[:, 0], (0, 0, 0)]
            )
            if mesh.is_ground and not mesh.has_begun:
                mesh.lift(particles, system.anchors)
        planes, time = _in_turn(track.planes[frames, ..., None], count), 0.0

        def apply_forces(particles: Points, _: float) -> None:
            # Springs compare the particles with the goal at the same time, the substep's start.
            next_goal = start + move * time
            goal: Floats = next_goal - inertial
            if system.tension:
                goal = forces.tangential_goal(particles.position, goal, system.anchors)
                system.tension.apply(particles, goal)
            self._linear_forces.apply(particles, goal, next_goal)

        def collide(particles: Points) -> None:
            if system.max_distance is not None:
                limit_distance(particles, start + move * time, system.max_distance)
            if system.self_contacts:
                system.self_contacts.push(particles)
            if self._faces:
                self._faces.push(particles, time)
            self._contacts.push(particles, time, 1 / substeps, transport)
            if system.hard_limit:
                system.hard_limit(particles)
            for mesh in meshes:
                mesh.push(particles, time, 1 / substeps, transport)
            collide_with_planes(particles, planes, system.plane_margin, system.friction, transport)

        searches = filter(None, (system.self_contacts, *meshes))
        travels = [each.relative_travel(particles.position, displacement) for each in searches]
        queries = min(1 + int(max(travels, default=0) / QUERY_DISTANCE), ceil(substeps / 2))
        for run in np.array_split(range(substeps), queries):
            displacement = (particles.velocity * dt + transport) * len(run)
            if system.self_contacts:
                system.self_contacts.find_contacts(particles.position, displacement)
            for mesh in meshes:
                mesh.find_contacts(
                    particles.position, displacement, time, time + len(run) / substeps
                )
            for substep in run.tolist():
                time = (substep + 1) / substeps
                particles.position += transport
                integrator.step(
                    particles, dt, (apply_forces, *extra), (*system.constraints, collide)
                )
        self.output = particles.position
        if system.strain_limit:
            # Limit a copy, since the next substep would convert these corrections to velocity.
            limited = replace(particles, position=particles.position.copy())
            for _ in range(STRAIN_LIMIT_ROUNDS):
                system.strain_limit(limited)
                limited_once = limited.position.copy()
                system.strain_limit(limited)
                collide(limited)
                if np.abs(limited.position - limited_once).max() < STRAIN_LIMIT_TOLERANCE:
                    break
            self.output = limited.position

    def _anchor_transport(self, move: Floats) -> Floats:
        """The component of each anchor's `move` (3, n) that moves its particles without inertia."""
        anchor, response = move.take(self.system.anchors, 1), self.system.response
        inertial = np.minimum(response.inertia, response.top_speed / (norm(anchor) * self.fps))
        return anchor * (1 - inertial)

    def _wind(self, track: AnimatedInput, frames: Ints) -> Floats:
        """The air's velocity (3, n or 1)."""
        winds, gusts = track.wind[frames].astype(REAL), self.system.gusts
        if not winds.any():
            return winds[0, :, None]
        positions = np.split(self.points.position, len(frames), 1)
        found = [
            forces.wind_at(wind, gusts, seconds, position.copy())
            for wind, seconds, position in zip(
                winds, track.seconds[frames].tolist(), positions, strict=True
            )
        ]
        return np.hstack(np.broadcast_arrays(*found, positions[0])[:-1]) if found[1:] else found[0]
