"""The Crowd panel."""

from bpy.types import Context

from .. import properties
from .base import SidebarPanel, fields, hint, labelled, main_action, section


class SAKUGA_PT_crowd(SidebarPanel):
    bl_label = "Crowd"

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.active_object
        if obj is None:
            hint(layout, "Select a character")
            return
        crowd = properties.stored(obj).crowd
        if not crowd.is_crowd:
            main_action(layout, "sakuga.crowd_add", "Add Crowd", "COMMUNITY")
            layout.operator("sakuga.crowd_from_selected", icon="RESTRICT_SELECT_OFF")
            return
        main_action(
            layout,
            "sakuga.crowd_bake",
            "Bake Crowd",
            "PHYSICS",
            "sakuga.crowd_clear",
            crowd.is_baked,
        )
        layout.row().prop(crowd, "mode", expand=True)
        labelled(layout).prop(crowd, "goal")
        fields(layout, crowd, "speed")
        fields(layout, crowd, "separation", "alignment", "cohesion", "wander")
        if body := section(layout, "crowd_agents", "Agents"):
            column = labelled(body)
            for name in ("character", "clip", "facing") if obj.type == "MESH" else ("facing",):
                column.prop(crowd, name)
            fields(body, crowd, "radius", "perception", "field_of_view", "turn_rate", "seed")
        if body := section(layout, "crowd_bounds", "Bounds"):
            body.column().prop(crowd, "bounds", text="")


CLASSES = (SAKUGA_PT_crowd,)
