"""IK on one frame or a range, and a rig's goals."""

from dataclasses import fields
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..jobs.core import selection
from ..jobs.core.runner import Job, Report
from ..jobs.ik import body_goals, goals, result, setup, solve
from ..messages import Message
from ..properties import ik as options
from ..properties.ik import IKSettings
from . import base
from .base import BakeOperator, JobOperator


def rig(context: Context) -> Object:
    return options.rig_reaching_for(context) or base.rig(context)


class OnRigOrTarget:
    """For operators that act on the active armature, or on the one whose target is active."""

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        return None if options.rig_reaching_for(context) else base.OnRig.disabled_reason(context)


class GoalArguments(OnRigOrTarget, JobOperator):
    bone: StringProperty(
        name="Bone",
        description="The bone that goes to the target; by default the rig's goals are solved",
        options={"SKIP_SAVE"},
    )
    target: StringProperty(options={"SKIP_SAVE"}, **options.TARGET)
    solver: EnumProperty(options={"SKIP_SAVE"}, **options.SOLVER)
    chain_length: IntProperty(options={"SKIP_SAVE"}, **options.CHAIN_LENGTH)
    pole: StringProperty(options={"SKIP_SAVE"}, **options.POLE)
    effector: EnumProperty(options={"SKIP_SAVE"}, **options.EFFECTOR)
    weight: FloatProperty(options={"SKIP_SAVE"}, **options.WEIGHT)
    use_rotation: BoolProperty(options={"SKIP_SAVE"}, **options.USE_ROTATION)
    softness: FloatProperty(options={"SKIP_SAVE"}, **options.SOFTNESS)
    free_hips: BoolProperty(options={"SKIP_SAVE"}, **options.FREE_HIPS)
    stretch: FloatProperty(options={"SKIP_SAVE"}, **options.STRETCH)

    def job_options(self, context: Context) -> solve.IKOptions:
        """The goals to solve.

        Without `bone` and `target`, they are the rig's own or, if it has none, the active bone and
        the selected object.
        """
        armature = rig(context)
        stored = IKSettings.of(armature)
        names = [
            each.name for each in fields(goals.Goal) if each.name not in ("bone", "weight_path")
        ]
        given = {
            name: getattr(self, name) for name in names if self.properties.is_property_set(name)
        }
        if (
            not self.bone
            and not self.target
            and (chosen := goals.stored(armature, goals.with_objects(given)))
        ):
            self.fill(stored, "free_hips", "stretch")
            return solve.IKOptions(chosen, self.free_hips, self.stretch)

        self.bone = self.bone or selection.active_bone(armature)
        given["target"] = self.target = self.target or selection.other_object(context, armature)
        self.free_hips = self.given("free_hips", self.chain_length == 0)
        return solve.IKOptions(
            [goals.Goal(self.bone, **goals.with_objects(given))], self.free_hips, self.stretch
        )

    def draw(self, context: Context | None) -> None:
        """Show a goal's settings only if a bone was given.

        Stored goals are edited in the sidebar.
        """
        names = ["free_hips", "stretch", "frame_start", "frame_end", "step"]
        if self.bone:
            names = [*(each.name for each in fields(goals.Goal)), *names]
        self.draw_only(*filter(self.properties.bl_rna.properties.__contains__, names))


class SAKUGA_OT_ik_solve(GoalArguments):
    """Pose the rig so that it reaches its goals, on this frame"""

    bl_idname = "sakuga.ik_solve"
    bl_label = "Solve IK"

    def job(self, context: Context) -> Job:
        return result.solve_now(context.scene, rig(context), self.job_options(context))


class SAKUGA_OT_ik_bake(GoalArguments, BakeOperator):
    """Make the rig reach its goals on every frame, as a new action"""

    bl_idname = "sakuga.ik_bake"
    bl_label = "Bake IK"

    def job(self, context: Context) -> Job:
        return result.run(
            context.scene, rig(context), self.job_options(context), self.frame_range(context)
        )


class SAKUGA_OT_ik_goal_add(OnRigOrTarget, JobOperator):
    """Add a goal for the active bone, with an empty where the bone is now"""

    bl_idname = "sakuga.ik_goal_add"
    bl_label = "Add IK Goal"

    bone: StringProperty(
        name="Bone", description="By default the active one", options={"SKIP_SAVE"}
    )

    def job(self, context: Context) -> Report:
        name = self.bone or selection.active_bone(rig(context))
        return setup.add_goal(context.scene, rig(context), name)


class SAKUGA_OT_ik_body_goals(OnRigOrTarget, JobOperator):
    """Add goals for the hands, feet and head, with empties that follow the present animation"""

    bl_idname = "sakuga.ik_body_goals"
    bl_label = "Add Body Goals"

    def job(self, context: Context) -> Job:
        return body_goals.add(context.scene, rig(context))


class SAKUGA_OT_ik_goal_remove(JobOperator):
    """Remove the active goal. Its target stays"""

    bl_idname = "sakuga.ik_goal_remove"
    bl_label = "Remove IK Goal"

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        stored: Any = not OnRigOrTarget.disabled_reason(context) and IKSettings.stored(rig(context))
        if stored and 0 <= stored.active_goal < len(stored.goals):
            return None
        return Message("Choose a goal")

    def job(self, context: Context) -> Report:
        return setup.remove_goal(rig(context))
