"""Format 1's cel materials had no nodes for exporters, and came out white."""

from bpy.types import Object

from ... import properties
from ...bridge import cels, export_nodes, looks, materials, paints
from ..cel import wardrobe


def upgrade(obj: Object) -> None:
    """A material that the user had edited still counts as edited, and any other does not."""
    look = looks.of(properties.stored(obj).cel)
    for material in {slot.material for slot in obj.material_slots if slot.material}:
        if wardrobe.is_cel(material) and material.is_editable and not export_nodes.are_in(material):
            record, was_edited = properties.stored(material), wardrobe.is_edited(material)
            if not paints.groups_with_outputs(material):
                cels.write_export_nodes(material, look)
                if not was_edited:
                    record.fingerprint = materials.summary(material)
            elif look and record.original and record.shader == look.shader and not was_edited:
                # Format 1 left MToon's own output in place, so it showed no tones at all.
                wardrobe.copy_again(material, look)
