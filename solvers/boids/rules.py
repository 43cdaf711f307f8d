"""The steering rules. Each gives every agent a wish: a direction, as long as it is urgent.

Keeping on as it goes counts 1. The rules are balanced so that weights of 1 give a calm flock.
An entry in `RULES` is also a keyable weight in the panel.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..neighbours import inner
from .agents import Agents, direction, norm, to_the_right
from .sight import Sight, total

FORESIGHT = 1.2
"""Seconds ahead that an agent sees a collision coming."""
HERO_FORESIGHT = 2.5
HEADWAY = 0.3
"""Seconds that a walker keeps behind the one in front."""
PANIC = 2.5
"""How many times faster than a stroll an agent flees."""
_SMALL = np.float32(1e-18)


class Urge(NamedTuple):
    wish: Floats
    """(axes, agents)."""
    pace: Floats | None = None
    """What to multiply the speed by."""
    hurry: Floats | None = None
    """A speed not to fall below. It also rouses an agent that stands."""


def separation(agents: Agents, sight: Sight) -> Urge:
    """Keep some room."""
    room = sight.touching * np.float32(3 if agents.flock.flies else 2)
    pressure = np.maximum(1 - sight.distance / room, 0)
    return Urge(total(sight.offset, -2.5 * pressure / (sight.distance + _SMALL)))


def avoidance(agents: Agents, sight: Sight) -> Urge:
    """Sidestep where each other body will be when the two are closest, or queue behind it."""
    others = sight.of(agents.throng.velocity)
    closing = agents.velocity[:, None] - others
    soon = inner(sight.offset, closing) / (inner(closing, closing) + _SMALL)
    nearing = soon > 0
    soon = np.clip(soon, 0, FORESIGHT)
    miss = sight.offset - closing * soon
    # Both keep a little to the right, or two that meet head on would never choose a side.
    bias = sight.touching * np.float32(0.1) / (norm(closing) + _SMALL)
    miss[0] -= closing[1] * bias
    miss[1] += closing[0] * bias
    gap = norm(miss)
    danger = np.maximum(1 - gap / (1.5 * sight.touching), 0) * nearing
    danger *= 1 - soon * np.float32(0.7 / FORESIGHT)
    wish = total(miss, -8 * danger / (gap + _SMALL))
    if agents.flock.flies:
        return Urge(wish)
    # In a press, swerving any harder only makes new collisions.
    wish *= 3 / np.maximum(norm(wish), 3)
    across = to_the_right(agents.heading)
    # One that is shoved turns to go with it, and so does not walk sideways.
    wish += across * inner(agents.shove, across) * (5 / agents.flock.stroll)
    return Urge(wish, _queueing(agents, sight, others))


def _queueing(agents: Agents, sight: Sight, velocities: Floats) -> Floats:
    """The pace at which an agent treads on no one's heels. A crowd that pushed would overlap.

    Nobody waits for those that come the other way: two crowds would then block each other for good.
    """
    line, heading = sight.offset / (sight.distance + _SMALL), agents.heading[:, None]
    ahead = inner(line, heading)
    is_in_line = (ahead > 0.3) & (sight.distance**2 * (1 - ahead**2) < sight.touching**2)
    is_in_line &= inner(sight.of(agents.throng.heading), heading) > 0
    leaving = np.maximum(inner(line, velocities), 0)
    allowed = ((sight.distance - sight.touching) / HEADWAY + leaving) / np.maximum(ahead, 0.3)
    speed = np.where(is_in_line, allowed, np.float32(1e9)).min(0)
    return np.clip(speed / np.maximum(agents.cruise, 1e-6 * agents.flock.stroll), 0.1, 1)


def alignment(agents: Agents, sight: Sight) -> Urge:
    # With a third axis to scatter along, a school needs more of it to stay one.
    return Urge((5 if agents.flock.flies else 3) * sight.mean(sight.of(agents.throng.heading)))


def cohesion(agents: Agents, sight: Sight) -> Urge:
    """Close up with the mates in sight. A stray makes for the middle of its flock."""
    wish = sight.mean(sight.offset) / agents.flock.perception
    alone = sight.is_alone()
    if len(strays := np.flatnonzero(alone)):
        flock = agents.position if alone.all() else agents.position.compress(~alone, 1)
        wish[:, strays] = direction(flock.mean(1, keepdims=True) - agents.position[:, strays])
    return Urge(wish)


def wander(agents: Agents, _: Sight) -> Urge:
    axes = len(agents.position)
    rate, start = 0.5 + agents.temper[-axes:], 2 * np.pi * agents.temper[:axes]
    return Urge(np.sin(rate * agents.throng.seconds + start))


def bounds(agents: Agents, _: Sight) -> Urge:
    """Turn back, from four turning circles before a wall."""
    flock, axes = agents.flock, len(agents.position)
    circles = 8 * float(agents.throng.now(flock.speed)) / flock.turn_rate
    half = flock.half_size[:axes, None].astype(np.float32)
    margin = np.minimum(max(circles, flock.radius), 0.6 * half) + np.float32(1e-6 * flock.radius)
    inside = in_bounds(agents)
    depth = np.clip((np.abs(inside) - half) / margin + 1, 0, 2)
    return Urge(from_bounds(agents, -8 * np.sign(inside) * depth**2))


def in_bounds(agents: Agents) -> Floats:
    """The agents' places along the axes of their bounds."""
    axes, flock = len(agents.position), agents.flock
    offset = agents.position - flock.centre[:axes, None].astype(np.float32)
    return np.einsum("ij,jn->in", flock.axes[:axes, :axes].astype(np.float32), offset)


