"""IK on one frame or a range."""

from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from .. import properties
from ..jobs import ik, selection
from ..jobs.runner import Job, Report
from ..properties import ik as options
from .base import BakeOperator, JobOperator, OnRig, rig


class GoalArguments(OnRig, JobOperator):
    bone: StringProperty(options={"SKIP_SAVE"}, **options.BONE)
    target: StringProperty(options={"SKIP_SAVE"}, **options.TARGET)
    solver: EnumProperty(options={"SKIP_SAVE"}, **options.SOLVER)
    chain_length: IntProperty(options={"SKIP_SAVE"}, **options.CHAIN_LENGTH)
    pole: StringProperty(options={"SKIP_SAVE"}, **options.POLE)
    effector: EnumProperty(options={"SKIP_SAVE"}, **options.EFFECTOR)

    def goal(self, context: Context) -> ik.Goal:
        """The arguments. Without `bone`, the panel's goal fills them in, and then the selection."""
        armature = rig(context)
        if not self.bone:
            stored = properties.of(armature).ik
            self.fill(stored, "solver", "chain_length", "effector")
            self.bone = stored.bone or selection.active_bone(armature)
            self.target = self.given("target", selection.name_of(stored.target))
            self.pole = self.given("pole", selection.name_of(stored.pole))
        self.target = self.target or selection.other_object(context, armature)
        return ik.Goal(
            self.bone, self.target, self.solver, self.chain_length, self.pole, self.effector
        )


class SAKUGA_OT_ik_solve(GoalArguments):
    """Pose a chain of bones so that it reaches a target, on this frame"""

    bl_idname = "sakuga.ik_solve"
    bl_label = "Solve IK"

    def job(self, context: Context) -> Report:
        return ik.solve(rig(context), self.goal(context))


class SAKUGA_OT_ik_bake(GoalArguments, BakeOperator):
    """Make a chain of bones reach a target on every frame, as a new action"""

    bl_idname = "sakuga.ik_bake"
    bl_label = "Bake IK"

    def job(self, context: Context) -> Job:
        return ik.bake(context.scene, rig(context), self.goal(context), self.shot(context))


class SAKUGA_OT_ik_target_add(OnRig, JobOperator):
    """Add an empty where the bone is now, and make it the IK target"""

    bl_idname = "sakuga.ik_target_add"
    bl_label = "Add IK Target"

    def job(self, context: Context) -> Report:
        return ik.add_target(context.scene, rig(context))


CLASSES = (SAKUGA_OT_ik_solve, SAKUGA_OT_ik_bake, SAKUGA_OT_ik_target_add)
