"""The steering rules. Each gives every agent a wish: a direction, as long as it is urgent.

Keeping on as it goes counts 1. The rules are balanced so that weights of 1 give a calm flock.
An entry in `RULES` is also a keyable weight in the panel.
"""

from collections.abc import Callable
from typing import NamedTuple

from . import aims, barriers, company
from .agents import Agents, Urge
from .sight import Sight


class Rule(NamedTuple):
    steer: Callable[[Agents, Sight], Urge | None]
    label: str
    description: str
    weight: float = 1


RULES = {
    "separation": Rule(company.separation, "Separation", "How much agents keep their distance"),
    "alignment": Rule(company.alignment, "Alignment", "How much agents go the way their mates do"),
    "cohesion": Rule(
        company.cohesion, "Cohesion", "How much agents close up with mates, and strays rejoin"
    ),
    "wander": Rule(company.wander, "Wander", "How much each agent strays by itself", 0.2),
    "avoidance": Rule(
        company.avoidance, "Avoid Agents", "How much agents sidestep a coming collision"
    ),
    "wariness": Rule(
        barriers.obstacles, "Avoid Obstacles", "How much agents turn from what is in the way"
    ),
    "containment": Rule(
        barriers.bounds, "Keep in Bounds", "How much agents turn back before the bounds"
    ),
    "seek": Rule(aims.seek, "Seek", "How much agents make for the goal"),
    "follow": Rule(aims.follow, "Follow", "How much agents follow the leader or curve"),
    "flee": Rule(aims.flee, "Flee", "How much agents run from the threat"),
    "make_way": Rule(aims.make_way, "Make Way", "How much agents part for the hero"),
}


def weight(agents: Agents, rule: str) -> float:
    track = agents.flock.weights.get(rule)
    return RULES[rule].weight if track is None else float(agents.throng.now(track))
