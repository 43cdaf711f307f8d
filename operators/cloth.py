"""Mesh cloth."""

from bpy.props import StringProperty
from bpy.types import Context

from ..jobs import cloth
from ..jobs.runner import Job, Report
from .base import BakeOperator, JobOperator, OnMesh, active


class SAKUGA_OT_cloth_setup(OnMesh, JobOperator):
    """Make the mesh cloth, pinned by a vertex group or by its top edge"""

    bl_idname = "sakuga.cloth_setup"
    bl_label = "Set Up Cloth"

    pin_group: StringProperty(
        name="Pins",
        description="The vertex group that follows the animation",
        options={"SKIP_SAVE"},
    )

    def job(self, context: Context) -> Report:
        return cloth.setup(context.scene, active(context), self.pin_group)


class SAKUGA_OT_cloth_bake(OnMesh, BakeOperator):
    """Simulate the cloth, and store the result in the file"""

    bl_idname = "sakuga.cloth_bake"
    bl_label = "Bake Cloth"

    def job(self, context: Context) -> Job:
        return cloth.bake(context.scene, active(context), self.shot(context))


class SAKUGA_OT_cloth_clear(OnMesh, JobOperator):
    """Remove the baked cloth. The set-up stays"""

    bl_idname = "sakuga.cloth_clear"
    bl_label = "Clear Cloth"

    def job(self, context: Context) -> Report:
        return cloth.clear(active(context))


CLASSES = (SAKUGA_OT_cloth_setup, SAKUGA_OT_cloth_bake, SAKUGA_OT_cloth_clear)
