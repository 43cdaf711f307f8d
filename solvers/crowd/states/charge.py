"""Takes an army to its enemy, and keeps each pair at the reach of a blow."""

from typing import TYPE_CHECKING

import numpy as np

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import dot, gather, magnitude, scatter
from ...math.nearest import NONE
from ...math.neighbours import counts_in_cells
from ..agents import direction
from ..flow_field import Route
from .combat import ENGAGED, IN_REACH, Combat
from .movements import Course

if TYPE_CHECKING:
    from .machine import StateMachine

_WAITING = 3
"""In reaches: how far from the enemy those without an opponent wait."""
_SLOWING = 0.5
"""An agent goes no faster than would cover what is left of its way in this many seconds."""
_BRAKING = 5
"""In walking speeds a second."""
_SHUFFLE = 0.25
"""In walking speeds: how fast a fighter edges back to its reach."""
_REROUTE = 2.0
_PATCH, _FULL = 4.4, 7
"""In reaches: the side of a square ahead of an agent. It stops if so many allies are held there."""
_SETTLING = 0.25
"""The weight of the latest count of them."""


class Charge:
    def __init__(self, machine: "StateMachine", combat: Combat) -> None:
        self._machine, self._agents, self._combat = machine, machine.agents, combat
        self._route: Route | None = None
        self._side, self._routed = machine.chart.side, -np.inf
        faces = [state.facing == "ENEMY" for state in machine.chart.states]
        self._fights = (machine.charges | faces) & ~machine.is_fixed
        self._crowding = np.zeros(len(self._agents), np.float32)

    def course(self, who: Ints) -> Course:
        agents, combat, bodies = self._agents, self._combat, who + self._agents.own.start
        way, speed = gather(agents.heading, who), np.zeros(len(who), np.float32)
        if not (enemies := combat.enemies_of(self._side)).size:
            return way, speed
        places, is_paired = gather(agents.position, who), combat.is_paired[bodies]
        is_bound, offset = combat.is_bound[bodies], combat.toward(bodies)
        free = np.flatnonzero(~is_bound & (combat.enemy[bodies] != NONE))
        ahead = direction(enemies.mean(1, keepdims=True) - places.mean(1, keepdims=True))
        own, speed[free] = self._to_the_front(who[free], gather(offset, free), ahead)
        scatter(way, free, own)
        seeking = np.flatnonzero(is_bound & ~is_paired)
        targets = gather(agents.population.position[:2], combat.target[bodies[seeking]])
        way[:, seeking] = direction(targets - gather(places, seeking))
        speed[seeking] = agents.cruise[who[seeking]]
        paired = np.flatnonzero(is_paired)
        way[:, paired], speed[paired] = self._to_the_opponent(who[paired])
        if route := self._route_to(enemies, places, offset):
            around = direction(route.way(places))
            is_blocked = np.where(
                is_paired,
                self._is_blocked(places, offset, 16, is_paired),
                dot(around, direction(offset)) < 0.9,
            )
            way = np.where(is_blocked & around.any(0), around, way)
        return way, speed * np.maximum(self._pace(who, places, way), is_paired)

    def _pace(self, who: Ints, places: Floats, way: Floats) -> Floats:
        """The share of their speed that agents keep, for the allies that are held up ahead.

        So an army waits in loose order. One that closed up would be a wall to its own fighters.
        """
        agents, combat = self._agents, self._combat
        population, side = agents.population, _PATCH * combat.usual_reach
        speed = magnitude(population.velocity)
        is_held = (speed < 0.6 * agents.cruise.max()) | (combat.distance < 2 * side)
        held = population.position[:2].compress(is_held & combat.attacks_for(self._side), 1)
        # The grid is shifted on each look, and the counts are averaged, so no cell shows.
        shift = side * self._machine.random.random((2, 1), np.float32)
        counts = counts_in_cells(held + shift, places + way * (0.75 * side) + shift, side)
        was = self._crowding[who]
        self._crowding[who] = crowding = was + (counts / _FULL - was) * _SETTLING
        pace = np.minimum(2 - 2 * crowding, 1)
        return np.maximum(pace, 0.3) * (pace > 0.4 * (agents.wanted_speed[who] == 0))

    def _to_the_front(self, who: Ints, offset: Floats, ahead: Floats) -> Course:
        """For those with no one to go to. `ahead` is the way from their army to the enemy's."""
        agents, bodies = self._agents, who + self._agents.own.start
        way, spacing = direction(offset), self._combat.spacing(bodies)
        reaches, walking = self._combat.distance[bodies] / spacing, agents.flock.walking_speed
        # It takes more to set one going than to keep it so, or they would all fidget.
        is_still = agents.wanted_speed[who] == 0
        left = reaches - _WAITING * (0.75 + 0.5 * agents.randoms[2, who])
        speed = np.minimum(left * spacing / (2 * _SLOWING) + 0.3 * walking, agents.cruise[who])
        speed *= left > np.where(is_still, 0.8, 0.2)
        # Without the army's way, all would close in on the enemy's foremost, and form no front.
        onward = direction(way + 1.5 * (dot(way, ahead) > 0.6) * ahead)
        is_crowding = reaches < np.where(is_still, 1.3, 1.8)
        return np.where(is_crowding, -way, onward), np.where(is_crowding, walking, speed)

    def _to_the_opponent(self, who: Ints) -> Course:
        """The first of a pair to come to its spot waits there, and the other goes on to it."""
        agents, combat, bodies = self._agents, self._combat, who + self._agents.own.start
        offset, spacing = combat.toward(bodies), combat.spacing(bodies)
        to_spots = combat.spot - agents.population.position[:2]
        to_spot, to_theirs = gather(to_spots, bodies), gather(to_spots, combat.enemy[bodies])
        reaches, rest, theirs = (magnitude(each) / spacing for each in (offset, to_spot, to_theirs))
        is_close = (reaches < ENGAGED) | (np.maximum(rest, theirs) < 1.2)
        goes_on = is_close | ((rest > theirs) & (rest < 2.5)) | ~combat.comes[combat.enemy[bodies]]
        is_still = agents.wanted_speed[who] == 0
        has_come = np.where(
            goes_on,
            reaches < np.where(is_still, IN_REACH, 1.08),
            rest < np.where(is_still, 1.2, 0.6),
        )
        aim = np.where(goes_on, offset, to_spot)
        return direction(aim), np.minimum(magnitude(aim) / _SLOWING, agents.cruise[who]) * ~has_come

    def _is_blocked(self, places: Floats, offset: Floats, samples: int, asked: Bools) -> Bools:
        """For those that are `asked`, whether an obstacle is on the line from their place."""
        flock, found = self._agents.flock, np.zeros(len(asked), bool)
        along = np.linspace(0, 1, samples, dtype=np.float32)
        lines = places[:, asked, None] + offset[:, asked, None] * along
        is_free = flock.land.has_room(
            lines.reshape(2, -1), 0.8 * flock.radius, self._agents.population.frame
        )
        found[asked] = ~is_free.reshape(-1, samples).all(1)
        return found

    def _route_to(self, enemies: Floats, places: Floats, offset: Floats) -> Route | None:
        """The way round the obstacles, while any is between the armies."""
        flock, now = self._agents.flock, self._machine.now
        if (clearance := flock.land.clearance) and now - self._routed >= _REROUTE:
            some = np.arange(places.shape[1]) % (places.shape[1] // 64 + 1) == 0
            is_blocked = self._is_blocked(places, offset, 256, some).any()
            self._route = Route(clearance, flock.radius, enemies) if is_blocked else None
            self._routed = now
        return self._route

    def keep_reach(self, dt: float) -> None:
        """Brake those that run at an opponent, and edge those that fight back to their reach."""
        agents, combat, machine = self._agents, self._combat, self._machine
        who = combat.is_paired[agents.own].nonzero()[0]
        who = who[self._fights[machine.state[who]]]
        bodies = who + agents.own.start
        offset, spacing = combat.toward(bodies), combat.spacing(bodies)
        gap, walking = magnitude(offset) - spacing, agents.flock.walking_speed
        speed, braking = agents.speed[who], _BRAKING * walking
        most = np.maximum(np.sqrt(braking * np.maximum(gap, 0)), speed - 3 * braking * dt)
        agents.speed[who] = np.minimum(speed, most)
        error = np.maximum(np.abs(gap) - 0.08 * spacing, 0) * (gap < (ENGAGED - 1) * spacing)
        step = np.copysign(np.minimum(error / 2, _SHUFFLE * walking * dt), gap)
        scatter(agents.position, who, gather(agents.position, who) + direction(offset) * step)
