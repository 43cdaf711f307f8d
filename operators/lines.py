"""Ink lines."""

from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty
from bpy.types import Context

from .. import properties
from ..jobs import lines
from ..jobs.runner import Job, Report
from ..properties import lines as options
from .base import BakeOperator, JobOperator


class OnSelection:
    @classmethod
    def obstacle(cls, context: Context) -> str:
        return (
            ""
            if context.selected_objects or context.active_object
            else "Select a mesh or an armature"
        )


class SAKUGA_OT_lines_generate(OnSelection, BakeOperator):
    """Draw ink lines round the selection as the scene's camera sees it, as a mesh"""

    bl_idname = "sakuga.lines_generate"
    bl_label = "Generate Lines"

    types: EnumProperty(options={"SKIP_SAVE", "ENUM_FLAG"}, **options.TYPES)
    crease_angle: FloatProperty(options={"SKIP_SAVE"}, **options.CREASE_ANGLE)
    width: FloatProperty(options={"SKIP_SAVE"}, **options.WIDTH)
    colour: FloatVectorProperty(options={"SKIP_SAVE"}, **options.COLOUR)
    animated: BoolProperty(options={"SKIP_SAVE"}, **options.ANIMATED)

    def job(self, context: Context) -> Job:
        if any(map(self.properties.is_property_set, ("frame_start", "frame_end"))):
            self.animated = self.given("animated", True)
        self.fill(
            properties.of(context.scene).lines,
            "types",
            "crease_angle",
            "width",
            "colour",
            "animated",
        )
        pen = lines.Pen(self.types, self.crease_angle, self.width, self.colour[:])
        return lines.generate(context, pen, self.shot(context) if self.animated else None)


class SAKUGA_OT_lines_clear(OnSelection, JobOperator):
    """Remove the lines that were generated for the selection"""

    bl_idname = "sakuga.lines_clear"
    bl_label = "Clear Lines"

    def job(self, context: Context) -> Report:
        return lines.clear(context)


CLASSES = (SAKUGA_OT_lines_generate, SAKUGA_OT_lines_clear)
