"""A rig's IK goals. The operators take the same settings as arguments."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup

from ..solvers.ik import SOLVERS
from .base import Settings
from .bones import OnBone
from .common import KEYABLE, OVERRIDABLE, OVERRIDABLE_LIST, SETTING, described, items, switch
from .results import BakeRecord

_FACTOR = {"min": 0, "max": 1, "subtype": "FACTOR"}

TARGET = described("Target", "The object to reach")
POLE = described("Pole", "An object for the knee or elbow to point at")
SOLVER = described(
    "Solver",
    "How the chain bends",
    items=items(SOLVERS, TWO_BONE=0, CCD=1, FABRIK=2, JACOBIAN=3, PARTICLE=4),
)
CHAIN_LENGTH = described(
    "Chain Length",
    "How many bones turn. 0 is the limb, or for Jacobian and Particle the body",
    default=2,
    min=0,
    soft_max=16,
)
EFFECTOR = described(
    "Reach With",
    "Which end of the bone goes to the target",
    items=[
        ("HEAD", "Head", "The bone's head, such as a wrist; its parents turn", 0),
        ("TIP", "Tip", "The bone's tip; it turns too", 1),
    ],
)
WEIGHT = described(
    "Weight",
    "How far the bone goes from its animated pose to the target. It can be keyed",
    default=1,
    **_FACTOR,
)
USE_ROTATION = described("Rotation", "Also turn the bone as the target is turned")
SOFTNESS = described(
    "Soft Reach",
    "The last part of a limb's reach, in which it eases straight without a pop",
    **_FACTOR,
    soft_max=0.2,
)
FREE_HIPS = described("Free Hips", "Let Jacobian and Particle goals move the hips", default=True)
STRETCH = described(
    "Stretch", "How much of the way to a far target a limb makes up by growing", **_FACTOR
)


class GoalSettings(OnBone, PropertyGroup):
    name: StringProperty(name="Name", description="Unique among the rig's goals", **SETTING)
    enabled: switch("Enabled", "Solve this goal", True)
    target: PointerProperty(type=Object, **TARGET, **SETTING)
    pole: PointerProperty(type=Object, **POLE, **SETTING)
    solver: EnumProperty(**SOLVER, **SETTING)
    chain_length: IntProperty(**CHAIN_LENGTH, **SETTING)
    effector: EnumProperty(**EFFECTOR, **SETTING)
    weight: FloatProperty(**WEIGHT, **KEYABLE)
    use_rotation: BoolProperty(**USE_ROTATION, **SETTING)
    softness: FloatProperty(**SOFTNESS, **SETTING)
    track: StringProperty(**OVERRIDABLE)  # Of a body goal: a hash of its target's delta keys.


class IKSettings(BakeRecord, Settings):
    """A rig's goals. The inherited record is that of the bake made by Add Body Goals."""

    attribute = "ik"

    goals: CollectionProperty(type=GoalSettings, **OVERRIDABLE_LIST)
    active_goal: IntProperty(name="Goal", options=set(), **OVERRIDABLE)
    free_hips: BoolProperty(**FREE_HIPS, **SETTING)
    stretch: FloatProperty(**STRETCH, **SETTING)


def rig_reaching_for(context: Context) -> Object | None:
    """The rig whose target or pole is the active empty, so that its panel can stay open."""
    active = context.active_object
    rigs: Any = (obj for obj in context.scene.objects if obj.type == "ARMATURE")
    for rig in rigs if active and active.type == "EMPTY" else ():
        if any(active in (goal.target, goal.pole) for goal in rig.sakuga.ik.goals):
            return rig
    return None
