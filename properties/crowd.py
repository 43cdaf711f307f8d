"""A crowd object's settings."""

from math import pi, radians
from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Collection, NodeTree, Object, PropertyGroup

from ..solvers.crowd.rules import RULES
from .base import Settings
from .common import KEYABLE, SETTING, described, factor, number, switch
from .crowd_states import States
from .results import BakeRecord

MODE = described(
    "Mode",
    "Where the agents move",
    items=[
        ("GROUND", "Ground", "Walk on the terrain, or level", 0),
        ("AIR", "Air", "Fly or swim", 1),
    ],
)
LAYOUT = described(
    "Layout",
    "How the agents stand at the start",
    items=[
        ("BOX", "Box", "At random in a box", 0),
        ("ROWS", "Rows", "In ranks and files that fill a box", 1),
        ("SURFACE", "Mesh", "At random over a mesh", 2),
        ("TIERS", "Tiers", "In rows along the edges of a mesh's steps, to stand or sit on", 3),
    ],
)
COUNT = described("Count", "How many agents", default=50, min=1, soft_max=10_000)
SEED = described("Seed", "Another number gives another crowd", min=0)
GOAL = described("Goal", "An object for the agents to make for")
TERRAIN = described("Terrain", "A mesh that walkers stand on, and fliers stay above")
OBSTACLES = described("Obstacles", "A collection of things to go round. They may move")
SURFACE = described("Mesh", "The mesh that the agents are scattered over; by default the terrain")
DENSITY = described("Density", "A vertex group of that mesh: more weight, more agents")
FACINGS = {
    "-Y": (0, -1, 0),
    "Y": (0, 1, 0),
    "X": (1, 0, 0),
    "-X": (-1, 0, 0),
    "Z": (0, 0, 1),
    "-Z": (0, 0, -1),
}
_FACING_NUMBERS = {"-Y": 1, "Y": 2, "X": 3, "-X": 4, "Z": 5, "-Z": 6}
WEIGHTS = tuple(RULES)


def _is_scenery(settings: Any, obj: Any) -> bool:
    return obj.type == "MESH" and obj != settings.id_data


def _is_other(settings: Any, obj: Any) -> bool:
    return bool(obj != settings.id_data and obj.users_collection)


def _other(name: str, description: str) -> Any:
    return PointerProperty(name=name, description=description, type=Object, poll=_is_other)


def _clip(name: str, description: str) -> Any:
    return PointerProperty(name=name, description=description, type=Action)


def _length(name: str, description: str, default: float) -> Any:
    return number(name, description, default, min=1e-6, unit="LENGTH")


def _box(name: str, description: str) -> Any:
    return FloatVectorProperty(
        name=name, description=description, subtype="XYZ_LENGTH", min=0, **SETTING
    )


def _pass_to_rules(settings: Any, name: str, value: float) -> None:
    """Scripts set the trigger's share and spread on the crowd, and its rules hold them."""
    for rule in (each for each in settings.rules if each.condition == "TRIGGER"):
        setattr(rule, name, value)


class CharacterEntry(PropertyGroup):
    """A character that agents are instances of, or an object that is an agent itself."""

    object: PointerProperty(name="Character", type=Object)
    share: number("Share", "How many of the agents are this character, against the others", 1)
    idle: _clip("Idle", "The loop for standing, or for gliding down")
    walk: _clip("Walk", "The loop for going at the usual speed, on foot, wing or fin")
    run: _clip("Run", "The loop for going fast")
    one_shot: _clip("One-shot", "A clip that is played once, on the trigger")
    facing: EnumProperty(
        name="Facing",
        description="The character's own axis that points forward",
        items=[
            ("AUTO", "Automatic", "By its left and right bones, or its tail, or else -Y", 0),
            *((axis, axis, f"It faces along {axis}", _FACING_NUMBERS[axis]) for axis in FACINGS),
        ],
        **SETTING,
    )


class RealAgent(PropertyGroup):
    """A character that Make Real has put in the place of an agent."""

    object: PointerProperty(name="Character", type=Object)


class RuleWeights:
    """One keyable weight for each steering rule."""


RuleWeights.__annotations__ = {
    name: number(rule.label, rule.description, rule.weight, max=100, soft_max=4, **KEYABLE)
    for name, rule in RULES.items()
}


