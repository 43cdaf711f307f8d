"""Finds the neighbours that each agent sees.

An agent sees the nearest body in each of eight directions, which hides those behind it. So the cost
does not grow with density, and no side is left unwatched.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..math.arrays import TINY, Bools, Floats, Ints
from ..math.columns import dot, gather, magnitude
from ..math.neighbours import (
    SECTORS,
    Pairs,
    close_pairs,
    concatenated,
    nearest_around,
    pairs_around,
)
from .agents import Agents, Population

CAP = 6
"""In a heap of bodies, how many others an agent considers in each run of grid cells."""
_LARGE = 1.5
"""Bodies over this many times the median radius are searched apart, so that cells stay small."""


class Survey:
    """One neighbour search of the whole population, which stays valid for `seconds`."""

    def __init__(self, population: Population, seconds: float) -> None:
        radius, position = population.radius, population.position[: population.axes]
        is_large = radius > _LARGE * population.usual_radius
        widest = 2 * float(radius.max(where=~is_large, initial=0))
        fastest = float(np.sqrt(dot(population.velocity, population.velocity).max()))
        # Fliers that pass too fast to be found in time touch for too short a time to be seen.
        travel = 0 if population.flies else 2 * fastest * seconds
        least = 1.3 * widest + travel
        reach = max(float(population.perception.max()), least)
        # The faster that walkers are, the larger the cells, and the more fit in one with no heap.
        cap = CAP if population.flies else round(CAP * max(least / widest, 2) ** 2)
        pairs = close_pairs(position, reach, least, cap)
        if population.is_mixed and not population.flies:
            pairs = _on_one_floor(population, pairs, widest)
        distance = apart = magnitude(pairs.offset)
        if is_large.any():
            pairs, apart = _with_large(population, pairs, is_large, max(least, 2 * widest), cap)
            distance = magnitude(pairs.offset)
        if (is_solid := population.is_solid) is not None:
            both = gather(is_solid, pairs.first) & gather(is_solid, pairs.second)
            pairs, distance, apart = pairs.only(both), distance[both], apart[both]
        self.pairs = pairs
        self.close = pairs.only(apart < max(least, 2 * widest))
        """The pairs that may touch before the next search."""
        heeded = (
            _sees(population, pairs.first, pairs.offset, distance, apart),
            _sees(population, pairs.second, -pairs.offset, distance, apart),
        )
        self.nearest = nearest_around(pairs, len(population), heeded)


def _with_large(
    population: Population, pairs: Pairs, is_large: Bools, reach: float, cap: int
) -> tuple[Pairs, Floats]:
    """The pairs with those of the large bodies searched afresh, and how far apart they are.

    That is their distance if both were shrunk to the usual radius: a giant is seen from afar.
    """
    radius, position = population.radius, population.position[: population.axes]
    large, widest = np.flatnonzero(is_large), 2 * float(radius.max())
    usual = population.usual_radius
    scale = widest / (2 * usual)
    most = round(2 * cap * scale**population.axes)
    found = pairs_around(gather(position, large), position, reach * scale, most)
    found = found._replace(first=large[found.first])
    found = found.only(~is_large[found.second] | (found.first < found.second))
    if population.is_mixed and not population.flies:
        found = _on_one_floor(population, found, widest)
    pairs = pairs.only(~(is_large[pairs.first] | is_large[pairs.second]))
    shrunk = magnitude(found.offset) * (2 * usual) / (radius[found.first] + radius[found.second])
    return concatenated([pairs, found]), np.append(magnitude(pairs.offset), shrunk)


def _on_one_floor(population: Population, pairs: Pairs, width: float) -> Pairs:
    rise = gather(population.position[2], pairs.first) - gather(
        population.position[2], pairs.second
    )
    return pairs.only(np.abs(rise) < 3 * width + 2 * magnitude(pairs.offset))


def _sees(
    population: Population, seer: Ints, offset: Floats, distance: Floats, apart: Floats
) -> Bools:
    whose = seer if population.is_mixed else seer[:1]
    ahead = dot(gather(population.heading, seer), offset)
    in_view = ahead >= gather(population.view_cosine, whose) * distance
    return in_view & (apart < gather(population.perception, whose))


class Sight:
    """What one flock sees. Arrays have an entry for each agent and each body that it sees."""

    def __init__(self, agents: Agents, survey: Survey) -> None:
        self._agents, self._population, self._survey = agents, agents.population, survey
        nearest = np.ascontiguousarray(survey.nearest[:, agents.own].T)
        found = np.flatnonzero(nearest != np.arange(agents.own.start, agents.own.stop)[:, None])
        self.seer, self.seen = found // SECTORS, gather(nearest.ravel(), found)
        """The agent's index in its flock, which ascends; and the body's in the population."""
        self.offset = self.of(self._population.position[: self._population.axes])
        self.offset -= self.own(agents.position)

    def own(self, values: NDArray[Any]) -> NDArray[Any]:
        """For per-agent `values` of the flock, those of the agents that see."""
        return gather(values, self.seer)

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """For per-body `values` of the whole population, those of the bodies seen."""
        return gather(values, self.seen)

    @cached_property
    def distance(self) -> Floats:
        return magnitude(self.offset)

    @cached_property
    def touching(self) -> Floats:
        """The distance at which the two bodies touch."""
        return self.own(self._agents.radius) + self.of(self._population.radius)

    @cached_property
    def deference(self) -> Floats:
        """How much an agent gives way to each body: 1 to its equal, and little to a small one."""
        return np.minimum(2 - 2 * self.own(self._agents.radius) / self.touching, 1.2) ** 2

    def total(self, vectors: Floats, weights: Floats) -> Floats:
        """(axes, agents): the weighted sum of the vectors over all that each agent sees."""
        sums = np.zeros((len(vectors), len(self._agents)), np.float32)
        for axis, row in zip(sums, (vectors * weights).astype(np.float32, copy=False), strict=True):
            np.add.at(axis, self.seer, row)
        return sums

    def any(self, marked: Bools) -> Bools:
        """Whether each agent sees a body that is marked."""
        found = np.zeros(len(self._agents), bool)
        found[self.seer.compress(marked)] = True
        return found

    @cached_property
    def _shares(self) -> Floats:
        own = self._agents.own
        is_mate = ((self.seen >= own.start) & (self.seen < own.stop)).astype(np.float32)
        return is_mate / (self.own(self.total(is_mate[None], is_mate)[0]) + np.float32(TINY))

    def mean(self, vectors: Floats) -> Floats:
        """The mean of the vectors over the seen agents of the same flock."""
        return self.total(vectors, self._shares)

    def is_alone(self) -> Bools:
        """Whether no flock-mate is near, in sight or not."""
        pairs, group = self._survey.pairs, self._population.group
        if self._population.is_mixed:
            pairs = pairs.only(gather(group, pairs.first) == gather(group, pairs.second))
        alone = np.ones(len(group), bool)
        alone[pairs.first] = alone[pairs.second] = False
        return alone[self._agents.own]
