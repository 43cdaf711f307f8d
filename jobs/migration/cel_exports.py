"""Format 1's cel materials had no nodes for exporters, and came out white."""

from bpy.types import Object

from ...bridge.shading import base_colour, export_nodes, materials
from ...properties import MaterialSettings
from ...properties.cel import CelRecord
from ..cel import cel_materials, material_slots, style_nodes


def upgrade(obj: Object) -> None:
    """A material that the user had edited still counts as edited, and any other does not."""
    style = style_nodes.of(CelRecord.stored(obj))
    for material in {slot.material for slot in obj.material_slots if slot.material}:
        is_old = material_slots.is_cel(material) and not export_nodes.are_in(material)
        # Format 1's copy of an MToon still renders and exports as MToon, which must not change.
        if is_old and material.is_editable and not base_colour.groups_with_outputs(material):
            was_edited = material_slots.is_edited(material)
            cel_materials.write_export_nodes(material, style)
            if not was_edited:
                MaterialSettings.stored(material).fingerprint = materials.summary(material)
