"""The IK panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ..properties.ik import IKSettings, rig_reaching_for
from .base import (
    ItemList,
    SidebarPanel,
    active_rig,
    caption,
    fields,
    hint,
    labelled,
    search,
    section,
)


class SAKUGA_UL_ik_goals(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        icon: Any = "CON_KINEMATIC" if item.bone and item.target else "ERROR"
        layout.label(text=item.bone or item.name, icon=icon, translate=False)
        layout.prop(item, "enabled", text="")


class SAKUGA_PT_ik(SidebarPanel):
    bl_label = "IK"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "ik"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, rig_reaching_for(context) or active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        settings = IKSettings.stored(rig)
        if not settings.goals:
            column = layout.column(align=True)
            column.scale_y = 1.4
            column.operator("sakuga.ik_body_goals", icon="OUTLINER_OB_ARMATURE")
            layout.operator("sakuga.ik_goal_add", text="Goal for Active Bone", icon="ADD")
            return

        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("sakuga.ik_solve", text="Solve", icon="CON_KINEMATIC")
        row.operator("sakuga.ik_bake", text="Bake", icon="ACTION")
        row = layout.row()
        row.template_list(
            "SAKUGA_UL_ik_goals", "", settings, "goals", settings, "active_goal", rows=3
        )
        buttons = row.column(align=True)
        buttons.operator("sakuga.ik_goal_add", text="", icon="ADD")
        buttons.operator("sakuga.ik_goal_remove", text="", icon="REMOVE")
        buttons.operator("sakuga.ik_body_goals", text="", icon="OUTLINER_OB_ARMATURE")
        if 0 <= settings.active_goal < len(settings.goals):
            _goal(layout, rig, settings.goals[settings.active_goal])
        if body := section(layout, "ik_body", "Whole Body"):
            fields(body, settings, "free_hips", "stretch")


def _goal(layout: UILayout, rig: Object, goal: Any) -> None:
    fields(layout, goal, "weight")
    if body := section(layout, "ik_goal", "Goal"):
        column = labelled(body)
        search(column, goal, "bone", rig.pose, "bones")
        for name in ("target", "pole", "solver"):
            column.prop(goal, name)
        column.row().prop(goal, "effector", expand=True, **caption("End"))
        fields(body, goal, "chain_length", "softness", "use_rotation")
