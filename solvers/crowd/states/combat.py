"""Who fights whom: finds each agent's nearest enemy, and pairs enemies off.

Arrays have an entry for each body of the population.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import gather, magnitude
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
_BARE_REACH = 3.5
"""In body radii: the reach of one that has no clip to strike with."""
_MEETING, _HEMMED_IN = 5.0, 0.8
"""Seconds after which a pair gives up if it has not met, and if one of it cannot get out."""
_MATCH, _SEARCH, _REVIEW = 2, 4, 12
"""Every how many looks enemies are paired, the near ones searched for, and all of them."""


class Combat:
    def __init__(
        self, population: Population, machines: Sequence["StateMachine"], fallen: Fallen
    ) -> None:
        self._population, self._fallen, self._first = population, fallen, machines[0]
        self._position, count = population.position[: population.axes], len(population)
        self.machines = [each for each in machines if each.chart.side]
        self._sides = sorted({each.chart.side for each in self.machines})
        self.has_enemies = len(self._sides) > 1
        self._side, self.reach = np.zeros(count, int), np.ones(count, np.float32)
        self._notice = self._watch = 0.0
        for machine in self.machines:
            self._enlist(machine)

        self.enemy = np.full(count, NONE)
        """Each agent's opponent, or else its nearest enemy."""
        self.distance: Floats = np.full(count, np.inf, np.float32)
        """To its enemy, at the last look."""
        self.is_paired, self._stands = np.zeros((2, count), bool)
        self.comes = np.zeros(count, bool)
        """Whether it charges, and is not held by a speed of zero."""
        self.spot = np.zeros_like(self._position)
        """Where each of a pair is to stand."""
        self.hemmed_in = np.zeros(count, np.float32)
        """For how long others have stood in its way."""
        self._paired, self._last_met = np.zeros((2, count), np.float32)
        """When it was paired; and when it last fought, or else came to the front."""
        self._looks = 0

    def _enlist(self, machine: "StateMachine") -> None:
        own, radius, reach = machine.agents.own, machine.agents.radius, machine.reach()
        self._side[own] = machine.chart.side
        self.reach[own] = np.where(reach > 0, np.maximum(reach, 2 * radius), _BARE_REACH * radius)
        fewest = min(len(each.agents) for each in self.machines)
        notice = np.clip(1.45 * fewest**0.5, *_NOTICE) * self.reach[own].mean()
        self._notice = max(self._notice, float(notice))
        asked = (rule.distance for rule in machine.chart.rules if rule.condition == "ENEMY")
        self._watch = max(self._watch, self._notice, *asked)

    def has_won(self, side: int) -> bool:
        return bool(side and self.has_enemies and not self.enemies_of(side).size)

    def enemies_of(self, side: int) -> Floats:
        """The places of those that still stand."""
        return self._position.compress(self._stands & (self._side != side), 1)

    def toward(self, who: Ints) -> Floats:
        """The offsets from those agents to their enemies."""
        return gather(self._position, self.enemy[who]) - gather(self._position, who)

    def spacing(self, who: Ints) -> Floats:
        """How far each of those agents and its enemy stand apart to fight."""
        return self._spacing(who, self.enemy[who])

    def _spacing(self, who: Ints, enemy: Ints) -> Floats:
        touching = self._population.radius[who] + self._population.radius[enemy]
        return np.maximum((self.reach[who] + self.reach[enemy]) / 2, 1.05 * touching)

    def look(self) -> None:
        if not self.has_enemies:
            return
        charges = np.zeros_like(self._stands)
        for machine in self.machines:
            own = machine.agents.own
            self._stands[own] = ~machine.where(machine.lies)
            charges[own] = machine.where(machine.charges)
            self.comes[own] = charges[own] & (self._population.now(machine.agents.flock.speed) > 0)
        self._review_pairs()
        self._find_enemies()
        if self._looks % _MATCH == 0:
            self._pair_off(self._proposals(charges))
        self._looks += 1

    def _review_pairs(self) -> None:
        who, now = np.flatnonzero(self.is_paired), self._population.seconds
        enemy, reaches = self.enemy[who], magnitude(self.toward(who)) / self.spacing(who)
        fighting = who[reaches < ENGAGED]
        self._last_met[fighting], self.spot[:, fighting] = now, gather(self._position, fighting)
        is_in_time = np.maximum(self._last_met[who], self._paired[who]) > now - _MEETING
        least, most = np.sort([self.hemmed_in[who], self.hemmed_in[enemy]], 0)
        # From near by, it is enough if one can get to the other.
        can_go = np.where(reaches < 2 * ENGAGED, least, most) < _HEMMED_IN
        both_stand = self._stands[who] & self._stands[enemy]
        self.is_paired[who] = both_stand & is_in_time & (can_go | (reaches < ENGAGED))

    def _find_enemies(self) -> None:
        is_free = self._stands & ~self.is_paired
        if self._looks % _REVIEW:
            is_free &= self.distance < 1.6 * self._watch
            is_due = ~self._stands[self.enemy] | (self._looks % _SEARCH == 0)
            who, found = self._nearest(is_free & is_due, self._stands, self._watch, self._position)
            self.enemy[who] = found
            is_free &= ~self._stands[self.enemy]
        self.enemy[is_free | ~self._stands] = NONE
        if is_free.any():
            who, found = self._nearest(is_free, self._stands, np.inf, self._position)
            self.enemy[who] = found
        distance = magnitude(gather(self._position, self.enemy) - self._position)
        self.distance = np.where(self.enemy == NONE, np.float32(np.inf), distance)

    def _nearest(
        self, seekers: Bools, sought: Bools, limit: float, places: Floats
    ) -> tuple[Ints, Ints]:
        """Those of the seekers that find one of another side near their `places`, and whom."""
        exact, results = 4 * float(self.reach[self._side > 0].mean()), []
        for side in self._sides:
            is_own = self._side == side
            who, others = np.flatnonzero(seekers & is_own), np.flatnonzero(sought & ~is_own)
            found = nearest_among(gather(places, who), gather(self._position, others), exact, limit)
            results.append([who[found != NONE], others[found[found != NONE]]])
        who, found = np.hstack(results)
        return who, found

    def _proposals(self, charges: Bools) -> Ints:
        """New pairs (2, n) of free enemies, of which at least one charges."""
        limit, random, is_free = self._notice, self._first.random, self._stands & ~self.is_paired
        self._last_met[is_free & (self.distance > limit)] = self._population.seconds
        # If all asked every time, the same few who have no room would keep the others out.
        asks = random.random(len(charges)) < np.where(self.hemmed_in > 0, 0.1, 0.7)
        is_free &= (asks & (self.distance < limit)) | (self.distance < ENGAGED * self.reach)

        # Each looks some way into the enemy's ranks, or all would pick the same few in front.
        who = np.flatnonzero(is_free & (self.distance > 2 * self.reach))
        ahead, distance, places = self.toward(who), self.distance[who], self._position.copy()
        depth = 0.6 * random.random(len(who)) * (limit - distance)
        aside = random.normal(size=ahead.shape) * distance / 5
        places[:, who] += ahead + depth * direction(ahead) + aside
        ends = np.array(self._nearest(is_free & charges, is_free, limit, places))
        apart = magnitude(gather(self._position, ends[1]) - gather(self._position, ends[0]))
        return pairing.matched(ends[:, apart < limit], apart[apart < limit])

    def _pair_off(self, ends: Ints) -> None:
        """Make those of the pairs for which there is a place that is clear of the others."""
        if not ends.size:
            return
        now, spacing = self._population.seconds, self._spacing(*ends)
        start, end = gather(self._position, ends).swapaxes(0, 1)
        busy = np.flatnonzero(self.is_paired)
        busy = busy[busy < self.enemy[busy]]
        taken = (gather(self.spot, busy) + gather(self.spot, self.enemy[busy])) / 2
        ground = pairing.Ground(taken, self._fallen, self._first.agents.flock.land)
        waited = now - self._last_met[ends].mean(0)
        middle, has_room = pairing.places(start, end, spacing, waited, ground, self._first.random)
        has_room |= magnitude(end - start) < ENGAGED * spacing

        made, middle = ends[:, has_room], middle[:, has_room]
        half = (direction(end - start) * spacing / 2)[:, has_room]
        self.spot[:, made[0]], self.spot[:, made[1]] = middle - half, middle + half
        self.enemy[made], self.is_paired[made] = made[::-1], True
        self._paired[made], self.hemmed_in[made] = now, 0
