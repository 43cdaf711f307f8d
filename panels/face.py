"""The Face and Hair panel."""

from bpy.types import Context

from ..properties.face import REGIONS
from .base import SidebarPanel, button, caption, hint


class SAKUGA_PT_face(SidebarPanel):
    bl_label = "Face and Hair"
    bl_parent_id = "SAKUGA_PT_look"
    manual_page = "face"

    def draw(self, context: Context) -> None:
        layout = self.layout
        if context.mode != "EDIT_MESH":
            layout.operator("sakuga.face_find", icon="VIEWZOOM")
            hint(layout, "Tones and lines find these by themselves. Correct them in Edit Mode")
            return
        column = layout.column(align=True)
        for name, label, *_ in REGIONS:
            row = column.row(align=True)
            button(row, "face_mark", {"region": name}, **caption(label))
            button(row, "face_select", {"region": name}, text="", icon="RESTRICT_SELECT_OFF")
        hint(layout, "Select polygons, and press what they are")
