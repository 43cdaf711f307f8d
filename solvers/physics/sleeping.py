"""Detects bodies that have come to rest, so that they neither creep nor cost any time."""

from math import ceil

import numpy as np

from ..math.arrays import Bools, Floats

SLEEP_DELAY = 0.6
"""The seconds for which a body must stay still before it may sleep."""


def stiction(angular_speed: Floats) -> Floats:
    """A factor for friction torque: 3 at rest, falling to 1 in quick rotation.

    Like static friction, it makes bodies either stop or clearly move.
    """
    return 1 + 2 / (1 + (angular_speed / 0.3) ** 2)


class Sleeping:
    """Tracks which bodies have moved farther than their `sleep_distance` within `SLEEP_DELAY`."""

    def __init__(self, sleep_distance: Floats, fps: float) -> None:
        self._sleep_distance = sleep_distance
        self._history = np.full((ceil(SLEEP_DELAY * fps) + 1, 3, len(sleep_distance), 4), np.inf)
        self._frames = 0
        self.is_moving: Bools = np.ones(len(sleep_distance), bool)

    def record(self, position: Floats, is_released: Bools) -> None:
        """Record the positions (3, 4 × bodies) of the bodies' particles after a frame."""
        now = position.reshape(3, -1, 4)
        self._history[self._frames % len(self._history)] = now
        self._frames += 1
        self.is_moving = np.abs(self._history - now).max((0, 1)).max(1) > self._sleep_distance
        self.wake(~is_released)

    def wake(self, which: Bools) -> None:
        """Mark the bodies `which` as moving, and restart their delay."""
        self._history[(self._frames - 1) % len(self._history), :, which] = np.inf
        self.is_moving |= which
