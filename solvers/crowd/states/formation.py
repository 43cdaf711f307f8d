"""Ranks that keep their slots.

The middle of the front rank lays a path, with bends wide enough for the whole column. Each slot is
so far behind it along that path, and so far to the side. So the ranks wheel where the first did.
"""

from math import atan2, cos, inf, pi, sin

import numpy as np

from ...math.arrays import Floats, Ints
from ...math.columns import dot, gather, magnitude
from ..agents import Agents, direction, to_the_right
from ..congestion import Guide
from .movements import Course

_AHEAD = 0.6
"""Seconds: an agent makes for where its slot will be after this long."""
_WHEEL = 2.4
"""The tightest bend's radius, in half-widths of the column. The inner file then does not bunch."""
_OUTER = 1.15
"""How much faster than the crowd's speed the outer file goes, before the column slows for it."""
_FASTEST = 1.4


class Formation:
    def __init__(self, agents: Agents) -> None:
        self._agents, flock = agents, agents.flock
        total = agents.heading.sum(1, keepdims=True)
        ahead = direction(total if magnitude(total)[0] > 1e-3 else agents.heading[:, :1])
        right = to_the_right(ahead)
        along, across = dot(agents.position, ahead), dot(agents.position, right)
        front, middle = float(along.max()), float(across.min() + across.max()) / 2
        self._along, self._across = along - front, across - middle
        self._length, self._half_width = -float(self._along.min()), float(self._across.max())
        self._bend = max(_WHEEL * self._half_width, 4 * flock.radius)
        """The radius of the tightest bend."""

        head, heading = (front * ahead + middle * right)[:, 0], atan2(ahead[1, 0], ahead[0, 0])
        back = self._length + flock.radius
        self._path = [(-back, *head - back * ahead[:, 0], heading, 0.0), (0.0, *head, heading, 0.0)]
        """For each point: its distance along the path, X, Y, heading and curvature."""
        self._station = agents.trail.nearest(head[:, None]) if agents.trail else np.zeros(1)
        self._guide = None
        if clearance := flock.land.clearance:
            width = min(self._half_width + flock.radius, 0.9 * float(clearance.values.max()))
            self._guide = Guide(clearance, width, np.array([width]))
        self._covered, self._speed, self._time = 0.0, inf, agents.population.seconds
        self.has_halted = False

    def course(self, who: Ints) -> Course:
        agents, now = self._agents, self._agents.population.seconds
        cruise, elapsed = float(agents.cruise[who].mean()), min(now - self._time, _AHEAD)
        self._covered += self._speed * elapsed if elapsed else 0
        self._extend(self._covered + 2.5 * _AHEAD * cruise + agents.flock.radius)
        distance, x, y, heading, curvature = np.array(self._path).T
        sharpest = np.abs(curvature[distance > self._covered - self._length]).max(initial=0)
        left = max(distance[-1] - self._covered, 0)
        wanted = min(cruise * min(_OUTER / (1 + sharpest * self._half_width), 1), left / _AHEAD)
        self._speed, self._time = min(wanted, self._speed + elapsed * cruise), now
        self.has_halted = left < 0.3 * agents.flock.radius

        soon = self._covered + self._speed * _AHEAD + self._along[who]
        x, y, heading = (np.interp(soon, distance, each) for each in (x, y, heading))
        onward = np.array([np.cos(heading), np.sin(heading)], np.float32)
        slots = np.array([x, y], np.float32) + to_the_right(onward) * self._across[who]
        offset = slots - gather(agents.position, who)
        gap = magnitude(offset)
        # One that is at its slot, or a little past it, waits and does not turn back.
        is_there = (gap < 1.5 * agents.flock.radius) & (dot(offset, onward) < 0.5 * gap)
        is_there |= gap < 0.15 * agents.flock.radius
        speed = np.minimum(gap / _AHEAD, _FASTEST * max(cruise, agents.flock.walking_speed))
        return np.where(is_there, onward, direction(offset)), speed * ~is_there

    def _extend(self, until: float) -> None:
        """Lay more of the path by pure pursuit, unless it has come to its end."""
        step = self._agents.flock.radius
        while self._path[-1][0] < until:
            distance, x, y, heading, _ = self._path[-1]
            if (aim := self._aim(np.array([[x], [y]]), heading)) is None:
                return
            angle = (atan2(aim[1, 0], aim[0, 0]) - heading + pi) % (2 * pi) - pi
            turn = (
                2 * sin(np.clip(angle, -pi / 2, pi / 2)) / min(magnitude(aim)[0], 1.5 * self._bend)
            )
            curvature = float(np.clip(turn, -1 / self._bend, 1 / self._bend))
            midway = heading + curvature * step / 2
            place = x + step * cos(midway), y + step * sin(midway)
            self._path.append((distance + step, *place, heading + curvature * step, curvature))

    def _aim(self, head: Floats, heading: float) -> Floats | None:
        """The offset (2, 1) from the head of the path to what it makes for; None if it is there."""
        agents, flock = self._agents, self._agents.flock
        ahead = np.array([[cos(heading)], [sin(heading)]])
        if trail := agents.trail:
            self._station = trail.abreast(self._station, head)
            left = float(trail.left(self._station)[0])
            place, tangent = trail.at(self._station + self._bend / trail.spacing, 2)
            past_the_end = direction(tangent) * max(self._bend - left, 0)
            return place + past_the_end - head if left > flock.radius else None
        target = flock.leader if flock.goal is None else flock.goal
        if target is None:
            return ahead
        place = agents.place_of(target)
        offset = place - head
        if magnitude(offset)[0] < 3 * flock.radius:
            return None
        if self._guide:
            route = self._guide.route(
                place[:, 0], agents.population.seconds, head, np.zeros(1, bool)
            )
            way = route.way(head + ahead * self._bend / 2) + 0.2 * route.way(head)
            return direction(way + 0.01 * direction(offset)) * magnitude(offset)
        # It would circle a goal that is inside its tightest bend for ever.
        is_inside = dot(offset, offset) < 1.8 * self._bend * np.abs(
            dot(offset, to_the_right(ahead))
        )
        return ahead if is_inside[0] else offset
