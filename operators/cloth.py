"""Mesh cloth."""

from bpy.props import EnumProperty, StringProperty
from bpy.types import Context

from ..jobs.cloth import bake, setup
from ..jobs.cloth.result import ClothResult
from ..jobs.core.runner import Job, Report
from ..properties.cloth import PRESETS
from .base import BakeOperator, JobOperator, OnMesh, active


class SAKUGA_OT_cloth_setup(OnMesh, JobOperator):
    """Make the mesh cloth, pinned by a vertex group or where it hangs from"""

    bl_idname = "sakuga.cloth_setup"
    bl_label = "Set Up Cloth"

    pin_group: StringProperty(
        name="Pins",
        description="The vertex group that follows the animation",
        options={"SKIP_SAVE"},
    )
    material: StringProperty(
        name="Only", description="Only the faces of this material are cloth", options={"SKIP_SAVE"}
    )
    preset: EnumProperty(
        name="Fabric",
        description="What it is made of",
        items=PRESETS,
        default="COTTON",
        options={"SKIP_SAVE"},
    )

    def job(self, context: Context) -> Report:
        preset = self.given("preset", "")
        return setup.setup(context.scene, active(context), self.pin_group, self.material, preset)


class SAKUGA_OT_cloth_preset(OnMesh, JobOperator):
    """Give the cloth the settings of a fabric"""

    bl_idname = "sakuga.cloth_preset"
    bl_label = "Use Fabric"

    preset: EnumProperty(
        name="Fabric", description="What it is made of", items=PRESETS, default="COTTON"
    )

    def job(self, context: Context) -> Report:
        return setup.use_preset(active(context), self.preset)


class SAKUGA_OT_cloth_bake(OnMesh, BakeOperator):
    """Simulate the cloth, and store the result in the file"""

    bl_idname = "sakuga.cloth_bake"
    bl_label = "Bake Cloth"

    reads_simulations = True

    def job(self, context: Context) -> Job:
        return ClothResult(context.scene, active(context)).run(self.args(context))


class SAKUGA_OT_cloth_clear(OnMesh, JobOperator):
    """Remove the baked cloth. The set-up stays"""

    bl_idname = "sakuga.cloth_clear"
    bl_label = "Clear Cloth"

    def job(self, context: Context) -> Report:
        return bake.clear(active(context))
