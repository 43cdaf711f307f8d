"""The Crowd panel."""

from typing import Any

from bpy.types import Context, UILayout

from ..bridge.nodes import crowd_nodes
from ..messages import Message
from ..properties.crowd import WEIGHTS, CrowdSettings
from . import crowd_states
from .base import (
    ItemList,
    SidebarPanel,
    button,
    caption,
    fields,
    hint,
    labelled,
    main_action,
    search,
    section,
)

_TARGETS = {
    "goal": ("seek",),
    "leader": ("follow", "lane"),
    "threat": ("flee", "threat_range"),
    "hero": ("make_way", "hero_room"),
}
"""The settings that count only once each is picked."""


class SAKUGA_UL_crowd_cast(ItemList):
    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        if item.object:
            layout.label(
                text=item.object.name,
                icon_value=layout.icon(item.object.data or item.object),
                translate=False,
            )
        else:
            layout.label(text="Deleted", icon="ERROR")


class SAKUGA_PT_crowd(SidebarPanel):
    bl_label = "Crowd"
    bl_order = 5
    manual_page = "crowds"

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.active_object
        if obj is None:
            hint(layout, "Select a character")
            return
        crowd, is_instanced = CrowdSettings.stored(obj), obj.type == "MESH"
        if not crowd.is_crowd:
            _ways_to_start(layout)
            return
        bake, clear = "sakuga.crowd_bake", "sakuga.crowd_clear"
        main_action(layout, bake, "Bake Crowd", "PHYSICS", clear, crowd.is_baked)
        layout.operator_menu_enum("sakuga.crowd_preset", "preset", text="Preset", icon="PRESET")
        is_triggered = any(rule.condition == "TRIGGER" for rule in crowd.rules)
        fields(
            layout, crowd, "speed", *["strength"] * bool(crowd.side), *["trigger"] * is_triggered
        )
        column = labelled(layout)
        for name in ("goal", "terrain", "obstacles"):
            column.prop(crowd, name)
        if switch := crowd_nodes.stand_in_switch(crowd.tree):
            layout.prop(switch, "boolean", text="Stand-ins in Viewport")

        if is_instanced and (body := section(layout, "crowd_placement", "Placement")):
            _placement(body, crowd)
        if body := section(layout, "crowd_cast", "Characters"):
            _cast(body, crowd, is_instanced)
        if body := section(layout, "crowd_states", "States"):
            crowd_states.states(body, crowd)
        if body := section(layout, "crowd_rules", "Rules"):
            crowd_states.rules(body, crowd)
        if body := section(layout, "crowd_behaviour", "Behaviour"):
            _behaviour(body, crowd)
        if body := section(layout, "crowd_targets", "Targets"):
            _targets(body, crowd)
        if body := section(layout, "crowd_variety", "Variety"):
            looks = (
                ("size_variety", "build_variety", "colour_variety") if is_instanced else ("seed",)
            )
            fields(body, crowd, "speed_variety", *looks)
        if body := section(layout, "crowd_bodies", "Bodies"):
            on_foot = ("height", "steepest") if crowd.mode == "GROUND" else ()
            fields(body, crowd, "radius", "turn_rate", "lean", *on_foot)
        if body := section(layout, "crowd_singles", "Agent at 3D Cursor"):
            row = body.row(align=True)
            row.operator("sakuga.crowd_agent_remove", text="Remove")
            if is_instanced:
                row.operator("sakuga.crowd_agent_promote", text="Make Real")


def _ways_to_start(layout: UILayout) -> None:
    """Clips, speed and space all follow from the mode, so it is chosen first."""
    column = layout.column(align=True)
    column.scale_y = 1.4
    button(column, "crowd_add", {"mode": "GROUND"}, text="Add Crowd", icon="COMMUNITY")
    button(column, "crowd_add", {"mode": "AIR"}, text="Add Flock", icon="MOD_PARTICLES")
    column = layout.column(align=True)
    for mode, text in (("GROUND", "Crowd from Selected"), ("AIR", "Flock from Selected")):
        button(column, "crowd_from_selected", {"mode": mode}, text=text, icon="RESTRICT_SELECT_OFF")


def _placement(layout: UILayout, crowd: Any) -> None:
    layout.row().prop(crowd, "arrangement", expand=True)
    fields(layout, crowd, "count", "seed")
    if crowd.arrangement in ("SURFACE", "TIERS"):
        column = labelled(layout)
        column.prop(crowd, "surface")
        if crowd.arrangement == "SURFACE" and (surface := crowd.surface or crowd.terrain):
            search(column, crowd, "density", surface, "vertex_groups")
    else:
        _box(layout, crowd, "size")
    row = layout.row(align=True)
    button(row, "crowd_scatter", {}, text="Scatter")
    button(row, "crowd_scatter", {"new_seed": True}, text="New Seed")


def _box(layout: UILayout, crowd: Any, name: str) -> None:
    column = layout.column(align=True)
    labels = Message("Width"), Message("Depth"), Message("Height")
    for index, label in enumerate(labels[: 3 if crowd.mode == "AIR" else 2]):
        column.prop(crowd, name, index=index, **caption(label))


def _cast(layout: UILayout, crowd: Any, is_instanced: bool) -> None:
    row = layout.row()
    row.template_list("SAKUGA_UL_crowd_cast", "", crowd, "cast", crowd, "active_role", rows=2)
    buttons = row.column(align=True)
    buttons.operator("sakuga.crowd_character_add", text="", icon="ADD")
    buttons.operator("sakuga.crowd_character_remove", text="", icon="REMOVE")
    if role := crowd.active_character:
        if is_instanced and len(crowd.cast) > 1:
            fields(layout, role, "share")
        column, flies = labelled(layout), crowd.mode == "AIR"
        flying = {"idle": Message("Glide"), "walk": Message("Fly"), "run": Message("Fast")}
        for name, in_the_air in flying.items():
            column.prop(role, name, **caption(in_the_air if flies else name.title()))
        column.prop(role, "one_shot")
        column.prop(role, "facing")


def _behaviour(layout: UILayout, crowd: Any) -> None:
    elsewhere = {name for names in _TARGETS.values() for name in names}
    fields(layout, crowd, *(name for name in WEIGHTS if name not in elsewhere))
    fields(layout, crowd, "perception", "field_of_view")
    fields(layout, crowd, "side", "in_step", "avoid_earlier", "use_bounds")
    if crowd.use_bounds:
        _box(layout, crowd, "bounds")


def _targets(layout: UILayout, crowd: Any) -> None:
    layout.prop(crowd, "stops")
    for name, settings in _TARGETS.items():
        labelled(layout).prop(crowd, name)
        if target := getattr(crowd, name):
            fields(
                layout,
                crowd,
                *(each for each in settings if each != "lane" or target.type == "CURVE"),
            )
