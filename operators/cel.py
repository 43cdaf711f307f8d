"""Cel tones."""

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context

from ..jobs.cel import bake, setup, targets
from ..jobs.core.runner import Report
from ..properties import cel as options
from .base import JobOperator, OnSelection


class ToneOperator(OnSelection):
    tones: IntProperty(options={"SKIP_SAVE"}, **options.TONES)
    light: StringProperty(options={"SKIP_SAVE"}, **options.LIGHT)

    def job_options(self, context: Context, **more: bool) -> targets.CelOptions:
        chosen = targets.CelOptions(self.given("tones", None), self.light, **more)
        # Written back, so that Adjust Last Operation shows what was used.
        self.tones = targets.tones_for(context.scene, targets.parts(context), chosen)
        return chosen


class SAKUGA_OT_cel_add(ToneOperator):
    """Paint the selection in flat tones of its own colours, lit by one light"""

    bl_idname = "sakuga.cel_add"
    bl_label = "Add Tones"

    bias_group: StringProperty(
        name="Bias Group",
        description="The vertex group that keeps shade away, as from a face",
        options={"SKIP_SAVE"},
    )
    separate: BoolProperty(
        name="Own Settings",
        description="Do not share thresholds, colours and light with other toned objects",
        options={"SKIP_SAVE"},
    )
    plain: BoolProperty(
        name="Plain",
        description="Follow the normals and tints alone: no cast shadows, face shape, ring or rim",
        options={"SKIP_SAVE"},
    )

    def job(self, context: Context) -> Report:
        return setup.add(
            context,
            self.job_options(context, separate=self.separate, plain=self.plain),
            self.bias_group,
        )


class SAKUGA_OT_cel_bake(ToneOperator):
    """Copy the selection as it is on this frame, with the borders of its tones cut into the mesh"""

    bl_idname = "sakuga.cel_bake"
    bl_label = "Cut Tones"

    reads_simulations = True

    def job(self, context: Context) -> Report:
        return bake.bake(context, self.job_options(context))


class SAKUGA_OT_cel_clear(OnSelection):
    """Give the selection its own materials back, and remove its cut copies"""

    bl_idname = "sakuga.cel_clear"
    bl_label = "Clear Tones"

    def job(self, context: Context) -> Report:
        return setup.clear(context)


class SAKUGA_OT_cel_fix_view(JobOperator):
    """Use the Standard view transform, which shows flat colours as they are painted"""

    bl_idname = "sakuga.cel_fix_view"
    bl_label = "Show True Colours"

    works_in_edit_mode = True

    def job(self, context: Context) -> Report:
        return setup.fix_view(context.scene)
