"""Who fights whom: finds each agent's nearest enemy, and pairs enemies off.

Enemies pair off only where there is room. The others run on between the fights, to a target on open
ground, so the front deepens into a band.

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
_NOTICE = 7
"""In reaches: from how far two enemies make for each other."""
_AHEAD, _LEAD = 3, 0.5
"""So as not to turn back, an agent looks for a target this many reaches ahead of itself, and for an
opponent where it will be in this many seconds.
"""
_BARE_REACH = 3.5
"""In body radii: the reach of one that has no clip to strike with."""
_MEETING, _HEMMED_IN = 5.0, 0.8
"""Seconds after which a pair gives up if it has not met, and if one of it cannot get out."""
_CORNERED = 1.0
"""Seconds after which one that cannot get on fights where it stands."""
_MATCH, _SEARCH, _REVIEW = 2, 6, 18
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
        self.side, self.reach = np.zeros(count, int), np.ones(count, np.float32)
        self._watch = 0.0
        for machine in self.machines:
            self._enlist(machine)
        self.usual_reach = float(self.reach[self.side > 0].mean()) if self.machines else 0
        self._watch = max(self._watch, _NOTICE * self.usual_reach)

        self.enemy = np.full(count, NONE)
        """Each agent's opponent, or else its nearest enemy."""
        self.target = np.full(count, NONE)
        """For one without an opponent: a free enemy that has room round it for a fight."""
        self.distance: Floats = np.full(count, np.inf, np.float32)
        """To its enemy, at the last look."""
        self._spacings: Floats = self.reach.copy()
        self.is_paired, self.stands = np.zeros((2, count), bool)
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
        self.side[own] = machine.chart.side
        self.reach[own] = np.where(reach > 0, np.maximum(reach, 2 * radius), _BARE_REACH * radius)
        asked = (rule.distance for rule in machine.chart.rules if rule.condition == "ENEMY")
        self._watch = max([self._watch, *asked])

    def has_won(self, side: int) -> bool:
        return bool(side and self.has_enemies and not self.enemies_of(side).size)

    def enemies_of(self, side: int) -> Floats:
        """The places of those that still stand."""
        return self._position.compress(self.stands & (self.side != side), 1)

    def attacks_for(self, side: int) -> Bools:
        """Whether it is of that side and on the attack, and so will make room in time."""
        return (self.comes | self.is_paired) & (self.side == side)

    @property
    def is_bound(self) -> Bools:
        """Whether it has an opponent or a target to go to."""
        return self.is_paired | (self.target != NONE)

    def toward(self, who: Ints) -> Floats:
        """The offsets from those agents to their enemies."""
        return gather(self._position, self.enemy[who]) - gather(self._position, who)

    def spacing(self, who: Ints) -> Floats:
        """How far each of those agents and its enemy stand apart to fight."""
        return gather(self._spacings, who)

    def _spacing(self, who: Ints | slice, enemy: Ints) -> Floats:
        touching = self._population.radius[who] + gather(self._population.radius, enemy)
        return np.maximum((self.reach[who] + gather(self.reach, enemy)) / 2, 1.05 * touching)

    def look(self) -> None:
        if not self.has_enemies:
            return
        charges = np.zeros_like(self.stands)
        for machine in self.machines:
            own = machine.agents.own
            self.stands[own] = ~machine.where(machine.lies)
            charges[own] = machine.where(machine.charges)
            self.comes[own] = charges[own] & (self._population.now(machine.agents.flock.speed) > 0)
        self._review_pairs()
        if self._looks % _MATCH == 0:
            self._find_enemies()
        distance = magnitude(gather(self._position, self.enemy) - self._position)
        self.distance = np.where(self.enemy == NONE, np.float32(np.inf), distance)
        if self._looks % _MATCH == 0:
            self._pair_off(self._proposals(charges))
        elif self._looks % _SEARCH == 1:
            self._find_targets(charges)
        self._spacings = self._spacing(slice(None), self.enemy)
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
        both_stand = self.stands[who] & self.stands[enemy]
        self.is_paired[who] = both_stand & is_in_time & (can_go | (reaches < ENGAGED))

    def _find_enemies(self) -> None:
        is_free = self.stands & ~self.is_paired
        if self._looks % _REVIEW:
            is_free &= self.distance < 1.6 * self._watch
            is_due = ~self.stands[self.enemy] | (self._looks % _SEARCH == 0)
            is_near = self.stands & (self.distance < 3 * self._watch)
            who, found = self._nearest(is_free & is_due, is_near, self._watch, self._position)
            self.enemy[who] = found
            is_free &= ~self.stands[self.enemy]
        self.enemy[is_free | ~self.stands] = NONE
        if is_free.any():
            who, found = self._nearest(is_free, self.stands, np.inf, self._position)
            self.enemy[who] = found

    def _nearest(
        self, seekers: Bools, sought: Bools, limit: float, places: Floats
    ) -> tuple[Ints, Ints]:
        """Those of the seekers that find one of another side near their `places`, and whom."""
        if not seekers.any():
            return np.zeros(0, int), np.zeros(0, int)
        exact, results = 3 * self.usual_reach, []
        for side in self._sides:
            is_own = self.side == side
            who, others = np.flatnonzero(seekers & is_own), np.flatnonzero(sought & ~is_own)
            found = nearest_among(gather(places, who), gather(self._position, others), exact, limit)
            results.append([who[found != NONE], others[found[found != NONE]]])
        who, found = np.hstack(results)
        return who, found

    def _ground(self) -> pairing.Ground:
        busy = np.flatnonzero(self.is_paired)
        busy = busy[busy < self.enemy[busy]]
        taken = (gather(self.spot, busy) + gather(self.spot, self.enemy[busy])) / 2
        counts = np.bincount(self.side[self.stands])
        outnumbered = int(counts.sum() - counts.max(initial=0))
        return pairing.Ground(taken, self._fallen, self._first.agents.flock.land, outnumbered)

    def _find_targets(self, charges: Bools) -> None:
        """For each that is free and near the front: a free enemy on open ground, or else any."""
        is_free = self.stands & ~self.is_paired & (self.distance < 1.6 * self._watch)
        near, is_open = np.flatnonzero(is_free & (self.distance < self._watch)), is_free.copy()
        room = self._ground().room(gather(self._position, near), self.usual_reach)
        is_open[near] = room > pairing.OPEN
        places = self._position + self._population.heading * (_AHEAD * self.reach)
        seeks = is_free & charges
        self.target[:] = NONE
        for sought in (is_open, is_free):
            who, found = self._nearest(seeks, sought, np.inf, places)
            self.target[who], seeks[who] = found, False

    def _proposals(self, charges: Bools) -> Ints:
        """New pairs (2, n) of free enemies, of which at least one charges."""
        limit, is_free = _NOTICE * self.usual_reach, self.stands & ~self.is_paired
        self._last_met[is_free & (self.distance > limit)] = self._population.seconds
        is_free &= self.distance < limit
        places = self._position + self._population.velocity * _LEAD
        ends = np.array(self._nearest(is_free & charges, is_free, limit, places))
        apart = magnitude(gather(self._position, ends[1]) - gather(self._position, ends[0]))
        return pairing.matched(ends[:, apart < limit], apart[apart < limit])

    def _pair_off(self, ends: Ints) -> None:
        """Make those of the pairs for which there is a place that is clear of the others."""
        if not ends.size:
            return
        now, spacing = self._population.seconds, self._spacing(*ends)
        start, end = gather(self._position, ends).swapaxes(0, 1)
        ground, waited = self._ground(), now - self._last_met[ends].mean(0)
        middle, has_room = pairing.places(start, end, spacing, waited, ground, self._first.random)
        is_stuck = (self.hemmed_in[ends].max(0) > _CORNERED) | ~self.comes[ends].all(0)
        has_room |= is_stuck & (magnitude(end - start) < ENGAGED * spacing)

        made, middle = ends[:, has_room], middle[:, has_room]
        half = (direction(end - start) * spacing / 2)[:, has_room]
        self.spot[:, made[0]], self.spot[:, made[1]] = middle - half, middle + half
        self.enemy[made], self.is_paired[made] = made[::-1], True
        self._paired[made], self.hemmed_in[made] = now, 0
