"""Simulates an assembly of rigid bodies over a frame range."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from ...messages import Message
from ..math import rotations
from ..math.arrays import Bools, Floats, length, unit
from ..math.columns import norm
from ..particles.forces import wind_at
from ..particles.integrator import Points
from ..particles.world import World
from ..progress import Progress, Task
from .bodies import BodyStates
from .contacts import BodyContacts
from .joints import JointRows
from .model import Assembly, RigidBody
from .sleeping import Sleeping
from .sparse_system import SparseSystem
from .substep import SubstepSolver

AIR_DRAG = 0.4
"""Half the air's density, times a typical drag coefficient."""
PRE_ROLL_DAMPING = 6
"""The damping, per second, during the pre-roll."""


@dataclass(frozen=True)
class SimulationSettings:
    """The settings that all bodies of a simulation share."""

    fps: float
    gravity: Floats
    """(3,): an acceleration in world space."""
    rate: float
    """Substeps a second."""
    pre_roll: float
    """Seconds in which ropes settle before the first frame."""


class Outcome(NamedTuple):
    """The result of a simulation."""

    poses: dict[RigidBody, Floats]
    """Each body's matrices from local space to world space, (frames, 4, 4)."""
    beneath: list[RigidBody]
    """The bodies that began behind a plane, and so did not collide with it."""


def simulate(assembly: Assembly, world: World, settings: SimulationSettings) -> Task[Outcome]:
    """Simulate the pre-roll, if any body settles in it, and then every frame of the world."""
    rigid_bodies, frames = assembly.parts, len(world.seconds)
    simulation = RigidSimulation(assembly, world, settings)
    poses = np.tile(np.eye(4), (frames, len(rigid_bodies) + 1, 1, 1))
    settles = any(body.release < 0 for body in rigid_bodies)
    shown = [0] * (1 + round(settings.pre_roll * settings.fps) * settles) + [*range(1, frames)]
    for done, frame in enumerate(shown):
        if done:
            simulation.advance(frame)
        poses[frame, :, :3, :3] = simulation.bodies.rotation
        poses[frame, :, :3, 3] = simulation.bodies.centre
        yield Progress(Message("Simulating"), done + 1, len(shown))
    beneath = [rigid_bodies[body] for body in np.flatnonzero(simulation.contacts.beneath.any(1))]
    return Outcome(dict(zip(rigid_bodies, poses.swapaxes(0, 1), strict=False)), beneath)


