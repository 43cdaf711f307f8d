"""The defaults for new tones, and the records on toned objects and cel materials.

The settings of existing tones are sockets of their node groups, so they work without Sakuga.
"""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Material, NodeTree, Object, PropertyGroup, Scene

from .base import Settings
from .common import OVERRIDABLE, OVERRIDABLE_LIST, described
from .results import BakeRecord

TONES = described(
    "Tones", "How many flat tones each colour has, the lit one included", default=2, min=2, max=5
)
LIGHT = described(
    "Light", "What lights the tones; by default the scene's strongest sun, or else lamp"
)


class CelSceneSettings(BakeRecord, Settings):
    """The defaults for new tones, and the record of the overlay of cast shadows."""

    attribute = "cel"
    owner_type = Scene
    is_overridable = False

    tones: IntProperty(options=set(), **TONES)
    light: PointerProperty(type=Object, **LIGHT)
    has_set_view: BoolProperty(
        name="View Was Set",
        description="Tones have set the view transform once, so any later one is the user's choice",
        options=set(),
    )


class BorrowedSlot(PropertyGroup):
    """A material slot that was relinked from a shared mesh to the object.

    The mesh's other users then keep their materials. `dormant` is what the object had in that slot.
    """

    index: IntProperty(name="Slot", **OVERRIDABLE)
    dormant: PointerProperty(name="Object's Material", type=Material, **OVERRIDABLE)


def _bias_socket(record: Any) -> Any:
    settings = record.lighting and record.lighting.nodes.get("Settings")
    return settings and settings.inputs.get("Bias Group")


def _bias_group(record: Any) -> str:
    return socket.default_value if (socket := _bias_socket(record)) else ""


def _set_bias_group(record: Any, name: str) -> None:
    """Set the bias vertex group, and turn on the modifiers that read its weights."""
    if socket := _bias_socket(record):
        socket.default_value = name
        editable = (obj for obj in bpy.data.objects if name and obj.is_editable)
        for modifier in (each for obj in editable for each in obj.modifiers):
            if getattr(modifier, "node_group", None) == record.lighting:
                modifier.show_viewport = modifier.show_render = True


class CelRecord(BakeRecord, Settings):
    """A toned mesh's node groups and slots. On a copy made by Cut Tones, also its source."""

    attribute = "cel"

    shader: PointerProperty(name="Shader Group", type=NodeTree, **OVERRIDABLE)
    lighting: PointerProperty(name="Modifier Group", type=NodeTree, **OVERRIDABLE)
    bias_group: StringProperty(
        name="Bias Group",
        description="The vertex group that keeps shade away, as from a face",
        get=_bias_group,
        set=_set_bias_group,
    )
    borrowed: CollectionProperty(type=BorrowedSlot, **OVERRIDABLE_LIST)
    added_slot: BoolProperty(
        name="Added Slot", description="The mesh had no material slot", **OVERRIDABLE
    )
    added_rest_position: BoolProperty(
        name="Added Rest Position", description="Shadows need it for a texture", **OVERRIDABLE
    )

    source: PointerProperty(
        name="Source", description="What this is a cut copy of", type=Object, **OVERRIDABLE
    )
    is_overlay: BoolProperty(name="Is Overlay", description="It draws the scene's cast shadows")
    fingerprint: StringProperty()  # Of format 1, which only `jobs/migration/` reads.
    shown_as: StringProperty(
        name="Display Type", description="Before a cut copy took its place", **OVERRIDABLE
    )
    was_seen: BoolProperty(
        name="Camera Visibility", description="Before a cut copy took its place", **OVERRIDABLE
    )


def shadow_overlay(scene: Scene) -> Object | None:
    """The object that draws the scene's cast shadows and rims."""
    return next((obj for obj in scene.objects if CelRecord.stored(obj).is_overlay), None)


class MaterialRecord:
    """On a cel material: the original that it replaces, and a hash to detect edits."""

    original: PointerProperty(name="Original", description="What this stands for", type=Material)
    shader: PointerProperty(name="Shader Group", type=NodeTree)
    fingerprint: StringProperty(
        name="Fingerprint", description="Of the cel material as it was made"
    )
