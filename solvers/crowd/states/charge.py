"""Takes an army to its enemy, and keeps each pair at the reach of a blow."""

from typing import TYPE_CHECKING

import numpy as np

from ...math.arrays import Floats, Ints
from ...math.columns import dot, gather, magnitude
from ...math.nearest import NONE
from ..agents import direction
from ..flow_field import Route
from .combat import ENGAGED, IN_REACH, Combat
from .movements import Course

if TYPE_CHECKING:
    from .machine import StateMachine

_WAITING = 3
"""In reaches: how far from the enemy those without an opponent wait."""
_SLOWING = 0.5
"""Seconds in which an agent without an opponent would cover what is left of its way."""
_BRAKING = 5
"""In walking speeds a second."""
_SHUFFLE = 0.25
"""In walking speeds: how fast a fighter edges back to its reach."""
_REROUTE = 2.0


class Charge:
    def __init__(self, machine: "StateMachine", combat: Combat) -> None:
        self._machine, self._agents, self._combat = machine, machine.agents, combat
        self._route: Route | None = None
        self._routed = -np.inf

    def course(self, who: Ints) -> Course:
        agents, combat, bodies = self._agents, self._combat, who + self._agents.own.start
        offset, spacing = combat.toward(bodies), combat.spacing(bodies)
        has_enemy = combat.enemy[bodies] != NONE
        way = np.where(has_enemy, direction(offset), gather(agents.heading, who))
        reaches = magnitude(offset) / spacing
        is_paired, cruise = combat.is_paired[bodies], agents.cruise[who]
        walking = agents.flock.walking_speed
        # It takes more to set one going than to keep it so, or they would all fidget.
        is_still = agents.wanted_speed[who] == 0
        closing = cruise * (reaches > np.where(is_still, IN_REACH, 1.08))
        left = np.where(has_enemy, combat.distance[bodies] / spacing, 0)
        is_crowding = ~is_paired & has_enemy & (left < np.where(is_still, 1.3, 1.8))
        left -= _WAITING * (0.75 + 0.5 * agents.randoms[2, who])
        waiting = np.minimum(left * spacing / _SLOWING / 2 + 0.3 * walking, cruise) * (
            left > 0.2 + 0.6 * is_still
        )
        speed = np.where(is_paired, closing, waiting)

        way, speed = np.where(is_crowding, -way, way), np.where(is_crowding, walking, speed)

        coming = np.flatnonzero(is_paired & (reaches > ENGAGED))
        rests = magnitude(combat.spot - agents.population.position[:2])
        rest, theirs = rests[bodies[coming]], rests[combat.enemy[bodies[coming]]]
        to_spot = gather(combat.spot, bodies[coming]) - gather(agents.position, who[coming])
        # The first to come waits there, and the other goes on to it.
        is_later = (rest > theirs) & (rest < 2.5 * spacing[coming])
        is_later |= np.maximum(rest, theirs) < 1.2 * spacing[coming]
        to_spot = np.where(is_later, gather(offset, coming), to_spot)
        is_there = ~is_later & (rest < spacing[coming] * np.where(is_still[coming], 1.2, 0.6))
        way[:, coming] = direction(to_spot)
        speed[coming] = np.minimum(magnitude(to_spot) / _SLOWING, cruise[coming]) * ~is_there

        if (enemies := combat.enemies_of(self._machine.chart.side)).size:
            places = gather(agents.position, who)
            # Or all would close in on the enemy's foremost, and no front would form.
            ahead = direction(enemies.mean(1, keepdims=True) - places.mean(1, keepdims=True))
            is_far = ~is_paired & (dot(way, ahead) > 0.6)
            way = direction(way + 1.5 * is_far * ahead)
            if route := self._route_to(enemies, places, offset):
                way = np.where(reaches > _WAITING, direction(route.way(places) + 0.01 * way), way)
        return way, speed

    def _route_to(self, enemies: Floats, places: Floats, offset: Floats) -> Route | None:
        """The way round the obstacles, while any is between the armies."""
        flock, now = self._agents.flock, self._machine.now
        if (clearance := flock.land.clearance) and now - self._routed >= _REROUTE:
            some = np.s_[:, :: places.shape[1] // 64 + 1, None]
            lines = places[some] + offset[some] * np.linspace(0, 1, 128, dtype=np.float32)
            is_blocked = (clearance.at(lines.reshape(2, -1)) < 0.3 * flock.radius).any()
            self._route = Route(clearance, flock.radius, enemies) if is_blocked else None
            self._routed = now
        return self._route

    def keep_reach(self, dt: float) -> None:
        """Brake those that run at an opponent, and edge those that fight back to their reach."""
        agents, combat, machine = self._agents, self._combat, self._machine
        who = np.flatnonzero(combat.is_paired[agents.own])
        fights = machine.charges | [state.facing == "ENEMY" for state in machine.chart.states]
        who = who[(fights & ~machine.is_fixed)[machine.state[who]]]
        offset, spacing = (
            combat.toward(who + agents.own.start),
            combat.spacing(who + agents.own.start),
        )
        gap, walking = magnitude(offset) - spacing, agents.flock.walking_speed
        speed, braking = agents.speed[who], _BRAKING * walking
        most = np.maximum(np.sqrt(braking * np.maximum(gap, 0)), speed - 3 * braking * dt)
        agents.speed[who] = np.minimum(speed, most)
        error = np.maximum(np.abs(gap) - 0.08 * spacing, 0) * (gap < (ENGAGED - 1) * spacing)
        step = np.copysign(np.minimum(error / 2, _SHUFFLE * walking * dt), gap)
        agents.position[:, who] += direction(offset) * step
