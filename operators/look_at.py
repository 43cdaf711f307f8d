"""Look At."""

from bpy.props import StringProperty
from bpy.types import Context

from ..jobs.core.runner import Job, Report
from ..jobs.look_at import result
from ..jobs.look_at.result import LookAtResult
from ..jobs.update import restack
from ..properties.look_at import TARGET
from .base import BakeOperator, JobOperator, OnRig, rig


class SAKUGA_OT_look_at_bake(OnRig, BakeOperator):
    """Have the eyes, head and neck follow the camera or an object, as a new action"""

    bl_idname = "sakuga.look_at_bake"
    bl_label = "Bake Look At"

    target: StringProperty(**TARGET, options={"SKIP_SAVE"})

    def job(self, context: Context) -> Job:
        args = result.with_target(self.args(context), rig(context), self.given("target", None))
        return restack.bake(LookAtResult(context.scene, rig(context)), args)


class SAKUGA_OT_look_at_clear(OnRig, JobOperator):
    """Remove the baked look"""

    bl_idname = "sakuga.look_at_clear"
    bl_label = "Clear Look At"

    def job(self, context: Context) -> Report:
        return restack.remove(context.scene, rig(context), LookAtResult.job)
