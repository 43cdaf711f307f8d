"""The Sway panel, for hair and skirts."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

from ..bridge.animation import sway_layer
from ..bridge.data import objects
from ..messages import Message, from_json
from ..properties import bones as bone_settings
from ..properties.sway import PRESET_FOLDER, SwaySettings
from ..properties.world import WorldSettings
from . import open_guides, world
from .base import (
    ItemList,
    SidebarPanel,
    active_rig,
    caption,
    fields,
    hint,
    labelled,
    main_action,
    presets,
    problem,
    section,
)


class SAKUGA_UL_sway_groups(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        layout.prop(
            item, "name", text="", emboss=False, icon="MOD_CLOTH" if item.linked else "STRANDS"
        )
        layout.prop(item, "enabled", text="")


class SAKUGA_MT_sway_presets(Menu):
    bl_label = "Presets"

    preset_subdir = PRESET_FOLDER
    preset_operator = "script.execute_preset"

    def draw(self, context: Context | None) -> None:
        menu: Any = self
        menu.layout.operator_enum("sakuga.sway_preset", "preset")
        if any(any(Path(folder).glob("*.py")) for folder in bpy.utils.preset_paths(PRESET_FOLDER)):
            menu.layout.separator()
            menu.draw_preset(context)


class SAKUGA_PT_sway(SidebarPanel):
    bl_label = "Sway (Hair, Skirts)"
    bl_parent_id = "SAKUGA_PT_simulation"
    manual_page = "sway"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        sway, baked = SwaySettings.stored(rig), sway_layer.of(rig)
        if not sway.groups:
            main_action(layout, "sakuga.sway_setup", "Set Up Sway", "STRANDS")
            _other_ways(layout)
            return
        open_guides.ask_for("chains")
        # After Sway to Action there is no layer, but Clear still gives back hair IK and physics.
        has_muted = any(bone_settings.of(bone).muted for bone in objects.pose_bones(rig))
        can_clear = bool(baked or has_muted or sway.paused_vrm_springs)
        main_action(
            layout, "sakuga.sway_bake", "Bake Sway", "PHYSICS", "sakuga.sway_clear", can_clear
        )
        row = layout.row(align=True)
        row.prop(sway, "auto_update", toggle=True)
        row.prop(WorldSettings.stored(rig), "show_guides", toggle=True)
        if sway.auto_update and (message := from_json(sway.problem)):
            problem(layout, message)
        elif baked and sway_layer.is_preview(baked):
            hint(layout, "Preview: finishing…", icon="SORTTIME")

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
        if sway.edited_group:
            _group(layout, sway.edited_group)
        world.draw(layout, rig, "sway")
        if body := section(layout, "sway_keyable", "Influence"):
            fields(body, sway, "influence", "reset")
        if body := section(layout, "sway_more", "More Chains"):
            _other_ways(body)
        if body := section(layout, "sway_export", "Game Export"):
            column = body.column(align=True)
            column.operator("sakuga.sway_to_action")
            every: Any = column.operator("sakuga.sway_to_action", text="Sway to All Actions")
            every.all_actions = True


def _other_ways(layout: UILayout) -> None:
    column = layout.column(align=True)
    column.operator("sakuga.sway_rig", icon="BONE_DATA")
    column.operator("sakuga.sway_from_vrm", icon="FILEBROWSER")
    column.operator_menu_enum("sakuga.sway_group_add", "preset", text="Group Selected Bones")


def _group(layout: UILayout, group: Any) -> None:
    presets(layout, SAKUGA_MT_sway_presets, "sway_preset_add")
    for name in ("stiffness", "damping", "radius"):
        column = layout.column(align=True)
        column.label(**caption(group.bl_rna.properties[name].name))
        row = column.row(align=True)
        for index, end in enumerate((Message("Root"), Message("Tip"))):
            row.prop(group, name, index=index, slider=True, **caption(end))
    if body := section(layout, "sway_motion", "Motion"):
        fields(body, group, "gravity", "drag", "inertia", "top_speed", "angle_limit", "friction")
        labelled(body).prop(group, "collides", text="Collide")
        body.prop(group, "keep_shape")
        body.prop(group, "linked")
