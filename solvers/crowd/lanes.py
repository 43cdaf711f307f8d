"""Two dense crowds that are to pass through each other sort themselves into lanes beforehand.

Sidestepping alone finds lanes only while there is room to step into, and past that the fronts
lock. The lanes lie along the crowds' relative motion and drift with their common motion, as the
stripes of real crossing crowds do.
"""

from itertools import combinations

import numpy as np

from ..math.arrays import Floats
from ..math.columns import dot, magnitude
from .agents import Agents, Population, direction, to_the_right
from .target_rules import gathering

WIDTH = 6
"""A lane's width, in bodies."""
NOTICE = 30
"""How many bodies ahead of the other crowd's front an agent starts for its lane."""
FEWEST = 30
"""The fewest moving agents for which a crowd gets lanes."""
CROWDED = 0.25
"""The share of the ground that the two crowds must cover together to need lanes."""
_PULL = 4
_FREE, _EDGE = 0.15, 0.12
"""As fractions of two lanes: an agent's free offset from its lane's middle, and the ramp after it.
"""


_Ways = tuple[Floats, Floats]
"""The directions of two crowds, each (2, 1)."""


class Lanes:
    def __init__(self, population: Population) -> None:
        self._population = population
        self._crossings: dict[tuple[Agents, Agents], _Ways] = {}

    def update(self) -> None:
        """Set each flock's `into_lane`."""
        flocks = self._population.flocks
        if self._population.flies or len(flocks) < 2:
            return
        for agents in flocks:
            agents.into_lane[:] = 0
        ways = {agents: way for agents in flocks if (way := _way(agents)) is not None}
        before, self._crossings = self._crossings, {}
        for pair in combinations(ways, 2):
            now = ways[pair[0]], ways[pair[1]]
            # The lanes keep their direction, or they would sweep over those far from the middle.
            own = before.get(pair)
            if own is None or any(dot(*both)[0] < 0.9 for both in zip(own, now, strict=True)):
                if not _need_lanes(pair, now):
                    continue
                own = now
            if _steer(*pair, *own) | _steer(*pair[::-1], *own[::-1]):
                self._crossings[pair] = own


def _way(agents: Agents) -> Floats | None:
    """The crowd's mean direction, or None unless it moves as one."""
    going = ~agents.arrived & (agents.cruise > 0)
    if np.count_nonzero(going) < FEWEST:
        return None
    mean = agents.heading.compress(going, 1).mean(1, keepdims=True)
    return direction(mean) if magnitude(mean)[0] > 0.6 else None


def _need_lanes(pair: tuple[Agents, Agents], ways: _Ways) -> bool:
    """Whether the crowds cross densely. Not if they share a goal: they would stand in stripes."""
    if dot(*ways)[0] > 0.5 or sum(map(_cover, pair)) < CROWDED:
        return False
    first, second = pair
    if first.flock.goal is None or second.flock.goal is None:
        return True
    apart = first.place_of(first.flock.goal) - second.place_of(second.flock.goal)
    return bool(dot(apart, direction(ways[0] - ways[1]))[0] > gathering(first, len(first)))


def _cover(agents: Agents) -> float:
    """The share of its ground that the crowd covers, if it filled a box evenly."""
    area = 12 * np.sqrt(max(np.linalg.det(np.cov(agents.position)), 0))
    bodies = len(agents) * np.pi * agents.flock.radius**2
    return float(bodies / max(area, bodies))


def _steer(agents: Agents, others: Agents, way: Floats, their_way: Floats) -> bool:
    """Steer the agents into every second lane, from the one right of the middle.

    False if none meet.
    """
    body, axis = agents.flock.radius + others.flock.radius, direction(way - their_way)
    right, pair = to_the_right(axis), 2 * WIDTH * body
    middle = sum(each.position.mean(1, keepdims=True) for each in (agents, others)) / 2
    own, theirs = agents.position - middle, others.position.compress(~others.arrived, 1) - middle
    along, across = dot(own, axis), dot(own, right)
    front, side = dot(theirs, axis), dot(theirs, right)
    meets = (along > front.min() - NOTICE * body) & (along < front.max())
    meets &= (across > side.min() - pair / 2) & (across < side.max() + pair / 2)
    # A lane may lead into a wall.
    meets &= agents.flock.land.has_room(agents.position, 2 * body, agents.population.frame)
    off_middle = (across / pair + 0.25) % 1 - 0.5
    pull = -np.sign(off_middle) * np.clip((np.abs(off_middle) - _FREE) / _EDGE, 0, 1)
    agents.into_lane += _PULL * meets * pull * right
    return bool(meets.any())
