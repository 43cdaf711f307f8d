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
)
from bpy.types import Action, NodeTree, Object, PropertyGroup

from .common import SETTING, number

MODE: dict[str, Any] = {
    "name": "Mode",
    "description": "Where the agents move",
    "items": [("GROUND", "Ground", "Walk on level ground"), ("AIR", "Air", "Fly or swim")],
}
GOAL: dict[str, Any] = {"name": "Goal", "description": "An object for the agents to make for"}
FACINGS = {
    "-Y": (0, -1, 0),
    "Y": (0, 1, 0),
    "X": (1, 0, 0),
    "-X": (-1, 0, 0),
    "Z": (0, 0, 1),
    "-Z": (0, 0, -1),
}


class Member(PropertyGroup):
    object: PointerProperty(name="Agent", type=Object)


class CrowdSettings(PropertyGroup):
    is_crowd: BoolProperty(name="Crowd", options={"HIDDEN"})
    character: PointerProperty(
        name="Character", description="What each agent is an instance of", type=Object
    )
    clip: PointerProperty(name="Clip", description="The cycle that the agents play", type=Action)
    members: CollectionProperty(type=Member)
    facing: EnumProperty(
        name="Facing",
        description="The character's own axis that points forward",
        items=[
            ("AUTO", "Automatic", "By its left and right bones, or its tail, or else -Y"),
            *((axis, axis, f"It faces along {axis}") for axis in FACINGS),
        ],
        **SETTING,
    )
    mode: EnumProperty(**MODE, **SETTING)
    goal: PointerProperty(type=Object, **GOAL)
    bounds: FloatVectorProperty(
        name="Bounds",
        description="The size of the box that the agents stay in. It grows to take in the goal",
        subtype="XYZ_LENGTH",
        min=0,
        **SETTING,
    )
    speed: number("Speed", "How fast the agents like to go", 1.2, unit="VELOCITY")
    radius: number("Body Radius", "Agents keep twice this apart", 0.3, min=1e-6, unit="LENGTH")
    perception: number("Perception", "How far an agent sees", 2.5, min=1e-6, unit="LENGTH")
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
    separation: number("Separation", "How much agents keep their distance", 1, max=100, soft_max=4)
    alignment: number(
        "Alignment", "How much agents go the way their mates do", 1, max=100, soft_max=4
    )
    cohesion: number(
        "Cohesion", "How much agents close up with their mates", 1, max=100, soft_max=4
    )
    wander: number("Wander", "How much each agent strays by itself", 0.2, max=100, soft_max=2)
    seed: IntProperty(
        name="Seed", description="Another number gives another crowd", min=0, **SETTING
    )
    tree: PointerProperty(name="Playback", description="What shows the agents", type=NodeTree)
    is_baked: BoolProperty(name="Baked", options={"HIDDEN"})


CLASSES = (Member, CrowdSettings)