def from_bounds(agents: Agents, vectors: Floats) -> Floats:
    axes = len(vectors)
    return np.einsum("ji,jn->in", agents.flock.axes[:axes, :axes].astype(np.float32), vectors)


def obstacles(agents: Agents, _: Sight) -> Urge | None:
    """Turn along a surface before running into it. One that passes it by is hardly troubled."""
    flock = agents.flock
    if flock.land.clearance is None:
        return None
    room, slope = flock.land.clearance.with_slope(agents.position)
    out = direction(slope)
    into = np.maximum(-inner(out, agents.heading), 0)
    ahead = (agents.speed * FORESIGHT + flock.radius) * into
    danger = np.clip(1 - (room - flock.radius) / (ahead + _SMALL), 0, 1) * into
    along = direction(agents.heading + out * into + 0.05 * to_the_right(agents.heading))
    brushing = np.clip(2 - room / ((2 if flock.flies else 1) * flock.radius), 0, 1)
    if flock.flies:
        return Urge(16 * danger * (out + along) + 4 * brushing * out)
    return Urge(danger * (4 * out + 2 * along) + brushing * out, 1 - 0.7 * danger**2)


def seek(agents: Agents, _: Sight) -> Urge | None:
    flock = agents.flock
    if flock.goal is None:
        return None
    if not (flock.flies and flock.stops):
        return Urge(3 * agents.way_to(flock.goal))
    # A flier has no queue to slow it down, so it comes in gently by itself.
    left = norm(agents.place_of(flock.goal) - agents.position) - gathering(agents, len(agents))
    pace = np.clip(0.3 + left / (1.5 * agents.cruise + flock.radius), 0.3, 1)
    return Urge(3 * agents.way_to(flock.goal), pace)


def follow(agents: Agents, _: Sight) -> Urge | None:
    if agents.flock.trail:
        return _follow_trail(agents)
    return None if agents.flock.leader is None else _follow_leader(agents, agents.flock.leader)


def _follow_trail(agents: Agents) -> Urge:
    """Go the way the curve goes, and toward it only from the edge of the lane."""
    flock, trail = agents.flock, agents.flock.trail
    assert trail is not None
    axes, lane = len(agents.position), max(flock.lane, flock.radius)
    agents.station = trail.abreast(agents.station, agents.position)
    back = trail.at(agents.station, axes)[0] - agents.position
    _, onward = trail.at(agents.station + 0.6 * agents.speed / trail.spacing, axes)
    at_end = trail.left(agents.station) <= 0
    pull = np.clip(2 * norm(back) / lane - 1, 0, 2) + at_end
    return Urge(4 * direction(direction(onward) * ~at_end + direction(back) * pull))


def _follow_leader(agents: Agents, leader: Floats) -> Urge:
    """Catch up, and then keep the leader's pace."""
    flock, velocity = agents.flock, agents.velocity_of(leader)
    speed, size = float(norm(velocity)[0]), gathering(agents, len(agents))
    offset = agents.position - agents.place_of(leader)
    behind = norm(offset + direction(velocity) * size) - size
    lag = np.clip(behind / (4 * flock.radius), 0, 1)
    onward = direction(velocity) * (1 - lag)
    wish = 3 * direction(agents.way_to(leader) * (0.2 + lag) + onward)
    if has_halted(agents, leader):
        return Urge(wish)
    matched = speed / (agents.cruise + _SMALL)
    has_passed = np.clip(1 + inner(offset, direction(velocity)) / (3 * flock.radius), 0, 1)
    pace = matched * (1 - 0.7 * has_passed) + lag * (1 - has_passed) * np.maximum(1 - matched, 0.3)
    return Urge(wish, np.clip(pace, 0.5 * flock.flies, 1.5))


