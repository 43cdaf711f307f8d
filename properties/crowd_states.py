"""A crowd's states, and the rules that move its agents between them."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Context, Object, PropertyGroup

from ..solvers.crowd.states.conditions import CONDITIONS
from ..solvers.crowd.states.movements import MOVEMENTS
from .common import SETTING, factor, items, number, switch, unique_name

STATE_NAMES = ("source", "destination", "neighbour")
"""The settings of a rule that name a state."""


def _object(name: str, description: str) -> Any:
    def is_other(settings: Any, obj: Any) -> bool:
        return bool(obj != settings.id_data and obj.users_collection)

    return PointerProperty(
        name=name, description=description, type=Object, poll=is_other, **SETTING
    )


def _seconds(name: str, description: str, default: float) -> Any:
    return number(name, description, default, unit="TIME_ABSOLUTE")


def _is_cast(clip: Any, obj: Object) -> bool:
    return any(role.object == obj for role in clip.id_data.sakuga.crowd.cast)


def _follow_rename(state: Any, _: Context) -> None:
    """Keep the states' names distinct, and the rules pointing at this one."""
    crowd = state.id_data.sakuga.crowd
    name = unique_name(state.name or "State", [each.name for each in crowd.states if each != state])
    if name != state.name:
        state.name = name  # Which comes here again.
        return
    for rule, setting in ((rule, each) for rule in crowd.rules for each in STATE_NAMES):
        if state.former_name and getattr(rule, setting) == state.former_name:
            setattr(rule, setting, name)
    state.former_name = name


class CrowdStateClip(PropertyGroup):
    action: PointerProperty(name="Clip", description="An action to play", type=Action, **SETTING)
    character: PointerProperty(
        name="Character",
        description="The one that plays this clip; by default each whose bones it fits",
        type=Object,
        poll=_is_cast,
        **SETTING,
    )


class CrowdState(PropertyGroup):
    name: StringProperty(name="Name", update=_follow_rename)
    former_name: StringProperty(options={"HIDDEN"})
    clips: CollectionProperty(type=CrowdStateClip)
    playback: EnumProperty(
        name="Playback",
        description="How the state's clip is played",
        items=[
            ("LOOP", "Loop", "Repeat the clip", 0),
            ("ONCE", "Once", "Play the clip once", 1),
            ("HOLD", "Hold", "Play the clip once, and keep its last pose", 2),
        ],
        **SETTING,
    )
    movement: EnumProperty(
        name="Movement",
        description="How the agents move in this state",
        items=items(MOVEMENTS, STEER=0, STAND=1, STAY=2, LIE=3, CHARGE=4, FLEE=5, MARCH=6),
        **SETTING,
    )
    speed: number(
        "Speed Factor", "How many times the crowd's speed they go at", 1, max=20, soft_max=5
    )
    facing: EnumProperty(
        name="Face",
        description="What the agents turn to while they stand",
        items=[
            ("WAY", "Their Way", "They face the way that they went", 0),
            ("TARGET", "Target", "They face the state's target", 1),
            ("ENEMY", "Enemy", "They face their opponent, or else the nearest enemy", 2),
        ],
        **SETTING,
    )
    target: _object("Target", "The object that the agents face or flee")
    strikes: switch(
        "Strikes", "A blow lands on the opponent when the clip reaches farthest forward"
    )

    @property
    def needs_target(self) -> bool:
        return bool(self.facing == "TARGET" or self.movement == "FLEE")

    @property
    def travels(self) -> bool:
        return MOVEMENTS[self.movement].travels


class CrowdStateRule(PropertyGroup):
    source: StringProperty(
        name="From",
        description="The state that it applies in; by default any but those in which agents lie",
        **SETTING,
    )
    destination: StringProperty(name="To", description="The state that it leads to", **SETTING)
    condition: EnumProperty(
        name="When",
        description="What sets the rule off",
        items=items(CONDITIONS, **{key: each.number for key, each in CONDITIONS.items()}),
        **SETTING,
    )
    chance: factor(
        "Chance", "How many of the agents respond, each time the condition comes true", 1
    )
    delay: _seconds("Random Delay", "The longest that an agent takes to respond", 0)
    wave: _seconds("Wave", "The time that the response takes to run across the crowd", 0)
    distance: number("Distance", "How near it must be", 3, unit="LENGTH")
    seconds: _seconds("Time", "How long the agent has been in its state", 1)
    frame: IntProperty(name="Frame", description="The frame to wait for", default=1, **SETTING)
    blows: number("Blows", "How many blows of an equal an agent can take, on average", 2)
    neighbour: StringProperty(name="State", description="The neighbour's state", **SETTING)
    target: _object("Object", "The object that comes near")
    volume: _object("Volume", "A mesh or an empty that the agents enter")

    @property
    def settings_read(self) -> tuple[str, ...]:
        """The names of the settings that its condition reads."""
        return CONDITIONS[self.condition].settings


class States:
    """Agents begin in the first state."""

    states: CollectionProperty(type=CrowdState)
    has_states: BoolProperty(description="Off in a crowd from before there were states")
    active_state: IntProperty(name="State", options=set())
    rules: CollectionProperty(type=CrowdStateRule)
    active_rule: IntProperty(name="Rule", options=set())
    side: IntProperty(
        name="Side",
        description="Crowds of different sides are enemies, and are baked together. 0 is neutral",
        min=0,
        **SETTING,
    )
    strength: number(
        "Strength",
        "How hard the agents hit, and how much they can take",
        1,
        min=0.01,
        max=1000,
        soft_max=4,
    )
    in_step: switch("In Step", "The agents keep in step with each other")
