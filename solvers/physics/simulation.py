"""Runs an assembly of parts through a shot."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from ...messages import Message
from ..math import rotations
from ..math.arrays import Bools, Floats, length, unit
from ..particles.forces import gusty
from ..particles.integrator import Points, norm
from ..particles.world import World
from ..progress import Progress, Task
from .banded import Band
from .bodies import Bodies
from .contacts import BodyContacts
from .joints import JointRows
from .model import Assembly, RigidBody
from .sleeping import Sleeping
from .substep import Resolver

AIR = 0.4
"""Half the air's density, times a typical drag coefficient."""
SETTLING = 6
"""The damping, per second, during the pre-roll."""


@dataclass(frozen=True)
class SimulationSettings:
    fps: float
    gravity: Floats
    rate: float
    """Substeps a second."""
    pre_roll: float
    """Seconds in which ropes settle before the first frame."""


class Outcome(NamedTuple):
    poses: dict[RigidBody, Floats]
    """Each part's space in the world, (frames, 4, 4)."""
    beneath: list[RigidBody]
    """Those that began under a plane, and so fell past it."""


def simulate(assembly: Assembly, world: World, settings: SimulationSettings) -> Task[Outcome]:
    parts, frames = assembly.parts, len(world.seconds)
    simulation = RigidSimulation(assembly, world, settings)
    poses = np.tile(np.eye(4), (frames, len(parts) + 1, 1, 1))
    settles = any(part.release < 0 for part in parts)
    shown = [0] * (1 + round(settings.pre_roll * settings.fps) * settles) + [*range(1, frames)]
    for done, frame in enumerate(shown):
        if done:
            simulation.advance(frame)
        poses[frame, :, :3, :3] = simulation.bodies.turn
        poses[frame, :, :3, 3] = simulation.bodies.centre
        yield Progress(Message("Simulating"), done + 1, len(shown))
    beneath = [parts[body] for body in np.flatnonzero(simulation.contacts.beneath.any(1))]
    return Outcome(dict(zip(parts, poses.swapaxes(0, 1), strict=False)), beneath)


