"""The presets: for each, the states, rules and settings that it gives a crowd."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, radians, sqrt
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...solvers.crowd.placement import level_axis
from ...solvers.math.arrays import Floats, length
from . import state_list
from .state_list import Values

RESET: Values = {"side": 0, "in_step": False}
"""What one preset sets, and must not leave to the next."""
_QUICK_TURN = radians(300)
_RANK_SPACING = 4
"""In body radii."""


@dataclass(frozen=True)
class Situation:
    """What a preset knows of one crowd. Lengths are in the crowd's own scale."""

    settings: Any
    clips: Mapping[str, Sequence[Values]]
    """The entries of a state's list of clips, for each of the preset's uses."""
    walking: float
    """The speed at which its characters walk."""
    running: float
    """The speed at which its characters run, as a factor on its own."""
    side: int
    """A side that no other crowd has."""
    places: Floats
    """(agents, 3): where the agents are, about the crowd's origin and along its axes."""
    target: Object | None
    track: Floats
    """(frames, 3): the target's places in the same space."""
    way: Floats
    """The direction there in which the crowd would set off for it."""
    is_placed: bool
    """Whether the user has put the agents where they are."""
    has_steps: bool
    """Whether it is scattered over a mesh that has steps."""
    seated: bool
    wave: bool


def _rule(source: str, destination: str, condition: str, **more: Any) -> Values:
    return {"source": source, "destination": destination, "condition": condition, **more}


def _roaming(crowd: Situation) -> Values:
    settings = crowd.settings
    arrangement = "SURFACE" if settings.arrangement == "TIERS" else settings.arrangement
    return {
        "use_bounds": False,
        "speed": settings.speed or crowd.walking,
        "arrangement": arrangement,
    }


def battle(crowd: Situation) -> Values:
    settings, clips = crowd.settings, crowd.clips
    fighting = {"playback": "ONCE", "movement": "STAND", "facing": "ENEMY"}
    charging = {"movement": "CHARGE", "facing": "ENEMY", "speed": crowd.running}
    return {
        "states": [
            {"name": "Charge", "clips": clips["guard"], **charging},
            {"name": "Attack", "clips": clips["attack"], "strikes": True, **fighting},
            {"name": "Hit", "clips": clips["hit"], **fighting},
            {"name": "Fall", "clips": clips["fall"], "playback": "HOLD", "movement": "LIE"},
            {"name": "Victory", "clips": clips["victory"], "movement": "STAND"},
        ],
        "rules": [
            _rule("", "Fall", "BEATEN", blows=3),
            _rule("", "Hit", "HIT"),
            _rule("Charge", "Attack", "OPENING", delay=0.3),
            _rule("Attack", "Charge", "END"),
            _rule("Hit", "Charge", "END"),
            _rule("Charge", "Victory", "VICTORY", delay=1.5),
        ],
        "side": crowd.side,
        **_roaming(crowd),
        "turn_rate": max(settings.turn_rate, _QUICK_TURN),
    }


def audience(crowd: Situation) -> Values:
    settings, clips = crowd.settings, crowd.clips
    watching, cheering = (clips[use] for use in uses("AUDIENCE", crowd.seated))
    # On tiers there is nowhere to step aside to.
    is_raised = settings.terrain or settings.arrangement in ("SURFACE", "TIERS")
    movement = "STAY" if crowd.seated or is_raised else "STAND"
    facing = {"movement": movement, "facing": "TARGET", "target": crowd.target}
    response = {"wave": 3, "delay": 0.12} if crowd.wave else {"chance": 0.9, "delay": 0.6}
    lasting = {"seconds": 1, "delay": 0.15} if crowd.wave else {"seconds": 2.5, "delay": 1.2}
    return {
        "states": [
            {"name": "Watch", "clips": watching, **facing},
            {"name": "Cheer", "clips": cheering or watching, **facing},
        ],
        "rules": [
            _rule("Watch", "Cheer", "TRIGGER", **response),
            _rule("Cheer", "Watch", "TIME", **lasting),
        ],
        "arrangement": "TIERS" if crowd.seated and crowd.has_steps else settings.arrangement,
    }


def panic(crowd: Situation) -> Values:
    settings = crowd.settings
    # It must come near enough to some, however far off it stays.
    gaps = length(
        (crowd.places[None, :: len(crowd.places) // 500 + 1] - crowd.track[:, None])
        * (1, 1, settings.mode == "AIR")
    )
    distance = max(settings.threat_range, 1.1 * float(np.quantile(gaps, 0.1, axis=1).min()))
    fleeing = {"movement": "FLEE", "target": crowd.target, "speed": crowd.running}
    spreading = {"neighbour": "Flee", "distance": 16 * settings.radius, "delay": 0.9}
    return {
        "states": [{"name": "Calm"}, {"name": "Flee", "clips": crowd.clips["flee"], **fleeing}],
        "rules": [
            _rule("Calm", "Flee", "OBJECT", target=crowd.target, distance=distance, delay=0.3),
            _rule("Calm", "Flee", "NEIGHBOUR", **spreading),
            _rule("Calm", "Flee", "TRIGGER", delay=0.5),
        ],
        **_roaming(crowd),
        "turn_rate": max(settings.turn_rate, _QUICK_TURN),
        "speed_variety": max(settings.speed_variety, 0.15),
    }


def march(crowd: Situation) -> Values:
    settings, target = crowd.settings, crowd.target
    values = {
        "states": [{"name": "March", "clips": crowd.clips["march"], "movement": "MARCH"}],
        "rules": [],
        **_roaming(crowd),
        "in_step": True,
        # Those of other sizes take other strides.
        "size_variety": min(settings.size_variety, 0.05),
        "build_variety": 0,
        "speed_variety": 0,
    }
    if target:
        is_leader = target.type == "CURVE" or target == settings.leader
        values |= {"leader": target if is_leader else None, "goal": None if is_leader else target}
    if not crowd.is_placed and settings.arrangement != "ROWS":
        files = min(ceil(sqrt(settings.count / 4)), max(8, ceil(sqrt(settings.count) / 4)))
        ranks, way = ceil(settings.count / files), level_axis(crowd.way)
        sides = (ranks, files) if way[0] else (files, ranks)
        values |= {
            "arrangement": "ROWS",
            "size": np.array([*sides, 0]) * _RANK_SPACING * settings.radius,
        }
    return values


def plain(crowd: Situation) -> Values:
    return state_list.plain(crowd.settings)


class Preset(NamedTuple):
    values: Callable[[Situation], Values]
    label: str
    description: str
    needed: tuple[str, ...] = ()
    """The keys of `clip_names.USES` that it reports as missing."""
    optional: tuple[str, ...] = ()
    is_for_fliers: bool = False


PRESETS = {
    "BATTLE": Preset(
        battle,
        "Battle",
        "Each of the selected crowds charges and fights the others",
        ("attack", "hit", "fall"),
        ("guard", "victory"),
    ),
    "AUDIENCE": Preset(
        audience, "Audience", "Watch the target, and cheer on the trigger", ("idle", "cheer")
    ),
    "PANIC": Preset(panic, "Panic", "Flee the target, as the alarm spreads", (), ("flee",), True),
    "MARCH": Preset(march, "March", "Keep in ranks, along a curve or to an object", (), ("march",)),
    "PLAIN": Preset(plain, "Plain", "Go back to the states of a new crowd", is_for_fliers=True),
}


def uses(preset: str, seated: bool) -> tuple[str, ...]:
    """The clips that a preset needs."""
    return ("sit", "sit_cheer") if seated and preset == "AUDIENCE" else PRESETS[preset].needed
