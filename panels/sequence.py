"""The Sequence panel, and the marks of its clips' starts on the path and in the timeline."""

from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy.types import Context, Object, UILayout
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ..bridge.data import actions, timeline
from ..properties.foot_lock import FootLockSettings
from ..properties.sequence import BakedSequence, SequenceSettings
from . import open_guides
from .base import (
    ItemList,
    SidebarPanel,
    active_rig,
    button,
    fields,
    hint,
    labelled,
    main_action,
)

COLOUR = (1, 0.75, 0.3, 1)
_TURN = np.linspace(0, 2 * np.pi, 25).repeat(2)[1:-1]
_MARK = np.vstack(
    [np.column_stack([np.cos(_TURN), np.sin(_TURN), 0 * _TURN]), (0, 0, 0), (0, 0, 3)]
)
"""A ring on the ground and a post, in radii."""

_handles: list[Any] = []


def starts(rig: Object) -> list[tuple[str, int, Any]]:
    """For each clip of the sequence that the rig plays: its name, its first frame, and the pairs of
    points that draw its mark in the world. The last point is the top."""
    if (action := actions.action_of(rig)) is None:
        return []
    baked, world = BakedSequence.stored(action), rig.matrix_world
    radius = 0.15 * baked.size * world.median_scale
    return [
        (each.clip, each.frame, np.array(world @ Vector(each.place)) + _MARK * radius)
        for each in baked.starts
    ]


def draw_names(context: Context, rig: Object) -> None:
    """Name the marks in the viewport. Those at one place are listed upward."""
    line = _line_height(context)
    taken: Any = np.zeros((0, 2))
    for name, _, points in starts(rig):
        if shown := location_3d_to_region_2d(context.region, context.region_data, points[-1]):
            place = np.array(shown)
            while (np.abs(taken - place) < (6 * line, 0.9 * line)).all(1).any():
                place[1] += line
            taken = np.vstack([taken, place])
            _write(context, name, place[0] + 4, place[1])


def _line_height(context: Context) -> float:
    return 14 * context.preferences.system.ui_scale


def _write(context: Context, text: str, x: float, y: float) -> None:
    blf.size(0, 0.8 * _line_height(context))
    blf.color(0, *COLOUR)
    blf.position(0, x, y, 0)
    blf.draw(0, text)


def _draw_in_timeline() -> None:
    """Draw a line and a name at each clip's start. They are no markers, so none is left behind."""
    context: Any = bpy.context
    marks = starts(rig) if (rig := active_rig(context)) else []
    to_region, line = context.region.view2d.view_to_region, _line_height(context)
    places = [
        to_region(timeline.frame_of(context.scene, each[1]), 0, clip=False)[0] for each in marks
    ]
    if not places:
        return
    ends = [(x, y, 0) for x in places for y in (0, context.region.height)]
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", COLOUR)
    batch_for_shader(shader, "LINES", {"pos": ends}).draw(shader)
    blf.size(0, 0.8 * line)
    for (name, *_), x, following in zip(marks, places, [*places[1:], np.inf], strict=True):
        while name and blf.dimensions(0, name)[0] > following - x - 8:
            name = name[:-1]
        _write(context, name, x + 4, 0.25 * line)


def register() -> None:
    editor: Any = bpy.types.SpaceDopeSheetEditor
    _handles.append(editor.draw_handler_add(_draw_in_timeline, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    editor: Any = bpy.types.SpaceDopeSheetEditor
    editor.draw_handler_remove(_handles.pop(), "WINDOW")


class SAKUGA_UL_sequence_clips(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        row = layout.split(factor=0.6, align=True)
        row.active = item.enabled
        row.label(
            text=item.action.name if item.action else "",
            translate=False,
            icon="ACTION" if item.action else "ERROR",
        )
        row = row.row(align=True)
        row.prop(item, "seconds", text="", emboss=False)
        row.prop(item, "enabled", text="")


class SAKUGA_PT_sequence(SidebarPanel):
    bl_label = "Sequence"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "sequence"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        settings = SequenceSettings.stored(rig)
        main_action(layout, "sakuga.sequence_bake", "Bake Sequence", "NLA")
        open_guides.ask_for("starts")
        row = layout.row(align=True)
        row.operator("sakuga.sequence_add", text="Add Clip…", icon="ADD")
        row.operator("sakuga.sequence_add_files", text="From Files…", icon="FILEBROWSER")
        if settings.clips:
            self._draw_list(settings)

        column = labelled(layout)
        column.prop(settings, "path")
        column.prop(FootLockSettings.stored(rig), "ground")
        if settings.path:
            fields(layout, settings, "lean", "fit_path")
        fields(layout, settings, "fit_range")

    def _draw_list(self, settings: SequenceSettings) -> None:
        row = self.layout.row()
        row.template_list(
            "SAKUGA_UL_sequence_clips", "", settings, "clips", settings, "active_clip", rows=4
        )
        side = row.column(align=True)
        side.operator("sakuga.sequence_remove", text="", icon="REMOVE")
        side.separator()
        button(side, "sequence_move", {"direction": "UP"}, text="", icon="TRIA_UP")
        button(side, "sequence_move", {"direction": "DOWN"}, text="", icon="TRIA_DOWN")
        if 0 <= settings.active_clip < len(settings.clips):
            item = settings.clips[settings.active_clip]
            self.layout.prop(item, "action", text="")
            fields(self.layout, item, "seconds", *["blend"] * (settings.active_clip > 0))
