"""Foot lock's settings, and the contacts that it found or was given."""

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Object, PropertyGroup

from .base import Settings
from .common import OVERRIDABLE, OVERRIDABLE_LIST, SETTING, described, number, switch

POINTS = ("HEEL_L", "TOE_L", "HEEL_R", "TOE_R")
"""The contact points, in the order of the solver's arrays."""
POINT = described(
    "Point",
    "The part of a foot that is held still",
    items=[
        ("HEEL_L", "Heel L", "", 0),
        ("TOE_L", "Toe L", "", 1),
        ("HEEL_R", "Heel R", "", 2),
        ("TOE_R", "Toe R", "", 3),
    ],
)
GROUND = described("Ground", "A mesh for the feet to stand on")


class Contact(PropertyGroup):
    """The frames on which one heel or toe is on the ground."""

    point: EnumProperty(**POINT, **SETTING)
    start: IntProperty(name="Start", description="The first frame on the ground", **SETTING)
    end: IntProperty(name="End", description="The last frame on the ground", **SETTING)
    enabled: switch("Enabled", "Hold the foot still during this contact", True)
    mark: FloatVectorProperty(
        size=4, description="Its place and radius in the world", **OVERRIDABLE
    )


class ForClip:
    """A mixin for the action that a list of contacts belongs to."""

    action: PointerProperty(type=Action, **OVERRIDABLE)
    # It tells a rig that plays no action from an action that has been deleted.
    clip: StringProperty(description="The name of the action that they are for", **OVERRIDABLE)


class ContactList(ForClip, PropertyGroup):
    """Corrected contacts that are kept while the panel shows another action's."""

    rows: StringProperty(**OVERRIDABLE)  # As JSON: each one's point, start, end and switch.
    enabled: BoolProperty(default=True, **OVERRIDABLE)


class FootLockSettings(ForClip, Settings):
    attribute = "feet"

    ground: PointerProperty(
        type=Object, poll=lambda _, obj: obj.type == "MESH", **GROUND, **SETTING
    )
    use_floor: switch("Floor", "Stand on a floor of this height, and not on the clip's own")
    floor: number("Floor Height", "The floor's Z in the world", 0, min=-1e9, unit="LENGTH")
    speed: number(
        "Speed (Leg Lengths/s)",
        "A foot is down when slower than this, in leg lengths a second at a walk",
        0.6,
    )
    height: number(
        "Height (Leg Lengths)", "A foot is down when lower than this, in leg lengths", 0.08, step=1
    )
    blend: number(
        "Blend (Seconds)",
        "Seconds to ease into and out of a contact, at a walk",
        0.25,
        max=2,
        step=1,
    )
    contacts: CollectionProperty(type=Contact, **OVERRIDABLE_LIST)
    active_contact: IntProperty(name="Contact", options=set(), **OVERRIDABLE)
    other_lists: CollectionProperty(type=ContactList, **OVERRIDABLE_LIST)
    found: StringProperty(description="The contacts' fingerprint as they were found", **OVERRIDABLE)