class Placement:
    """Where the agents start."""

    arrangement: EnumProperty(**LAYOUT, **SETTING)
    count: IntProperty(**COUNT, **SETTING)
    size: _box("Size", "The box that the agents start in")
    surface: PointerProperty(type=Object, poll=_is_scenery, **SURFACE)
    density: StringProperty(**DENSITY)
    seed: IntProperty(**SEED, **SETTING)
    scattered_by: StringProperty(description="A fingerprint of the layout's settings")
    scattered_as: StringProperty(description="A fingerprint of the places, before any edit")


class Targets:
    """What the agents stand on, go to and avoid."""

    terrain: PointerProperty(type=Object, poll=_is_scenery, **TERRAIN)
    obstacles: PointerProperty(type=Collection, **OBSTACLES)
    steepest: number(
        "Steepest Slope",
        "Walkers go round terrain that is steeper than this",
        radians(60),
        max=radians(89.9),
        subtype="ANGLE",
    )
    use_bounds: switch("Bounds", "Keep the agents in a box", True)
    bounds: _box("Bounds", "The box that the agents stay in. It grows to take in where they go")
    avoid_earlier: switch("Avoid Baked Crowds", "Keep clear of crowds that are baked already", True)
    goal: PointerProperty(type=Object, poll=_is_other, **GOAL)
    stops: switch("Stop on Arrival", "Otherwise the agents mill about where they arrive", True)
    leader: _other("Leader", "An object to follow, or a curve to go along")
    lane: _length("Lane", "How far from the curve the agents may be", 2)
    threat: _other("Threat", "An object to run from")
    threat_range: _length("Range", "How near the threat comes before agents run", 6)
    hero: _other("Hero", "An object that the crowd parts for, and closes behind")
    hero_room: _length("Room", "How far the agents keep from the hero", 1.5)


class Bodies:
    """The agents' size, speed, senses and variety."""

    speed: number("Speed", "How fast the agents like to go", 1.2, unit="VELOCITY", **KEYABLE)
    radius: _length("Body Radius", "Agents keep twice this apart", 0.3)
    height: _length("Height", "Walkers pass under what is higher than this", 1.7)
    perception: _length("Perception", "How far an agent sees", 2.5)
    field_of_view: number(
        "Field of View",
        "How much of the circle an agent sees; the rest is blind, behind it",
        radians(270),
        max=2 * pi,
        subtype="ANGLE",
    )
    turn_rate: number(
        "Turn Rate",
        "The most that an agent turns in a second",
        radians(150),
        min=0.01,
        subtype="ANGLE",
    )
    lean: factor("Lean", "How much fliers bank in a turn, and walkers tip with the slope", 0)
    speed_variety: factor("Speed", "How much the agents' speeds differ", 0.08)
    size_variety: factor("Size", "How much the agents' sizes differ", 0.15)
    build_variety: factor("Build", "How much some are stout and others slim", 0.15)
    colour_variety: factor("Colour", "How much the agents' colours differ; skin keeps its hue", 0)
    trigger: switch("Trigger", "Key this on to set off the rules that wait for it", **KEYABLE)
    trigger_share: factor(
        "Share",
        "How many of the agents answer the trigger",
        1,
        update=lambda own, _: _pass_to_rules(own, "chance", own.trigger_share),
    )
    trigger_spread: number(
        "Spread",
        "The time from the first agent's answer to the last's",
        0.5,
        unit="TIME_ABSOLUTE",
        update=lambda own, _: _pass_to_rules(own, "delay", own.trigger_spread),
    )


class CrowdSettings(BakeRecord, RuleWeights, Placement, Targets, Bodies, States, Settings):
    """All of a crowd's settings. `cast` is its list of characters."""

    attribute = "crowd"
    is_overridable = False

    is_crowd: BoolProperty(name="Crowd", options={"HIDDEN"})
    mode: EnumProperty(**MODE, **SETTING)
    cast: CollectionProperty(type=CharacterEntry)
    active_role: IntProperty(name="Character", options=set())
    promoted: CollectionProperty(type=RealAgent)
    tree: PointerProperty(name="Playback", description="What shows the agents", type=NodeTree)
    is_baked: BoolProperty(name="Baked", options={"HIDDEN"})

    @property
    def active_character(self) -> Any:
        return self.cast[self.active_role] if 0 <= self.active_role < len(self.cast) else None
