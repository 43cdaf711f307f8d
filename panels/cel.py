"""The Tones panel. It draws the node groups' own sockets, so every change shows at once."""

from typing import Any

from bpy.types import Context, Scene, UILayout

from ..bridge.data import display, objects
from ..jobs.cel import style_nodes, style_settings
from ..messages import Message, Text
from ..properties.cel import CelRecord, CelSceneSettings, shadow_overlay
from .base import SidebarPanel, caption, fields, hint, labelled, main_action, problem, section


class SAKUGA_PT_cel(SidebarPanel):
    bl_label = "Tones"
    bl_parent_id = "SAKUGA_PT_look"
    manual_page = "tones"

    def draw(self, context: Context) -> None:
        layout, scene, active = self.layout, context.scene, context.active_object
        parts = objects.meshes_of(active, scene) if active else []
        toned = [
            (part, style) for part in parts if (style := style_nodes.of(CelRecord.stored(part)))
        ]
        is_cut = any(CelRecord.stored(part).shown_as for part in parts)
        main_action(
            layout,
            "sakuga.cel_add",
            "Show Live Tones" if is_cut else "Add Tones",
            "SHADING_SOLID",
            "sakuga.cel_clear",
            is_cut or bool(toned),
        )
        if (toned or is_cut) and display.greys_colours(scene):
            box = layout.box()
            problem(box, "The view transform greys these colours")
            box.operator("sakuga.cel_fix_view")
        if toned:
            _draw_look(layout, scene, *toned[0])
        else:
            fields(layout, CelSceneSettings.stored(scene), "tones")
            labelled(layout).prop(CelSceneSettings.stored(scene), "light")
        layout.operator("sakuga.cel_bake", icon="MOD_BEVEL")


def _draw_look(layout: UILayout, scene: Scene, part: Any, style: style_nodes.CelStyle) -> None:
    sockets = style.settings

    def setting(where: UILayout, name: str, text: Text) -> None:
        where.prop(sockets[name], "default_value", **caption(text))

    row = layout.row(align=True)
    for count in style_settings.THRESHOLDS:
        button: Any = row.operator("sakuga.cel_add", text=str(count), depress=count == style.tones)
        button.tones = count
    setting(labelled(layout), "Light", Message("Light"))
    if sockets["Light"].default_value is None:
        setting(layout, "Direction", "")
    column = layout.column(align=True)
    for number in range(style.tones):
        row = column.split(factor=0.7, align=True)
        if number:
            setting(row, f"Threshold {number}", Message("Shade {}", number))
        else:
            row.label(**caption("Lit"))
        setting(row, f"Shade {number}" if number else "Lit", "")
    setting(layout, "Richness", Message("Richness"))
    if style.is_current:
        setting(column := layout.column(align=True), "Author", Message("Author's Shades"))
        setting(column, "Ring", Message("Hair Ring"))
        setting(layout, "Clean Face", Message("Clean Face"))
        setting(layout, "Cast Shadows", Message("Cast Shadows"))
    else:
        hint(layout, "Press Add Tones for cast shadows and a clean face")
    row = layout.split(factor=0.7, align=True)
    setting(row, "Rim", Message("Rim"))
    setting(row, "Rim Colour", "")
    overlay: Any = shadow_overlay(scene)
    for modifier in overlay.modifiers[:1] if overlay else ():
        layout.prop(modifier, "show_viewport", **caption("Shadows and Rim in Viewport"))
    if body := section(layout, "cel_bias", "Bias"):
        body.prop_search(CelRecord.stored(part), "bias_group", part, "vertex_groups", text="")
        setting(body, "Bias", Message("Bias"))
    own: Any = layout.operator("sakuga.cel_add", text="Make Settings Own", icon="DUPLICATE")
    own.separate = True
