"""The Humanoid panel."""

from bpy.types import Context

from .. import properties
from ..properties.humanoid import SECTIONS, label
from .base import SidebarPanel, active_rig, button, caption, hint, labelled, section


class SAKUGA_PT_humanoid(SidebarPanel):
    bl_label = "Humanoid"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        parts = properties.stored(rig).humanoid.parts
        row = layout.row(align=True)
        row.operator("sakuga.humanoid_find", icon="OUTLINER_OB_ARMATURE")
        if not parts:
            hint(layout, "Tools find these by themselves. List them to check or correct.")
            return
        button(row, "humanoid_find", {"reset": True}, text="", icon="LOOP_BACK")

        for title, roles in SECTIONS.items():
            if body := section(layout, f"humanoid_{roles[0]}", title):
                column = labelled(body)
                for part in filter(None, map(parts.get, roles)):
                    row, text = column.row(align=True), label(part.name.partition(".")[0])
                    row.prop_search(part, "bone", rig.pose, "bones", **caption(text))  # type: ignore[arg-type]
                    if part.corrected:
                        row.prop(part, "corrected", text="", icon="PINNED")
                    else:
                        arguments = {"role": part.name}
                        button(row, "humanoid_assign", arguments, text="", icon="EYEDROPPER")


CLASSES = (SAKUGA_PT_humanoid,)
