"""The rules that keep agents in their bounds and off obstacles."""

import numpy as np

from ..math.arrays import Floats
from ..math.columns import dot
from .agents import SMALL, Agents, Steering, direction, to_the_right
from .flocking_rules import FORESIGHT
from .perception import Sight


def bounds(agents: Agents, _: Sight) -> Steering:
    """Steer back into the bounds, starting four turning circles before a wall."""
    flock, axes = agents.flock, len(agents.position)
    circles = 8 * float(agents.population.now(flock.speed)) / flock.turn_rate
    half = flock.half_size[:axes, None].astype(np.float32)
    margin = np.minimum(max(circles, flock.radius), 0.6 * half) + np.float32(1e-6 * flock.radius)
    inside = in_bounds(agents)
    depth = np.clip((np.abs(inside) - half) / margin + 1, 0, 2)
    return Steering(from_bounds(agents, -8 * np.sign(inside) * depth**2))


def in_bounds(agents: Agents) -> Floats:
    """The agents' places along the axes of their bounds."""
    axes, flock = len(agents.position), agents.flock
    offset = agents.position - flock.centre[:axes, None].astype(np.float32)
    return np.einsum("ij,jn->in", flock.axes[:axes, :axes].astype(np.float32), offset)


def from_bounds(agents: Agents, vectors: Floats) -> Floats:
    axes = len(vectors)
    return np.einsum("ji,jn->in", agents.flock.axes[:axes, :axes].astype(np.float32), vectors)


def obstacles(agents: Agents, _: Sight) -> Steering | None:
    """Steer along an obstacle's surface before running into it.

    One that passes it is not turned.
    """
    flock = agents.flock
    if flock.land.clearance is None:
        return None
    room, slope = flock.land.clearance.with_slope(agents.position)
    out = direction(slope)
    into = np.maximum(-dot(out, agents.heading), 0)
    ahead = (agents.speed * FORESIGHT + agents.radius) * into
    danger = np.clip(1 - (room - agents.radius) / (ahead + SMALL), 0, 1) * into
    along = direction(agents.heading + out * into + 0.05 * to_the_right(agents.heading))
    brushing = np.clip(2 - room / ((2 if flock.flies else 1) * agents.radius), 0, 1)
    if flock.flies:
        return Steering(16 * danger * (out + along) + 4 * brushing * out)
    return Steering(danger * (4 * out + 2 * along) + brushing * out, 1 - 0.7 * danger**2)
