"""Where a character's motion comes from, and which bone follows which."""

import json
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
from bpy.types import Action, Object, PropertyGroup

from . import bones
from .base import Settings
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, described, switch

PRESET_FOLDER = "sakuga/pairs"
SOURCE = described("Source", "The armature that has the motion")
ACTION = described("Clip", "One of the source's actions; by default the one that it plays")
ALL_ACTIONS = described("All Actions", "Make an action for each of the source's")
MASK = described(
    "Mask",
    "What follows the clip. The rest keeps its present motion",
    items=[
        ("ALL", "Whole Body", "The clip takes the place of the present motion", 0),
        ("UPPER", "Upper Body", "From the waist up", 1),
        ("LOWER", "Lower Body", "The hips and legs", 2),
        ("SELECTED", "Selected Bones", "The bones that are selected in Pose Mode", 3),
        ("FACE", "Face", "Only the expressions and the gaze", 4),
    ],
)
WEIGHT = described(
    "Weight",
    "How much of the clip shows over the present motion",
    subtype="FACTOR",
    default=1,
    min=0,
    max=1,
)
STEADY = described(
    "Steady Upper Body", "The upper body ignores the sway of a pelvis that comes from another clip"
)
TRAVEL = described(
    "Travel",
    "What carries the character over the ground",
    items=[
        ("HIPS", "On Hips", "The hips go where the source's do", 0),
        (
            "ROOT",
            "On Root Bone",
            "The root travels and the hips only sway, as game engines want",
            1,
        ),
        ("IN_PLACE", "In Place", "The character stays where it is", 2),
    ],
)
CONTACTS = described(
    "Keep Contacts",
    "Keep her on the floor and her hands out of her body, and let them touch what the source's do",
    default=True,
)
EXPRESSIONS = described(
    "Expressions", "Carry over the source's blinks, mouth, emotions and gaze", default=True
)
ARM_SPREAD = described(
    "Arm Spread",
    "Hold the arms this much farther from the body",
    subtype="ANGLE",
    min=-1.5,
    max=1.5,
    soft_min=-0.35,
    soft_max=0.8,
)
FOOT_LOCK = described("Lock Feet", "Stop the feet sliding")
SOURCE_FPS = described(
    "Source Rate (fps)",
    "The frames a second that the source's keys were made at; 0 for the scene's",
    min=0,
    max=10_000,
    soft_max=240,
)
OFFSET = described("Offset", "Start the clip this many frames later")
FIT_RANGE = described("Fit Scene Range", "Make the scene's frame range the clip's")


def _mark(pair: Any, _: Any) -> None:
    pair.corrected = True


class SourceBone(PropertyGroup):
    """The name of a source's bone, kept for the picker when the source was a file."""


class BonePair(PropertyGroup):
    """The source bone that one of the character's bones follows. The item's name is that bone."""

    source: StringProperty(
        name="Source Bone", description="The bone that it follows", update=_mark, **OVERRIDABLE
    )
    corrected: switch("Corrected", "Keep this choice when the pairs are found again")


def _as_text(settings: Any) -> str:
    pairs = {pair.name: pair.source for pair in settings.pairs if pair.source or pair.corrected}
    return json.dumps(pairs, ensure_ascii=False)


def _from_text(settings: Any, text: str) -> None:
    bones.remember_names(settings.id_data)
    for bone, source in json.loads(text).items():
        if bone in settings.id_data.pose.bones:
            settings.pair_of(bone).source = source


class RetargetSettings(Settings):
    attribute = "retarget"

    source: PointerProperty(
        type=Object,
        poll=lambda own, obj: obj.type == "ARMATURE" and obj != own.id_data,
        **SOURCE,
        **SETTING,
    )
    action: PointerProperty(type=Action, **ACTION, **SETTING)
    all_actions: BoolProperty(**ALL_ACTIONS, **SETTING)
    mask: EnumProperty(**MASK, **SETTING)
    weight: FloatProperty(**WEIGHT, **SETTING)
    steady: BoolProperty(**STEADY, **SETTING)
    travel: EnumProperty(**TRAVEL, **SETTING)
    contacts: BoolProperty(**CONTACTS, **SETTING)
    expressions: BoolProperty(**EXPRESSIONS, **SETTING)
    arm_spread: FloatProperty(**ARM_SPREAD, **SETTING)
    foot_lock: BoolProperty(**FOOT_LOCK, **SETTING)
    source_fps: FloatProperty(**SOURCE_FPS, **SETTING)
    offset: IntProperty(**OFFSET, **SETTING)
    fit_range: BoolProperty(**FIT_RANGE, **SETTING)
    pairs: CollectionProperty(type=BonePair, **OVERRIDABLE_LIST)
    source_bones: CollectionProperty(type=SourceBone, **OVERRIDABLE_LIST)
    active_pair: IntProperty(name="Pair", options=set(), **OVERRIDABLE)
    pairs_text: StringProperty(
        description="The pairs as JSON, which is what a preset holds", get=_as_text, set=_from_text
    )

    def choose(self: Any, source: Object) -> None:
        """Set the source. If it was another before, the chosen action is cleared."""
        if self.source not in (source, None):
            self.action = None
        self.source = source
        for rig in (self.id_data, source):
            bones.remember_names(rig)

    def pair_of(self: Any, bone: str) -> Any:
        if bone not in self.pairs:
            self.pairs.add().name = bone
        return self.pairs[bone]
