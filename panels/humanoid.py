"""The Humanoid panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ..messages import Message
from ..properties.humanoid import SECTIONS, HumanoidSettings, label
from .base import SidebarPanel, active_rig, button, caption, hint, labelled, search

_GUESSES = Message(
    "Parts with a question mark are guessed from the shape. "
    "Check them, and click the mark to keep one."
)


class SAKUGA_PT_humanoid(SidebarPanel):
    bl_label = "Humanoid"
    bl_parent_id = "SAKUGA_PT_character"
    manual_page = "humanoid"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        parts = HumanoidSettings.stored(rig).parts
        row = layout.row(align=True)
        row.operator("sakuga.humanoid_find", icon="OUTLINER_OB_ARMATURE")
        if not parts:
            hint(layout, "Tools find these by themselves. List them to check or correct.")
            return
        button(row, "humanoid_find", {"reset": True}, text="", icon="LOOP_BACK")
        if any(part.is_in_doubt for part in parts):
            hint(layout, _GUESSES, "QUESTION")

        for title, roles in SECTIONS.items():
            shown = list(filter(None, map(parts.get, roles)))
            header, body = layout.panel(f"sakuga_humanoid_{roles[0]}", default_closed=True)
            header.label(**caption(title))
            if any(part.is_in_doubt for part in shown):
                header.label(icon="QUESTION")
            if body:
                column = labelled(body)
                for part in shown:
                    _draw_part(column.row(align=True), rig, part)


def _draw_part(row: UILayout, rig: Object, part: Any) -> None:
    search(row, part, "bone", rig.pose, "bones", **caption(label(part.name.partition(".")[0])))
    if part.corrected or part.guessed:
        row.prop(part, "corrected", text="", icon="PINNED" if part.corrected else "QUESTION")
    else:
        button(row, "humanoid_assign", {"role": part.name}, text="", icon="EYEDROPPER")
