"""Keeps agents clear of obstacles that move.

An agent whose course would meet one tries a fan of other velocities against where the obstacles
will be, and takes the nearest to its own that is free (sampled velocity obstacles).
"""

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import dot, magnitude
from .agents import Agents, direction, to_the_right
from .target_rules import PANIC

_TIMES = np.arange(1, 21) / 8
"""The seconds ahead at which a course is tested."""
_MARGIN = 2.0
"""In body radii: how far an agent likes its middle to stay from an obstacle."""
_LAG = 0.25
"""Seconds before a new velocity takes effect, apart from the time to turn."""
_ANGLES = np.radians([0, 20, -20, 45, -45, 70, -70, 95, -95, 135, -135, 180])
_PUSHES = 3
_GIVE = 0.01
"""How readily a dodging walker is pushed aside: hardly, so that those in its way make room."""


def dodge(agents: Agents, desired: Floats, speed: Floats) -> None:
    """Change the desired direction (axes, n) and the speed (n,) of agents in danger, in place."""
    everyone = np.arange(len(agents))
    wanted = direction(desired) * speed
    danger = _danger(agents, everyone, wanted)
    if not len(own := np.flatnonzero(danger > 0.05)):
        return
    ways, speeds = _fan(agents, direction(desired[:, own]), speed[own])
    tried, count = own[None].repeat(len(speeds), 0).ravel(), len(speeds)
    velocity = (ways * speeds).reshape(len(desired), -1)
    cost = magnitude(velocity - wanted[:, tried]) + 0.3 * magnitude(
        velocity - agents.velocity[:, tried]
    )
    cost = cost / agents.flock.walking_speed + _danger(agents, tried, velocity)
    if walls := agents.flock.land.clearance:
        for seconds in (0.4, 0.8):
            cost += walls.at(agents.position[:, tried] + velocity * seconds) < 0
    best, columns = cost.reshape(count, -1).argmin(0), np.arange(len(own))
    desired[:, own], speed[own] = ways[:, best, columns], speeds[best, columns]
    if not agents.flock.flies:
        agents.population.give[agents.own][own] = _GIVE


def _fan(agents: Agents, ahead: Floats, speed: Floats) -> tuple[Floats, Floats]:
    """The directions (axes, tries, n) and speeds (tries, n) to choose from."""
    flock, sides = agents.flock, [direction(to_the_right(ahead))]
    if flock.flies:
        sides.append(np.cross(sides[0], ahead, axis=0))
    ways = [ahead * np.cos(angle) + side * np.sin(angle) for side in sides for angle in _ANGLES]
    usual = np.maximum(speed, flock.walking_speed)
    paces = (1, 1.7) if flock.flies else (0.5, 1, PANIC)
    tries = [(ahead, speed), (ahead, speed * (0.5 if flock.flies else 0))]
    tries += [(way, pace * usual) for pace in paces for way in ways]
    return np.stack([way for way, _ in tries], 1), np.array([each for _, each in tries])


def _danger(agents: Agents, who: Ints, velocity: Floats) -> Floats:
    """For the agents `who`, the cost of how deeply and soon that velocity hits an obstacle."""
    flock, population = agents.flock, agents.population
    position, present = agents.position[:, who], agents.velocity[:, who]
    cosine = np.clip(dot(direction(velocity), agents.heading[:, who]), -1, 1)
    lag = _LAG + np.arccos(cosine) * (magnitude(velocity) > 0) / (2 * flock.turn_rate)
    danger = np.zeros(len(who))
    for seconds in _TIMES.tolist():
        late = np.minimum(lag, seconds)
        places = position + present * late + velocity * (seconds - late)
        for obstacle in flock.land.moving:
            near, room, _ = obstacle.near(
                places, round((population.seconds + seconds) * population.fps)
            )
            depth = np.clip(_MARGIN - room / agents.radius[who[near]], 0, 3)
            danger[near] += 0.5 * depth**2 / (seconds + 0.3)
    return danger


def push_out(agents: Agents) -> None:
    """Move the agents that an obstacle has reached to its surface."""
    for obstacle in agents.flock.land.moving:
        for _ in range(_PUSHES):
            near, room, slope = obstacle.near(agents.position, agents.population.frame)
            radius = agents.radius[near]
            if not (room < 0.99 * radius).any():
                break
            agents.position[:, near] += direction(slope) * np.maximum(radius - room, 0)
