"""The Expressions and Blinks panels."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ..messages import Message
from ..properties.expressions import EYES, LABELS, SECTIONS, BlinkSettings, ExpressionSettings
from .base import (
    SidebarPanel,
    active_rig,
    button,
    caption,
    fields,
    hint,
    labelled,
    main_action,
    plays,
    search,
)

_GUESSES = Message(
    "She has no shape keys of her own for those with a question mark. Others stand in."
)


class SAKUGA_PT_expressions(SidebarPanel):
    bl_label = "Expressions"
    bl_parent_id = "SAKUGA_PT_character"
    manual_page = "expressions"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        settings = ExpressionSettings.stored(rig)
        row = layout.row(align=True)
        row.operator("sakuga.expressions_find", icon="SHAPEKEY_DATA")
        if not settings.map:
            hint(layout, "Tools find these by themselves. List them to check or correct.")
            return
        button(row, "expressions_find", {"reset": True}, text="", icon="LOOP_BACK")
        if any(map(_is_in_doubt, settings.map)):
            hint(layout, _GUESSES, "QUESTION")

        for title, names in SECTIONS.items():
            shown = list(filter(None, map(settings.map.get, names)))
            header, body = layout.panel(f"sakuga_expressions_{names[0]}", default_closed=True)
            header.label(**caption(title))
            if any(map(_is_in_doubt, shown)):
                header.label(icon="QUESTION")
            if body and title == "Gaze":
                _draw_eyes(labelled(body), rig, settings)
            for entry in shown if body else ():
                _draw_expression(body.column(align=True), settings, entry)


def _is_in_doubt(entry: Any) -> bool:
    return bool(entry.guessed and not entry.corrected)


def _draw_eyes(layout: UILayout, rig: Object, settings: Any) -> None:
    for eye in settings.eyes:
        row = layout.row(align=True)
        search(row, eye, "bone", rig.pose, "bones", **caption(EYES[eye.name]))
        if eye.corrected:
            row.prop(eye, "corrected", text="", icon="PINNED")


def _draw_expression(layout: UILayout, settings: Any, entry: Any) -> None:
    row = layout.row(align=True)
    row.label(**caption(LABELS[entry.name]))
    if entry.corrected or entry.guessed:
        row.prop(entry, "corrected", text="", icon="PINNED" if entry.corrected else "QUESTION")
    button(row, "expression_assign", {"expression": entry.name}, text="", icon="ADD", emboss=False)
    for bind in entry.binds:
        row = layout.split(factor=0.75, align=True)
        search(row, bind, "shape", settings, "shape_names", text="", icon="SHAPEKEY_DATA")
        row.prop(bind, "weight", text="")


class SAKUGA_PT_blinks(SidebarPanel):
    bl_label = "Blinks"
    bl_parent_id = "SAKUGA_PT_motion"
    manual_page = "expressions"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        baked = plays(rig, "blink")
        main_action(
            layout, "sakuga.blink_bake", "Bake Blinks", "HIDE_ON", "sakuga.blink_clear", baked
        )
        fields(layout, BlinkSettings.stored(rig), "rate", "duration", "seed")
