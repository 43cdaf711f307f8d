"""The Steps panel: a first shot from top to bottom, each button showing what is next for it."""

from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from .. import properties
from ..bridge.data import objects
from ..jobs.results import action_stack
from ..properties import ActionSettings
from ..properties.cel import CelRecord
from ..properties.crowd import CrowdSettings
from ..properties.lines import holders, holders_for
from ..properties.sway import SwaySettings
from . import open_guides
from .base import SidebarPanel, active_rig, button, hint


class SAKUGA_PT_steps(SidebarPanel):
    bl_label = "Steps"
    bl_order = 0
    manual_page = "shot"
    bl_options = set()

    def draw_header(self, context: Context | None) -> None:
        """Start collecting guides. This is the first panel, and its header is always drawn."""
        open_guides.begin(bpy.context.area)

    def draw(self, context: Context) -> None:
        layout, active = self.layout, context.active_object
        crowd = CrowdSettings.stored(active) if active else None
        cast = [role.object for role in crowd.cast if role.object] if crowd else []
        rig = objects.rig_of(cast[0]) if cast else active_rig(context)

        column = layout.column(align=True)
        column.operator("sakuga.character_import", text="Import Character…", icon="IMPORT")
        column.operator("sakuga.mannequin_add", icon="OUTLINER_OB_ARMATURE")
        if rig is None:
            hint(layout, "Or select an armature")
            return
        column = layout.column(align=True)
        column.scale_y = 1.15
        own = column.column(align=True)
        own.enabled = not cast
        _character(own, context, rig)
        if crowd and crowd.is_crowd:
            _step(column, "crowd_bake", "Bake Crowd", crowd.is_baked)
        else:
            _step(column, "crowd_add", "Add Crowd Behind", False, mode="GROUND", behind=True)


def _character(layout: UILayout, context: Context, rig: Object) -> None:
    scene, sway = context.scene, SwaySettings.stored(rig)
    parts = [each for each in objects.meshes_of(rig, scene) if not properties.is_generated(each)]
    if not parts:
        _step(layout, "body_from_bones", "Body from Bones", False)
    jobs = {ActionSettings.stored(each).job.partition(":")[0] for each in action_stack.played(rig)}
    _step(layout, "retarget_files", "Retarget from Files…", "retarget" in jobs, fit_range=True)
    _step(layout, "foot_lock", "Lock Feet", "foot_lock" in jobs)
    if sway.groups:
        _step(layout, "sway_bake", "Bake Sway", sway.layer)
    else:
        _step(layout, "sway_setup", "Set Up Sway", False)
    _step(layout, "lines_live", "Live Lines", holders_for(rig, holders(scene)))
    is_toned = any(CelRecord.stored(part).shader for part in parts)
    _step(layout, "cel_add", "Add Tones", is_toned)


def _step(layout: UILayout, operator: str, text: str, done: Any, **arguments: Any) -> None:
    button(layout, operator, arguments, text=text, icon="CHECKMARK" if done else "DOT")
