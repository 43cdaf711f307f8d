"""Steps a crowd: agents decide by their rules, and move within limits of turn and speed."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, exp, pi, radians

import numpy as np

from ...errors import SakugaError
from ...messages import Message
from ..math.arrays import Floats
from ..math.columns import dot
from ..progress import Progress, Task
from . import dodging
from .agents import Agents, Population, direction
from .arrival import Arrival
from .contacts import AgentContacts, Walls
from .lanes import Lanes
from .model import Flock, Paths, Traffic
from .perception import Sight, Survey
from .rules import RULES, weight
from .states.behaviour import Behaviour
from .states.machine import StateMachine
from .states.movements import MOVEMENTS

RATE = 24
"""Steps a second, whatever the scene's. A flock is chaotic: any other rate takes other paths."""
STEPS_A_LOOK = 4
"""Steps between two decisions. Agents decide six times a second, about as people do."""
DT, LOOK = 1 / RATE, STEPS_A_LOOK / RATE
REACTION = 0.22
"""Seconds in which an agent takes up most of a new course or speed."""
STEEPEST = radians(40)
_EASE = 1 - exp(-DT / REACTION)


def simulate(
    flocks: Sequence[Flock], frames: int, fps: float, traffic: Sequence[Traffic] = ()
) -> Task[list[Paths]]:
    """Each flock's paths. Walkers are simulated first, and then fliers, which avoid them too.

    Flocks on different carriers are also simulated one after another. `traffic` and the paths are
    in world space.
    """
    paths: dict[int, Paths] = {}
    traffic = list(traffic)
    kinds: dict[tuple[bool, bytes], list[Flock]] = {}
    for flock in sorted(flocks, key=lambda flock: flock.flies):
        carrier = b"" if flock.carrier is None else flock.carrier.tobytes()
        kinds.setdefault((flock.flies, carrier), []).append(flock)
    for kind in kinds.values():
        heeded = [
            replace(each, position=kind[0].from_world(each.position))
            for each in traffic
            if kind[0].flies or not each.flies
        ]
        found = yield from _run(Population(kind, heeded, fps), frames)
        for flock, own in zip(kind, found, strict=True):
            paths[id(flock)] = own if flock.carrier is None else own.moved(flock.carrier)
            traffic.append(Traffic(paths[id(flock)].states[:, :3], flock.radii))
    return [paths[id(flock)] for flock in flocks]


def _run(population: Population, frames: int) -> Task[list[Paths]]:
    steps = ceil((frames - 1) * RATE / population.fps - 1e-9)
    for agents in population.flocks if steps else ():
        _check_goal(agents)
    behaviour, lanes = Behaviour(population), Lanes(population)
    arrivals = [
        Arrival(agents) if _may_stop(agents.flock) else None for agents in population.flocks
    ]
    state = population.state[:, : population.flocks[-1].own.stop]
    states = np.empty((frames, *state.shape), np.float32)
    states[0], frame = state, 1
    for number in range(steps):
        behaviour.update(looks := number % STEPS_A_LOOK == 0)
        if looks:
            yield Progress(Message("Simulating"), number, steps)
            lanes.update()
            survey = Survey(population, LOOK)
            contacts, walls = _look(population, behaviour, survey, arrivals)
        before = population.state.copy()
        behaviour.brake(DT)
        _step(population, contacts, walls, before, (number + 1) * DT)
        behaviour.hold(before)
        while frame < frames and (late := frame * RATE / population.fps - number - 1) < 1e-6:
            states[frame] = state
            if late < -1e-6:
                states[frame] += (state - before[:, : state.shape[1]]) * late
            frame += 1
    return [each.paths(states[..., each.agents.own]) for each in behaviour.machines]


def _may_stop(flock: Flock) -> bool:
    has_aim = any(each is not None for each in (flock.goal, flock.leader, flock.trail))
    may_hover = not all(MOVEMENTS[state.movement].travels for state in flock.chart.states)
    return not flock.flies or may_hover or (flock.stops and has_aim)


def _check_goal(agents: Agents) -> None:
    flock = agents.flock
    sets_off = flock.chart.steers and flock.speed.any()
    if flock.goal is None or flock.land.clearance is None or not sets_off:
        return
    if route := agents.route_to(flock.goal):
        cut_off = np.count_nonzero(~route.reaches(agents.position))
    else:
        room = flock.land.clearance.at(agents.place_of(flock.goal))[0]
        cut_off = len(agents) * (room < -flock.land.clearance.lattice.cell)
    if cut_off:
        raise SakugaError(
            "{} of the agents of '{}' cannot reach its goal: move the goal, or open a way to it",
            f"{cut_off:,}",
            flock.name,
        )


