"""Format 1's cel materials had no nodes for exporters, and came out white."""

from bpy.types import Object

from ... import properties
from ...bridge import cels, export_nodes, looks, materials
from ..cel import wardrobe


def upgrade(obj: Object) -> None:
    """A material that the user had edited still counts as edited, and any other does not."""
    look = looks.of(properties.stored(obj).cel)
    for material in {slot.material for slot in obj.material_slots if slot.material}:
        if wardrobe.is_cel(material) and material.is_editable and not export_nodes.are_in(material):
            was_edited = wardrobe.is_edited(material)
            cels.write_export_nodes(material, look)
            if not was_edited:
                properties.stored(material).fingerprint = materials.summary(material)
