"""Keeps a route up to date as its destination moves and as jams form on it.

All shortest paths touch the same corner, so a large crowd would queue there beside open ground.
Ground on which agents are held up costs more (Treuille et al. 2006), and so the stream widens.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length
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
_SIZE_STEP = 1.5
"""The ratio between the radii for which routes are planned."""


class Routes(NamedTuple):
    """A flock's routes to one place: one for each class of size, as not all fit the same gaps."""

    by_class: Sequence[Route]
    classes: Ints
    """(agents,)."""

    def reaches(self, position: Floats) -> Bools:
        return np.choose(self.classes, [route.reaches(position) for route in self.by_class])

    def way(self, position: Floats) -> Floats:
        """As `Route.way`, for the position (2, agents) of each agent."""
        first, *others = (route.way(position) for route in self.by_class)
        return np.choose(self.classes, [first, *others]) if others else first


class Guide:
    """Holds one flock's route to one target, and recomputes it when needed."""

    def __init__(self, clearance: Field, radius: float, radii: Floats) -> None:
        """`radius` is the usual one of the agents' `radii`."""
        self._clearance, self._radius = clearance, radius
        steps = np.rint(np.log(radii / radius) / np.log(_SIZE_STEP))
        steps, self._classes = np.unique(steps, return_inverse=True)
        # No route is wider than its widest agent needs.
        self._class_radii = [
            min(radius * _SIZE_STEP**step, float(radii[self._classes == number].max()))
            for number, step in enumerate(steps.tolist())
        ]
        self._routes: list[Route] = []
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
            self._routes = []
        self._blocked, self._checked = blocked, seconds

    def route(self, place: Floats, seconds: float, position: Floats, held_up: Bools) -> Routes:
        """The route to `place` (2,).

        `held_up` marks the agents (2, n) that cannot keep their speed.
        """
        is_stale = False
        if seconds - self._reviewed >= REVIEW:
            self._reviewed, is_stale = seconds, self._review(position, held_up)
        if not self._routes or is_stale or self._has_moved(place - self._routes[0].place, seconds):
            delay = self._delay + _BLOCKED * self._blocked
            self._routes = [
                Route(self._clearance, each, place, delay) for each in self._class_radii
            ]
            self._routed = seconds
        return Routes(self._routes, self._classes)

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
