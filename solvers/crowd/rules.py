"""The table of steering rules. Each gives every agent a direction, whose length is its weight.

The agent's present heading has a weight of 1, and the rules are balanced so that weights of 1 give
a calm flock. An entry in `RULES` is also a keyable weight in the panel.
"""

from collections.abc import Callable
from typing import NamedTuple

from . import boundary_rules, flocking_rules, target_rules
from .agents import Agents, Steering
from .perception import Sight


class Rule(NamedTuple):
    steer: Callable[[Agents, Sight], Steering | None]
    label: str
    description: str
    weight: float = 1


RULES = {
    "separation": Rule(
        flocking_rules.separation, "Separation", "How much agents keep their distance"
    ),
    "alignment": Rule(
        flocking_rules.alignment, "Alignment", "How much agents go the way their mates do"
    ),
    "cohesion": Rule(
        flocking_rules.cohesion,
        "Cohesion",
        "How much agents close up with mates, and strays rejoin",
    ),
    "wander": Rule(flocking_rules.wander, "Wander", "How much each agent strays by itself", 0.2),
    "avoidance": Rule(
        flocking_rules.avoidance, "Avoid Agents", "How much agents sidestep a coming collision"
    ),
    "wariness": Rule(
        boundary_rules.obstacles, "Avoid Obstacles", "How much agents turn from what is in the way"
    ),
    "containment": Rule(
        boundary_rules.bounds, "Keep in Bounds", "How much agents turn back before the bounds"
    ),
    "seek": Rule(target_rules.seek, "Seek", "How much agents make for the goal"),
    "follow": Rule(target_rules.follow, "Follow", "How much agents follow the leader or curve"),
    "flee": Rule(target_rules.flee, "Flee", "How much agents run from the threat"),
    "make_way": Rule(target_rules.make_way, "Make Way", "How much agents part for the hero"),
}


def weight(agents: Agents, rule: str) -> float:
    track = agents.flock.weights.get(rule)
    return RULES[rule].weight if track is None else float(agents.population.now(track))
