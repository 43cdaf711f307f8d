"""Matches free enemies, and finds each pair a place to fight.

Pairs that simply met halfway would all fight on one line, and the fallen would soon wall the armies
off from each other. So a pair takes the clearest of some places between them, and the front is a
band.
"""

from typing import NamedTuple

import numpy as np

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import gather, magnitude
from ...math.nearest import NONE, nearest_among
from ...math.neighbours import pairs_within
from ..agents import direction, to_the_right
from ..terrain_map import Land
from .fallen import Fallen

_TRIES = 6
_APART = 2.15
"""In reaches: the least distance between the middles of two fights."""
_CLEAR = 0.8
"""In reaches: how far from the fallen a pair likes to be."""
_FUSSY = 8.0
"""Seconds without an opponent after which an agent will fight among the fallen."""


class Ground(NamedTuple):
    taken: Floats
    """(2, n): the middles of the fights that there are."""
    fallen: Fallen
    land: Land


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
    taken, fallen, land = ground
    along, aside = random.uniform(-1, 1, (2, _TRIES, len(reach))).astype(np.float32)
    along[0] = aside[0] = 0
    offset = end - start
    free_way = np.maximum(1 - reach / np.maximum(magnitude(offset), reach), 0)
    tried = ((start + end) / 2)[:, None] + free_way * (
        offset[:, None] * along / 2 + to_the_right(direction(offset))[:, None] * aside * 1.5 * reach
    )
    impatience = np.minimum(waited / _FUSSY, 1)
    flat, apart = tried.reshape(2, -1), _APART * float(reach.max())
    near = nearest_among(flat, taken, apart, apart)
    gap = np.full(len(near), np.inf)
    gap[near != NONE] = magnitude(flat[:, near != NONE] - gather(taken, near[near != NONE]))
    score = (gap.reshape(along.shape) > _APART * reach).astype(np.float32)
    score *= land.has_room(flat, float(reach.mean())).reshape(score.shape) | (impatience == 1)
    if fallen.clearance:
        score *= np.clip(0.5 + 0.5 * fallen.room(tried) / (_CLEAR * reach), 0.1, 1)
    best = (score - 0.05 * np.abs(along)).argmax(0), np.arange(len(reach))
    middle = tried[:, best[0], best[1]]
    has_room = score[best] > 0.95 - 0.9 * impatience
    if len(kept := np.flatnonzero(has_room)) > 1:
        clashes = pairs_within(middle[:, kept].T, _APART * float(reach.mean()))
        has_room[kept[np.maximum(*clashes)]] = False
    return middle, has_room
