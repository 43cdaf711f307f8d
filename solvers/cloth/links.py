"""The distance constraints of cloth, whose free particles all have the same mass.

The links of one colour share no particle, and are solved together. Each colour has its own copy of
the positions, with its links' two ends in two blocks. One gather leads from a colour's copy to the
next, and the arithmetic is done once for each link.
"""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import ONE, gather, norm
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
    """Drops the later colours, which have few links and yet cost a gather each."""


class _Colour:
    """The links of one colour, and their copy of the positions."""

    def __init__(
        self, links: LinkSet, chosen: Ints, is_free: Bools, places: Ints, storage: Floats
    ) -> None:
        """`places` (3, n) says where the positions are in the copy before, and is updated."""
        self._ends = ends = links.pairs[chosen].T
        frequency, longest = (
            np.broadcast_to(each, len(links.pairs))[chosen].astype(REAL)
            for each in (links.frequency, 1 if links.longest is None else links.longest)
        )
        self._compliance, self._longest = frequency**-2, longest
        self._may_shorten = links.longest is not None
        self._share = (1 / is_free[ends].sum(0).clip(1)).astype(REAL)
        self._gains: dict[float, Floats] = {}

        # Both ends move, but a pin is also among the others, and is read from there.
        is_other = np.ones(len(is_free), bool)
        is_other[ends[is_free[ends]]] = False
        blocks = *ends, np.flatnonzero(is_other)
        self._sources = np.concatenate([places[:, block].ravel() for block in blocks])
        self._copy = storage[: len(self._sources)]
        self._first, self._second = self._copy[: 3 * ends.size].reshape(2, 3, -1)
        for number, block in enumerate(blocks):
            places[:, block] = 3 * len(chosen) * number + np.arange(3 * len(block)).reshape(3, -1)

    def measure(self, shape: Floats) -> None:
        first, second = (gather(shape, each) for each in self._ends)
        self._lengths = (norm(second - first) * self._longest).astype(REAL)

    def solve(self, before: Floats, dt: float) -> Floats:
        """Fill this colour's copy from the one `before`, correct it, and return it."""
        if dt not in self._gains:
            self._gains[dt] = self._share / (1 + self._compliance / dt**2)
        before.take(self._sources, out=self._copy, mode="wrap")
        span = self._second - self._first
        distance = norm(span)
        if self._may_shorten:
            distance = np.maximum(distance, self._lengths)
        span *= self._gains[dt] * (ONE - self._lengths / distance)
        self._first += span
        self._second -= span
        return self._copy


class ClothLinks:
    """Solves sets of links in their order, a colour at a time."""

    def __init__(self, link_sets: Sequence[LinkSet], is_free: Bools) -> None:
        self._places = np.arange(3 * len(is_free)).reshape(3, -1)
        self._colours: list[_Colour] = []
        # The copies take turns in two arrays, which stay in the processor's cache.
        storage = cycle(np.empty((2, 2 * self._places.size), REAL))
        for links in link_sets:
            colours = colour(links.pairs, len(is_free))
            for number in range(colours.max(initial=-1) + 1)[: links.max_colours]:
                chosen = np.flatnonzero(colours == number)
                self._colours.append(_Colour(links, chosen, is_free, self._places, next(storage)))

    def measure(self, shape: Floats) -> None:
        for each in self._colours:
            each.measure(shape)

    def __call__(self, particles: Points) -> None:
        positions: Floats = particles.position.astype(REAL, copy=False).ravel()
        for each in self._colours:
            positions = each.solve(positions, particles.dt)
        particles.position = gather(positions, self._places)
