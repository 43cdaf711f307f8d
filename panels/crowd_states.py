"""The lists of a crowd's states and rules, in the Crowd panel."""

from typing import Any

from bpy.types import Context, UILayout

from ..messages import Message
from .base import ItemList, button, caption, fields, labelled, search

_ICONS: dict[str, Any] = {"LOOP": "FILE_REFRESH", "ONCE": "PLAY", "HOLD": "FF"}


class SAKUGA_UL_crowd_states(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        layout.prop(item, "name", text="", emboss=False, icon=_ICONS[item.playback])


class SAKUGA_UL_crowd_rules(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        condition = Message(item.bl_rna.properties["condition"].enum_items[item.condition].name)
        source = item.source or Message("Any")
        layout.label(**caption("{} → {}: {}", source, item.destination, condition))


def _list(layout: UILayout, crowd: Any, kind: str) -> Any:
    """Draw the list of "state" or "rule" with its buttons, and return its active item, if any."""
    row, listed, active = layout.row(), f"{kind}s", f"active_{kind}"
    row.template_list(f"SAKUGA_UL_crowd_{listed}", "", crowd, listed, crowd, active, rows=4)
    side = row.column(align=True)
    side.operator(f"sakuga.crowd_{kind}_add", text="", icon="ADD")
    side.operator(f"sakuga.crowd_{kind}_remove", text="", icon="REMOVE")
    side.separator()
    for direction in ("UP", "DOWN"):
        button(
            side, f"crowd_{kind}_move", {"direction": direction}, text="", icon=f"TRIA_{direction}"
        )
    items, index = getattr(crowd, listed), getattr(crowd, active)
    return items[index] if 0 <= index < len(items) else None


def states(layout: UILayout, crowd: Any) -> None:
    if state := _list(layout, crowd, "state"):
        layout.row().prop(state, "playback", expand=True)
        _clips(layout, crowd, state)
        column = labelled(layout)
        for name in ("movement", "facing", *["target"] * state.needs_target):
            column.prop(state, name)
        shown = {"speed": state.travels, "strikes": crowd.side}
        fields(layout, state, *filter(shown.get, shown))


def _clips(layout: UILayout, crowd: Any, state: Any) -> None:
    column = layout.column(align=True)
    for index, clip in enumerate(state.clips):
        row = column.row(align=True)
        row.prop(clip, "action", text="")
        if len(crowd.cast) > 1:
            row.prop(clip, "character", text="")
        button(row, "crowd_clip_remove", {"index": index}, text="", icon="REMOVE")
    if not state.clips:
        loops = state.playback == "LOOP"
        column.label(
            **caption(
                Message("Plays Idle, Walk and Run") if loops else Message("Plays the One-shot")
            )
        )
    button(column, "crowd_clip_add", {}, text="Add Clip", icon="ADD")


def rules(layout: UILayout, crowd: Any) -> None:
    if not (rule := _list(layout, crowd, "rule")):
        return
    column, numbers = labelled(layout), []
    for name in ("source", "destination"):
        search(column, rule, name, crowd, "states")
    column.prop(rule, "condition")
    for name in rule.settings_read:
        match rule.bl_rna.properties[name].type:
            case "STRING":
                search(column, rule, name, crowd, "states")
            case "POINTER":
                column.prop(rule, name)
            case _:
                numbers.append(name)
    fields(layout, rule, *numbers, "chance", "delay", "wave")
