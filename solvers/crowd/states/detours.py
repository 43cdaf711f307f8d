"""Takes walkers round the fallen, and a charging army round those of it that have stopped.

An agent tries a fan of directions, and takes the one that goes farthest its way.
"""

import numpy as np

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import clamp, dot, gather, scatter
from ...math.nearest import NONE
from ..agents import Agents, direction, to_the_right
from ..perception import Sight
from .combat import Combat
from .fallen import SEEN, Fallen

_ANGLES = np.radians([0, 20, -20, 42, -42, 65, -65, 90, -90, 115, -115], dtype=np.float32)[:, None]
_SIDEWAYS = np.radians(70)
"""The most that an agent turns off its way for those who stand, as it is no worse off behind."""
_SAMPLES = np.array([1, 2, 3.3, 5], np.float32)
"""In body radii: where a direction is tested against the fallen. The last is as far as it looks."""
_CLEAR = 0.9
"""In body radii: how far an agent's middle keeps from the fallen."""
_ELBOW_ROOM = 2.3
"""The distance that those who wait keep, against that at which they touch."""
_FIGHTING_ROOM = 1.25
"""Likewise, that at which one on its way to a fight passes another fight."""
_HEADWAY = 0.35
_PATIENCE = 0.9
"""Seconds for which the fallen bar an agent's way before it comes a radius nearer to them. So it
first squeezes past, and in the end steps over.
"""


