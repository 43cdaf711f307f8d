"""Crowds."""

from bpy.props import EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context

from ..jobs import selection
from ..jobs.crowd import bake, setup
from ..jobs.runner import Job, Report
from ..properties.crowd import GOAL, MODE
from .base import BakeOperator, JobOperator


class SAKUGA_OT_crowd_add(JobOperator):
    """Add a crowd of instances of the active character"""

    bl_idname = "sakuga.crowd_add"
    bl_label = "Add Crowd"

    character: StringProperty(
        name="Character",
        description="The object that each agent is an instance of",
        options={"SKIP_SAVE"},
    )
    count: IntProperty(
        name="Count", description="How many agents", default=50, min=1, soft_max=5000
    )
    mode: EnumProperty(**MODE)
    location: FloatVectorProperty(
        name="Location",
        description="The centre of the box that the agents start in; by default the 3D cursor",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )
    size: FloatVectorProperty(
        name="Size",
        description="The box that the agents start in. Zero gives them room to flock",
        subtype="XYZ_LENGTH",
        min=0,
        options={"SKIP_SAVE"},
    )
    goal: StringProperty(options={"SKIP_SAVE"}, **GOAL)
    seed: IntProperty(name="Seed", description="Another number gives another crowd", min=0)

    def job(self, context: Context) -> Job:
        self.character = self.character or selection.name_of(
            selection.rig(context) or context.active_object
        )
        self.location = self.given("location", context.scene.cursor.location)
        request = setup.Request(
            self.character,
            self.count,
            self.mode,
            self.location[:],
            self.size[:],
            self.goal,
            self.seed,
        )
        return setup.add(context, request)


class SAKUGA_OT_crowd_from_selected(JobOperator):
    """Make a crowd of the selected objects themselves, starting where they stand"""

    bl_idname = "sakuga.crowd_from_selected"
    bl_label = "Crowd from Selected"

    mode: EnumProperty(**MODE)
    goal: StringProperty(options={"SKIP_SAVE"}, **GOAL)

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if context.selected_objects else "Select the objects that are to be agents"

    def job(self, context: Context) -> Report:
        return setup.from_selected(context, self.mode, self.goal)


class OnCrowds:
    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if bake.selected(context) else "Select a crowd"


class SAKUGA_OT_crowd_bake(OnCrowds, BakeOperator):
    """Simulate the selected crowds together"""

    bl_idname = "sakuga.crowd_bake"
    bl_label = "Bake Crowd"

    def job(self, context: Context) -> Job:
        return bake.bake(context, self.shot(context))


class SAKUGA_OT_crowd_clear(OnCrowds, JobOperator):
    """Put the agents of the selected crowds back where they start"""

    bl_idname = "sakuga.crowd_clear"
    bl_label = "Clear Crowd"

    def job(self, context: Context) -> Report:
        return bake.clear(context)


CLASSES = (
    SAKUGA_OT_crowd_add,
    SAKUGA_OT_crowd_from_selected,
    SAKUGA_OT_crowd_bake,
    SAKUGA_OT_crowd_clear,
)
