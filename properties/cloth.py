"""A mesh's cloth settings."""

from dataclasses import fields
from typing import Any

from bpy.props import EnumProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import NodeTree

from ..solvers.cloth import fabrics
from ..solvers.cloth.fabrics import MATERIAL, Fabric
from .base import Settings
from .common import KEYABLE, OVERRIDABLE, SETTING, factor, number, switch
from .results import BakeRecord

PRESETS = [(key, each.label, each.description) for key, each in fabrics.PRESETS.items()]


def _percent(name: str, description: str, default: float, most: float, usual: float) -> Any:
    return number(name, description, default, max=most, soft_max=usual, subtype="PERCENTAGE")


def _material(settings: Any) -> str:
    slots = settings.id_data.material_slots
    return slots[settings.slot].name if 0 <= settings.slot < len(slots) else ""


def _set_material(settings: Any, name: str) -> None:
    settings.slot = settings.id_data.material_slots.find(name) if name else -1


class ClothSettings(BakeRecord, Settings):
    attribute = "cloth"

    enabled: switch("Cloth", "The mesh is set up as cloth")
    auto_update: switch("Auto Update", "Bake again by itself when a setting or a key changes")
    pin_group: StringProperty(
        name="Pins",
        description="The vertex group that follows the animation. Lesser weights are springs",
        **SETTING,
    )
    hangs: switch("Hang", "With no pin group, pin it where it hangs from. Off, it falls", True)
    # By slot, since cel shading swaps the material for another.
    slot: IntProperty(name="Slot", description="The material's slot", default=-1, **SETTING)
    material: StringProperty(
        name="Only",
        description="Only the faces of this material are cloth",
        get=_material,
        set=_set_material,
        options=set(),
    )

    stretch: _percent(
        "Stretch",
        "How much it gives along its threads under its own weight",
        Fabric.stretch,
        50,
        20,
    )
    shear: _percent(
        "Shear", "How much it gives across its threads under its own weight", Fabric.shear, 100, 30
    )
    bending: factor("Bending", "How much the cloth resists folding", Fabric.bending)
    hold_shape: factor(
        "Hold Shape", "How firmly it springs back to its animated shape", Fabric.hold_shape
    )
    damping: factor("Damping", "How soon its motion dies away", Fabric.damping)
    drag: number(
        "Air Drag", "How much it billows, and catches the wind", Fabric.drag, max=100, soft_max=5
    )
    gravity: number("Gravity", "How heavily it falls", Fabric.gravity, max=10, soft_max=2)
    thickness: _percent(
        "Thickness",
        "How far it keeps from colliders, in percent of the character's height",
        Fabric.thickness,
        20,
        3,
    )
    friction: factor("Friction", "How much it clings to what it touches", Fabric.friction)
    body: EnumProperty(
        name="Body",
        description="Which of its wearer's colliders it meets",
        items=[
            ("ALL", "Whole", "All of them", 0),
            ("LOWER", "Hips and Legs", "So that a swinging hand cannot catch a skirt", 1),
            ("NONE", "None", "None that were fitted, for a body that is a mesh collider", 2),
        ],
        **SETTING,
    )
    reset: switch("Reset", "Put the cloth back in its animated shape. Can be keyed", **KEYABLE)
    self_collision: switch("Self-Collision", "Keep it from passing through itself. Takes longer")

    use_max_distance: switch("Max Distance", "Keep the cloth near its animated shape")
    max_distance: _percent(
        "Distance", "How far it may go, in percent of the character's height", 10, 1000, 50
    )
    distance_group: StringProperty(
        name="Painted",
        description="A vertex group that scales the distance: at weight 0, the cloth cannot move",
        **SETTING,
    )

    quality: IntProperty(
        name="Quality",
        description="Steps in a 24th of a second. More stretch less, and take longer",
        default=Fabric.quality,
        min=4,
        max=200,
        **SETTING,
    )
    use_proxy: switch("Proxy", "Simulate a dense or thick mesh through a simpler sheet", True)
    proxy_points: IntProperty(
        name="Proxy Points",
        description="About how many points the proxy has. More give finer folds",
        default=2000,
        min=50,
        max=20_000,
        **SETTING,
    )

    tree: PointerProperty(
        name="Playback", description="What plays the bake", type=NodeTree, **OVERRIDABLE
    )

    def fabric(self) -> Fabric:
        return Fabric(**{each.name: getattr(self, each.name) for each in fields(Fabric)})

    def use_preset(self, key: str) -> None:
        for name in MATERIAL:
            setattr(self, name, getattr(fabrics.PRESETS[key].fabric, name))