class Detours:
    def __init__(self, agents: Agents, fallen: Fallen, combat: Combat) -> None:
        self._agents, self._fallen, self._combat = agents, fallen, combat
        self._radius = agents.population.radius[agents.own]
        self._barred: Floats = np.zeros(len(agents), np.float32)
        self._touching: Ints = np.zeros(0, int)

    def steer(
        self, sight: Sight, charges: Bools, desired: Floats, speed: Floats, seconds: float
    ) -> None:
        """Change the desired directions (2, agents) and the speeds, in place."""
        agents = self._agents
        room, moves = self._step_off(desired, speed, seconds), speed > 0
        in_the_way = self._standing(sight) & sight.own(moves & charges)
        is_near = room < (SEEN - 1) * self._radius
        who = np.flatnonzero((moves & is_near) | sight.any(in_the_way))
        hemmed_in = self._combat.hemmed_in[agents.own]
        was_hemmed_in = hemmed_in[who]
        hemmed_in[:] = np.maximum(hemmed_in - seconds, 0) * (speed == 0)
        if not len(who):
            return

        ahead, radius = direction(gather(desired, who)), self._radius[who]
        ways = ahead[:, None] * np.cos(_ANGLES) + to_the_right(ahead)[:, None] * np.sin(_ANGLES)
        horizon = _SAMPLES[-1] * radius
        free = np.minimum(self._past_bodies(sight, who, ways, in_the_way), horizon)
        hemmed_in[who] = (was_hemmed_in + seconds) * (free[:5].max(0) < radius)
        is_barred = np.zeros(len(who), bool)
        if len(near := np.flatnonzero(is_near[who])):
            clear = self._past_the_fallen(who[near], ways[..., near], room[who[near]])
            is_barred[near] = clear[0] < free[0, near]
            free[:, near] = np.minimum(free[:, near], clear)
        is_keen = is_barred | self._combat.is_bound[agents.own][who]
        free *= (np.abs(_ANGLES) < _SIDEWAYS) | is_keen

        is_still = agents.wanted_speed[who] == 0
        onward = dot(ways, gather(agents.heading, who)[:, None]) * ~is_still
        best = (free * (1 + 0.6 * np.cos(_ANGLES) + 0.45 * onward)).argmax(0), np.arange(len(who))
        way, free = ways[:, best[0], best[1]], free[best]
        is_open = free > radius * np.where(is_still & ~is_keen, 3, 0.7)
        desired[:, who] = np.where(is_open, way, ahead)
        most = np.where(free < horizon, free / _HEADWAY, np.inf)
        speed[who] = np.minimum(speed[who], most) * is_open
        progress = dot(gather(agents.velocity, who), ahead) / agents.flock.walking_speed
        self._barred[who] += seconds * is_barred * (progress < 0.5) * 1.5

    def _standing(self, sight: Sight) -> Bools:
        """Which of the bodies in sight have stopped, but for an agent's own opponent."""
        agents, combat, velocity = self._agents, self._combat, self._agents.population.velocity
        is_slow = dot(velocity, velocity) < (0.3 * agents.flock.walking_speed) ** 2
        opponent = np.where(combat.is_paired, combat.enemy, NONE)[agents.own]
        return sight.of(is_slow) & (sight.seen != sight.own(opponent))

    def _clear(self, who: Ints) -> Floats:
        """How far those agents keep from the fallen."""
        return (_CLEAR - self._barred[who] / _PATIENCE) * self._radius[who]

    def _step_off(self, desired: Floats, speed: Floats, seconds: float) -> Floats:
        """Send off those that wait where one has fallen. Returns everyone's room from them."""
        agents, clearance = self._agents, self._fallen.clearance
        if clearance is None:
            return np.full(len(agents), np.inf)
        room = self._fallen.room(agents.position)
        self._barred = (self._barred - 0.5 * seconds * (room > 0)) * (speed > 0)
        np.clip(self._barred, 0, 2.5 * _PATIENCE, out=self._barred)
        may_move = agents.population.give[agents.own] > 0
        self._touching = np.flatnonzero((room < 3.2 * self._radius) & may_move)
        is_idle = (speed == 0) & (agents.cruise > 0) & ~self._combat.is_paired[agents.own]
        who = np.flatnonzero((room < 0.3 * self._radius) & is_idle)
        desired[:, who] = clearance.with_slope(gather(agents.position, who))[1]
        speed[who] = agents.flock.walking_speed
        return room

    def _past_bodies(self, sight: Sight, who: Ints, ways: Floats, in_the_way: Bools) -> Floats:
        """(ways, agents): how far each can go before it comes to one of those bodies."""
        free = np.full(ways.shape[1:], np.inf, np.float32)
        some = np.flatnonzero(in_the_way)
        seer, seen, offset = sight.seer[some], sight.seen[some], gather(sight.offset, some)
        passing = np.where(self._combat.is_paired[seen], np.float32(_FIGHTING_ROOM), 1)
        is_bound = self._combat.is_bound[self._agents.own][seer]
        width = sight.touching[some] * np.where(is_bound, passing, _ELBOW_ROOM)
        column = who.searchsorted(seer)
        along = dot(gather(ways, column), offset[:, None])
        depth = along * along + (width**2 - sight.distance[some] ** 2)
        way, hit = ((depth > 0) & (along > 0)).nonzero()
        ends = along[way, hit] - np.sqrt(depth[way, hit])
        np.minimum.at(free.reshape(-1), way * len(who) + column[hit], ends.astype(np.float32))
        return np.maximum(free, 0)

    def _past_the_fallen(self, who: Ints, ways: Floats, room: Floats) -> Floats:
        radius = self._radius[who]
        lengths = (_SAMPLES[:, None] * radius)[:, None]
        places = gather(self._agents.position, who)[:, None, None] + ways[:, None] * lengths
        is_blocked = self._fallen.room(places) < np.minimum(self._clear(who), room)
        return np.where(is_blocked, lengths - radius, np.inf).min(0)

    def keep_off(self, dt: float) -> None:
        """Push those that have come too near the fallen away from them."""
        agents, who = self._agents, self._touching
        if len(who) and (clearance := self._fallen.clearance):
            room, slope = clearance.with_slope(places := gather(agents.position, who))
            most = (agents.flock.walking_speed + agents.speed[who]) * dt
            push = clamp(self._clear(who) - 0.1 * self._radius[who] - room, 0, most)
            scatter(agents.position, who, places + direction(slope) * push)
