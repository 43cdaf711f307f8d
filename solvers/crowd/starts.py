"""Keeps the starting places of several flocks apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..math.arrays import Bools, Floats, Ints, inverted, transformed, unit
from . import spacing
from .model import Flock, Traffic


def separated(
    flocks: Sequence[Flock], may_move: Sequence[bool], traffic: Sequence[Traffic]
) -> list[Flock]:
    """The flocks, with each agent that would start inside another body moved to a free place.

    Flocks that may not move keep their places, and the others give way in their order.
    """
    result = list(flocks)
    taken = [(each.position[0].T, each.radii, each.flies) for each in traffic]
    for number in np.argsort(may_move, kind="stable").tolist():
        flock = flocks[number]
        to_world = np.eye(4) if flock.carrier is None else flock.carrier[0]
        others = [
            (transformed(inverted(to_world), places), radii)
            for places, radii, flies in taken
            if flies == flock.flies
        ]
        if may_move[number] and others:
            result[number] = replace(flock, position=_clear_of(flock, others))
        taken.append((transformed(to_world, result[number].position), flock.radii, flock.flies))
    return result


def _clear_of(flock: Flock, others: Sequence[tuple[Floats, Floats]]) -> Floats:
    """The flock's positions, clear of the `others`. Random places are tried, ever farther away."""
    axes, random = np.array([1, 1, flock.flies]), np.random.default_rng(0)
    places, radii = map(np.concatenate, zip((flock.position, flock.radii), *others, strict=True))

    def nearby(agents: Ints, number: int) -> tuple[Floats, Bools]:
        ways = unit(random.normal(size=(len(agents), 3)) * axes)
        reach = flock.radius * (1 + number + random.random((len(agents), 1)))
        tried = places[agents] + ways * reach
        if not flock.flies and flock.land.heights:
            tried[:, 2] = flock.land.heights.at(tried.T)
        in_bounds = (np.abs((tried - flock.centre) @ flock.axes.T) * axes <= flock.half_size).all(1)
        return tried, in_bounds & flock.land.has_room(tried.T, radii[agents])

    is_own = np.arange(len(radii)) < len(flock.yaw)
    stuck = is_own & spacing.overlapping(places, radii, 1.0 - is_own, flock.flies)
    return spacing.relocated(places, radii, stuck, flock.flies, nearby)[is_own]
