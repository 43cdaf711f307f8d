"""The table of conditions on which a rule moves an agent to another state."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...math.arrays import Bools, Z
from ...math.columns import gather, magnitude
from ...math.nearest import NONE, nearest_among
from .chart import ANY, StateRule

if TYPE_CHECKING:
    from .machine import StateMachine


class Condition(NamedTuple):
    test: Callable[["StateMachine", StateRule], Bools | bool]
    """For which of a flock's agents it holds, or one answer for all."""
    number: int
    """What a file stores for it, which never changes."""
    label: str
    description: str
    settings: tuple[str, ...] = ()
    """Those of the rule's settings that it reads. The panel shows only these."""
    is_slow: bool = False
    """Whether it is tested only six times a second."""
    lapses: bool = False
    """Whether it must still hold when an agent's delay is over."""


def trigger(machine: "StateMachine", _: StateRule) -> bool:
    times = machine.chart.triggers - 1e-6
    return bool(((times > machine.before) & (times <= machine.now)).any())


def frame(machine: "StateMachine", rule: StateRule) -> bool:
    return bool(machine.before < rule.frame / machine.agents.population.fps - 1e-6 <= machine.now)


def time(machine: "StateMachine", rule: StateRule) -> Bools:
    return machine.entered <= machine.now - rule.seconds + 1e-4


def clip_end(machine: "StateMachine", _: StateRule) -> Bools:
    return machine.ends <= machine.now


def arrival(machine: "StateMachine", _: StateRule) -> Bools:
    return machine.agents.arrived | machine.behaviour.has_halted(machine)


def object_near(machine: "StateMachine", rule: StateRule) -> Bools:
    assert rule.target is not None
    return magnitude(machine.agents.position - machine.agents.place_of(rule.target)) < rule.distance


def in_volume(machine: "StateMachine", rule: StateRule) -> Bools:
    assert rule.volume is not None
    agents = machine.agents
    place = agents.population.position[:, agents.own]
    heights = [0] if agents.flock.flies else agents.flock.radius * np.array([0.5, 3])
    inside = (rule.volume.holds(place + up * Z[:, None], agents.population.frame) for up in heights)
    return np.logical_or.reduce(list(inside))


def neighbour(machine: "StateMachine", rule: StateRule) -> Bools | bool:
    """One that was in its state before the agent came into its own does not count, or a wave would
    run back.
    """
    places, times = [], []
    for other in machine.behaviour.machines:
        theirs = other.among([state.name == rule.neighbour for state in other.chart.states])
        places.append(gather(other.agents.position, theirs))
        times.append(other.entered[theirs])
    sites, entered, agents = np.hstack(places), np.hstack(times), machine.agents
    if not len(entered):
        return False
    is_named = [state.name == rule.neighbour for state in machine.chart.states]
    who = machine.among(
        [rule.source in (ANY, own) and not is_named[own] for own in range(len(is_named))]
    )
    points = gather(agents.position, who)
    found = nearest_among(points, sites, 8 * agents.flock.radius, rule.distance)
    is_near = (found != NONE) & (magnitude(points - gather(sites, found)) < rule.distance)
    is_met = np.zeros(len(agents), bool)
    is_met[who] = is_near & (entered[found] >= machine.entered[who])
    return is_met


def enemy_near(machine: "StateMachine", rule: StateRule) -> Bools:
    return machine.behaviour.combat.distance[machine.agents.own] < rule.distance


def opening(machine: "StateMachine", _: StateRule) -> Bools:
    return machine.behaviour.blows.may_strike[machine.agents.own]


def hit(machine: "StateMachine", _: StateRule) -> Bools:
    return machine.behaviour.blows.is_hit[machine.agents.own]


def beaten(machine: "StateMachine", rule: StateRule) -> Bools:
    return hit(machine, rule) & (machine.behaviour.blows.harm[machine.agents.own] >= rule.blows)


def victory(machine: "StateMachine", _: StateRule) -> bool:
    return machine.behaviour.combat.has_won(machine.chart.side)


CONDITIONS = {
    "TRIGGER": Condition(trigger, 0, "Trigger", "The crowd's Trigger turns on"),
    "FRAME": Condition(frame, 1, "Frame", "The animation comes to a frame", ("frame",)),
    "TIME": Condition(time, 2, "Time", "The agent has been in its state for so long", ("seconds",)),
    "END": Condition(clip_end, 3, "End of Clip", "The agent's clip has played through"),
    "ARRIVAL": Condition(arrival, 4, "Arrival", "The agent has come to its goal", is_slow=True),
    "OBJECT": Condition(
        object_near,
        5,
        "Object Near",
        "An object is within a distance",
        ("target", "distance"),
        True,
    ),
    "VOLUME": Condition(
        in_volume, 6, "In Volume", "The agent is inside a mesh or an empty", ("volume",), True
    ),
    "NEIGHBOUR": Condition(
        neighbour,
        7,
        "Neighbour's State",
        "An agent within a distance has entered a state",
        ("neighbour", "distance"),
        True,
    ),
    "ENEMY": Condition(
        enemy_near, 8, "Enemy Near", "An enemy is within a distance", ("distance",), True
    ),
    "OPENING": Condition(
        opening,
        9,
        "Turn to Strike",
        "The agent faces an opponent that is in reach, and is not striking",
        lapses=True,
    ),
    "HIT": Condition(hit, 10, "Hit", "A blow lands on the agent"),
    "BEATEN": Condition(
        beaten, 11, "Beaten", "A blow lands that is more than the agent can take", ("blows",)
    ),
    "VICTORY": Condition(victory, 12, "Victory", "The last enemy has fallen", is_slow=True),
}
