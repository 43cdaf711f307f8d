"""The steering rules between agents: Reynolds' three, collision avoidance and wandering."""

import numpy as np

from ..math.arrays import Floats
from ..math.columns import dot, magnitude
from .agents import SMALL, Agents, Steering, direction, to_the_right
from .perception import Sight

FORESIGHT = 1.2
"""Seconds ahead that an agent sees a collision coming."""
HEADWAY = 0.3
"""Seconds that a walker keeps behind the one in front."""


def separation(agents: Agents, sight: Sight) -> Steering:
    """Steer away from bodies that are too near."""
    room = sight.touching * np.float32(3 if agents.flock.flies else 2)
    pressure = np.maximum(1 - sight.distance / room, 0) * sight.deference
    return Steering(sight.total(sight.offset, -2.5 * pressure / (sight.distance + SMALL)))


def avoidance(agents: Agents, sight: Sight) -> Steering:
    """Sidestep where each other body will be when the two are closest, or queue behind it."""
    others = sight.of(agents.population.velocity)
    closing = sight.own(agents.velocity) - others
    soon = dot(sight.offset, closing) / (dot(closing, closing) + SMALL)
    nearing = soon > 0
    soon = np.clip(soon, 0, FORESIGHT)
    miss = sight.offset - closing * soon
    # Both keep a little to the right, or two that meet head on would never choose a side.
    bias = sight.touching * np.float32(0.1) / (magnitude(closing) + SMALL)
    miss[0] -= closing[1] * bias
    miss[1] += closing[0] * bias
    gap = magnitude(miss)
    danger = np.maximum(1 - gap / (1.5 * sight.touching), 0) * nearing * sight.deference
    danger *= 1 - soon * np.float32(0.7 / FORESIGHT)
    desired = sight.total(miss, -8 * danger / (gap + SMALL))
    if agents.flock.flies:
        return Steering(desired)
    # In a press, swerving any harder only makes new collisions.
    desired *= 3 / np.maximum(magnitude(desired), 3)
    across = to_the_right(agents.heading)
    # One that is shoved turns to go with it, and so does not walk sideways.
    desired += across * dot(agents.shove, across) * (5 / agents.flock.walking_speed)
    pace = _queueing(agents, sight, others) if agents.may_queue.any() else np.ones(len(agents))
    agents.is_queueing = pace < 0.7
    return Steering(desired + agents.into_lane, pace)


def _queueing(agents: Agents, sight: Sight, velocities: Floats) -> Floats:
    """The speed factor at which each agent stays behind the one in front, so that none overlap.

    Nobody waits for agents that come the other way, or two crowds would block each other for good.
    """
    line, heading = sight.offset / (sight.distance + SMALL), sight.own(agents.heading)
    ahead = dot(line, heading)
    is_in_line = (ahead > 0.3) & (sight.distance**2 * (1 - ahead**2) < sight.touching**2)
    is_in_line &= dot(sight.of(agents.population.heading), heading) > 0
    leaving = np.maximum(dot(line, velocities), 0)
    allowed = ((sight.distance - sight.touching) / HEADWAY + leaving) / np.maximum(ahead, 0.3)
    speed = np.full(len(agents), 1e9, np.float32)
    np.minimum.at(speed, sight.seer.compress(is_in_line), allowed.compress(is_in_line))
    return np.clip(speed / np.maximum(agents.cruise, 1e-6 * agents.flock.walking_speed), 0.1, 1)


def alignment(agents: Agents, sight: Sight) -> Steering:
    # With a third axis to scatter along, a school needs more of it to stay one.
    return Steering(
        (5 if agents.flock.flies else 3) * sight.mean(sight.of(agents.population.heading))
    )


def cohesion(agents: Agents, sight: Sight) -> Steering:
    """Close up with the mates in sight. A stray makes for the middle of its flock."""
    desired = sight.mean(sight.offset) / agents.flock.perception
    alone = sight.is_alone()
    if len(strays := np.flatnonzero(alone)):
        flock = agents.position if alone.all() else agents.position.compress(~alone, 1)
        desired[:, strays] = direction(flock.mean(1, keepdims=True) - agents.position[:, strays])
    return Steering(desired)


def wander(agents: Agents, _: Sight) -> Steering:
    axes = len(agents.position)
    rate, start = 0.5 + agents.randoms[-axes:], 2 * np.pi * agents.randoms[:axes]
    return Steering(np.sin(rate * agents.population.seconds + start))
