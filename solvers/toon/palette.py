"""A few flat colours that stand for a texture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, sum_by

LEVELS = 32
"""Steps of each channel, even in its square root as the eye roughly is."""
LIKENESS = 0.11
"""Colours nearer than this, in those roots, are painted as one."""
MOST_COLOURS = 40
FEWEST_SAMPLES = 3


def _cells(colours: Floats) -> Ints:
    red, green, blue = (np.sqrt(colours.clip(0, 1)) * (LEVELS - 1) + 0.5).astype(np.int32)
    return (red * LEVELS + green) * LEVELS + blue


@dataclass(frozen=True)
class Palette:
    colours: Floats
    """(colours, 3), linear."""

    @classmethod
    def of(cls, samples: Floats) -> "Palette":
        """The commonest of the samples (3, n), then the commonest unlike it, and so on.

        Unlike an average, this keeps flat paint exact, and gives a small iris a colour of its own.
        """
        _, cell, counts = np.unique(_cells(samples), return_inverse=True, return_counts=True)
        means = sum_by(cell, samples.T, len(counts)).clip(0) / counts[:, None]
        roots = np.sqrt(means)
        chosen: list[int] = []
        while len(chosen) < MOST_COLOURS and (not chosen or counts.max() >= FEWEST_SAMPLES):
            chosen.append(int(counts.argmax()))
            counts[np.linalg.norm(roots - roots[chosen[-1]], axis=1) < LIKENESS] = 0
        return cls(means[chosen])

    @cached_property
    def _nearest(self) -> Ints:
        cells, roots = (
            np.indices((LEVELS,) * 3).reshape(3, -1) / (LEVELS - 1),
            np.sqrt(self.colours),
        )
        return ((roots**2).sum(1) - 2 * cells.T @ roots.T).argmin(1)

    def examples(self, samples: Floats) -> Ints:
        """For each of the palette's colours, the number of the nearest of the samples (3, n)."""
        return ((samples**2).sum(0) - 2 * self.colours @ samples).argmin(1)

    def nearest(self, colours: Floats) -> Ints:
        """The number of the palette's colour for each of (3, n)."""
        return self._nearest[_cells(colours)]
