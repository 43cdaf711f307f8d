"""Takes the buzz out of simulated chains, which contacts and a jerky body put into them."""

import numpy as np

from ..math.arrays import Floats
from ..particles.cycles import Cycle

WIDTH = 0.022
"""The standard deviation of the Gaussian, in seconds. It halves 8 Hz, and keeps 96% of 2 Hz."""


def smoothed(
    positions: Floats, goal: Floats, rigidity: Floats, fps: float, cycle: Cycle | None
) -> Floats:
    """The particles' `positions` (frames, 3, n), low-pass filtered.

    `rigidity` (n,) is the share of the `goal`'s own quick motion that each is to follow: at 1 it is
    smooth against the body, and at 0 against the world.
    """
    reach, count = int(3 * WIDTH * fps) + 1, len(positions)
    kernel = np.exp(-((np.arange(-reach, reach + 1) / (WIDTH * fps)) ** 2) / 2)
    values = positions - rigidity * goal
    extended, lead = values, 0
    if cycle:
        frames, lead = cycle.padded(count, reach), reach
        laps = (np.arange(len(frames)) - lead - frames) // cycle.period
        extended = values[frames] + np.outer(laps, cycle.travel)[..., None] * (1 - rigidity)
    padded = np.pad(extended, ((reach, reach), (0, 0), (0, 0)), "reflect", reflect_type="odd")
    weights = enumerate(kernel / kernel.sum(), lead)
    change = sum(weight * padded[start : start + count] for start, weight in weights) - values
    return positions + (cycle.repeated(change) if cycle else change)
