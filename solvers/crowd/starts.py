"""Keeps the starting places of several flocks apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from mathutils.kdtree import KDTree

from ..math.arrays import Bools, Floats, inverted, transformed, unit
from ..math.neighbours import pairs_within
from .model import Flock, Traffic

_ROUNDS, _MIN_TRIES = 24, 2000
_TOUCH = 0.98
"""Bodies overlap when they are nearer than this part of their two radii."""


def separated(
    flocks: Sequence[Flock], may_move: Sequence[bool], traffic: Sequence[Traffic]
) -> list[Flock]:
    """The flocks, with each agent that would start inside another body moved to a free place.

    Flocks that may not move keep their places, and the others give way in their order.
    """
    result = list(flocks)
    taken = [(each.position[0].T, each.radius, each.flies) for each in traffic]
    for number in np.argsort(may_move, kind="stable").tolist():
        flock = flocks[number]
        to_world = np.eye(4) if flock.carrier is None else flock.carrier[0]
        others = [
            (transformed(inverted(to_world), places), radius)
            for places, radius, flies in taken
            if flies == flock.flies
        ]
        if may_move[number] and others:
            result[number] = replace(flock, position=_clear_of(flock, others))
        taken.append((transformed(to_world, result[number].position), flock.radius, flock.flies))
    return result


def _clear_of(flock: Flock, others: Sequence[tuple[Floats, float]]) -> Floats:
    """The flock's positions, clear of the `others`. Random places are tried, ever farther away."""
    axes, random = np.array([1, 1, flock.flies]), np.random.default_rng(0)
    position = flock.position.copy()
    bodies = [(_tree(places * axes), radius + flock.radius) for places, radius in others]
    stuck = np.flatnonzero(_overlapping(position * axes, bodies))
    for number in range(_ROUNDS):
        if not len(stuck):
            break
        agents = stuck.repeat(-(-_MIN_TRIES // len(stuck)))
        ways = unit(random.normal(size=(len(agents), 3)) * axes)
        reach = flock.radius * (1 + number + random.random((len(agents), 1)))
        tried = position[agents] + ways * reach
        if not flock.flies and flock.land.heights:
            tried[:, 2] = flock.land.heights.at(tried.T)
        settled = _tree(np.delete(position, stuck, 0) * axes), 2 * flock.radius
        is_free = ~_overlapping(tried * axes, [*bodies, settled])
        is_free &= flock.land.has_room(tried.T, flock.radius)
        is_free &= (np.abs((tried - flock.centre) @ flock.axes.T) * axes <= flock.half_size).all(1)
        agents, first = np.unique(agents[is_free], return_index=True)
        if len(agents):
            places = tried[is_free][first]
            crowded = np.maximum(*pairs_within(places * axes, 2 * flock.radius))
            agents, places = np.delete(agents, crowded), np.delete(places, crowded, 0)
            position[agents], stuck = places, np.setdiff1d(stuck, agents)
    return position


def _tree(places: Floats) -> KDTree:
    tree = KDTree(len(places))  # type: ignore[call-arg]
    for number, place in enumerate(places.tolist()):
        tree.insert(place, number)
    tree.balance()
    return tree


def _overlapping(places: Floats, bodies: Sequence[tuple[KDTree, float]]) -> Bools:
    """Which of the places overlap a body. Each tree comes with the distance at which they touch."""
    found = np.zeros(len(places), bool)
    for tree, touching in bodies:
        # An empty tree gives None, which becomes NaN.
        nearest = np.array([tree.find(place)[2] for place in places.tolist()], float)
        found |= nearest < _TOUCH * touching
    return found
