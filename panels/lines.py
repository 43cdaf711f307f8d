"""The Lines panel."""

from bpy.types import Context

from .. import properties
from .base import SidebarPanel, fields, hint, labelled, main_action


class SAKUGA_PT_lines(SidebarPanel):
    bl_label = "Lines"

    def draw(self, context: Context) -> None:
        layout, pen = self.layout, properties.stored(context.scene).lines
        main_action(
            layout,
            "sakuga.lines_generate",
            "Generate Lines",
            "GREASEPENCIL",
            "sakuga.lines_clear",
            True,
        )
        if context.scene.camera is None:
            hint(layout, "The scene needs a camera", icon="ERROR")
        layout.prop(pen, "animated", text="Whole Frame Range")
        layout.column(align=True).prop(pen, "types")
        fields(layout, pen, "crease_angle").active = "CREASE" in pen.types
        fields(layout, pen, "width")
        labelled(layout).prop(pen, "colour")


CLASSES = (SAKUGA_PT_lines,)
