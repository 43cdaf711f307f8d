"""The scene's pen, and what a line object remembers of its making."""

from math import pi, radians
from typing import Any

from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object, PropertyGroup

from ..solvers.toon.edges import LINE_TYPES
from .common import items

TYPES: dict[str, Any] = {
    "name": "Types",
    "description": "Which edges are drawn",
    "items": items(LINE_TYPES),
    "default": set(LINE_TYPES),
}
CREASE_ANGLE: dict[str, Any] = {
    "name": "Crease Angle",
    "description": "An edge is a crease where the surface bends by more than this",
    "default": radians(60),
    "min": 0,
    "max": pi,
    "subtype": "ANGLE",
}
WIDTH: dict[str, Any] = {
    "name": "Width",
    "description": "In pixels of a render at 100%",
    "default": 2,
    "min": 0.01,
    "max": 1000,
    "soft_max": 12,
    "subtype": "PIXEL",
}
COLOUR: dict[str, Any] = {
    "name": "Colour",
    "description": "The colour of the ink",
    "subtype": "COLOR",
    "min": 0,
    "soft_max": 1,
}
ANIMATED: dict[str, Any] = {
    "name": "Animated",
    "description": "Draw every frame of the range, and not only this one",
}


class LineSettings(PropertyGroup):
    types: EnumProperty(options={"ENUM_FLAG"}, **TYPES)
    crease_angle: FloatProperty(options=set(), **CREASE_ANGLE)
    width: FloatProperty(options=set(), **WIDTH)
    colour: FloatVectorProperty(options=set(), **COLOUR)
    animated: BoolProperty(options=set(), **ANIMATED)


class LineResult(PropertyGroup):
    source: PointerProperty(name="Source", description="What the lines were drawn for", type=Object)
    fingerprint: StringProperty(name="Fingerprint", description="Of the lines as they were drawn")
