"""A mesh's cloth settings."""

from dataclasses import fields

from bpy.props import IntProperty, PointerProperty, StringProperty
from bpy.types import NodeTree, PropertyGroup

from ..solvers.cloth import Fabric
from .common import OVERRIDABLE, SETTING, factor, number, switch


class ClothSettings(PropertyGroup):
    enabled: switch("Cloth", "The mesh is set up as cloth")
    pin_group: StringProperty(
        name="Pins",
        description="The vertex group that follows the animation. Without one, the top edge does",
        **SETTING,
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
    thickness: number(
        "Thickness",
        "How far it keeps from colliders, in percent of the character's height",
        Fabric.thickness,
        max=20,
        soft_max=3,
        subtype="PERCENTAGE",
    )
    friction: factor("Friction", "How much it clings to what it touches", Fabric.friction)
    quality: IntProperty(
        name="Quality",
        description="Steps in a 24th of a second. More stretch less, and take longer",
        default=Fabric.quality,
        min=4,
        max=200,
        **SETTING,
    )
    tree: PointerProperty(
        name="Playback", description="What plays the bake", type=NodeTree, **OVERRIDABLE
    )

    def fabric(self) -> Fabric:
        return Fabric(**{each.name: getattr(self, each.name) for each in fields(Fabric)})
