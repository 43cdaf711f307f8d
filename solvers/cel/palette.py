"""Colour quantisation: reduces a texture to a few flat colours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Floats, Ints, sum_by

LEVELS = 32
"""Histogram bins per channel. They are even in the square root, which is roughly perceptual."""
LIKENESS = 0.11
"""Colours whose square roots are closer than this are merged."""
MAX_COLOURS = 40
MIN_SAMPLES = 3
"""A bin with fewer samples gets no colour of its own."""


def _cells(colours: Floats) -> Ints:
    """The histogram bin of each colour (3, n)."""
    red, green, blue = (np.sqrt(colours.clip(0, 1)) * (LEVELS - 1) + 0.5).astype(np.int32)
    return (red * LEVELS + green) * LEVELS + blue


@dataclass(frozen=True)
class Palette:
    """The flat colours that a texture is reduced to."""

    colours: Floats
    """(colours, 3), linear."""

    @classmethod
    def of(cls, samples: Floats, most: int = MAX_COLOURS) -> "Palette":
        """Pick the commonest colour of the samples (3, n), then the commonest unlike it, and so on.

        Unlike averaging, this keeps flat colours exact, and gives a small iris a colour of its own.
        """
        _, cell, counts = np.unique(_cells(samples), return_inverse=True, return_counts=True)
        means = sum_by(cell, samples.T, len(counts)).clip(0) / counts[:, None]
        roots = np.sqrt(means)
        chosen: list[int] = []
        while len(chosen) < most and (not chosen or counts.max() >= MIN_SAMPLES):
            chosen.append(int(counts.argmax()))
            counts[np.linalg.norm(roots - roots[chosen[-1]], axis=1) < LIKENESS] = 0
        return cls(means[chosen])

    @cached_property
    def _nearest(self) -> Ints:
        cells = np.indices((LEVELS,) * 3).reshape(3, -1) / (LEVELS - 1)
        roots = np.sqrt(self.colours)
        return ((roots**2).sum(1) - 2 * cells.T @ roots.T).argmin(1)

    def examples(self, samples: Floats) -> Ints:
        """For each of the palette's colours, the number of the nearest of the samples (3, n)."""
        return ((samples**2).sum(0) - 2 * self.colours @ samples).argmin(1)

    def nearest(self, colours: Floats) -> Ints:
        """The index of the nearest palette colour to each of `colours` (3, n)."""
        return self._nearest[_cells(colours)]
