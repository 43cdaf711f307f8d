"""Lands the blows of those who strike, and has each pair take turns.

Arrays have an entry for each body of the population.
"""

import numpy as np

from ...math.arrays import TINY, Floats, Ints
from ...math.columns import dot, gather, magnitude
from ...math.nearest import NONE
from ..agents import Population, direction
from .combat import ENGAGED, IN_REACH, Combat

_TURN = 2.5
"""Seconds for which an agent that has struck waits for a blow in return."""
_REACTION = 0.05
"""Seconds by which a blow is felt early, since the reaction has to fade in."""
_ENDURANCE = 0.45, 1.55
_HOPELESS, _MOST_DESPAIR = 2, 3
"""The odds from which an army loses heart, and the most that this multiplies a blow by."""
_SQUARE = 0.95
"""The cosine of the angle within which an agent must face its opponent, to strike."""


class Blows:
    def __init__(self, population: Population, combat: Combat) -> None:
        self._population, self._combat, count = population, combat, len(population)
        self.is_hit, self.may_strike = np.zeros((2, count), bool)
        self.harm = np.zeros(count, np.float32)
        """The blows that it has taken, weighed by strength and by its own endurance."""
        self._strength, self._endurance = np.ones((2, count), np.float32)
        self._struck, self._victim = np.full(count, -np.inf, np.float32), np.full(count, NONE)
        for machine in combat.machines:
            own = machine.agents.own
            self._strength[own] = machine.chart.strength
            self._endurance[own] = machine.random.uniform(*_ENDURANCE, len(machine.agents))

    def land(self) -> None:
        combat, now = self._combat, self._population.seconds
        if not combat.has_enemies:
            return
        self.is_hit[:] = self.may_strike[:] = False
        is_off_limits = np.zeros_like(self.is_hit)
        for machine in combat.machines:
            own = machine.agents.own
            is_off_limits[own] = (machine.lands < np.inf) | machine.where(machine.lies)
            if len(who := np.flatnonzero(machine.lands <= now + _REACTION)):
                machine.lands[who] = np.inf
                self._strike(who + own.start)

        who = np.flatnonzero(combat.is_paired)
        offset, enemy = combat.toward(who), combat.enemy[who]
        has_turn = (self._struck[who] < now - _TURN) | (self._victim[who] != enemy)
        is_near = magnitude(offset) < IN_REACH * combat.spacing(who)
        faces = dot(direction(offset), gather(self._population.heading, who)) > _SQUARE
        self.may_strike[who] = has_turn & is_near & faces & ~is_off_limits[enemy]

    def _despair(self, who: Ints) -> Floats:
        """How much more a blow counts on those agents, so that a lost battle is soon over.

        One that is twice as strong as its enemies beats about four of them.
        """
        combat = self._combat
        might = np.bincount(
            [each.chart.side for each in combat.machines],
            [
                np.count_nonzero(combat.stands[each.agents.own]) * each.chart.strength**2
                for each in combat.machines
            ],
        )
        own = np.maximum(might[combat.side[who]], TINY)
        return np.clip((might.sum() - own) / (_HOPELESS * own), 1, _MOST_DESPAIR)

    def _strike(self, who: Ints) -> None:
        combat = self._combat
        is_near = magnitude(combat.toward(who)) < ENGAGED * combat.spacing(who)
        who = who[is_near & (combat.enemy[who] != NONE)]
        victim = combat.enemy[who]
        force = self._strength[who] / self._strength[victim] * self._despair(victim)
        np.add.at(self.harm, victim, force / self._endurance[victim])
        self._struck[who], self._victim[who] = self._population.seconds, victim
        self.is_hit[victim], self._struck[victim] = True, -np.inf
