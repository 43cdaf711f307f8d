"""A character's list of clips, the path that she plays them along, and where each one starts."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Object, PropertyGroup

from .base import Settings
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, described, number, switch

ACTION = described("Clip", "An action of this character, or of another armature to be retargeted")
SECONDS = described(
    "Length (Seconds)",
    "A cycle repeats for this long, and a longer clip is cut short. With 0 the clip plays once",
    min=0,
    max=3600,
    soft_max=60,
    step=10,
    precision=1,
)
PATH = described("Path", "A curve to travel along, from its start")


class SequenceClip(PropertyGroup):
    """One clip in the list."""

    action: PointerProperty(type=Action, name="Clip", description="The action to play", **SETTING)
    seconds: FloatProperty(**SECONDS, **SETTING)
    blend: number(
        "Blend (Seconds)",
        "How long the join into this clip takes. With 0 it takes as long as the poses need",
        0,
        max=10,
        step=5,
    )
    enabled: switch("Enabled", "Play this clip", True)


class SequenceSettings(Settings):
    attribute = "sequence"

    clips: CollectionProperty(type=SequenceClip, **OVERRIDABLE_LIST)
    active_clip: IntProperty(name="Clip", options=set(), **OVERRIDABLE)
    path: PointerProperty(type=Object, poll=lambda _, obj: obj.type == "CURVE", **PATH, **SETTING)
    fit_path: switch(
        "Stop at Path's End",
        "Lengthen or shorten the walks and runs alike, so that she stops where the path ends",
    )
    lean: number(
        "Lean", "How far she leans into turns, as a multiple of the natural lean", 1, max=2
    )
    fit_range: switch("Fit Scene Range", "Make the scene's frame range the sequence's")

    @property
    def played(self) -> list[Any]:
        return [each for each in self.clips if each.enabled]


class ClipStart(PropertyGroup):
    """Where and when a clip takes over."""

    clip: StringProperty()
    frame: IntProperty()
    source_frame: FloatProperty()  # The frame of the clip's own action that plays then.
    place: FloatVectorProperty(size=3)  # On the ground, in the armature's space.


class BakedSequence(Settings):
    """Stored on a sequence's action, and so on every action that is baked from it."""

    owner_type = Action
    attribute = "sequence"

    starts: CollectionProperty(type=ClipStart)
    size: FloatProperty()  # The length of a leg, in the armature's space.
    climbs: BoolProperty()  # Whether its ground is not level, which foot lock must not undo.
