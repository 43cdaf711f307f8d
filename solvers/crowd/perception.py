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
from ..math.neighbours import Pairs, close_pairs, nearest_around
from .agents import Agents, Population

CAP = 6
"""In a heap of bodies, how many others an agent considers in each run of grid cells."""


class Survey:
    """One neighbour search of the whole population, which stays valid for `seconds`."""

    def __init__(self, population: Population, seconds: float) -> None:
        widest = max(agents.flock.radius for agents in population.flocks) + float(
            population.radius.max()
        )
        fastest = float(np.sqrt(dot(population.velocity, population.velocity).max()))
        # Fliers that pass too fast to be found in time touch for too short a time to be seen.
        least = 1.3 * widest + (0 if population.flies else 2 * fastest * seconds)
        reach = max(float(population.perception.max()), least)
        cap = CAP if population.flies else 4 * CAP
        pairs = close_pairs(population.position[: population.axes], reach, least, cap)
        if population.is_mixed and not population.flies:
            pairs = _on_one_floor(population, pairs, widest)
        distance = magnitude(pairs.offset)
        self.pairs = pairs
        self.close = pairs.only(distance < max(least, 2 * widest))
        """The pairs that may touch before the next search."""
        heeded = (
            _sees(population, pairs.first, pairs.offset, distance),
            _sees(population, pairs.second, -pairs.offset, distance),
        )
        self.nearest = nearest_around(pairs, len(population), heeded)


def _on_one_floor(population: Population, pairs: Pairs, width: float) -> Pairs:
    rise = gather(population.position[2], pairs.first) - gather(
        population.position[2], pairs.second
    )
    return pairs.only(np.abs(rise) < 3 * width + 2 * magnitude(pairs.offset))


def _sees(population: Population, seer: Ints, offset: Floats, distance: Floats) -> Bools:
    whose = seer if population.is_mixed else seer[:1]
    ahead = dot(gather(population.heading, seer), offset)
    in_view = ahead >= gather(population.view_cosine, whose) * distance
    return in_view & (distance < gather(population.perception, whose))


class Sight:
    """What one flock sees. Arrays are (8 directions, agents), or (axes, 8, agents)."""

    def __init__(self, agents: Agents, survey: Survey) -> None:
        self._agents, self._population, self._survey = agents, agents.population, survey
        self.seen = np.ascontiguousarray(survey.nearest[:, agents.own])
        self.is_someone = self.seen != np.arange(agents.own.start, agents.own.stop)
        self.offset = self.of(self._population.position[: self._population.axes])
        self.offset -= agents.position[:, None]

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """For per-body `values` of the whole population, those of the bodies seen."""
        return gather(values, self.seen)

    @cached_property
    def distance(self) -> Floats:
        return magnitude(self.offset)

    @cached_property
    def touching(self) -> Any:
        """The distance at which the two bodies touch; one number if it is so for all."""
        radius = np.float32(self._agents.flock.radius)
        return radius + (self.of(self._population.radius) if self._population.is_mixed else radius)

    @cached_property
    def is_mate(self) -> Bools:
        group = self._population.group
        if not self._population.is_mixed:
            return self.is_someone
        return self.is_someone & (self.of(group) == group[self._agents.own])

    @cached_property
    def _shares(self) -> Floats:
        mates = self.is_mate.astype(np.float32)
        return mates / (mates.sum(0) + np.float32(TINY))

    def mean(self, vectors: Floats) -> Floats:
        """The mean of the vectors over the seen agents of the same flock."""
        return total(vectors, self._shares)

    def is_alone(self) -> Bools:
        """Whether no flock-mate is near, in sight or not."""
        pairs, group = self._survey.pairs, self._population.group
        if self._population.is_mixed:
            pairs = pairs.only(gather(group, pairs.first) == gather(group, pairs.second))
        alone = np.ones(len(group), bool)
        alone[pairs.first] = alone[pairs.second] = False
        return alone[self._agents.own]


def total(vectors: Floats, weights: Floats) -> Floats:
    """The weighted sum over the eight directions."""
    return np.einsum("ikn,kn->in", vectors, weights)
