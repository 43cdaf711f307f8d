"""The Foot Lock panel, and the contacts' marks in the viewport."""

from typing import Any

import numpy as np
from bpy.types import Context, Object, UILayout

from ..bridge.data import timeline
from ..properties.foot_lock import FootLockSettings
from . import open_guides
from .base import ItemList, SidebarPanel, active_rig, fields, hint, labelled, main_action, section

_TURN = np.linspace(0, 2 * np.pi, 13).repeat(2)[1:-1]
_RING = np.column_stack([np.cos(_TURN), np.sin(_TURN), 0 * _TURN])


def marks(rig: Object, frame: int) -> list[Any]:
    """Pairs of points that draw a ring for each contact, doubled while the foot is down."""
    ends = []
    for contact in FootLockSettings.stored(rig).contacts:
        *place, radius = contact.mark
        if contact.enabled and radius:
            for scale in (1, 1.5) if contact.start <= frame <= contact.end else (1,):
                ends += (place + _RING * radius * scale).tolist()
    return ends


class SAKUGA_UL_contacts(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        row = layout.row(align=True)
        is_down = item.start <= timeline.playhead(context.scene) <= item.end
        row.label(text="", icon="KEYFRAME_HLT" if is_down else "KEYFRAME")
        for name in ("point", "start", "end"):
            row.prop(item, name, text="", emboss=False)
        row.prop(item, "enabled", text="")


class SAKUGA_PT_foot_lock(SidebarPanel):
    bl_label = "Foot Lock"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "feet"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        main_action(layout, "sakuga.foot_lock", "Lock Feet", "MOD_DYNAMICPAINT")
        open_guides.ask_for("contacts")
        feet = FootLockSettings.stored(rig)
        labelled(layout).prop(feet, "ground")
        if feet.ground is None:
            fields(layout, feet, "use_floor", *["floor"] * feet.use_floor)
        fields(layout, feet, "blend")

        if body := section(layout, "contacts", "Contacts"):
            fields(body, feet, "speed", "height")
            row = body.row(align=True)
            row.operator("sakuga.contacts_find", text="Find", icon="VIEWZOOM")
            row.operator_menu_enum("sakuga.contact_add", "point", text="", icon="ADD")
            row.operator("sakuga.contact_remove", text="", icon="REMOVE")
            if feet.action:
                body.label(text=feet.action.name, icon="ACTION", translate=False)
            body.template_list("SAKUGA_UL_contacts", "", feet, "contacts", feet, "active_contact")
