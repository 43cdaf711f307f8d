"""Keeps a route up to date as its destination moves and as jams form on it.

All shortest paths touch the same corner, so a large crowd would queue there beside open ground.
Ground on which agents are held up costs more (Treuille et al. 2006), and so the stream widens.
"""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Bools, Floats, length
from .flow_field import Route
from .grid import Field, blurred
from .moving_obstacles import MovingObstacle

REROUTE = 1.0
"""Seconds between two routes to a place that moves."""
REVIEW = 2.0
"""Seconds between two checks for jams."""
JAM, JAM_SHARE = 40, 0.03
"""How many agents must be held up to count as a jam, and what share of their crowd."""
_DELAY = 8
"""What ground that is wholly covered by a jam adds to a cost of 1."""
_MEMORY = 0.6
"""The share of a jam's cost that stays after a check, or all would turn back once it eased."""
_BLUR = 8
"""In body radii."""
_BLOCKED = 200
"""The cost under a moving obstacle. It is finite, so that with no other way agents wait there."""


class Guide:
    """Holds one flock's route to one target, and recomputes it when needed."""

    def __init__(self, clearance: Field, radius: float) -> None:
        self._clearance, self._radius = clearance, radius
        self._route: Route | None = None
        self._routed = self._reviewed = 0.0
        self._delay: Floats = np.zeros(())
        self._blocked: Bools = np.zeros((), bool)
        self._checked = -np.inf

    def avoid(self, obstacles: Sequence[MovingObstacle], seconds: float, fps: float) -> None:
        """Add a cost to the ground that moving obstacles cover both now and at the next check."""
        if seconds - self._checked < REROUTE:
            return
        lattice, frames = self._clearance.lattice, (seconds * fps, (seconds + REROUTE) * fps)
        blocked = np.zeros(lattice.shape, bool)
        for each in obstacles:
            now, soon = (each.covers(lattice, round(frame), self._radius) for frame in frames)
            blocked |= now & soon
        if (blocked != self._blocked).any():
            self._route = None
        self._blocked, self._checked = blocked, seconds

    def route(self, place: Floats, seconds: float, position: Floats, held_up: Bools) -> Route:
        """The route to `place` (2,).

        `held_up` marks the agents (2, n) that cannot keep their speed.
        """
        is_stale = False
        if seconds - self._reviewed >= REVIEW:
            self._reviewed, is_stale = seconds, self._review(position, held_up)
        if self._route is None or is_stale or self._has_moved(place - self._route.place, seconds):
            delay = self._delay + _BLOCKED * self._blocked
            self._route = Route(self._clearance, self._radius, place, delay)
            self._routed = seconds
        return self._route

    def _review(self, position: Floats, held_up: Bools) -> bool:
        """Update the cost of jams. Returns whether the route must be recomputed."""
        self._delay = self._delay * _MEMORY
        if np.count_nonzero(held_up) >= max(JAM, JAM_SHARE * len(held_up)):
            cover = self._cover(position.compress(held_up, 1))
            self._delay = self._delay + (1 - _MEMORY) * _DELAY * cover
            return True
        if 0 < self._delay.max() < 0.3:
            self._delay = np.zeros(())
            return True
        return False

    def _has_moved(self, offset: Floats, seconds: float) -> bool:
        return seconds - self._routed >= REROUTE and bool(length(offset) > 4 * self._radius)

    def _cover(self, places: Floats) -> Floats:
        """For each node, the share of the ground around it that bodies at those places cover."""
        lattice = self._clearance.lattice
        cover = np.zeros(lattice.shape, np.float32)
        np.add.at(cover, lattice.nearest(places), np.pi * (self._radius / lattice.cell) ** 2)
        return blurred(cover, max(round(_BLUR * self._radius / lattice.cell), 1))
