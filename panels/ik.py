"""The IK panel."""

from bpy.types import Context

from .. import properties
from .base import SidebarPanel, active_rig, hint, labelled, search


class SAKUGA_PT_ik(SidebarPanel):
    bl_label = "IK"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("sakuga.ik_solve", text="Solve", icon="CON_KINEMATIC")
        row.operator("sakuga.ik_bake", text="Bake", icon="ACTION")

        goal, column = properties.stored(rig).ik, labelled(layout)
        search(column, goal, "bone", rig.pose, "bones")
        row = column.row(align=True)
        row.prop(goal, "target")
        if goal.target is None:
            row.operator("sakuga.ik_target_add", text="", icon="ADD")
        column.prop(goal, "pole")
        column.prop(goal, "solver")
        column.prop(goal, "chain_length", text="Bones")
        column.row().prop(goal, "effector", expand=True)


CLASSES = (SAKUGA_PT_ik,)
