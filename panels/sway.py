"""The Hair and Skirts panel."""

from typing import Any

from bpy.types import Context, UILayout, UIList

from .. import properties
from ..bridge import layer
from . import world
from .base import SidebarPanel, active_rig, fields, hint, labelled, main_action, section


class SAKUGA_UL_sway_groups(UIList):
    def draw_item(  # type: ignore[override]
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        item: Any,
        _icon: int,
        _owner: Any,
        _active: str,
    ) -> None:
        layout.prop(
            item, "name", text="", emboss=False, icon="MOD_CLOTH" if item.linked else "STRANDS"
        )
        layout.prop(item, "enabled", text="")


class SAKUGA_PT_sway(SidebarPanel):
    bl_label = "Hair and Skirts"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        sway = properties.stored(rig).sway
        if not sway.groups:
            main_action(layout, "sakuga.sway_setup", "Set Up Sway", "STRANDS")
            layout.operator_menu_enum(
                "sakuga.sway_group_add", "preset", text="Group of Selected Bones"
            )
            return
        main_action(
            layout,
            "sakuga.sway_bake",
            "Bake Sway",
            "PHYSICS",
            "sakuga.sway_clear",
            bool(layer.of(rig)),
        )

        row = layout.row()
        row.template_list("SAKUGA_UL_sway_groups", "", sway, "groups", sway, "active_group", rows=3)
        buttons = row.column(align=True)
        buttons.operator_menu_enum("sakuga.sway_group_add", "preset", text="", icon="ADD")
        buttons.operator("sakuga.sway_group_remove", text="", icon="REMOVE")
        buttons.operator("sakuga.sway_setup", text="", icon="VIEWZOOM")
        if context.mode == "POSE":
            row = layout.row(align=True)
            row.operator("sakuga.sway_assign", text="Assign")
            row.operator("sakuga.sway_assign", text="Remove").remove = True  # type: ignore[attr-defined]
        if 0 <= sway.active_group < len(sway.groups):
            _group(layout, sway.groups[sway.active_group])
        world.draw(layout, rig, "sway")
        if body := section(layout, "sway_keyable", "Influence"):
            fields(body, sway, "influence", "reset")


def _group(layout: UILayout, group: Any) -> None:
    layout.operator_menu_enum("sakuga.sway_preset", "preset", text="Presets", icon="PRESET")
    table = layout.column(align=True)
    for label, name in (
        ("", ""),
        ("Stiffness", "stiffness"),
        ("Damping", "damping"),
        ("Radius %", "radius"),
    ):
        row = table.split(factor=0.38, align=True)
        row.label(text=label)
        row = row.row(align=True)
        for index, end in enumerate(("Root", "Tip")):
            if name:
                row.prop(group, name, index=index, text="", slider=True)
            else:
                row.label(text=end)
    if body := section(layout, "sway_motion", "Motion"):
        fields(body, group, "gravity", "drag", "inertia", "top_speed", "angle_limit", "friction")
        labelled(body).prop(group, "collides", text="Collide")
        body.prop(group, "linked")


CLASSES = (world.SAKUGA_UL_colliders, SAKUGA_UL_sway_groups, SAKUGA_PT_sway)
