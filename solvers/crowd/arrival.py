"""Stops agents, or has them hover: at their goal, or at a speed of zero."""

import numpy as np

from ..math.arrays import Bools, Floats
from ..math.columns import dot, magnitude
from . import rules, target_rules
from .agents import Agents, direction, to_the_right
from .perception import Sight

PATIENCE = 10
"""How long an agent looks for a place nearer the goal, in body radii that it could have walked."""
_RETURN_TIME = 8.0
"""Seconds for which an agent that was driven from its place tries to get back."""


class Arrival:
    """Tracks which agents stand, and the places that they return to."""

    def __init__(self, agents: Agents) -> None:
        self._agents = agents
        self.stands = np.zeros(len(agents), bool)
        self._home, self._facing = agents.position.copy(), agents.heading.copy()
        self._waited, self._return_time = np.zeros((2, len(agents)), np.float32)
        self._gathered = np.zeros_like(agents.heading)
        """The way to those nearby that have arrived."""
        self._destination: Floats | None = None

    def update(self, sight: Sight, seconds: float) -> None:
        agents = self._agents
        self._arrive(sight, seconds)
        agents.arrived &= ~agents.has_own_course
        settling = ~self.stands | (self._return_time <= 0)
        np.copyto(self._home, agents.position, where=settling)
        np.copyto(self._facing, agents.heading, where=settling)
        self._facing[2:] = 0
        self.stands = agents.arrived | (agents.cruise <= 0)
        self._return_time *= self.stands

    def _arrive(self, sight: Sight, seconds: float) -> None:
        """Mark agents as arrived at the goal, or beside one that has, so none pushes for the
        middle.
        """
        agents, flock = self._agents, self._agents.flock
        place, is_due = _destination(agents)
        self._set_destination(place)
        if place is None:
            return
        distance, arrived = magnitude(agents.position - place), agents.population.arrived
        is_near = self._arrivals(sight) & sight.own(
            distance < 3 * target_rules.gathering(agents, len(arrived))
        )
        weights = is_near / np.maximum(sight.distance / sight.touching, 1) ** 2
        self._gathered = direction(sight.total(sight.offset, weights))
        effort = np.where(agents.speed < 0.4 * agents.cruise, 1, 0.2) * sight.any(is_near)
        # One that has come round to the empty side turns from the others, and so sees none.
        extent = target_rules.gathering(agents, np.count_nonzero(arrived))
        effort = np.maximum(effort, 0.7 * ((distance < extent) & (self._waited > 0)))
        if flock.goal is None and flock.leader is not None:
            # A leader is solid, and one who has its back to the others would circle it for ever.
            effort = np.maximum(effort, distance < target_rules.gathering(agents, len(agents)))
        self._waited += (
            effort * np.clip(agents.cruise / flock.radius, 2 * (agents.cruise > 0), 6) * seconds
        )

        is_snug = sight.any(is_near & (sight.distance < 1.5 * sight.touching))
        # Any wider, and all would find room on the side that they came from.
        is_central = distance < 0.6 * extent
        is_content = is_snug & (is_central | (self._waited > PATIENCE))
        core = np.maximum(2 * agents.radius, agents.speed / flock.turn_rate)
        agents.arrived |= is_due & ((distance < core) | is_content | (self._waited > 2 * PATIENCE))

    def _set_destination(self, place: Floats | None) -> None:
        """Set the destination. If it has moved or gone, all agents set off again."""
        known, radius = self._destination, self._agents.flock.radius
        if place is None or known is None or magnitude(place - known)[0] > 2 * radius:
            self._agents.arrived[:] = self._waited[:] = self._gathered[:] = 0
            self._destination = place

    def _arrivals(self, sight: Sight) -> Bools:
        """Which of the bodies in sight have arrived, and are near, with no wall between."""
        agents = self._agents
        is_near = sight.of(agents.population.arrived) & (sight.distance < 2.2 * sight.touching)
        if clearance := agents.flock.land.clearance:
            asked = np.flatnonzero(is_near & ~sight.own(agents.arrived))
            room = clearance.at(agents.position[:, sight.seer[asked]] + sight.offset[:, asked] / 2)
            is_near[asked] = room + 0.4 * sight.touching[asked] > sight.distance[asked] / 2
        return is_near

    def edging(self, desired: Floats) -> Floats:
        """The desired direction, deflected around arrived agents, so that no queue forms."""
        into, across = np.maximum(dot(desired, self._gathered), 0), to_the_right(self._gathered)
        side = np.copysign(1, dot(across, direction(desired) + self._agents.heading))
        return desired + into * (0.7 * side * across - 0.55 * self._gathered)

    def steer(self, alarm: Floats, hurry: Floats, seconds: float) -> tuple[Floats, Floats]:
        """The direction and speed of standing agents: away from a threat or hero, and then back."""
        agents, flock = self._agents, self._agents.flock
        roused = hurry > 0
        self._return_time[roused] = _RETURN_TIME
        if not self._return_time.any():
            return self._facing, hurry
        back = self._home - agents.position
        returning = (self._return_time > 0) & ~roused & self._is_safe()
        self._return_time = np.maximum(self._return_time - seconds * returning, 0)
        is_away = returning & (magnitude(back) > 0.7 * flock.radius)
        desired = np.where(returning, self._facing, agents.heading)
        desired = np.where(roused, alarm, np.where(is_away, direction(back), desired))
        return desired, np.where(
            is_away, np.minimum(1.5 * magnitude(back), flock.walking_speed), hurry
        )

    def _is_safe(self) -> Bools:
        agents, safe = self._agents, np.ones(len(self._agents), bool)
        if agents.flock.hero is not None and rules.weight(agents, "make_way"):
            safe &= target_rules.in_the_way(agents, self._home, 0 * agents.velocity)[1] == 0
        if agents.flock.threat is not None and rules.weight(agents, "flee"):
            safe &= target_rules.fright(agents, self._home)[1] == 0
        return safe


def _destination(agents: Agents) -> tuple[Floats | None, Bools | bool]:
    """Where the flock is to stop, if anywhere, and which of its agents have come far enough to."""
    flock, follows = agents.flock, rules.weight(agents, "follow") > 0
    if not flock.stops or agents.has_own_course.all() or not flock.chart.steers:
        return None, False
    if flock.goal is not None and rules.weight(agents, "seek") > 0:
        return agents.place_of(flock.goal), True
    if follows and agents.trail and not agents.trail.is_closed:
        is_due = agents.trail.left(agents.station) < 3 * target_rules.gathering(agents, len(agents))
        return agents.trail.points[: len(agents.position), -1:], is_due
    if follows and flock.leader is not None and target_rules.has_halted(agents, flock.leader):
        return agents.place_of(flock.leader), True
    return None, False
