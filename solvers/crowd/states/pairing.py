"""Matches free enemies, and finds each pair a place to fight.

Pairs that simply met halfway would all fight on one line, and the fallen would soon wall the armies
off from each other. So a pair takes the clearest of some places between them, and the front is a
band.
"""

from typing import NamedTuple

import numpy as np

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import magnitude
from ...math.nearest import NONE
from ...math.neighbours import pairs_around, pairs_within
from ..agents import direction, to_the_right
from ..terrain_map import Land
from .fallen import Fallen

OPEN = 0.95
"""The room from which a place counts as open ground."""
_TRIES = 6
_ARMIES = 10, 40, 300
"""The sizes of the smaller army at which the next two have their values."""
_APART = 2.2, 2.2, 2.9
"""In reaches: the least distance between the middles of two fights. In a battle many must pass."""
_FUSSY = 1.5, 6, 8
"""Seconds without an opponent after which an agent will fight among the fallen."""
_CLEAR = 0.8
"""In reaches: how far from the fallen a pair likes to be."""
_CRAMPED = 0.1
"""The room on top of the fallen, or against an obstacle."""


class Ground(NamedTuple):
    taken: Floats
    """(2, n): the middles of the fights that there are."""
    fallen: Fallen
    land: Land
    army: int
    """How many still stand against the largest side."""

    def by_size(self, values: tuple[float, ...]) -> float:
        return float(np.interp(self.army, _ARMIES, values))

    def room(self, points: Floats, reach: float) -> Floats:
        """How well each of the places (2, n) would do for a fight, from 0 to 1."""
        room = np.maximum(self.land.has_room(points, reach), _CRAMPED)
        if self.fallen.clearance:
            clear = 0.5 + 0.5 * self.fallen.room(points) / (_CLEAR * reach)
            room = np.clip(clear, _CRAMPED, room)
        if self.taken.size and points.size:
            room[pairs_around(self.taken, points, self.by_size(_APART) * reach).second] = 0
        return room


def matched(ends: Ints, distance: Floats) -> Ints:
    """Of the possible pairs (2, n), the nearest that have no agent in common."""
    ends, made = ends[:, distance.argsort(kind="stable")], [ends[:, :0]]
    while ends.size:
        rank, best = np.arange(ends.shape[1]), np.full(ends.max() + 1, ends.shape[1])
        np.minimum.at(best, ends.ravel(), np.tile(rank, 2))
        made.append(ends[:, (best[ends] == rank).all(0)])
        best[made[-1]] = NONE
        ends = ends[:, (best[ends] != NONE).all(0)]
    return np.hstack(made)


def places(
    start: Floats,
    end: Floats,
    reach: Floats,
    waited: Floats,
    ground: Ground,
    random: np.random.Generator,
) -> tuple[Floats, Bools]:
    """Where the pairs that stand at `start` and `end` (2, n) are to meet, and which have room.

    `waited` is for how long each has been without an opponent.
    """
    along, aside = random.uniform(-1, 1, (2, _TRIES, len(reach))).astype(np.float32)
    along[0] = aside[0] = 0
    offset = end - start
    free_way = np.maximum(1 - reach / np.maximum(magnitude(offset), reach), 0)
    tried = ((start + end) / 2)[:, None] + free_way * (
        offset[:, None] * along / 2 + to_the_right(direction(offset))[:, None] * aside * 1.5 * reach
    )
    impatience = np.minimum(waited / ground.by_size(_FUSSY), 1)
    score = ground.room(tried.reshape(2, -1), float(reach.mean())).reshape(along.shape)
    best = (score - 0.05 * np.abs(along)).argmax(0), np.arange(len(reach))
    middle = tried[:, best[0], best[1]]
    has_room = score[best] > OPEN - (OPEN - _CRAMPED / 2) * impatience
    if len(kept := np.flatnonzero(has_room)) > 1:
        clashes = pairs_within(middle[:, kept].T, ground.by_size(_APART) * float(reach.mean()))
        has_room[kept[np.maximum(*clashes)]] = False
    return middle, has_room
