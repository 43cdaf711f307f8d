"""Groups of swaying bones, and how each moves."""

from dataclasses import fields
from math import pi
from typing import Any

from bpy.props import (
    CollectionProperty,
    EnumProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object, PropertyGroup

from ..solvers.sway.presets import KINDS, SpringSettings
from .base import Settings
from .common import (
    KEYABLE,
    OVERRIDABLE,
    OVERRIDABLE_LIST,
    SETTING,
    add_item,
    factor,
    number,
    switch,
)
from .results import BakeRecord

PRESETS = [(key, kind.label, f"Move like {kind.label.lower()}") for key, kind in KINDS.items()]
PRESET_FOLDER = "sakuga/sway"
SPRING_SETTINGS = tuple(each.name for each in fields(SpringSettings))
"""The settings that a preset holds."""


class SwayGroup(PropertyGroup):
    name: StringProperty(name="Name", description="The group's name", **OVERRIDABLE)
    uid: IntProperty(name="Number", description="What the group's bones know it by", **SETTING)
    enabled: switch("Enabled", "Simulate this group", True)
    stiffness: FloatVectorProperty(
        name="Stiffness",
        description="How firmly the chains spring back to their animated pose, at root and tip",
        size=2,
        default=SpringSettings.stiffness,
        min=0,
        max=1,
        **SETTING,
    )
    damping: FloatVectorProperty(
        name="Damping",
        description="How soon a swing dies away, at root and tip. At 1 nothing overshoots",
        size=2,
        default=SpringSettings.damping,
        min=0,
        max=2,
        soft_max=1,
        **SETTING,
    )
    radius: FloatVectorProperty(
        name="Radius (% of Height)",
        description="How far the chains keep from colliders, at root and tip, "
        "in percent of the character's height",
        size=2,
        default=SpringSettings.radius,
        min=0,
        max=20,
        soft_max=5,
        **SETTING,
    )
    gravity: number(
        "Gravity",
        "How much the chains hang down when the body leans",
        SpringSettings.gravity,
        max=10,
        soft_max=2,
    )
    drag: number(
        "Air Drag",
        "How much the chains trail, and catch the wind",
        SpringSettings.drag,
        max=100,
        soft_max=10,
    )
    inertia: factor(
        "Inertia", "How much of the body's motion the chains feel", SpringSettings.inertia
    )
    top_speed: number(
        "Speed Limit (m/s)",
        "The most of the body's speed that the chains feel, in metres a second at human size",
        SpringSettings.top_speed,
        soft_max=20,
    )
    angle_limit: number(
        "Angle Limit",
        "How far a bone may swing from its animated direction, unless a collider pushes it",
        SpringSettings.angle_limit,
        max=pi,
        subtype="ANGLE",
    )
    friction: factor(
        "Friction", "How much the chains cling to what they touch", SpringSettings.friction
    )
    collides: EnumProperty(
        name="Collide With",
        description="Which colliders the chains meet",
        items=[
            ("ALL", "Everything", "All colliders", 0),
            (
                "LOWER",
                "Lower Body",
                "Not the chest and arms, which would press a skirt into the legs",
                1,
            ),
            ("NONE", "Nothing", "No collider", 2),
        ],
        **SETTING,
    )
    keep_shape: switch(
        "Keep Shape", "Hold the Angle Limit against colliders too, as a fringe or a bow needs"
    )
    linked: switch("Link Chains", "Join each chain to its neighbours, as in a skirt or cape")
    origin: StringProperty(
        name="Origin",
        description="VRM or MMD, if its bones are those that the model's author made swing",
        **SETTING,
    )
    has_authored_links: switch("Links from the Model", "Its links are the model's own joints")

    def spring_settings(self) -> SpringSettings:
        values = {name: getattr(self, name) for name in SPRING_SETTINGS}
        return SpringSettings(
            **{
                **values,
                **{name: tuple(values[name]) for name in ("stiffness", "damping", "radius")},
            }
        )

    def use(self, spring_settings: SpringSettings) -> None:
        for name in SPRING_SETTINGS:
            setattr(self, name, getattr(spring_settings, name))

    def use_preset(self, key: str) -> None:
        self.use(KINDS[key].spring_settings)
        self.linked = KINDS[key].linked


class SwaySettings(BakeRecord, Settings):
    attribute = "sway"

    groups: CollectionProperty(type=SwayGroup, **OVERRIDABLE_LIST)
    active_group: IntProperty(name="Group", options=set(), **OVERRIDABLE)
    influence: factor(
        "Influence", "How much of the simulation is baked. Can be keyed", 1, **KEYABLE
    )
    reset: switch("Reset", "Put the chains back in their animated pose. Can be keyed", **KEYABLE)

    layer: PointerProperty(
        name="Layer", description="What holds the bake", type=Object, **OVERRIDABLE
    )
    auto_update: switch("Auto Update", "Bake again by itself when a setting or a key changes")
    paused_vrm_springs: switch(
        "Paused VRM Springs", "Sway has switched the VRM add-on's springs off"
    )

    @property
    def edited_group(self) -> SwayGroup | None:
        """The active group of this object or of its rig. Saved presets are written against it."""
        obj: Any = self.id_data
        while obj and obj.type != "ARMATURE":
            obj = obj.find_armature() or obj.parent
        sway = obj.sakuga.sway if obj else self
        return sway.groups[sway.active_group] if 0 <= sway.active_group < len(sway.groups) else None

    def add_group(self, preset: str, name: str = "") -> SwayGroup:
        uid = 1 + max((group.uid for group in self.groups), default=0)
        group = add_item(self.groups, name or KINDS[preset].label)
        group.uid = uid
        group.use_preset(preset)
        self.active_group = len(self.groups) - 1
        return group
