"""What all of the sidebar's panels share."""

from abc import abstractmethod
from functools import cache
from pathlib import Path
from typing import Any

import blf
import bpy
from bpy.types import Context, Object, Panel, UILayout, UIList

from .. import language
from ..bridge.data import actions, objects
from ..language.wrapping import wrap
from ..messages import Text, as_message
from ..properties import ActionSettings, stack_of

_BESIDE_A_HINT = 96
"""Pixels of the sidebar that its tabs, its margins, a box and an icon take."""


class SidebarPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Sakuga"
    bl_options = {"DEFAULT_CLOSED"}

    layout: UILayout
    manual_page = ""
    """The name of the page in `docs` that the help button in its header opens."""

    def draw_header_preset(self, context: Context | None) -> None:
        if self.manual_page:
            call: Any = self.layout.operator("wm.path_open", text="", icon="HELP", emboss=False)
            call.filepath = str(_manual_path(self.manual_page))

    def draw(self, context: Context) -> None:
        """A panel that only groups others draws nothing."""


@cache
def _manual_path(page: str) -> Path:
    """The page as HTML in an installed zip, or its Markdown source in a checkout."""
    root = Path(__file__).parents[1]
    built = root / "manual" / f"{page}.html"
    return built if built.exists() else root / "docs" / f"{page}.md"


class ItemList(UIList):
    @abstractmethod
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None: ...

    # Blender counts the arguments, so the unused ones must be named.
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
        self.draw_row(context, layout, item)


def active_rig(context: Context) -> Object | None:
    return objects.rig_chosen_by(context.active_object) if context.active_object else None


def plays(rig: Object, job: str) -> bool:
    """Whether the rig's action is a result of the job, or was built on one."""
    return any(ActionSettings.stored(each).job == job for each in stack_of(actions.action_of(rig)))


def fields(layout: UILayout, settings: Any, *names: str) -> UILayout:
    """A column of settings. The sidebar is narrow, so each number has its label inside it."""
    column = layout.column(align=True)
    for name in names:
        column.prop(settings, name)
    return column


def labelled(layout: UILayout) -> UILayout:
    """A column with labels on the left, for pickers and menus."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def search(layout: Any, settings: Any, name: str, owner: Any, collection: str, **look: Any) -> None:
    """A field that picks a name from the owner's collection."""
    layout.prop_search(settings, name, owner, collection, **look)


def button(layout: UILayout, name: str, arguments: dict[str, Any], **look: Any) -> None:
    call = layout.operator(f"sakuga.{name}", **look)
    for argument, value in arguments.items():
        setattr(call, argument, value)


def presets(layout: UILayout, menu: Any, operator: str) -> None:
    """A menu of presets, with the buttons that add and remove one."""
    row = layout.row(align=True)
    row.menu(menu.__name__, text=menu.bl_label, icon="PRESET")
    button(row, operator, {}, text="", icon="ADD")
    button(row, operator, {"remove_active": True}, text="", icon="REMOVE")


def main_action(
    layout: UILayout, operator: str, text: str, icon: Any, clear: str = "", baked: bool = False
) -> None:
    """A panel's big button, and beside it the one that removes its result."""
    row = layout.row(align=True)
    row.scale_y = 1.4
    row.operator(operator, text=text, icon=icon)
    if clear:
        side = row.row(align=True)
        side.enabled = baked
        side.operator(clear, text="", icon="TRASH")


def caption(text: Text, *args: object) -> dict[str, Any]:
    """Keyword arguments that give a layout item a text which Sakuga has translated itself."""
    return {"text": language.label(as_message(text, *args)), "translate": False}


def listing(layout: UILayout, lines: list[str], icon: Any) -> None:
    """Draw lines of text beside one icon, untranslated."""
    column = layout.column(align=True)
    for number, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


def hint(layout: UILayout, text: Text, icon: Any = "INFO") -> None:
    """Draw a sentence, wrapped to the sidebar's width."""
    listing(layout, wrap(language.label(as_message(text)), _fits), icon)


def _fits(line: str) -> bool:
    context: Any = bpy.context
    scale = context.preferences.system.ui_scale
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    return blf.dimensions(0, line)[0] <= context.region.width - _BESIDE_A_HINT * scale


def problem(layout: UILayout, text: Text) -> None:
    listing(layout, wrap(language.report(as_message(text)), _fits), "ERROR")


def section(layout: UILayout, key: str, title: str) -> UILayout | None:
    """Draw a collapsible section. Returns its layout if it is open."""
    header, body = layout.panel(f"sakuga_{key}", default_closed=True)
    header.label(**caption(title))
    return body
