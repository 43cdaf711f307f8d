"""What a character looks at, and how far her head and eyes turn."""

from math import radians

from bpy.props import PointerProperty
from bpy.types import Object

from .base import Settings
from .common import KEYABLE, SETTING, described, factor, number

TARGET = described("Target", "The object or character to look at; by default the scene's camera")


class LookAtSettings(Settings):
    attribute = "look_at"

    target: PointerProperty(
        type=Object, poll=lambda own, obj: obj != own.id_data, **TARGET, **SETTING
    )
    weight: factor(
        "Weight", "How much she looks at it. Key this to look and look away", 1, **KEYABLE
    )
    head_share: factor(
        "Head Follows",
        "How much of the turn the head makes, where the eyes could make it alone",
        0.75,
    )
    head_limit: number(
        "Head Limit",
        "The farthest that the head turns aside from the chest. It tilts less far up and down",
        radians(70),
        max=radians(120),
        subtype="ANGLE",
    )
    eye_limit: number(
        "Eye Limit",
        "The farthest that the eyes turn aside. They turn less far up and down",
        radians(20),
        max=radians(60),
        subtype="ANGLE",
    )