def has_halted(agents: Agents, leader: Floats) -> bool:
    return bool(norm(agents.velocity_of(leader))[0] < 0.1 * agents.flock.stroll)


def gathering(agents: Agents, count: int) -> float:
    """The radius of so many that stand together."""
    return agents.flock.radius * (2 + 1.7 * count ** (1 / len(agents.position)))


def flee(agents: Agents, _: Sight) -> Urge | None:
    if agents.flock.threat is None:
        return None
    away, fear = fright(agents, agents.position)
    speed = PANIC * agents.flock.stroll if not agents.flock.flies else 1.7 * agents.cruise
    return Urge(12 * fear * away, hurry=np.minimum(3 * fear, 1) * speed)


def fright(agents: Agents, places: Floats) -> tuple[Floats, Floats]:
    """The way from the threat, and how frightening it is at each of the places, from 0 to 1."""
    flock = agents.flock
    assert flock.threat is not None
    away, velocity = places - agents.place_of(flock.threat), agents.velocity_of(flock.threat)
    fear = np.maximum(1 - norm(away) / (flock.threat_range + _SMALL), 0)
    # Those in its path would be run down if they only ran ahead of it.
    aside = away - direction(velocity) * inner(away, direction(velocity))
    return direction(direction(away) + 0.7 * direction(aside)), fear


def make_way(agents: Agents, _: Sight) -> Urge | None:
    if agents.flock.hero is None:
        return None
    aside, need = in_the_way(agents, agents.position, agents.velocity)
    stroll, coming = agents.flock.stroll, norm(agents.velocity_of(agents.flock.hero))
    return Urge(
        12 * need * aside, hurry=np.minimum(4 * need, 1) * np.clip(coming, stroll, PANIC * stroll)
    )


def in_the_way(agents: Agents, places: Floats, velocity: Floats) -> tuple[Floats, Floats]:
    """The way out of the hero's path, and how much bodies at the places are in it, from 0 to 1."""
    flock = agents.flock
    assert flock.hero is not None
    offset = places - agents.place_of(flock.hero)
    coming = agents.velocity_of(flock.hero)
    closing = coming - velocity * inner(direction(velocity), direction(offset)) ** 2
    soon = np.clip(inner(offset, closing) / (inner(closing, closing) + _SMALL), 0, HERO_FORESIGHT)
    miss = offset - closing * soon
    aside = direction(miss + 0.1 * flock.radius * direction(to_the_right(closing)))
    room = flock.hero_room + flock.radius
    return aside, np.maximum(1 - norm(miss) / room, 0) * (1 - 0.6 * soon / HERO_FORESIGHT)


class Rule(NamedTuple):
    steer: Callable[[Agents, Sight], Urge | None]
    label: str
    description: str
    weight: float = 1


RULES = {
    "separation": Rule(separation, "Separation", "How much agents keep their distance"),
    "alignment": Rule(alignment, "Alignment", "How much agents go the way their mates do"),
    "cohesion": Rule(
        cohesion, "Cohesion", "How much agents close up with mates, and strays rejoin"
    ),
    "wander": Rule(wander, "Wander", "How much each agent strays by itself", 0.2),
    "avoidance": Rule(avoidance, "Avoid Agents", "How much agents sidestep a coming collision"),
    "wariness": Rule(obstacles, "Avoid Obstacles", "How much agents turn from what is in the way"),
    "containment": Rule(bounds, "Keep in Bounds", "How much agents turn back before the bounds"),
    "seek": Rule(seek, "Seek", "How much agents make for the goal"),
    "follow": Rule(follow, "Follow", "How much agents follow the leader or curve"),
    "flee": Rule(flee, "Flee", "How much agents run from the threat"),
    "make_way": Rule(make_way, "Make Way", "How much agents part for the hero"),
}


def weight(agents: Agents, rule: str) -> float:
    track = agents.flock.weights.get(rule)
    return RULES[rule].weight if track is None else float(agents.throng.now(track))
