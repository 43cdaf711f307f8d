"""The web page."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup

from ..jobs.core.runner import Job, Report
from ..jobs.web import clips, export
from ..jobs.web.outline import OutlineOptions
from ..properties import web as options
from ..properties.web import WebSettings
from .base import JobOperator, OnFile, OnRig, rig

_STORED = (
    *("title", "timeline", "sway", "outline", "even_width"),
    *("one_colour", "outline_colour", "texture_size"),
)


class ClipName(PropertyGroup):
    """Passed as `{"name": "Walk"}`, since no separator is safe in an action's name."""


def _names(label: str, description: str) -> Any:
    return CollectionProperty(
        name=label, description=description, type=ClipName, options={"SKIP_SAVE"}
    )


class SAKUGA_OT_export_web(OnRig, OnFile):
    """Write the character and its clips as one web page, which plays with no Blender or network"""

    bl_idname = "sakuga.export_web"
    bl_label = "Export Web Page"
    bl_options = {"REGISTER"}

    filepath: StringProperty(name="File", description="The page to write", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.html;*.json", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(
        name="Format",
        description="By default, what the file's name ends in",
        items=[
            ("HTML", "Web Page", "One HTML file that holds the character and its player"),
            ("JSON", "JSON and Binary", "The same data in two files, for a player of your own"),
        ],
        options={"SKIP_SAVE"},
    )
    clips: _names("Clips", "By default those that are ticked in the Web Page panel")
    loop: _names("Loop", "Clips that repeat, whatever their settings say")
    once: _names("Once", "Clips that play once, whatever their settings say")
    idle: StringProperty(options={"SKIP_SAVE"}, **options.IDLE)
    one_shot: StringProperty(options={"SKIP_SAVE"}, **options.ONE_SHOT)
    title: StringProperty(options={"SKIP_SAVE"}, **options.TITLE)
    timeline: BoolProperty(options={"SKIP_SAVE"}, **options.TIMELINE)
    sway: BoolProperty(options={"SKIP_SAVE"}, **options.SWAY)
    outline: FloatProperty(options={"SKIP_SAVE"}, **options.OUTLINE)
    even_width: BoolProperty(options={"SKIP_SAVE"}, **options.EVEN)
    one_colour: BoolProperty(options={"SKIP_SAVE"}, **options.ONE_COLOUR)
    outline_colour: FloatVectorProperty(options={"SKIP_SAVE"}, **options.OUTLINE_COLOUR)
    texture_size: IntProperty(options={"SKIP_SAVE"}, **options.TEXTURE_SIZE)

    _is_browsing = False

    def draw(self, context: Context | None) -> None:
        shown = (name for name in _STORED if self.one_colour or name != "outline_colour")
        self.draw_only("format", *shown)

    def check(self, context: Context | None) -> bool:
        """Give the file name its extension, so that the browser can warn of overwriting."""
        typed = self.filepath
        self.filepath = export.with_suffix(typed, self.format)
        return bool(self.filepath != typed)

    def before_browsing(self, context: Context) -> None:
        self._fill(context)
        name = self.filepath or f"{bpy.path.clean_name(rig(context).name)}.html"
        self.filepath, self._is_browsing = export.with_suffix(name, self.format), True

    def execute(self, context: Context) -> set[Any]:
        """Runs in slices after the file browser, since sway for many clips takes a while."""
        if self._is_browsing and not bpy.app.background:
            self._is_browsing = False
            return self.run_in_slices(context)
        return super().execute(context)

    def cancel(self, context: Context) -> None:
        if not self._is_browsing:
            JobOperator.cancel(self, context)

    def job(self, context: Context) -> Job:
        self._fill(context)
        options = clips.ClipOptions(
            self.clips.keys(),
            self.loop.keys(),
            self.once.keys(),
            self.idle,
            self.one_shot,
            self.timeline,
        )
        chosen = export.WebOptions(
            self.filepath,
            self.format,
            options,
            self.title,
            self.sway,
            OutlineOptions(self.outline, self.outline_colour[:], self.even_width, self.one_colour),
            self.texture_size,
        )
        return export.export(context.scene, context.view_layer, rig(context), chosen)

    def _fill(self, context: Context) -> None:
        # The switches are settled first: once filled in, every argument counts as passed.
        for switch, value in (("even_width", "outline"), ("one_colour", "outline_colour")):
            if self.properties.is_property_set(value):
                setattr(self, switch, self.given(switch, True))
        self.fill(WebSettings.of(rig(context)), *_STORED)
        is_data = self.filepath.lower().endswith(".json")
        self.format = self.given("format", "JSON" if is_data else "HTML")


class SAKUGA_OT_web_clips_tick(OnRig, JobOperator):
    """Put all of the character's clips on its web page, or none"""

    bl_idname = "sakuga.web_clips_tick"
    bl_label = "Tick All Web Clips"

    export: BoolProperty(name="Export", default=True, options={"SKIP_SAVE"})

    def job(self, context: Context) -> Report:
        return clips.tick_all(rig(context), self.export)
