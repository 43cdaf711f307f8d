"""Ink lines."""

from typing import Any

from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    StringProperty,
)
from bpy.types import Context

from ..jobs.core import frame_ranges
from ..jobs.core.runner import Job, Report
from ..jobs.lines import export, generate, hull, live, output, sets
from ..properties import lines as options
from .base import BakeOperator, OnFile, OnSelection


class InkArguments(OnSelection):
    width: FloatProperty(options={"SKIP_SAVE"}, **options.WIDTH)
    world_width: FloatProperty(options={"SKIP_SAVE", "HIDDEN"}, **options.WORLD_WIDTH)
    colour: FloatVectorProperty(options={"SKIP_SAVE"}, **options.COLOUR)
    from_material: BoolProperty(options={"SKIP_SAVE"}, **options.FROM_MATERIAL)
    spares_features: BoolProperty(options={"SKIP_SAVE"}, **options.SPARES_FEATURES)
    pressure: FloatProperty(options={"SKIP_SAVE"}, **options.PRESSURE)
    shrinks: BoolProperty(options={"SKIP_SAVE"}, **options.SHRINKS)
    separate: BoolProperty(
        name="Separate",
        description="Make a new line set, even if the selection has one",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    shown = ["width", "from_material", "colour"]
    """In Adjust Last Operation. The sidebar has the rest."""

    def draw(self, context: Context | None) -> None:
        timed = ("frame_start", "frame_end", "step") if getattr(self, "animated", False) else ()
        self.draw_only(*self.shown, *timed)

    def changes(self) -> dict[str, Any]:
        """The settings that the caller passed. A width or a colour is then used as it is."""
        names = (name for name in options.STYLE if name in self.properties.bl_rna.properties)
        given = {
            name: getattr(self, name) for name in names if self.properties.is_property_set(name)
        }
        if "width" in given or "world_width" in given:
            given["unit"] = "WORLD" if "world_width" in given else "PIXELS"
            given = {"pressure": 0, "shrinks": False, **given}
        return {"from_material": False, **given} if "colour" in given else given

    def line_sets(self, context: Context) -> list[sets.LineSetPlan]:
        found = sets.to_draw(context, self.changes(), self.separate)
        # Written back, so that Adjust Last Operation shows what was used.
        style = found[0].style
        unused = "width" if style["unit"] == "WORLD" else "world_width"
        for name in style.keys() & set(self.properties.bl_rna.properties.keys()) - {unused}:
            setattr(self, name, style[name])
        return found


class LineArguments(InkArguments):
    types: EnumProperty(options={"SKIP_SAVE", "ENUM_FLAG"}, **options.TYPES)
    crease_angle: FloatProperty(options={"SKIP_SAVE"}, **options.CREASE_ANGLE)
    specks: FloatProperty(options={"SKIP_SAVE"}, **options.SPECKS)


class StrokeArguments(LineArguments, BakeOperator):
    hidden: EnumProperty(options={"SKIP_SAVE"}, **options.HIDDEN)
    smooth: BoolProperty(options={"SKIP_SAVE"}, **options.SMOOTH)
    taper: FloatProperty(options={"SKIP_SAVE"}, **options.TAPER)
    animated: BoolProperty(options={"SKIP_SAVE"}, **options.ANIMATED)

    def scene_range(self, context: Context) -> frame_ranges.FrameRange:
        return frame_ranges.rendered(context.scene)

    def sets_and_shot(
        self, context: Context
    ) -> tuple[list[sets.LineSetPlan], frame_ranges.FrameRange | None]:
        if any(map(self.properties.is_property_set, ("frame_start", "frame_end"))):
            self.animated = self.given("animated", True)
        return self.line_sets(context), self.frame_range(context) if self.animated else None


class SAKUGA_OT_lines_live(LineArguments):
    """Ink the selection with lines that follow the scene's camera and every pose by themselves"""

    bl_idname = "sakuga.lines_live"
    bl_label = "Live Lines"

    def job(self, context: Context) -> Report:
        return live.add(self.line_sets(context))


class SAKUGA_OT_lines_generate(StrokeArguments):
    """Draw clean, tapered strokes round the selection as the scene's camera sees it, as a mesh"""

    bl_idname = "sakuga.lines_generate"
    bl_label = "Generate Lines"

    reads_simulations = True

    shown = ["width", "from_material", "colour", "animated"]

    def job(self, context: Context) -> Job:
        return generate.generate(
            context.view_layer, *self.sets_and_shot(context), context.scene.frame_current
        )


class SAKUGA_OT_lines_hull(InkArguments):
    """Outline the selection with inverted hulls, which game engines and crowds can carry"""

    bl_idname = "sakuga.lines_hull"
    bl_label = "Hull Outline"

    def job(self, context: Context) -> Report:
        return hull.add(self.line_sets(context), context.space_data)


class SAKUGA_OT_lines_clear(OnSelection):
    """Remove the selection's lines"""

    bl_idname = "sakuga.lines_clear"
    bl_label = "Clear Lines"

    def job(self, context: Context) -> Report:
        return output.clear(context)


class SAKUGA_OT_lines_leave_out(OnSelection):
    """Draw no lines on a material, or draw them again"""

    bl_idname = "sakuga.lines_leave_out"
    bl_label = "Leave Material Out of Lines"

    material: StringProperty(
        name="Material", description="By default the active one", options={"SKIP_SAVE"}
    )
    restore: BoolProperty(name="Restore", description="Draw it again", options={"SKIP_SAVE"})

    def job(self, context: Context) -> Report:
        return sets.leave_out(context, self.material, self.restore)


class SAKUGA_OT_export_svg(OnFile, StrokeArguments):
    """Write the selection's strokes as a vector drawing, a file a frame"""

    bl_idname = "sakuga.export_svg"
    bl_label = "Export SVG"
    bl_options = {"REGISTER"}

    reads_simulations = True

    filepath: StringProperty(name="File", description="The SVG to write", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.svg", options={"HIDDEN"})
    fills: BoolProperty(
        name="Fills", description="Also paint the scene's meshes in their flat colours and tones"
    )

    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    shown = ["fills", "animated"]

    def before_browsing(self, context: Context) -> None:
        self.sets_and_shot(context)
        self.frame_range(context)
        self.filepath = self.filepath or "drawing.svg"

    def job(self, context: Context) -> Job:
        line_sets, frame_range = self.sets_and_shot(context)
        return export.export(context.view_layer, line_sets, self.filepath, frame_range, self.fills)