class RigidSimulation:
    """The running state of an assembly, which is advanced one frame at a time."""

    def __init__(self, assembly: Assembly, world: World, settings: SimulationSettings) -> None:
        ground = RigidBody(np.broadcast_to(np.eye(4), (len(world.seconds), 4, 4)))
        rigid_bodies = [*assembly.parts, ground]
        self._world, self._settings = world, settings
        self._substeps = ceil(settings.rate / settings.fps - 1e-3)
        self.rate = settings.fps * self._substeps
        self._dt = 1 / self.rate
        self._paths = np.stack([body.path for body in rigid_bodies], 1)
        self._release = np.array([body.release for body in rigid_bodies])
        self._launch = np.array([body.launch for body in rigid_bodies])
        mass = np.array([body.mass for body in rigid_bodies], float)
        spread = np.array([body.spread for body in rigid_bodies], float)
        self.bodies = BodyStates(mass, spread, self._paths[0])
        index = {body: number for number, body in enumerate(rigid_bodies)}
        self._joint_rows = JointRows(assembly.joints, assembly.tethers, index)
        joined = self._joint_rows.ends[: len(assembly.joints)]
        self.contacts = BodyContacts(rigid_bodies, joined, world, settings.fps)
        self._solver = SubstepSolver(
            rigid_bodies, self.bodies, self._joint_rows, self.contacts.same_group, self._dt
        )
        self._radii = self.contacts.shapes.radii
        self._damping = np.array([body.material.damping for body in rigid_bodies])
        self._drag_per_speed = AIR_DRAG * np.array([body.area for body in rigid_bodies]) / mass
        self.loose: Bools = np.zeros(len(rigid_bodies), bool)
        """Which bodies have been released from their paths. The last, the ground, never is."""
        self._sleeping = Sleeping(
            np.array([body.sleep_distance for body in rigid_bodies]), settings.fps
        )

    def advance(self, frame: int) -> None:
        """Simulate from `frame - 1` to `frame`. Advancing to frame 0 runs one frame of pre-roll."""
        bodies = self.bodies
        if not self.loose[:-1].all():
            self._follow_paths(frame)
        self._broad_phase(frame)
        if bodies.free.any():
            self._take_steps(frame)
        if not self.loose[:-1].all():
            bodies.set_state(~self.loose, self._paths[frame], bodies.twist)
        self._sleeping.record(bodies.particles.position, self.loose)

    def _take_steps(self, frame: int) -> None:
        bodies, dt = self.bodies, self._dt
        fall = float(length(self._settings.gravity)) * dt
        forces = self._external_forces(frame)

        def resolve(substep: int, free: Floats) -> tuple[Floats, Floats]:
            travel = self._speeds(free) * dt
            if (travel * (self._substeps - substep) > self._reach).any():
                self._broad_phase(frame)  # A collision has sped a body up.
            margin = 1.3 * travel + (0.005 * self._radii + fall * dt)
            duration = 1 / self._substeps
            found = self.contacts.find(bodies, margin, substep * duration, duration)
            return self._solver.resolve(free, self._system, found, fall)

        for substep in range(self._substeps):
            bodies.step(dt, [forces], partial(resolve, substep))

    def _follow_paths(self, frame: int) -> None:
        """Move the bodies that are still animated, and release those whose frame has passed."""
        bodies, gravity = self.bodies, self._settings.gravity
        before = max(frame - 1, 0)
        released = (self._release < frame) & ~self.loose
        self.loose |= released
        twist = self._path_twists(before, frame)
        if released.any():
            if frame:
                start = max(before, 1)
                launched = self._path_twists(start - 1, start) * (self._release >= 0)[:, None]
                launched[:, 3:] += (self._launch[:, 1, None] @ self._paths[before, :, :3, :3])[:, 0]
                # Verlet's velocity is that of half a step ago.
                launched[:, :3] += self._launch[:, 0] - gravity * self._dt / 2
                twist[released] = launched[released]
            self._sleeping.wake(released)
            self.contacts.release(bodies, released, before)
        bodies.set_state(released | ~self.loose, self._paths[before], twist)

    def _path_twists(self, before: int, after: int) -> Floats:
        """The twists that take the bodies along their paths between two frames, in one frame."""
        start, end = self._paths[before], self._paths[after]
        if np.array_equal(start, end):
            return np.zeros_like(self.bodies.twist)
        quaternions = rotations.to_quaternion(rotations.inverse(start[:, :3, :3]) @ end[:, :3, :3])
        vectors = quaternions[:, 1:]
        angular = unit(vectors) * 2 * np.arctan2(length(vectors), quaternions[:, 0])[:, None]
        return np.hstack([end[:, :3, 3] - start[:, :3, 3], angular]) * self._settings.fps

    def _speeds(self, twist: Floats) -> Floats:
        """An upper bound on the speed of any point of each body."""
        return length(twist[:, :3]) + length(twist[:, 3:]) * self._radii

    def _broad_phase(self, frame: int) -> None:
        """Find what may touch in this frame, and put to sleep each island that is at rest."""
        bodies, is_released, fps = self.bodies, self.loose, self._settings.fps
        speeds = self._speeds(bodies.twist)
        self._reach = (
            1.5 * speeds + 2 * length(self._settings.gravity) / fps
        ) / fps + 0.05 * self._radii
        pairs, woken = self.contacts.broad_phase(bodies, is_released, self._reach, frame)
        pairs = np.concatenate([pairs, self._joint_rows.ends])
        woken[pairs[(~is_released & (speeds > 1e-9))[pairs].any(1)]] = True
        wind = self._world.wind[max(frame - 1, 0) : frame + 1]
        if (wind[0] != wind[-1]).any() or (self._world.gusts and wind.any()):
            woken[:] = True
        self._sleeping.wake(woken)
        if not self._sleeping.is_moving[is_released].any():
            bodies.stop(is_released)
            bodies.free = np.zeros_like(is_released)
            return
        self._system = SparseSystem(is_released, pairs)
        is_moving = is_released & self._sleeping.is_moving
        is_awake = np.bincount(self._system.island, is_moving, len(is_moving)) > 0
        bodies.free = is_released & is_awake[self._system.island]
        if (asleep := is_released & ~bodies.free).any():
            self._system = SparseSystem(bodies.free, pairs)
            bodies.stop(asleep)
        self._joint_rows.select_active(bodies.free)
        self.contacts.select_active(bodies.free)

    def _external_forces(self, frame: int) -> "_ExternalForces":
        world, particles = self._world, self.bodies.particles
        wind = wind_at(
            world.wind[frame], world.gusts, float(world.seconds[frame]), particles.position
        )
        damping = self._damping + PRE_ROLL_DAMPING * (frame == 0)
        wind_drag = self._drag_per_speed.repeat(4) * norm(wind)
        acceleration = self._settings.gravity[:, None] + wind_drag * wind
        return _ExternalForces(self.bodies, acceleration, wind_drag + damping.repeat(4))


@dataclass(frozen=True)
class _ExternalForces:
    """Gravity, wind and damping on the free bodies' particles, integrated implicitly."""

    bodies: BodyStates
    acceleration: Floats
    drag: Floats

    def __call__(self, particles: Points, dt: float) -> None:
        seconds = dt * self.bodies.free.repeat(4)
        velocity = particles.velocity + self.acceleration * seconds
        particles.velocity = velocity / (1 + self.drag * seconds)
