"""Runs the states of all flocks in a simulation, and has each agent move as its state says."""

import numpy as np

from ...math.arrays import Floats
from ...math.columns import gather, scatter
from ...math.nearest import NONE
from ..agents import Population
from ..perception import Sight
from .blows import Blows
from .charge import Charge
from .combat import Combat
from .detours import Detours
from .fallen import Fallen
from .formation import Formation
from .machine import StateMachine

_PURPOSE, _AT_THE_ENEMY = 5, 40
"""The weight of a state's own course among the steering rules; and for one with an opponent."""
_BRAKE = 0.72
"""What is left after a step of the speed of one that has stopped to play a clip."""
_LEAD = 0.3
"""Seconds by which an agent that turns after a moving target would lag."""


class Behaviour:
    def __init__(self, population: Population) -> None:
        self._population = population
        self.machines = [StateMachine(agents, self) for agents in population.flocks]
        self._fallen = Fallen(population, self.machines)
        self.combat = Combat(population, self.machines, self._fallen)
        self.blows = Blows(population, self.combat)
        self.charges = {
            each: Charge(each, self.combat) for each in self.machines if any(each.charges)
        }
        self._detours = {
            each: Detours(each.agents, self._fallen, self.combat) for each in self.machines
        }
        self._formations: dict[StateMachine, Formation] = {}
        self.combat.look()
        for machine in self.machines:
            self._start(machine)

    def _start(self, machine: StateMachine) -> None:
        """Have the agents begin at their first state's speed, and turned as it would turn them."""
        agents, state, movement = machine.agents, machine.chart.states[0], machine.movements[0]
        agents.pace = machine.pace()
        agents.speed[:] = agents.wanted_speed[:] = agents.cruise
        desired, everyone = agents.heading.copy(), np.arange(len(agents))
        if movement.course:
            desired, agents.speed[:] = movement.course(machine, state, everyone)
        self._face(machine, desired, agents.speed)
        if movement.course or state.facing != "WAY":
            agents.yaw[:] = np.arctan2(desired[0], -desired[1])
        agents.face()

    def formation(self, machine: StateMachine) -> Formation:
        """The flock's ranks, which are where it stood when it began to march."""
        if machine not in self._formations:
            self._formations[machine] = Formation(machine.agents)
        return self._formations[machine]

    def has_halted(self, machine: StateMachine) -> bool:
        return machine in self._formations and self._formations[machine].has_halted

    def update(self, looks: bool) -> None:
        """Land the blows and apply the rules. `looks` says that the agents decide on this step."""
        if looks and self._population.seconds:
            self.combat.look()
        self.blows.land()
        for machine in self.machines:
            machine.update(looks)
        if looks:
            self._fallen.look()
            for machine in self.machines:
                machine.agents.pace = machine.pace()
                machine.agents.may_queue = machine.where(machine.travels & ~machine.charges)
                has_course = [each.course is not None for each in machine.movements]
                machine.agents.has_own_course[:] = machine.where(has_course)

    def add_courses(self, machine: StateMachine, desired: Floats, speed: Floats) -> None:
        """Add the states' own courses to the desired directions, and set the speeds."""
        combat = self.combat
        for number, movement in enumerate(machine.movements):
            if movement.course and number in machine.occupied:
                who = np.flatnonzero(machine.state == number)
                way, speed[who] = movement.course(machine, machine.chart.states[number], who)
                is_keen = (combat.is_paired & (combat.distance < 3 * combat.reach))[
                    who + machine.agents.own.start
                ]
                way = way * np.where(is_keen, np.float32(_AT_THE_ENEMY), np.float32(_PURPOSE))
                scatter(desired, who, gather(desired, who) + way)

    def adjust(
        self, machine: StateMachine, sight: Sight, desired: Floats, speed: Floats, seconds: float
    ) -> None:
        """Take agents round what lies in their way, and turn those that stand, in place."""
        is_fixed = machine.where(machine.is_fixed)
        speed *= ~is_fixed
        self._population.give[machine.agents.own] *= ~is_fixed
        charges = machine.where(machine.charges)
        if self._fallen.clearance or charges.any():
            self._detours[machine].steer(sight, charges, desired, speed, seconds)
        self._face(machine, desired, speed)

    def _face(self, machine: StateMachine, desired: Floats, speed: Floats) -> None:
        agents = machine.agents
        for number in machine.occupied:
            state = machine.chart.states[number]
            if state.facing == "WAY" and machine.travels[number]:
                continue
            who = np.flatnonzero((machine.state == number) & (speed == 0))
            if state.facing == "ENEMY":
                bodies = who + agents.own.start
                # A clip on the spot must not swing round to another, once its opponent is down.
                turns = self.combat.is_paired[bodies] | (state.playback == "LOOP")
                turns &= self.combat.enemy[bodies] != NONE
                own = gather(agents.heading, who)
                desired[:, who] = np.where(turns, self.combat.toward(bodies), own)
            elif state.facing == "TARGET" and state.target is not None:
                lead = agents.velocity_of(state.target) * _LEAD * (machine.now > 0)
                desired[:, who] = (
                    agents.place_of(state.target) + lead - gather(agents.position, who)
                )
            elif machine.is_fixed[number]:
                desired[:, who] = gather(agents.heading, who)

    def brake(self, dt: float) -> None:
        """Before a step: stop those whose state has them stop, without waiting for a look."""
        for machine in self.machines:
            agents = machine.agents
            if len(who := machine.among(~machine.travels)) and not agents.flock.flies:
                who = who[machine.entered[who] > machine.now - _LEAD]
                agents.wanted_speed[who] = 0
                agents.speed[who] *= _BRAKE
        for charge in self.charges.values():
            charge.keep_reach(dt)
        for detours in self._detours.values():
            detours.keep_off(dt)

    def hold(self, before: Floats) -> None:
        """After a step: put back what may not be pushed. `before` is the population's state."""
        for machine in self.machines:
            agents = machine.agents
            if len(who := machine.among(machine.is_fixed)):
                who = who[agents.speed[who] < 0.02 * agents.flock.walking_speed] + agents.own.start
                scatter(self._population.position, who, gather(before[:3], who))
        self._fallen.tip()
