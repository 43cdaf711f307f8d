"""The Web Page panel."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..jobs.web import loop_detection
from ..jobs.web.clips import offered
from ..properties.web import WebClipSettings, WebSettings
from .base import (
    ItemList,
    SidebarPanel,
    active_rig,
    button,
    fields,
    hint,
    labelled,
    main_action,
    section,
)


class SAKUGA_UL_web_clips(ItemList):
    """Lists the file's actions, filtered to the character's clips."""

    def draw_row(self, context: Context, layout: UILayout, item: Any) -> None:
        clip, row = WebClipSettings.stored(item), layout.row(align=True)
        row.prop(clip, "export", text="")
        rest = row.split(factor=0.62, align=True)
        rest.active = clip.export
        icon: Any = "FILE_REFRESH" if loop_detection.is_loop(item, clip.playback) else "FF"
        rest.label(text=item.name.rpartition("|")[2], icon=icon, translate=False)
        rest.prop(clip, "playback", text="", emboss=False)

    def filter_items(self, context: Any, data: Any, name: str) -> Any:
        rig, sought = active_rig(context), self.filter_name.lower()
        own = set(offered(rig)) if rig else ()
        shown = (each in own and sought in each.name.lower() for each in getattr(data, name))
        return [self.bitflag_filter_item * each for each in shown], []


class SAKUGA_PT_web(SidebarPanel):
    bl_label = "Web Page"
    bl_parent_id = "SAKUGA_PT_export"
    manual_page = "web"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, active_rig(context)
        if rig is None:
            hint(layout, "Select an armature")
            return
        web = WebSettings.stored(rig)
        main_action(layout, "sakuga.export_web", "Export…", "WORLD")
        fields(labelled(layout), web, "title", "idle", "one_shot")
        fields(layout, web, "sway", "timeline")

        if body := section(layout, "web_clips", "Clips"):
            data: Any = bpy.data
            body.template_list("SAKUGA_UL_web_clips", "", data, "actions", web, "active_clip")
            row = body.row(align=True)
            button(row, "web_clips_tick", {"export": True}, text="All")
            button(row, "web_clips_tick", {"export": False}, text="None")
        if body := section(layout, "web_look", "Look"):
            fields(body, web, "outline", "even_width", "one_colour")
            if web.one_colour:
                labelled(body).prop(web, "outline_colour")
            fields(body, web, "texture_size")
