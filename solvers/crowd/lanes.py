"""Two dense crowds that are to pass through each other sort themselves into lanes beforehand.

Sidestepping alone finds lanes only while there is room to step into, and past that the fronts
lock. The lanes lie along the crowds' relative motion and drift with their common motion, as the
stripes of real crossing crowds do.
"""

from itertools import combinations

import numpy as np

from ..math.arrays import Floats
from ..math.columns import dot, magnitude
from .agents import SMALL, Agents, Population, direction, to_the_right
from .target_rules import gathering

WIDTH, WIDTH_SECONDS = 7, 1.15
"""A lane's width: so many bodies, or what the agents cover in that time, if that is more."""
NOTICE, NOTICE_SECONDS = 30, 3.0
"""How far ahead of the other crowd's front an agent starts for its lane, in the same way."""
FEWEST = 30
"""The fewest moving agents for which a crowd gets lanes."""
CROWDED = 0.25
"""The share of the ground that the two crowds must cover together to need lanes."""
ROOMY = 0.38
"""The share at which they pass at full speed. Denser crowds widen to it."""
_WIDENING = 2.2
"""In lanes: the most that a crowd's edge moves outward."""
_WIDENING_BY_DEPTH = 0.6
"""The same, as a part of the crowd's depth. A shallow crowd is through before a jam can form."""
_MARGIN = 1.6
"""In bodies: how much narrower than its lane a crowd's stream is."""
_PULL, _GAIN = 6, 18
"""The strongest steering, and the steering for each second that an agent is from its place."""
_HASTE = 1.4
"""The most by which an agent that slants into its lane speeds up, to keep up with its crowd."""
_LEAD = 0.3
"""Seconds by which an agent anticipates its own drift, so that it does not overshoot."""

_Ways = tuple[Floats, Floats]
"""The directions of two crowds, each (2, 1)."""


class Lanes:
    def __init__(self, population: Population) -> None:
        self._population = population
        self._crossings: dict[tuple[Agents, Agents], _Crossing] = {}

    def update(self) -> None:
        """Set each flock's `into_lane` and `haste`."""
        flocks = self._population.flocks
        if self._population.flies or len(flocks) < 2:
            return
        for agents in flocks:
            agents.into_lane[:], agents.haste[:] = 0, 1
        ways = {agents: way for agents in flocks if (way := _way(agents)) is not None}
        before, self._crossings = self._crossings, {}
        for pair in combinations(ways, 2):
            now = ways[pair[0]], ways[pair[1]]
            # The lanes keep their direction, or they would sweep over those far from the middle.
            crossing = before.get(pair)
            if crossing is None or not crossing.goes(now):
                if not _need_lanes(pair, now):
                    continue
                crossing = _Crossing(pair, now)
            if crossing.steer():
                self._crossings[pair] = crossing