def _look(
    population: Population, behaviour: Behaviour, survey: Survey, arrivals: Sequence[Arrival | None]
) -> tuple[AgentContacts, list[Walls]]:
    for machine, arrival in zip(behaviour.machines, arrivals, strict=True):
        machine.agents.update_trail()
        _decide(machine, Sight(machine.agents, survey), arrival)
    walls = [Walls(agents, LOOK) for agents in population.flocks]
    for own in () if population.flies else walls:
        own.brace()
    return AgentContacts(population, survey.close, LOOK), walls


def _decide(machine: StateMachine, sight: Sight, arrival: Arrival | None) -> None:
    agents, behaviour = machine.agents, machine.behaviour
    desired, alarm = agents.heading.copy(), np.zeros_like(agents.heading)
    speed, hurry = agents.cruise * agents.haste, np.zeros_like(agents.speed)
    behaviour.add_courses(machine, desired, speed)
    for name, rule in RULES.items():
        heeds, amount = machine.heeds(name), np.float32(weight(agents, name))
        if amount and heeds.any() and (steering := rule.steer(agents, sight)):
            amount = amount * heeds
            desired += amount * steering.desired
            if steering.pace is not None and agents.may_queue.any():
                speed *= 1 + np.minimum(amount, agents.may_queue) * (steering.pace - 1)
            if steering.hurry is not None:
                alarm += amount * steering.desired
                hurry = np.maximum(hurry, np.minimum(amount, 1) * steering.hurry)
    speed = np.maximum(speed, hurry)
    if arrival:
        arrival.update(sight, LOOK)
        desired = arrival.edging(desired)
        own_desired, own_speed = arrival.steer(alarm, hurry, LOOK)
        desired = np.where(arrival.stands, own_desired, desired)
        speed = np.where(arrival.stands, own_speed, speed)
        agents.population.give[agents.own] = np.where(speed > 0, 1, 0.1)
    if agents.flock.land.moving and weight(agents, "wariness"):
        dodging.dodge(agents, desired, speed)
    behaviour.adjust(machine, sight, desired, speed, LOOK)
    if not agents.flock.flies:  # A walker slows down to turn round; a flier cannot.
        speed *= np.clip(0.55 + 0.6 * dot(direction(desired), agents.heading), 0.05, 1)
        speed *= agents.flock.land.stride_shares(agents.position, agents.heading)
    _aim(agents, desired)
    agents.wanted_speed[:] = speed


def _aim(agents: Agents, desired: Floats) -> None:
    off_course = np.arctan2(desired[0], -desired[1]) - agents.yaw
    agents.wanted_yaw = agents.yaw + off_course - 2 * pi * np.rint(off_course / (2 * pi))
    if agents.flock.flies:
        agents.wanted_dive = _within(-direction(desired)[2], STEEPEST)
    elif agents.flock.lean and (heights := agents.flock.land.heights):
        rise = dot(heights.with_slope(agents.position)[1], agents.heading)
        agents.wanted_dive = -agents.flock.lean * np.arctan(rise)


def _step(
    population: Population,
    contacts: AgentContacts,
    walls: Sequence[Walls],
    before: Floats,
    seconds: float,
) -> None:
    population.go_to(seconds)
    for agents in population.flocks:
        _turn(agents)
        agents.speed += (agents.wanted_speed - agents.speed) * _EASE
        agents.face()
        agents.position += agents.velocity * DT
    contacts.part(DT)
    for agents, own in zip(population.flocks, walls, strict=True):
        was = before[: population.axes, agents.own]
        dodging.push_out(agents)
        own.keep_out(was)
        agents.stand()
        # The ground really covered, so that one who is held up does not walk on the spot.
        moved = agents.position - was
        agents.travelled += np.maximum(dot(moved, agents.heading), 0)
        if not population.flies:
            agents.shove += (moved / DT - agents.velocity - agents.shove) * (2 * _EASE)


def _turn(agents: Agents) -> None:
    """Turn the agents toward their wanted velocities.

    The rate of turn is eased as well as the angle, so that no decision shows as a jerk.
    """
    flock, most = agents.flock, agents.flock.turn_rate * DT
    agents.spin += (_within((agents.wanted_yaw - agents.yaw) * 1.3 * _EASE, most) - agents.spin) / 2
    agents.yaw += agents.spin
    if flock.flies or flock.lean:
        agents.dive += _within((agents.wanted_dive - agents.dive) * _EASE, most / 2)
    if flock.flies:
        agents.bank += (agents.spin * (-0.9 * flock.lean / most) - agents.bank) * _EASE


def _within(values: Floats, most: float) -> Floats:
    return np.minimum(np.maximum(values, -most), most)