class RigidSimulation:
    """Parts in motion, to be taken on one frame at a time."""

    def __init__(self, assembly: Assembly, world: World, settings: SimulationSettings) -> None:
        ground = RigidBody(np.broadcast_to(np.eye(4), (len(world.seconds), 4, 4)))
        parts = [*assembly.parts, ground]
        self._world, self._settings = world, settings
        self._substeps = ceil(settings.rate / settings.fps - 1e-3)
        self.rate = settings.fps * self._substeps
        self._dt = 1 / self.rate
        self._paths = np.stack([part.path for part in parts], 1)
        self._release = np.array([part.release for part in parts])
        self._launch = np.array([part.launch for part in parts])
        mass, spread = (
            np.array([getattr(part, name) for part in parts], float) for name in ("mass", "spread")
        )
        self.bodies = Bodies(mass, spread, self._paths[0])
        index = {part: number for number, part in enumerate(parts)}
        self._ties = JointRows(assembly.joints, assembly.tethers, index)
        joined = self._ties.ends[: len(assembly.joints)]
        self.contacts = BodyContacts(parts, joined, world, settings.fps)
        self._resolver = Resolver(parts, self.bodies, self._ties, self.contacts.is_kin, self._dt)
        self._radii = self.contacts.shapes.radii
        self._damping = np.array([part.material.damping for part in parts])
        self._sail = AIR * np.array([part.area for part in parts]) / mass
        self.loose: Bools = np.zeros(len(parts), bool)
        """Which have been released. The last is the ground."""
        self._rest = Sleeping(np.array([part.still for part in parts]), settings.fps)

    def advance(self, frame: int) -> None:
        """To that frame, from the one before. Advancing to frame 0 is a frame of pre-roll."""
        bodies = self.bodies
        if not self.loose[:-1].all():
            self._follow_paths(frame)
        self._survey(frame)
        if bodies.free.any():
            self._take_steps(frame)
        if not self.loose[:-1].all():
            bodies.put(~self.loose, self._paths[frame], bodies.twist)
        self._rest.note(bodies.points.position, self.loose)

    def _take_steps(self, frame: int) -> None:
        bodies, dt = self.bodies, self._dt
        fall = float(length(self._settings.gravity)) * dt
        air = self._air(frame)

        def resolve(substep: int, free: Floats) -> tuple[Floats, Floats]:
            travel = self._speeds(free) * dt
            if (travel * (self._substeps - substep) > self._reach).any():
                self._survey(frame)  # Something has been struck.
            margin = 1.3 * travel + (0.005 * self._radii + fall * dt)
            part = 1 / self._substeps
            found = self.contacts.find(bodies, margin, substep * part, part)
            return self._resolver.resolve(free, self._band, found, fall)

        for substep in range(self._substeps):
            bodies.step(dt, [air], partial(resolve, substep))

    def _follow_paths(self, frame: int) -> None:
        """Move the parts that are still animated, and let go of those whose time has come."""
        bodies, gravity = self.bodies, self._settings.gravity
        before = max(frame - 1, 0)
        released = (self._release < frame) & ~self.loose
        self.loose |= released
        twist = self._path_twists(before, frame)
        if released.any():
            if frame:
                start = max(before, 1)
                own = self._path_twists(start - 1, start) * (self._release >= 0)[:, None]
                own[:, 3:] += (self._launch[:, 1, None] @ self._paths[before, :, :3, :3])[:, 0]
                # Verlet's velocity is that of half a step ago.
                own[:, :3] += self._launch[:, 0] - gravity * self._dt / 2
                twist[released] = own[released]
            self._rest.stir(released)
            self.contacts.admit(bodies, released, before)
        bodies.put(released | ~self.loose, self._paths[before], twist)

    def _path_twists(self, before: int, after: int) -> Floats:
        start, end = self._paths[before], self._paths[after]
        if np.array_equal(start, end):
            return np.zeros_like(self.bodies.twist)
        turns = rotations.to_quaternion(rotations.inverse(start[:, :3, :3]) @ end[:, :3, :3])
        spins = unit(turns[:, 1:]) * 2 * np.arctan2(length(turns[:, 1:]), turns[:, 0])[:, None]
        return np.hstack([end[:, :3, 3] - start[:, :3, 3], spins]) * self._settings.fps

    def _speeds(self, twist: Floats) -> Floats:
        """Of each body's fastest point."""
        return length(twist[:, :3]) + length(twist[:, 3:]) * self._radii

    def _survey(self, frame: int) -> None:
        """Find what may meet in this frame, and leave be each island of bodies that is at rest."""
        bodies, loose, fps = self.bodies, self.loose, self._settings.fps
        speeds = self._speeds(bodies.twist)
        self._reach = (
            1.5 * speeds + 2 * length(self._settings.gravity) / fps
        ) / fps + 0.05 * self._radii
        pairs, stirred = self.contacts.survey(bodies, loose, self._reach, frame)
        pairs = np.concatenate([pairs, self._ties.ends])
        stirred[pairs[(~loose & (speeds > 1e-9))[pairs].any(1)]] = True
        wind = self._world.wind[max(frame - 1, 0) : frame + 1]
        if (wind[0] != wind[-1]).any() or (self._world.gusts and wind.any()):
            stirred[:] = True
        self._rest.stir(stirred)
        if not self._rest.restless[loose].any():
            bodies.stop(loose)
            bodies.free = np.zeros_like(loose)
            return
        self._band = Band(loose, pairs)
        is_awake = np.bincount(self._band.island, loose & self._rest.restless, len(loose)) > 0
        bodies.free = loose & is_awake[self._band.island]
        if (asleep := loose & ~bodies.free).any():
            self._band = Band(bodies.free, pairs)
            bodies.stop(asleep)
        self._ties.choose(bodies.free)
        self.contacts.choose(bodies.free)

    def _air(self, frame: int) -> "_Air":
        world, points = self._world, self.bodies.points
        wind = gusty(world.wind[frame], world.gusts, float(world.seconds[frame]), points.position)
        damping = self._damping + SETTLING * (frame == 0)
        caught = self._sail.repeat(4) * norm(wind)
        return _Air(
            self.bodies, self._settings.gravity[:, None] + caught * wind, caught + damping.repeat(4)
        )


@dataclass(frozen=True)
class _Air:
    """Gravity and the air, on the free bodies."""

    bodies: Bodies
    pull: Floats
    drag: Floats

    def __call__(self, points: Points, dt: float) -> None:
        seconds = dt * self.bodies.free.repeat(4)
        points.velocity = (points.velocity + self.pull * seconds) / (1 + self.drag * seconds)