class _Crossing:
    """Two crowds in alternate lanes.

    On the approach each agent makes for a place across its lane. The places keep the agents' order
    from left to right, so none cuts in front of another. Past the other front, any place will do.
    """

    def __init__(self, pair: tuple[Agents, Agents], ways: _Ways) -> None:
        self._pair, self._ways, self._axis = pair, ways, direction(ways[0] - ways[1])
        self._closing = sum(float(each.cruise.mean()) for each in pair)
        self._body = sum(each.flock.radius for each in pair)
        self._width = max(WIDTH * self._body, WIDTH_SECONDS * self._closing / 2)
        self._places = {each: np.full(len(each), np.nan) for each in pair}
        self._widening = {each: self._room_to_widen(each) for each in pair}

    def goes(self, ways: _Ways) -> bool:
        """Whether the crowds still go about the same ways."""
        return all(dot(*both)[0] >= 0.9 for both in zip(self._ways, ways, strict=True))

    def steer(self) -> bool:
        """Steer both crowds into their lanes. False if no agents meet."""
        first, second = self._pair
        return self._steer(first, second, self._axis) | self._steer(second, first, -self._axis)

    def _middle(self) -> Floats:
        return np.mean([each.position.mean(1, keepdims=True) for each in self._pair], 0)

    def _room_to_widen(self, agents: Agents) -> float:
        """By what part the crowd widens: none, if there is no room for that where the two meet."""
        right, offset = to_the_right(self._axis), agents.position - agents.position.mean(1)[:, None]
        across, depth = dot(offset, right), np.ptp(dot(offset, self._axis))
        head_on = max(-float(dot(*self._ways)[0]), 0) ** 2  # Or some would have to fall behind.
        outward = head_on * min(_WIDENING * self._width, _WIDENING_BY_DEPTH * depth)
        wanted = sum(map(_cover, self._pair)) / ROOMY - 1
        widening = float(np.clip(wanted, 0, outward / (np.abs(across).max() + self._body)))
        met = self._middle() + offset
        now, widened = (_share_free(agents, met + part * across * right) for part in (0, widening))
        return widening if widened > now - 0.02 else 0

    def _steer(self, agents: Agents, others: Agents, axis: Floats) -> bool:
        """Steer the agents into every second lane, from the one right of the middle."""
        right, middle = to_the_right(axis), self._middle()
        own, theirs = (
            agents.position - middle,
            others.position.compress(~others.arrived, 1) - middle,
        )
        along, across = dot(own, axis), dot(own, right)
        front, side = dot(theirs, axis), dot(theirs, right)
        ahead, beside = front.min() - along, (1 + _WIDENING) * self._width
        meets = ahead < max(NOTICE * self._body, NOTICE_SECONDS * self._closing)
        meets &= (
            (along < front.max()) & (across > side.min() - beside) & (across < side.max() + beside)
        )
        # A lane may lead into a wall.
        meets &= agents.flock.land.has_room(
            agents.position, 2 * self._body, agents.population.frame
        )

        places, half = self._places[agents], (self._width - _MARGIN * self._body) / 2
        widened = across + self._widening[agents] * (across - across.mean())
        lane = self._nearest_lane(widened)
        np.copyto(places, lane + (widened - lane) * half / self._width, where=np.isnan(places))
        soon = across + _LEAD * dot(agents.velocity - agents.velocity.mean(1)[:, None], right)
        lane = self._nearest_lane(across)
        np.copyto(places, lane + np.clip(soon - lane, -0.9 * half, 0.9 * half), where=ahead < 0)
        # A gentle curve loses less ground than a swerve, so each takes all the time that it has.
        gain = _GAIN / np.maximum(1.2 * ahead / self._closing, 1) / dot(self._ways[0], self._axis)
        pull = np.clip(gain * (places - soon) / (agents.cruise + SMALL), -_PULL, _PULL)
        agents.into_lane += meets * pull * right
        onward = dot(agents.heading, self._ways[self._pair.index(agents)])
        np.copyto(agents.haste, 1 / np.maximum(onward, 1 / _HASTE), where=meets)
        places[~meets] = np.nan
        return bool(meets.any())

    def _nearest_lane(self, across: Floats) -> Floats:
        return (2 * np.rint(across / (2 * self._width) - 0.25) + 0.5) * self._width


def _share_free(agents: Agents, places: Floats) -> float:
    """The share of the places (2, agents) that are in bounds and clear of obstacles."""
    flock = agents.flock
    inside = (
        np.abs(flock.axes[:2, :2] @ (places - flock.centre[:2, None])) < flock.half_size[:2, None]
    )
    is_free = flock.land.has_room(places, agents.radius, agents.population.frame)
    return float(np.mean(is_free & inside.all(0)))


def _way(agents: Agents) -> Floats | None:
    """The crowd's mean direction, or None unless it moves as one."""
    going = ~(agents.arrived | agents.has_own_course) & (agents.cruise > 0)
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
