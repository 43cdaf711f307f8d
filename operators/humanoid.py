"""Finding and correcting the humanoid map."""

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context

from ..jobs.core import selection
from ..jobs.core.runner import Report
from ..jobs.rig import humanoid
from ..properties.humanoid import ROLE_ITEMS
from .base import JobOperator, OnRig, rig


class SAKUGA_OT_humanoid_find(OnRig, JobOperator):
    """Work out which bone is which part of the body, and list them for correcting"""

    bl_idname = "sakuga.humanoid_find"
    bl_label = "Find Body Parts"

    reset: BoolProperty(name="Reset", description="Forget corrections", options={"SKIP_SAVE"})

    def job(self, context: Context) -> Report:
        return humanoid.find_and_store(rig(context), self.reset)


class SAKUGA_OT_humanoid_assign(OnRig, JobOperator):
    """Make the active bone this part of the body"""

    bl_idname = "sakuga.humanoid_assign"
    bl_label = "Assign Body Part"

    role: EnumProperty(name="Part", description="The part of the body", items=ROLE_ITEMS)
    bone: StringProperty(
        name="Bone",
        description="By default the active one; empty if the rig has no such part",
        options={"SKIP_SAVE"},
    )

    def job(self, context: Context) -> Report:
        self.bone = self.given("bone", selection.active_bone(rig(context)))
        return humanoid.assign(rig(context), self.role, self.bone)
