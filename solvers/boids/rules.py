"""The steering rules. Each gives every agent a wish: a direction, as long as it is urgent.

Keeping on as it goes counts 1. The rules are balanced so that weights of 1 give a calm flock.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import TINY, Floats, Ints, Z, dot, length, sum_by, unit
from .agents import Agents

FORESIGHT = 1.0
"""Seconds ahead that an agent sees a collision coming."""
PERSONAL_SPACE = 2.5
"""Agents shy from each other within this many body widths."""


@dataclass(frozen=True)
class Sight:
    """Who sees whom: one row for each agent and each other that is in its range and view."""

    seer: Ints
    seen: Ints
    offset: Floats
    """(rows, 3), from the seer to the seen."""
    distance: Floats
    mate: Floats
    """(rows, 1): the row's share in the seer's mean over its flock-mates; 0 for a stranger."""

    @classmethod
    def of(cls, agents: Agents, first: Ints, second: Ints) -> "Sight":
        seer, seen = np.concatenate([first, second]), np.concatenate([second, first])
        offset = agents.position.take(seen, 0) - agents.position.take(seer, 0)
        distance = length(offset)
        cosine = np.cos(agents.setting("field_of_view") / 2)
        visible = dot(agents.heading.take(seer, 0), offset) >= cosine[seer] * distance
        visible &= distance < agents.setting("perception")[seer]
        seer, seen = seer[visible], seen[visible]
        mate = agents.flock[seer] == agents.flock[seen]
        share = mate / np.maximum(np.bincount(seer, mate, len(agents)), 1)[seer]
        return cls(seer, seen, offset[visible], distance[visible], share[:, None])


def separation(agents: Agents, sight: Sight) -> Floats:
    """Shy from where each other agent will be when the two are closest."""
    radius, velocity = agents.setting("radius"), agents.heading * agents.speed[:, None]
    space = PERSONAL_SPACE * (radius[sight.seer] + radius[sight.seen])
    closing = velocity.take(sight.seer, 0) - velocity.take(sight.seen, 0)
    soon = np.clip(dot(sight.offset, closing) / (dot(closing, closing) + TINY), 0, FORESIGHT)
    # Both keep a little to the right, or two that meet head on would never choose a side.
    miss = sight.offset - (closing + 0.05 * np.cross(closing, Z)) * soon[:, None]
    urgency = 2.5 * np.maximum(1 - length(miss) / space, 0) * (1 - 0.7 * soon / FORESIGHT)
    wish = sum_by(sight.seer, unit(miss) * -urgency[:, None], len(agents))
    return wish * agents.setting("separation")[:, None]


def alignment(agents: Agents, sight: Sight) -> Floats:
    wish = sum_by(sight.seer, agents.heading.take(sight.seen, 0) * sight.mate, len(agents))
    return wish * 3 * agents.setting("alignment")[:, None]


def cohesion(agents: Agents, sight: Sight) -> Floats:
    wish = sum_by(sight.seer, sight.offset * sight.mate, len(agents))
    return wish * (0.5 * agents.setting("cohesion") / agents.setting("perception"))[:, None]


def wander(agents: Agents, _: Sight) -> Floats:
    rate, start = 0.5 + agents.temper[:, 1:], 2 * np.pi * agents.temper[:, :3]
    return np.sin(rate * agents.seconds + start) * agents.setting("wander")[:, None]


def bounds(agents: Agents, _: Sight) -> Floats:
    """Turn back, from two turning circles before a wall."""
    wish = np.empty_like(agents.position)
    for flock, members in zip(agents.flocks, agents.members, strict=True):
        margin = np.minimum(4 * flock.speed / flock.turn_rate, 0.6 * flock.half_size) + 1e-9
        inside = (agents.position[members] - flock.centre) @ flock.axes.T
        depth = np.clip((np.abs(inside) - flock.half_size) / margin + 1, 0, 2)
        wish[members] = (-8 * np.sign(inside) * depth**2) @ flock.axes
    return wish


def seek(agents: Agents, _: Sight) -> Floats:
    wish = np.zeros_like(agents.position)
    for goal, members in zip(agents.goals, agents.members, strict=True):
        if goal is not None:
            wish[members] = 2 * unit(goal - agents.position[members])
    return wish


RULES: tuple[Callable[[Agents, Sight], Floats], ...] = (
    separation,
    alignment,
    cohesion,
    wander,
    bounds,
    seek,
)
