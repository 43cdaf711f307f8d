"""The distance constraints of cloth, whose free particles all have the same mass.

The links of one colour share no particle, and are solved together. Positions are never scattered:
each colour gathers its links' ends from wherever they were last written, and corrects them in a
block of its own, after the blocks of the colours before it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import gather, magnitude, norm, scatter
from ..particles.constraints import colour
from ..particles.integrator import Points
from ..particles.simulation import REAL


class LinkSet(NamedTuple):
    """Links of one kind. The other fields are for all `pairs` (m, 2), or for each."""

    pairs: Ints
    frequency: Floats | float = np.inf
    """In radians a second. If it is finite, the link is a spring."""
    longest: Floats | float | None = None
    """If given, the link may shorten freely, and grow to this multiple of its rest length."""
    max_colours: int | None = None
    """Drops the later colours, which have few links and yet cost as many calls."""
    relaxation: float = 1
    """The multiple of each correction that is applied."""


class _Colour:
    """The links of one colour, and their block of the storage."""

    def __init__(
        self, links: LinkSet, chosen: Ints, is_free: Bools, places: Ints, storage: Floats
    ) -> None:
        """`storage` ends with the block. `places` (3, n) are the latest indices into it.

        Those of the free ends are moved to the block. Both ends of a link are corrected, so a pin
        is still read from where it was.
        """
        self._ends = ends = links.pairs[chosen].T
        frequency, longest = (
            np.broadcast_to(each, len(links.pairs))[chosen].astype(REAL)
            for each in (links.frequency, 1 if links.longest is None else links.longest)
        )
        self._compliance, self._longest = frequency**-2, longest
        self._may_shorten = links.longest is not None
        self._share = (links.relaxation / is_free[ends].sum(0).clip(1)).astype(REAL)

        self._earlier, block = np.split(storage, [len(storage) - 3 * ends.size])
        self._first, self._second = self._block = block.reshape(2, 3, -1)
        self._span = storage[: self._first.size].reshape(3, -1)
        self._span_axes = list(self._span)
        self._sources = np.stack([gather(places, each) for each in ends])
        targets = np.arange(len(self._earlier), len(storage)).reshape(2, 3, -1)
        for end, target in zip(ends, targets, strict=True):
            scatter(places, end[is_free[end]], target.compress(is_free[end], 1))

    def measure(self, shape: Floats) -> None:
        first, second = (gather(shape, each) for each in self._ends)
        self._lengths = (norm(second - first) * self._longest).astype(REAL)
        self._least_distance = self._lengths * (1 if self._may_shorten else 1e-6)
        self._gains: dict[float, tuple[Floats, Floats]] = {}

    def solve(self, dt: float) -> None:
        if dt not in self._gains:
            gain = self._share / (1 + self._compliance / dt**2)
            self._gains[dt] = gain, gain * self._lengths
        gain, scaled_lengths = self._gains[dt]
        self._earlier.take(self._sources, out=self._block, mode="wrap")
        span = np.subtract(self._second, self._first, out=self._span)
        excess = gain - scaled_lengths / np.maximum(magnitude(span), self._least_distance)
        for axis in self._span_axes:  # Quicker than broadcasting.
            axis *= excess
        self._first += span
        self._second -= span


class ClothLinks:
    """Solves sets of links in their order, a colour at a time."""

    def __init__(self, link_sets: Sequence[LinkSet], is_free: Bools) -> None:
        # The storage has room for one colour's spans, the positions at the start, and the blocks.
        size = 3 * len(is_free)
        self._storage = np.empty(2 * size + 3 * sum(each.pairs.size for each in link_sets), REAL)
        used = 2 * size
        self._start = self._storage[size:used].reshape(3, -1)
        self._places = np.arange(size, used).reshape(3, -1)
        self._colours: list[_Colour] = []
        for links in link_sets:
            colours = colour(links.pairs, len(is_free))
            for number in range(colours.max(initial=-1) + 1)[: links.max_colours]:
                chosen = np.flatnonzero(colours == number)
                used += 6 * len(chosen)
                storage = self._storage[:used]
                self._colours.append(_Colour(links, chosen, is_free, self._places, storage))

    def measure(self, shape: Floats) -> None:
        for each in self._colours:
            each.measure(shape)

    def __call__(self, particles: Points) -> None:
        self._start[:] = particles.position
        for each in self._colours:
            each.solve(particles.dt)
        particles.position = gather(self._storage, self._places)
