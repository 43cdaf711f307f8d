"""The expression map that a rig's panel shows, the user's corrections to it, and its blinks."""

from typing import Any

from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import PropertyGroup

from ..solvers.expressions.conventions import EMOTIONS, EXPRESSIONS, EYELIDS, GAZE, VOWELS
from .base import Settings
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, described, number, switch
from .humanoid import RoleAssignment

LABELS = dict(
    zip(
        EXPRESSIONS,
        (
            *("Blink", "Wink Left", "Wink Right", "Smiling Eyes"),
            *("Vowel A", "Vowel I", "Vowel U", "Vowel E", "Vowel O"),
            *("Happy", "Angry", "Sad", "Relaxed", "Surprised"),
            *("Look Left", "Look Right", "Look Up", "Look Down"),
        ),
        strict=True,
    )
)
EXPRESSION_ITEMS = [(name, label, "") for name, label in LABELS.items()]
SECTIONS = {"Eyelids": EYELIDS, "Vowels": VOWELS, "Emotions": EMOTIONS, "Gaze": GAZE}
EYES = {"L": "Left Eye", "R": "Right Eye"}
SEED = described("Seed", "Another number gives other blinks", min=0)


def _correct(bind: Any, _: Any) -> None:
    entry = bind.id_data.path_resolve(bind.path_from_id().rpartition(".binds")[0])
    entry.corrected = True
    bind.id_data.update_tag()


def _change_shape(bind: Any, context: Any) -> None:
    bind.mesh = ""
    _correct(bind, context)


class ShapeName(PropertyGroup):
    """The name of a shape key on any of the character's meshes, kept for the picker."""


class ShapeBind(PropertyGroup):
    """One shape key's part in an expression."""

    shape: StringProperty(
        name="Shape Key",
        description="A shape key, on every mesh that has it",
        **SETTING | {"update": _change_shape},
    )
    weight: FloatProperty(
        name="Weight",
        description="The shape key's value in the full expression",
        default=1,
        min=-10,
        max=10,
        soft_min=0,
        soft_max=1,
        **SETTING | {"update": _correct},
    )
    mesh: StringProperty(**OVERRIDABLE)


class Expression(PropertyGroup):
    """The shape keys that make one expression. The item's name is the expression."""

    binds: CollectionProperty(type=ShapeBind, **OVERRIDABLE_LIST)
    corrected: switch("Corrected", "Keep this choice when the map is found again")
    guessed: BoolProperty(**OVERRIDABLE)


class ExpressionSettings(Settings):
    attribute = "expressions"

    map: CollectionProperty(type=Expression, **OVERRIDABLE_LIST)
    eyes: CollectionProperty(type=RoleAssignment, **OVERRIDABLE_LIST)
    shape_names: CollectionProperty(type=ShapeName, **OVERRIDABLE_LIST)
    authored: StringProperty(**OVERRIDABLE)  # A .vrm file's `AuthoredFace`, as JSON.


class BlinkSettings(Settings):
    attribute = "blink"

    seed: IntProperty(**SEED, **SETTING)
    rate: number("Blinks a Minute", "How often she blinks, on average", 17, min=1, max=120)
    duration: number(
        "Duration", "How long a blink lasts, against a natural one", 1, min=0.25, max=4
    )
