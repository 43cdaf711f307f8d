"""The random values that make agents differ. They depend only on the seed and each agent's id."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints

_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Variation:
    """Each array is (..., agents), from 0 to 1 unless it says otherwise."""

    randoms: Floats
    phase: Floats
    tempo: Floats
    """About 1."""
    size: Floats
    """From -1 to 1, like build and tint."""
    build: Floats
    tint: Floats
    delay: Floats
    willingness: Floats
    character_draw: Floats
    """Chooses the character. It is evenly spread, so that even a few agents have the right mix."""

    @classmethod
    def of(cls, seed: int, numbers: Ints) -> "Variation":
        random = np.random.default_rng([seed, 1])
        start = random.random()
        table = random.random((numbers.max(initial=0) + 1, 12), np.float32)
        table[0, 6:10] = 0.5  # A crowd of one is the character as it is.
        own = np.ascontiguousarray(table[numbers].T)
        return cls(
            randoms=own[:4],
            phase=own[4],
            tempo=0.9 + 0.2 * own[5],
            size=2 * own[6] - 1,
            build=2 * own[7] - 1,
            tint=2 * own[8:10] - 1,
            delay=own[10],
            willingness=own[11],
            character_draw=(start + _GOLDEN * numbers) % 1,
        )

    def scales(self, size_variety: float, build_variety: float) -> tuple[Floats, Floats]:
        """What each agent's width and height are multiplied by."""
        height = 1 + 0.5 * size_variety * self.size
        return height * (1 + 0.5 * build_variety * self.build), height

    def characters(self, shares: Floats) -> Ints:
        """Which character each agent is, when they have these shares of the crowd."""
        return np.searchsorted(shares.cumsum()[:-1] / shares.sum(), self.character_draw, "right")
