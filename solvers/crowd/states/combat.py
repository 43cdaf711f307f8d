"""Who fights whom: finds enemies, pairs them off, and lands their blows.

Arrays have an entry for each body of the population.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import dot, gather, magnitude
from ...math.nearest import NONE, nearest_among
from ..agents import Population, direction
from . import pairing
from .fallen import Fallen

if TYPE_CHECKING:
    from .machine import StateMachine

IN_REACH, ENGAGED = 1.2, 1.5
"""In reaches: from where a blow is struck, and within which it lands."""
_NOTICE = 8, 19
"""In reaches: from how far two enemies make for each other, in a skirmish and in a large battle.
It sets the depth of the front.
"""
_MEETING, _HEMMED_IN = 6.0, 0.8
"""Seconds after which a pair gives up if it has not met, and if one of it cannot get out."""
_MATCH, _SEARCH, _REVIEW = 2, 4, 12
"""Every how many looks enemies are paired, the near ones searched for, and all of them."""
_TURN = 2.5
"""Seconds for which an agent that has struck waits for a blow in return."""
_REACTION = 0.05
"""Seconds by which a blow is felt early, since the reaction has to fade in."""


class Combat:
    def __init__(
        self, population: Population, machines: Sequence["StateMachine"], fallen: Fallen
    ) -> None:
        self._fallen = fallen
        self._population, count = population, len(population)
        self._machines = [each for each in machines if each.chart.side]
        self._position = population.position[: population.axes]
        self._side, self._stands = np.zeros(count, int), np.zeros(count, bool)
        self._strength, self._endurance, self.reach = np.ones((3, count), np.float32)
        self._notice = self._watch = 0.0
        for machine in self._machines:
            self._enlist(machine)
        self.enemy = np.full(count, NONE)
        """Each agent's opponent, or else its nearest enemy."""
        self.is_paired, self.is_hit, self.may_strike = np.zeros((3, count), bool)
        self.hemmed_in = np.zeros(count, np.float32)
        """For how long others have stood in its way."""
        self.distance: Floats = np.full(count, np.inf, np.float32)
        """To its enemy, at the last look."""
        self.harm = np.zeros(count, np.float32)
        """The blows that it has taken, weighed by strength and by its own endurance."""
        self.spot = np.zeros_like(self._position)
        """Where each of a pair is to stand."""
        self._paired, self._last_met = np.zeros((2, count), np.float32)
        """When it was paired; and when it last fought, or else came to the front."""
        self._random = machines[0].random
        self._struck = np.full(count, -np.inf, np.float32)
        self._looks = 0
        self._sides = set(self._side.tolist()) - {0}

    def _enlist(self, machine: "StateMachine") -> None:
        chart, own = machine.chart, machine.agents.own
        self._side[own], self._strength[own] = chart.side, chart.strength
        self._endurance[own] = machine.random.uniform(0.45, 1.55, len(machine.agents))
        radius = self._population.radius[own]
        self.reach[own] = np.where(machine.reach() > 0, machine.reach(), 3.5 * radius)
        reaches = np.clip(1.6 * min(len(each.agents) for each in self._machines) ** 0.5, *_NOTICE)
        spacing = float(np.maximum(self.reach[own], 2 * radius).mean())
        self._notice = max(self._notice, reaches * spacing)
        asked = (rule.distance for rule in chart.rules if rule.condition == "ENEMY")
        self._watch = max(self._watch, self._notice, *asked)

    def has_won(self, side: int) -> bool:
        return bool(side and self._sides != {side} and (self._side[self._stands] == side).all())

    def toward(self, who: Ints) -> Floats:
        """The offsets from those agents to their enemies."""
        return gather(self._position, self.enemy[who]) - gather(self._position, who)

    def spacing(self, who: Ints) -> Floats:
        """How far each of those agents and its enemy stand apart to fight."""
        return self._spacing(who, self.enemy[who])

    def _spacing(self, who: Ints, enemy: Ints) -> Floats:
        radius = self._population.radius
        return np.maximum(
            (self.reach[who] + self.reach[enemy]) / 2, 1.05 * (radius[who] + radius[enemy])
        )

    def enemies_of(self, side: int) -> Floats:
        """The places of those that still stand."""
        return self._position.compress(self._stands & (self._side != side), 1)

    def look(self) -> None:
        if len(self._sides) < 2:
            return
        seeks = np.zeros_like(self._stands)
        for machine in self._machines:
            own = machine.agents.own
            self._stands[own] = ~machine.where(machine.lies)
            seeks[own] = machine.where(machine.charges)
        pairs = np.flatnonzero(self.is_paired)
        is_close = magnitude(self.toward(pairs)) < ENGAGED * self.spacing(pairs)
        now, fighting = self._population.seconds, pairs[is_close]
        self._last_met[fighting], self.spot[:, fighting] = now, gather(self._position, fighting)
        is_keen = np.maximum(self._last_met, self._paired)[pairs] > now - _MEETING
        is_keen &= is_close | (
            np.maximum(self.hemmed_in[pairs], self.hemmed_in[self.enemy[pairs]]) < _HEMMED_IN
        )
        self.is_paired[pairs] = is_keen & self._stands[pairs] & self._stands[self.enemy[pairs]]
        self._find_enemies()
        if self._looks % _MATCH == 0:
            self._pair_off(seeks)
        self._looks += 1

    def _find_enemies(self) -> None:
        is_free, limit = self._stands & ~self.is_paired, np.inf
        if self._looks % _REVIEW == 0:
            self.enemy[~self.is_paired] = NONE
        else:
            is_due = ~self._stands[self.enemy] | (self._looks % _SEARCH == 0)
            is_free, limit = is_free & is_due & (self.distance < 1.6 * self._watch), self._watch
        who, found = self._nearest(is_free, self._stands, limit, self._position)
        self.enemy[who] = found
        self.enemy[~self._stands] = NONE
        self.distance = magnitude(gather(self._position, self.enemy) - self._position)
        self.distance[self.enemy == NONE] = np.inf
        # One whose enemy has fallen goes on that way until the next review, but meets nobody.
        has_lost = ~self._stands[self.enemy]
        self.distance[has_lost] = np.maximum(self.distance[has_lost], 2 * self._watch)

    def _nearest(
        self, seekers: Bools, sought: Bools, limit: float, places: Floats
    ) -> tuple[Ints, Ints]:
        """Those of the seekers that find one of another side, and whom.

        They look about those `places`.
        """
        exact, results = 4 * float(self.reach.max()), []
        for side in sorted(self._sides):
            is_own = self._side == side
            who, others = np.flatnonzero(seekers & is_own), np.flatnonzero(sought & ~is_own)
            found = nearest_among(gather(places, who), gather(self._position, others), exact, limit)
            results.append([who[found != NONE], others[found[found != NONE]]])
        who, found = np.hstack(results)
        return who, found

    def _pair_off(self, seeks: Bools) -> None:
        """Pair free enemies for whom there is a place that is clear of the other pairs."""
        limit, busy = self._notice, np.flatnonzero(self.is_paired)
        is_free = self._stands & ~self.is_paired
        self._last_met[is_free & (self.distance > limit)] = self._population.seconds
        # If all asked every time, the same few who have no room would keep the others out.
        asks = self._random.random(len(seeks)) < np.where(self.hemmed_in > 0, 0.1, 0.7)
        is_free &= (asks & (self.distance < limit)) | (self.distance < ENGAGED * self.reach)
        # Each looks some way into the enemy's ranks, or all would pick the same few in front.
        who, places = (
            np.flatnonzero(is_free & (self.distance > 2 * self.reach)),
            self._position.copy(),
        )
        ahead, depth = (
            self.toward(who),
            self._random.random(len(who)) * (limit - self.distance[who]),
        )
        places[:, who] += ahead + 0.8 * depth * direction(ahead)
        places[:, who] += self._random.normal(size=ahead.shape) * self.distance[who] / 5
        ends = np.array(self._nearest(is_free & seeks, is_free, limit, places))
        distance = magnitude(np.diff(gather(self._position, ends), axis=1)[:, 0])
        ends = pairing.matched(ends[:, distance < limit], distance[distance < limit])
        if not ends.size:
            return
        start, end = gather(self._position, ends).swapaxes(0, 1)
        now, spacing, busy = (
            self._population.seconds,
            self._spacing(*ends),
            busy[busy < self.enemy[busy]],
        )
        taken = (gather(self.spot, busy) + gather(self.spot, self.enemy[busy])) / 2
        waited = now - self._last_met[ends].max(0)
        middle, has_room = pairing.places(
            start, end, spacing, waited, taken, self._fallen, self._random
        )
        has_room |= magnitude(end - start) < ENGAGED * spacing
        half = (direction(end - start) * spacing / 2)[:, has_room]
        made, middle = ends[:, has_room], middle[:, has_room]
        self.spot[:, made[0]], self.spot[:, made[1]] = middle - half, middle + half
        self.enemy[made], self.is_paired[made] = made[::-1], True
        self._struck[made], self._paired[made] = -np.inf, now

    def land_blows(self) -> None:
        if len(self._sides) < 2:
            return
        now, is_striking = self._population.seconds, np.zeros_like(self.is_hit)
        self.is_hit[:] = False
        for machine in self._machines:
            own = machine.agents.own
            self._stands[own] = ~machine.where(machine.lies)
            is_striking[own] = machine.lands < np.inf
            if len(who := np.flatnonzero(machine.lands <= now + _REACTION)):
                machine.lands[who] = np.inf
                self._strike(who + own.start)
        who = np.flatnonzero(self.is_paired)
        offset, enemy = self.toward(who), self.enemy[who]
        is_ready = magnitude(offset) < IN_REACH * self.spacing(who)
        is_ready &= dot(direction(offset), gather(self._population.heading, who)) > 0.95
        is_ready &= self._stands[enemy] & ~is_striking[enemy] & (self._struck[who] < now - _TURN)
        self.may_strike[:] = False
        self.may_strike[who] = is_ready

    def _strike(self, who: Ints) -> None:
        who = who[
            (self.enemy[who] != NONE) & (magnitude(self.toward(who)) < ENGAGED * self.spacing(who))
        ]
        victim = self.enemy[who]
        force = self._strength[who] / self._strength[victim]
        np.add.at(self.harm, victim, force / self._endurance[victim])
        self._struck[who] = self._population.seconds
        self.is_hit[victim], self._struck[victim] = True, -np.inf
