"""The table of the ways in which the agents of a state move."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...math.arrays import Floats, Ints
from ...math.columns import gather
from ..agents import direction
from ..rules import RULES
from .chart import State

if TYPE_CHECKING:
    from .machine import StateMachine

Course = tuple[Floats, Floats]
"""The directions (axes, n) and speeds (n,) that some agents want."""


class Movement(NamedTuple):
    label: str
    description: str
    heeds: Collection[str] = ()
    """The steering rules that still apply."""
    course: Callable[["StateMachine", State, Ints], Course] | None = None
    """Where it takes those agents, in place of the crowd's goal or leader."""
    travels: bool = True
    is_fixed: bool = False
    """Whether nothing can push the agent."""
    lies: bool = False
    is_for_fliers: bool = True


def charge(machine: "StateMachine", _: State, who: Ints) -> Course:
    return machine.behaviour.charges[machine].course(who)


def flee(machine: "StateMachine", state: State, who: Ints) -> Course:
    assert state.target is not None
    agents = machine.agents
    away = direction(gather(agents.position, who) - agents.place_of(state.target))
    # Each has a slant of its own, or they would run along the spokes of a wheel.
    slant = 0.5 * np.sin(7 * agents.randoms[1, who] + 0.8 * machine.now)
    away[:2] += slant * np.array([away[1], -away[0]])
    return direction(away), agents.cruise[who]


def march(machine: "StateMachine", _: State, who: Ints) -> Course:
    return machine.behaviour.formation(machine).course(who)


_SAFETY = ("separation", "avoidance", "wariness", "containment", "make_way")
MOVEMENTS = {
    "STEER": Movement("Go", "Move by the crowd's behaviour and targets", RULES),
    "STAND": Movement(
        "Stand", "Stand, but give way to a hero or a threat", ("flee", "make_way"), travels=False
    ),
    "STAY": Movement("Stay", "Keep to the spot, as on a seat", travels=False, is_fixed=True),
    "LIE": Movement(
        "Lie",
        "Stay down, out of the fight. Others step round",
        travels=False,
        is_fixed=True,
        lies=True,
        is_for_fliers=False,
    ),
    "CHARGE": Movement(
        "Charge",
        "Go for the enemy, pair off, and stop at the reach of a blow",
        _SAFETY,
        charge,
        is_for_fliers=False,
    ),
    "FLEE": Movement("Flee", "Run from the state's target", (*_SAFETY, "flee"), flee),
    "MARCH": Movement(
        "March",
        "Keep a slot in the ranks, along the leader's curve or to the goal",
        ("wariness", "make_way"),
        march,
        is_for_fliers=False,
    ),
}
