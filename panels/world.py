"""The sections that the Sway, Cloth and Physics panels share."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ..properties import ObjectSettings
from ..properties.sway import SwaySettings
from ..properties.world import WorldSettings
from . import open_guides
from .base import ItemList, button, caption, fields, labelled, search, section

_ICONS: dict[str, Any] = {
    "CAPSULE": "MESH_CAPSULE",
    "SPHERE": "MESH_UVSPHERE",
    "PLANE": "MESH_PLANE",
}


class SAKUGA_UL_colliders(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        layout.label(text=item.bone or item.id_data.name, icon=_ICONS[item.shape], translate=False)
        layout.prop(item, "enabled", text="")


def draw(layout: UILayout, owner: Object, key: str) -> None:
    world = WorldSettings.stored(owner)
    if body := section(layout, f"{key}_colliders", "Colliders"):
        open_guides.ask_for("colliders")
        _colliders(body, owner)
        if key != "sway":
            body.prop(world, "show_guides")
        row = body.row()
        row.active = not world.use_floor
        row.prop(world, "use_ground")
        floor(body, world)
        labelled(body).prop(world, "others")
    wind(layout, world, key)
    if body := section(layout, f"{key}_timing", "Start and Loop"):
        fields(body, world, "pre_roll", "loop")


def as_collider(layout: UILayout, obj: Object) -> None:
    marked = ObjectSettings.stored(obj).is_collider
    style = {"text": "Use as Collider", "icon": "MOD_PHYSICS", "depress": marked}
    button(layout, "collider_add", {"remove": marked}, **style)


def floor(layout: UILayout, world: Any) -> None:
    row = layout.row(align=True)
    row.prop(world, "use_floor")
    row = row.row(align=True)
    row.active = world.use_floor
    row.prop(world, "floor", text="")


def wind(layout: UILayout, world: Any, key: str) -> None:
    if body := section(layout, f"{key}_wind", "Wind"):
        body.column().prop(world, "wind", text="")
        fields(body, world, "gusts", "use_fields")


def _colliders(layout: UILayout, owner: Object) -> None:
    settings = ObjectSettings.stored(owner)
    row = layout.row()
    row.template_list(
        "SAKUGA_UL_colliders", "", settings, "colliders", settings, "active_collider", rows=3
    )
    buttons = row.column(align=True)
    buttons.operator_menu_enum("sakuga.collider_shape_add", "shape", text="", icon="ADD")
    buttons.operator("sakuga.collider_remove", text="", icon="REMOVE")
    buttons.operator("sakuga.colliders_fit", text="", icon="FILE_REFRESH")
    if not 0 <= settings.active_collider < len(settings.colliders):
        return
    collider, column = settings.colliders[settings.active_collider], labelled(layout)
    column.prop(collider, "shape")
    if owner.pose:
        search(column, collider, "bone", owner.pose, "bones")
    row = layout.row()
    for index, end in enumerate(("start",) if collider.shape == "SPHERE" else ("start", "end")):
        column = row.column(align=True)
        column.prop(collider, end, **caption(end.title()))
        if collider.shape != "PLANE":
            column.prop(collider, "radius", index=index, **caption("Radius"))
    layout.prop(collider, "lower")
    if only := collider.only_groups.split():
        names = (
            group.name for group in SwaySettings.stored(owner).groups if str(group.uid) in only
        )
        layout.label(**caption("Only for {}", ", ".join(names)))
