"""Tells which bodies have come to rest, so that they neither creep nor cost any time."""

from math import ceil

import numpy as np

from ..math.arrays import Bools, Floats

CALM = 0.6
"""The seconds for which a body must have been still."""


def static(spin: Floats) -> Floats:
    """How much more a slow turn is resisted than a quick one. Things then stop, or truly go."""
    return 1 + 2 / (1 + (spin / 0.3) ** 2)


class Sleeping:
    def __init__(self, still: Floats, fps: float) -> None:
        """Each body may stray as far as `still`."""
        self._still = still
        self._history = np.full((ceil(CALM * fps) + 1, 3, len(still), 4), np.inf)
        self._frames = 0
        self.restless: Bools = np.ones(len(still), bool)

    def note(self, position: Floats, loose: Bools) -> None:
        """The bodies' points after a frame."""
        now = position.reshape(3, -1, 4)
        self._history[self._frames % len(self._history)] = now
        self._frames += 1
        self.restless = np.abs(self._history - now).max((0, 1)).max(1) > self._still
        self.stir(~loose)

    def stir(self, which: Bools) -> None:
        """Start their wait again."""
        self._history[(self._frames - 1) % len(self._history), :, which] = np.inf
        self.restless |= which
