"""The Look At panel."""

from bpy.types import Context

from ..properties.look_at import LookAtSettings
from .base import SidebarPanel, active_rig, fields, hint, labelled, main_action, plays


class SAKUGA_PT_look_at(SidebarPanel):
    bl_label = "Look At"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "expressions"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        baked = plays(rig, "look_at")
        main_action(
            layout, "sakuga.look_at_bake", "Bake Look At", "HIDE_OFF", "sakuga.look_at_clear", baked
        )
        settings = LookAtSettings.stored(rig)
        labelled(layout).prop(settings, "target", placeholder="Camera")
        fields(layout, settings, "weight", "head_share")
        fields(layout, settings, "head_limit", "eye_limit")
