"""Joins a character's parts into the one mesh that its agents show."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import meshes
from ...bridge.nodes import builder, crowd_nodes, modifiers
from ..cel import doubled_faces


def join_on(temp_scene: TempScene, parts: Sequence[Object]) -> Object:
    """Add an object to the temporary scene that joins the parts into one mesh, in world space."""
    graph = builder.GeometryGroup("Sakuga Join")
    joined = graph.join_in_order([_flagged(graph, part) for part in parts])
    whole = temp_scene.add(bpy.data.meshes.new("Sakuga Join"))
    modifiers.attach(whole, temp_scene.keep(graph.finish(joined)), "Join")
    return whole


def _flagged(graph: builder.GeometryGroup, part: Object) -> builder.Socket:
    """The part's mesh, with what the tones' shadows have to know of its object."""
    flags = {
        crowd_nodes.CASTS_NONE: not part.visible_shadow,
        crowd_nodes.DOUBLED: doubled_faces.modifier_of(part),
    }
    true = graph.node("FunctionNodeInputBool", boolean=True)
    stored = {name: true for name, is_set in flags.items() if is_set}
    return graph.store(_with_own_materials(graph, part), "FACE", **stored)


def _with_own_materials(graph: builder.GeometryGroup, part: Object) -> builder.Socket:
    """Geometry Nodes sees a mesh's materials, and not those that an object links in their place."""
    geometry = graph.geometry_of(part, "RELATIVE")
    slots = enumerate(part.material_slots)
    if own := {index: slot.material for index, slot in slots if slot.link == "OBJECT"}:
        geometry = graph.capture(
            geometry, "FACE", Slot=graph.node("GeometryNodeInputMaterialIndex")
        )
        number = geometry["Slot"]
        for index, material in own.items():
            is_in_slot = graph.node("ShaderNodeMath", number, index, 0.5, operation="COMPARE")
            geometry = graph.node("GeometryNodeSetMaterial", geometry, is_in_slot, material)
    return geometry


def drop_unused_slots(mesh: Any) -> None:
    if len(mesh.materials) > 1:
        slots = meshes.slots(mesh).clip(0, len(mesh.materials) - 1)
        used, numbers = np.unique(slots, return_inverse=True)
        meshes.set_slots(mesh, [mesh.materials[each] for each in used.tolist()], numbers)
