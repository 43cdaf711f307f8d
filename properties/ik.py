"""The IK goal that a rig's panel shows. The operators take the same as arguments."""

from typing import Any

from bpy.props import EnumProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Object, PropertyGroup

from ..solvers.ik import SOLVERS
from .common import SETTING, items

BONE: dict[str, Any] = {
    "name": "Bone",
    "description": "The bone that goes to the target; by default the active one",
}
TARGET: dict[str, Any] = {"name": "Target", "description": "The object to reach"}
POLE: dict[str, Any] = {
    "name": "Pole",
    "description": "An object for the knee or elbow to point at",
}
SOLVER: dict[str, Any] = {
    "name": "Solver",
    "description": "How the chain bends",
    "items": items(SOLVERS),
}
CHAIN_LENGTH: dict[str, Any] = {
    "name": "Chain Length",
    "description": "How many bones turn",
    "default": 2,
    "min": 1,
    "soft_max": 16,
}
EFFECTOR: dict[str, Any] = {
    "name": "Reach With",
    "description": "Which end of the bone goes to the target",
    "items": [
        ("HEAD", "Head", "The bone's head, such as a wrist; its parents turn"),
        ("TIP", "Tip", "The bone's tip; it turns too"),
    ],
}


class IKSettings(PropertyGroup):
    bone: StringProperty(**BONE, **SETTING)
    target: PointerProperty(type=Object, **TARGET, **SETTING)
    pole: PointerProperty(type=Object, **POLE, **SETTING)
    solver: EnumProperty(**SOLVER, **SETTING)
    chain_length: IntProperty(**CHAIN_LENGTH, **SETTING)
    effector: EnumProperty(**EFFECTOR, **SETTING)
