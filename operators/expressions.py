"""The expression map, blinks, and the export of faces."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ..jobs.core.runner import Job, Report
from ..jobs.expressions import corrections, fbx_export
from ..jobs.expressions.blink import BlinkResult
from ..jobs.update import restack
from ..properties.expressions import EXPRESSION_ITEMS, SEED, BlinkSettings
from .base import BakeOperator, JobOperator, OnFile, OnRig, rig


class SAKUGA_OT_blink_bake(OnRig, BakeOperator):
    """Add natural blinks between those that are keyed, as a new action"""

    bl_idname = "sakuga.blink_bake"
    bl_label = "Bake Blinks"

    seed: IntProperty(**SEED, options={"SKIP_SAVE"})

    def job(self, context: Context) -> Job:
        stored = BlinkSettings.of(rig(context))
        self.fill(stored, "seed")
        own = {} if self.seed == stored.seed else {"seed": self.seed}
        return restack.bake(BlinkResult(context.scene, rig(context)), self.args(context, **own))


class SAKUGA_OT_blink_clear(OnRig, JobOperator):
    """Remove the baked blinks"""

    bl_idname = "sakuga.blink_clear"
    bl_label = "Clear Blinks"

    def job(self, context: Context) -> Report:
        return restack.remove(context.scene, rig(context), BlinkResult.job)


class SAKUGA_OT_expressions_find(OnRig, JobOperator):
    """Work out which shape keys make each expression, and list them for correcting"""

    bl_idname = "sakuga.expressions_find"
    bl_label = "Find Expressions"

    reset: BoolProperty(name="Reset", description="Forget corrections", options={"SKIP_SAVE"})

    def job(self, context: Context) -> Report:
        return corrections.find_and_store(rig(context), self.reset)


class SAKUGA_OT_expression_assign(OnRig, JobOperator):
    """Choose a shape key for this expression"""

    bl_idname = "sakuga.expression_assign"
    bl_label = "Assign Expression"

    expression: EnumProperty(
        name="Expression", description="The expression to correct", items=EXPRESSION_ITEMS
    )
    shape_key: StringProperty(
        name="Shape Key",
        description="Its name; empty if the face has no such expression",
        options={"SKIP_SAVE"},
    )
    weight: FloatProperty(
        name="Weight",
        description="The shape key's value in the full expression",
        default=1,
        min=-10,
        max=10,
        options={"SKIP_SAVE"},
    )
    add: BoolProperty(
        name="Add", description="Keep the expression's other shape keys", options={"SKIP_SAVE"}
    )

    def job(self, context: Context) -> Report:
        shape = self.given("shape_key", None)
        return corrections.assign(
            rig(context), self.expression, shape, self.weight, self.add or shape is None
        )


class SAKUGA_OT_export_fbx(OnFile):
    """Export as Blender's FBX exporter last did, but give each clip its own face"""

    bl_idname = "sakuga.export_fbx"
    bl_label = "Export FBX with Faces"
    bl_options = {"REGISTER"}

    reads_simulations = True

    filepath: StringProperty(name="File", description="The FBX to write", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.fbx", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def before_browsing(self, context: Context) -> None:
        fbx_export.options()
        self.filepath = self.filepath or "character.fbx"

    def draw(self, context: Context | None) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        options = fbx_export.options()
        for name in fbx_export.MAIN_OPTIONS:
            layout.prop(options, name)

    def job(self, context: Context) -> Job:
        return fbx_export.export(context.scene, self.filepath)
