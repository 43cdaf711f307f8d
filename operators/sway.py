"""Hair, skirts and other bone chains."""

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context

from ..jobs.core import selection
from ..jobs.core.runner import Job, Report
from ..jobs.sway import bake, setup
from ..jobs.sway.result import SwayResult
from ..properties.sway import PRESETS
from .base import BakeOperator, JobOperator, OnRig, rig


class SAKUGA_OT_sway_setup(OnRig, JobOperator):
    """Find the rig's hair, skirt, tail, ribbon, sleeve and cape bones, and fit colliders"""

    bl_idname = "sakuga.sway_setup"
    bl_label = "Set Up Sway"

    def job(self, context: Context) -> Report:
        return setup.setup(context.scene, rig(context))


class SAKUGA_OT_sway_bake(OnRig, BakeOperator):
    """Simulate hair and skirts in a layer over the animation"""

    bl_idname = "sakuga.sway_bake"
    bl_label = "Bake Sway"

    def job(self, context: Context) -> Job:
        return SwayResult(context.scene, rig(context)).run(self.args(context))


class SAKUGA_OT_sway_clear(OnRig, JobOperator):
    """Remove the baked sway. The set-up stays"""

    bl_idname = "sakuga.sway_clear"
    bl_label = "Clear Sway"

    def job(self, context: Context) -> Report:
        return bake.clear(rig(context))


class OnBones(OnRig, JobOperator):
    bone: StringProperty(
        name="Bone",
        description="This bone and all below it, in place of the selected ones",
        options={"SKIP_SAVE"},
    )

    def bones(self, context: Context) -> list[str]:
        return selection.bones(context, rig(context), self.bone)


class SAKUGA_OT_sway_group_add(OnBones):
    """Add a sway group of the selected bones"""

    bl_idname = "sakuga.sway_group_add"
    bl_label = "Add Sway Group"

    preset: EnumProperty(
        name="Preset", description="How it moves", items=PRESETS, default="LONG_HAIR"
    )

    def job(self, context: Context) -> Report:
        return setup.add_group(context.scene, rig(context), self.preset, self.bones(context))


class SAKUGA_OT_sway_group_remove(OnRig, JobOperator):
    """Remove the active sway group"""

    bl_idname = "sakuga.sway_group_remove"
    bl_label = "Remove Sway Group"

    def job(self, context: Context) -> Report:
        return setup.remove_group(context.scene, rig(context))


class SAKUGA_OT_sway_assign(OnBones):
    """Put the selected bones in the active sway group, or take them out"""

    bl_idname = "sakuga.sway_assign"
    bl_label = "Assign Bones to Sway Group"

    remove: BoolProperty(name="Remove", description="Stop the bones swaying", options={"SKIP_SAVE"})

    def job(self, context: Context) -> Report:
        return setup.assign(context.scene, rig(context), self.bones(context), self.remove)


class SAKUGA_OT_sway_preset(OnRig, JobOperator):
    """Give the active sway group a built-in preset"""

    bl_idname = "sakuga.sway_preset"
    bl_label = "Use Sway Preset"

    preset: EnumProperty(
        name="Preset", description="How it moves", items=PRESETS, default="LONG_HAIR"
    )

    def job(self, context: Context) -> Report:
        return setup.use_preset(rig(context), self.preset)


CLASSES = (
    SAKUGA_OT_sway_setup,
    SAKUGA_OT_sway_bake,
    SAKUGA_OT_sway_clear,
    SAKUGA_OT_sway_group_add,
    SAKUGA_OT_sway_group_remove,
    SAKUGA_OT_sway_assign,
    SAKUGA_OT_sway_preset,
)
