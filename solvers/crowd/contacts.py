"""Resolves the overlaps that steering did not prevent: between agents, and with walls."""

import numpy as np

from ..math.arrays import Floats
from ..math.columns import dot, gather, magnitude
from ..math.neighbours import Pairs
from . import boundary_rules
from .agents import Agents, Population, direction

ROUNDS = 48
SLACK = 0.012
"""The overlap that is tolerated so that a crowd comes to rest, as a fraction of two radii."""
HEAPED = 0.3
"""An overlap this deep that is left from an earlier step: the two agents started that way."""
_GOLDEN_ANGLE = 2.399963


class AgentContacts:
    """The pairs of bodies that may touch within `seconds`, whether or not they see each other."""

    def __init__(self, population: Population, close: Pairs, seconds: float) -> None:
        first, second, offset = close
        touching = gather(population.radius, first) + gather(population.radius, second)
        closing = magnitude(
            gather(population.velocity, first) - gather(population.velocity, second)
        )
        give = population.give * (population.radius.min() / population.radius) ** 2  # By weight.
        gives = gather(give, first), gather(give, second)
        # Among larger walkers, a small one is shoved farther than its own speed would take it.
        skin = 1.1 if population.flies else min(max(population.size_ratio, 1.45), 2)
        gap = magnitude(offset) - skin * touching
        if not population.flies:
            # A runner may be stopped dead in a collision, and then those behind it run into it.
            (hard,) = (closing * seconds > np.maximum(gap, touching)).nonzero()
            if len(hard):
                jolt = np.zeros_like(give)
                jolt[first[hard]] = jolt[second[hard]] = closing[hard] / 2
                jolts = np.maximum(gather(jolt, first), gather(jolt, second))
                # Those are stopped in turn.
                (passed_on,) = (gap < jolts * seconds).nonzero()
                for ends in (first, second):
                    np.maximum.at(jolt, ends[passed_on], jolts[passed_on])
                closing += np.maximum(gather(jolt, first), gather(jolt, second))
        may = (gap < closing * seconds) & (gives[0] + gives[1] > 0)
        kept = np.flatnonzero(may)
        self._population, self._ends = population, np.array([first[kept], second[kept]])
        self._touching = touching[kept]
        shares = np.array([-gives[0][kept], gives[1][kept]])
        self._is_heaped = magnitude(gather(offset, kept)) < (1 - HEAPED) * self._touching
        self._shares = shares / (shares[1] - shares[0])
        # Two agents on one spot have no line between them, so their numbers choose one.
        angle = (self._ends[0] + 2 * self._ends[1]).astype(np.float32) * np.float32(_GOLDEN_ANGLE)
        self._tie_break = np.zeros((population.axes, len(kept)), np.float32)
        self._tie_break[:2] = 1e-5 * self._touching * np.array([np.cos(angle), np.sin(angle)])

    def part(self, dt: float) -> None:
        """Push overlapping bodies apart, for one step of `dt` seconds."""
        population, position = self._population, self._population.position[: self._population.axes]
        if not len(self._touching):
            return
        # A flier that was shoved as hard as a walker would be seen to skid.
        rounds, most = (1, 1.5 * dt) if population.flies else (ROUNDS, 3 * dt)
        tolerated: Floats | float = 0
        for number in range(rounds):
            apart = gather(position, self._ends[1]) - gather(position, self._ends[0])
            overlap = 1 - magnitude(apart) / self._touching
            if not number:
                self._is_heaped &= overlap > HEAPED
            heaped = 0 if number else np.count_nonzero(self._is_heaped)
            if heaped:
                # A pile of agents should separate over several frames, and not burst.
                tolerated = np.where(self._is_heaped, overlap - most, 0)
            overlap -= tolerated
            if overlap.max() < 2 * SLACK:
                return
            (deep,) = (overlap > SLACK).nonzero()
            depth = np.minimum(overlap[deep], most) * self._touching[deep]
            push = direction(gather(apart, deep) + gather(self._tie_break, deep)) * depth
            movers, shares = gather(self._ends, deep).ravel(), gather(self._shares, deep)
            for axis, along in zip(position, push, strict=True):
                np.add.at(axis, movers, (shares * along).ravel())
            if heaped > len(population):
                return  # Each has been pushed by several, which is fast enough.


class Walls:
    """The agents of a flock that may reach an obstacle or their bounds within `seconds`."""

    def __init__(self, agents: Agents, seconds: float) -> None:
        flock, self._agents = agents.flock, agents
        reach = 2 * seconds * float(max(agents.speed.max(), agents.wanted_speed.max()))
        reach += 2 * float(agents.radius.max())
        self._half = flock.half_size[: len(agents.position), None].astype(np.float32)
        self._is_bounded = bool(
            (np.abs(boundary_rules.in_bounds(agents)) + reach > self._half).any()
        )
        is_free = flock.land.has_room(
            agents.position, agents.radius + reach, agents.population.frame
        )
        self._near = np.flatnonzero(~is_free)

    def brace(self) -> None:
        """Make agents that stand against a wall hard to push, so that those pressing on them give
        way.
        """
        agents, near = self._agents, self._near
        is_free = agents.flock.land.has_room(
            gather(agents.position, near), 1.3 * agents.radius[near], agents.population.frame
        )
        agents.population.give[agents.own][near[~is_free]] = 0.03

    def keep_out(self, before: Floats) -> None:
        """Move agents back inside their bounds and out of obstacles.

        `before` is their last position.
        """
        agents, near = self._agents, self._near
        if self._is_bounded:
            inside = boundary_rules.in_bounds(agents)
            back = np.minimum(np.maximum(inside, -self._half), self._half) - inside
            agents.position += boundary_rules.from_bounds(agents, back)
        if len(near) and (clearance := agents.flock.land.clearance):
            places, radius = gather(agents.position, near), agents.radius[near]
            room, slope = clearance.with_slope(places)
            places += direction(slope) * np.clip(radius - room, 0, radius / 2)
            # One that is wedged, or was shoved too far, stays where it was.
            was = gather(before, near)
            wedged = clearance.at(places) < np.minimum(0.7 * radius, clearance.at(was))
            crossed = dot(slope, places - was) < -radius
            agents.position[:, near] = np.where(wedged | crossed, was, places)
