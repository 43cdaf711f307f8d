"""What a character's web page holds, and how each action plays on it."""

from typing import Any

from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action

from ..solvers.lines.line_style import LineStyle
from .base import Settings
from .common import OVERRIDABLE, described

_STORED: dict[str, Any] = {"options": set(), **OVERRIDABLE}

IDLE = described(
    "Idle", "The clip that plays first and after each one-shot; by default found by name"
)
ONE_SHOT = described(
    "On Click", "The clip that a click on the character plays; by default a greeting"
)
TITLE = described("Title", "The page's heading; by default the armature's name, or else the file's")
TIMELINE = described(
    "Timeline", "Also export the scene's frame range as it plays now, with its NLA strips"
)
SWAY = described("Sway", "Simulate hair and skirts for each clip, if sway is set up", default=True)
OUTLINE = described(
    "Outline",
    "The outline's width in a picture 1080 pixels high. At 0 there is none",
    default=LineStyle.width,
    min=0,
    max=12,
    subtype="PIXEL",
)
OUTLINE_COLOUR = described(
    "Colour", "The outline's colour", default=(0.012, 0.008, 0.016), min=0, max=1, subtype="COLOR"
)
EVEN = described("Even Width", "Give the outline one width, without the pressure of lines")
ONE_COLOUR = described("One Colour", "Ink the outline in one colour, and not as the lines are")
TEXTURE_SIZE = described(
    "Texture Size",
    "Larger textures are scaled down to this many pixels a side",
    default=2048,
    min=16,
    max=4096,
    subtype="PIXEL",
)


class WebClipSettings(Settings):
    """Whether an action is exported to a web page, and how it plays there."""

    attribute = "web"
    owner_type = Action

    export: BoolProperty(
        name="Export", description="Put this clip on the page", default=True, **_STORED
    )
    playback: EnumProperty(
        name="Playback",
        items=[
            ("AUTO", "Auto", "Go by the clip's name, or else loop if it ends as it starts", 0),
            ("LOOP", "Loop", "Repeat the clip", 1),
            ("ONCE", "Once", "Play the clip once, and return to the idle clip", 2),
        ],
        **_STORED,
    )


def _has_colour(settings: Any) -> bool:
    return bool(settings.is_property_set("outline_colour"))


def _keep_colour(settings: Any, is_kept: bool) -> None:
    if is_kept:
        settings.outline_colour = settings.outline_colour[:]
    else:
        settings.property_unset("outline_colour")


class WebSettings(Settings):
    """The settings of a rig's web page."""

    attribute = "web"

    idle: PointerProperty(type=Action, **IDLE, **_STORED)
    one_shot: PointerProperty(type=Action, **ONE_SHOT, **_STORED)
    title: StringProperty(**TITLE, **_STORED)
    timeline: BoolProperty(**TIMELINE, **_STORED)
    sway: BoolProperty(**SWAY, **_STORED)
    outline: FloatProperty(**OUTLINE, **_STORED)
    even_width: BoolProperty(**EVEN, **_STORED)
    one_colour: BoolProperty(get=_has_colour, set=_keep_colour, options=set(), **ONE_COLOUR)
    outline_colour: FloatVectorProperty(**OUTLINE_COLOUR, **_STORED)
    texture_size: IntProperty(**TEXTURE_SIZE, **_STORED)
    active_clip: IntProperty(name="Clip", default=-1, **_STORED)
