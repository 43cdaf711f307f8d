"""Moves agents by their rules, within what a body can do."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..arrays import Floats, Ints, dot, length, sum_by, unit
from ..neighbours import pairs_within
from ..progress import Progress, Task
from .agents import Agents, Flock, yaw_of
from .rules import RULES, Sight

RATE = 24
"""Steps a second, whatever the scene's. A flock is chaotic: any other rate takes other paths."""
REACTION = 0.25
"""Seconds in which an agent takes up most of a new course or speed."""
STEEPEST = np.radians(40)
CAP = 24
"""How many others an agent considers in each run of grid cells, which bounds a dense clump."""


@dataclass(frozen=True)
class Paths:
    position: Floats
    """(frames, agents, 3)."""
    angles: Floats
    """(frames, agents, 3): XYZ Euler angles, which never wrap."""
    travelled: Floats
    """(frames, agents)."""


def simulate(flocks: Sequence[Flock], frames: int, fps: float) -> Task[list[Paths]]:
    agents = Agents(flocks)
    steps = ceil((frames - 1) * RATE / fps - 1e-9)
    states = np.empty((frames, len(agents), 7), np.float32)
    states[0] = after = _state(agents)
    frame = 1
    for number in range(1, steps + 1):
        now = min(round(number * fps / RATE), frames - 1)
        agents.goals = [None if flock.goal is None else flock.goal[now] for flock in flocks]
        step(agents, 1 / RATE)
        before, after = after, _state(agents)
        while frame < frames and (late := frame * RATE / fps - number) < 1e-6:
            states[frame] = after + (after - before) * late
            frame += 1
        yield Progress("Simulating", number, steps)
    return [
        Paths(states[:, own, :3], states[:, own, 3:6], states[:, own, 6]) for own in agents.members
    ]


def _state(agents: Agents) -> Floats:
    """Position, Euler angles and distance. An agent banks first, which XYZ order does second."""
    nod, bank = -agents.pitch, agents.bank
    x = np.arctan2(np.sin(nod), np.cos(nod) * np.cos(bank))
    y = np.arcsin(np.cos(nod) * np.sin(bank))
    z = np.arctan2(np.sin(nod) * np.sin(bank), np.cos(bank)) + agents.yaw
    return np.column_stack([agents.position, x, y, z, agents.travelled])


def step(agents: Agents, dt: float) -> None:
    reach = max(max(flock.perception, 3 * flock.radius) for flock in agents.flocks)
    first, second = pairs_within(agents.position, reach, CAP)
    sight = Sight.of(agents, first, second)
    heading, flies = agents.heading, agents.setting("flies")
    wish = heading + sum(rule(agents, sight) for rule in RULES)
    wish[:, 2] *= flies
    radius = agents.setting("radius")
    gaps = length(agents.position.take(first, 0) - agents.position.take(second, 0))
    near = gaps < 1.4 * (radius[first] + radius[second])
    _arrive(agents, first[near], second[near])
    eagerness = ~agents.arrived

    ease = 1 - np.exp(-dt / REACTION)
    limit = agents.setting("turn_rate") * dt * eagerness
    off_course = (yaw_of(wish) - agents.yaw + np.pi) % (2 * np.pi) - np.pi
    turn = np.clip(off_course * ease, -limit, limit)
    climb = np.clip(np.arctan2(wish[:, 2], np.hypot(wish[:, 0], wish[:, 1])), -STEEPEST, STEEPEST)
    agents.yaw += turn
    agents.pitch += np.clip((climb - agents.pitch) * ease, -limit, limit)
    agents.bank += (np.arctan(0.5 * turn / dt) * flies - agents.bank) * ease

    # A walker slows down to turn round; a flier cannot.
    willing = np.where(flies, 1, np.clip(0.7 + 0.5 * dot(unit(wish), heading), 0.2, 1))
    agents.speed += (agents.cruise * willing * eagerness - agents.speed) * ease
    agents.position += agents.heading * (agents.speed * dt)[:, None]
    agents.travelled += agents.speed * dt
    _part(agents, first[near], second[near], dt)
    _confine(agents)
    agents.seconds += dt


def _arrive(agents: Agents, first: Ints, second: Ints) -> None:
    """Walkers arrive at their goal, or beside a mate that has, so none pushes for the middle."""
    beside = np.zeros(len(agents), bool)
    for own, other in ((first, second), (second, first)):
        beside[own[agents.arrived[other] & (agents.flock[own] == agents.flock[other])]] = True
    for flock, goal, members in zip(agents.flocks, agents.goals, agents.members, strict=True):
        if goal is not None and not flock.flies:
            distance = length((agents.position[members] - goal)[:, :2])
            core = max(2 * flock.radius, flock.speed / flock.turn_rate)
            gathered = distance < core + 1.3 * flock.radius * np.sqrt(len(flock.yaw))
            agents.arrived[members] = (distance < core) | gathered & (beside | agents.arrived)[
                members
            ]


def _part(agents: Agents, first: Ints, second: Ints, dt: float) -> None:
    """Move overlapping bodies apart. Touch needs no sight."""
    radius, position = agents.setting("radius"), agents.position
    touching = radius[first] + radius[second]
    # Two agents on one spot have no line between them, so their tempers choose one.
    tie_break = 1e-6 * touching[:, None] * (agents.temper[first, 1:] - agents.temper[second, 1:])
    free = np.column_stack([np.ones((len(agents), 2)), agents.setting("flies")])
    # A flier that was shoved as hard as a walker would be seen to skid.
    most = (np.maximum(agents.cruise, radius) * dt * (0.5 - 0.4 * free[:, 2]))[:, None]
    for _ in range(3 if len(first) else 0):
        apart = position.take(first, 0) - position.take(second, 0) + tie_break * free[first]
        push = unit(apart) * np.maximum(touching - length(apart), 0)[:, None] / 2
        moves = (sum_by(first, push, len(agents)) - sum_by(second, push, len(agents))) * free
        position += unit(moves) * np.minimum(length(moves)[:, None], most)


def _confine(agents: Agents) -> None:
    for flock, members in zip(agents.flocks, agents.members, strict=True):
        inside = (agents.position[members] - flock.centre) @ flock.axes.T
        back = (np.clip(inside, -flock.half_size, flock.half_size) - inside) @ flock.axes
        agents.position[members] += back * (1, 1, flock.flies)
