"""The Retarget panel."""

from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

from ..properties.retarget import PRESET_FOLDER, RetargetSettings
from .base import (
    ItemList,
    SidebarPanel,
    active_rig,
    button,
    fields,
    hint,
    labelled,
    main_action,
    presets,
    search,
    section,
)


class SAKUGA_UL_bone_pairs(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        row = layout.split(factor=0.5, align=True)
        row.label(text=item.name, translate=False)
        settings = RetargetSettings.stored(item.id_data)
        icon = "GREASEPENCIL" if item.corrected else "BONE_DATA"
        search(row, item, "source", settings, "source_bones", text="", icon=icon)


class SAKUGA_MT_retarget_presets(Menu):
    bl_label = "Presets"

    preset_subdir = PRESET_FOLDER
    preset_operator = "script.execute_preset"
    draw = bpy.types.Menu.draw_preset  # type: ignore[attr-defined]


class SAKUGA_PT_retarget(SidebarPanel):
    bl_label = "Retarget"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "retarget"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select the character that is to get a motion")
            return
        settings = RetargetSettings.stored(rig)
        main_action(layout, "sakuga.retarget", "Retarget", "ARMATURE_DATA")
        layout.operator("sakuga.retarget_files", text="Retarget from Files…", icon="FILEBROWSER")
        column = labelled(layout)
        column.prop(settings, "source")
        row = column.row()
        row.active = not settings.all_actions
        row.prop(settings, "action")
        column.prop(settings, "travel")
        fields(layout, settings, "arm_spread")
        fields(layout, settings, "contacts", "expressions", "all_actions", "foot_lock", "fit_range")

        if body := section(layout, "layer", "Layer"):
            labelled(body).prop(settings, "mask")
            fields(body, settings, "weight")
            row = body.row()
            row.active = settings.mask in ("UPPER", "LOWER")
            row.prop(settings, "steady")
        if body := section(layout, "timing", "Timing"):
            fields(body, settings, "source_fps", "offset")
        if body := section(layout, "pairs", "Bone Pairs"):
            row = body.row(align=True)
            row.operator("sakuga.retarget_pairs", text="Find", icon="VIEWZOOM")
            button(row, "retarget_pairs", {"reset": True}, text="Reset", icon="LOOP_BACK")
            presets(body, SAKUGA_MT_retarget_presets, "retarget_preset_add")
            if settings.pairs:
                body.template_list(
                    "SAKUGA_UL_bone_pairs", "", settings, "pairs", settings, "active_pair", rows=8
                )
