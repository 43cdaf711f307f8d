"""The Puppet panel, and the joints in the viewport while the tool is in use."""

from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import Context
from gpu_extras.batch import batch_for_shader

from ..operators import puppet as tool
from ..properties.puppet import PuppetSettings
from ..properties.sway import SwaySettings
from .base import SidebarPanel, active_rig, button, hint, listing, main_action

FREE = (0.2, 0.75, 1, 1)
SMALL = (0.2, 0.75, 1, 0.6)
PINNED = (1, 0.25, 0.3, 1)
CHOSEN = (1, 0.9, 0.3, 1)
RIM = (0, 0, 0, 0.7)
_handles: list[Any] = []


class SAKUGA_PT_puppet(SidebarPanel):
    bl_label = "Puppet"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "puppet"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        settings = PuppetSettings.stored(rig)
        main_action(layout, "sakuga.puppet", "Pose by Dragging", "ARMATURE_DATA")
        row = layout.row()
        row.active = bool(SwaySettings.stored(rig).groups)
        row.prop(settings, "physics")

        if not settings.has_own_pins:
            hint(layout, "Feet", icon="PINNED")
        elif pins := [bone.name for bone in settings.bones()]:
            listing(layout, pins, "PINNED")
        else:
            hint(layout, "Nothing", icon="PINNED")
        row = layout.row(align=True)
        selected = row.row(align=True)
        selected.active = context.mode == "POSE"
        button(selected, "puppet_pin", {}, text="Pin Selected")
        button(row, "puppet_pin", {"action": "RESET"}, text="", icon="LOOP_BACK")


def _fill(centres: Any, radius: float, colour: tuple[float, ...], sides: int = 16) -> None:
    """Draw a disc, or with four sides a square, at each pixel position (n, 2)."""
    angles = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    rim = np.column_stack([np.cos(angles), np.sin(angles)]) * radius
    fan = np.stack([0 * rim[1:], rim[:-1], rim[1:]], 1).reshape(-1, 2)
    corners = (centres[:, None] + fan).reshape(-1, 2).astype(np.float32, order="C")
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "TRIS", {"pos": corners}).draw(shader)


def _draw() -> None:
    for each in tool.running:
        scale = bpy.context.preferences.system.ui_scale
        pixels, depths, main, pinned, chosen = each.pointer.marks(bpy.context.region)
        gpu.state.blend_set("ALPHA")
        for which, radius, colour, sides in (
            (~main, 2.5, SMALL, 16),
            (main & ~pinned, 5, FREE, 16),
            (chosen, 9, CHOSEN, 16),
            (pinned, 8, PINNED, 4),
        ):
            if len(centres := pixels[which & np.isfinite(depths)]):
                _fill(centres, (radius + 1.5) * scale, RIM, sides)
                _fill(centres, radius * scale, colour, sides)
        gpu.state.blend_set("NONE")


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
