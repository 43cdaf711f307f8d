"""The steering rules toward or away from an object: a goal, a leader, a threat or a hero."""

import numpy as np

from ..math.arrays import Floats
from ..math.columns import dot, magnitude
from .agents import SMALL, Agents, Steering, direction, to_the_right
from .perception import Sight

HERO_FORESIGHT = 2.5
PANIC = 2.5
"""How many times faster than a stroll an agent flees."""


def seek(agents: Agents, _: Sight) -> Steering | None:
    flock = agents.flock
    if flock.goal is None:
        return None
    if not (flock.flies and flock.stops):
        return Steering(3 * agents.way_to(flock.goal))
    # A flier has no queue to slow it down, so it comes in gently by itself.
    left = magnitude(agents.place_of(flock.goal) - agents.position) - gathering(agents, len(agents))
    pace = np.clip(0.3 + left / (1.5 * agents.cruise + flock.radius), 0.3, 1)
    return Steering(3 * agents.way_to(flock.goal), pace)


def follow(agents: Agents, _: Sight) -> Steering | None:
    if agents.flock.trail:
        return _follow_trail(agents)
    return None if agents.flock.leader is None else _follow_leader(agents, agents.flock.leader)


def _follow_trail(agents: Agents) -> Steering:
    """Go the way the curve goes, and toward it only from the edge of the lane."""
    flock, trail = agents.flock, agents.trail
    assert trail is not None
    axes, lane = len(agents.position), max(flock.lane, flock.radius)
    agents.station = trail.abreast(agents.station, agents.position)
    back = trail.at(agents.station, axes)[0] - agents.position
    _, onward = trail.at(agents.station + 0.6 * agents.speed / trail.spacing, axes)
    at_end = trail.left(agents.station) <= 0
    pull = np.clip(2 * magnitude(back) / lane - 1, 0, 2) + at_end
    way = direction(direction(onward) * ~at_end + direction(back) * pull)
    if flock.trail is None or flock.trail.track is None:
        return Steering(4 * way)
    # The curve's own velocity is added to theirs, as far as they can run.
    drift = agents.population.rate(flock.trail.track)[:axes, agents.station.astype(int)]
    velocity = way * agents.cruise + drift
    return Steering(
        4 * direction(velocity), np.minimum(magnitude(velocity) / (agents.cruise + SMALL), PANIC)
    )


def _follow_leader(agents: Agents, leader: Floats) -> Steering:
    """Catch up, and then keep the leader's pace."""
    flock, velocity = agents.flock, agents.velocity_of(leader)
    speed, size = float(magnitude(velocity)[0]), gathering(agents, len(agents))
    offset = agents.position - agents.place_of(leader)
    behind = magnitude(offset + direction(velocity) * size) - size
    lag = np.clip(behind / (4 * flock.radius), 0, 1)
    onward = direction(velocity) * (1 - lag)
    desired = 3 * direction(agents.way_to(leader) * (0.2 + lag) + onward)
    if has_halted(agents, leader):
        return Steering(desired)
    matched = speed / (agents.cruise + SMALL)
    has_passed = np.clip(1 + dot(offset, direction(velocity)) / (3 * flock.radius), 0, 1)
    pace = matched * (1 - 0.7 * has_passed) + lag * (1 - has_passed) * np.maximum(1 - matched, 0.3)
    return Steering(desired, np.clip(pace, 0.5 * flock.flies, 1.5))


def has_halted(agents: Agents, leader: Floats) -> bool:
    return bool(magnitude(agents.velocity_of(leader))[0] < 0.1 * agents.flock.walking_speed)


def gathering(agents: Agents, count: int) -> float:
    """The radius of the space that `count` agents take up when they stand together."""
    return agents.flock.radius * (2 + 1.7 * count ** (1 / len(agents.position)))


def flee(agents: Agents, _: Sight) -> Steering | None:
    if agents.flock.threat is None:
        return None
    away, fear = fright(agents, agents.position)
    speed = PANIC * agents.flock.walking_speed if not agents.flock.flies else 1.7 * agents.cruise
    return Steering(12 * fear * away, hurry=np.minimum(3 * fear, 1) * speed)


def fright(agents: Agents, places: Floats) -> tuple[Floats, Floats]:
    """The direction away from the threat at each place, and the fear there, from 0 to 1."""
    flock = agents.flock
    assert flock.threat is not None
    away, velocity = places - agents.place_of(flock.threat), agents.velocity_of(flock.threat)
    fear = np.maximum(1 - magnitude(away) / (flock.threat_range + SMALL), 0)
    # Those in its path would be run down if they only ran ahead of it.
    aside = away - direction(velocity) * dot(away, direction(velocity))
    return direction(direction(away) + 0.7 * direction(aside)), fear


def make_way(agents: Agents, _: Sight) -> Steering | None:
    if agents.flock.hero is None:
        return None
    aside, need = in_the_way(agents, agents.position, agents.velocity)
    walking_speed = agents.flock.walking_speed
    coming = magnitude(agents.velocity_of(agents.flock.hero))
    return Steering(
        12 * need * aside,
        hurry=np.minimum(4 * need, 1) * np.clip(coming, walking_speed, PANIC * walking_speed),
    )


def in_the_way(agents: Agents, places: Floats, velocity: Floats) -> tuple[Floats, Floats]:
    """The way out of the hero's path, and how much bodies at the places are in it, from 0 to 1."""
    flock = agents.flock
    assert flock.hero is not None
    offset = places - agents.place_of(flock.hero)
    coming = agents.velocity_of(flock.hero)
    closing = coming - velocity * dot(direction(velocity), direction(offset)) ** 2
    soon = np.clip(dot(offset, closing) / (dot(closing, closing) + SMALL), 0, HERO_FORESIGHT)
    miss = offset - closing * soon
    aside = direction(miss + 0.1 * flock.radius * direction(to_the_right(closing)))
    room = flock.hero_room + agents.radius
    return aside, np.maximum(1 - magnitude(miss) / room, 0) * (1 - 0.6 * soon / HERO_FORESIGHT)
