"""Operators for hair and skirts: set-up, groups, presets and baking."""

from bl_operators.presets import AddPresetBase  # type: ignore[import-not-found]
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Operator

from .. import language
from ..jobs.core import selection
from ..jobs.core.runner import Job, Report
from ..jobs.sway import bake, rigging, setup
from ..jobs.sway.result import FlattenedSwayResult, SwayResult
from ..messages import Message
from ..properties.sway import PRESET_FOLDER, PRESETS, SPRING_SETTINGS, SwaySettings
from .base import BakeOperator, JobOperator, OnFile, OnMesh, OnRig, active, rig


class SAKUGA_OT_sway_setup(OnRig, JobOperator):
    """Find the rig's hair, skirt, tail, ribbon, sleeve and cape bones, and fit colliders"""

    bl_idname = "sakuga.sway_setup"
    bl_label = "Set Up Sway"

    sets_up_sway = True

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

    sets_up_sway = True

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


class SAKUGA_OT_sway_rig(OnMesh, JobOperator):
    """Add bone chains to the armature for this hair, skirt or cape mesh, and change its weights"""

    bl_idname = "sakuga.sway_rig"
    bl_label = "Add Chains to Mesh"

    sets_up_sway = True
    works_in_edit_mode = True

    kind: EnumProperty(
        name="Kind",
        description="What the mesh is",
        items=[
            ("AUTO", "Automatic", "By its name, or else by where it hangs"),
            ("LONG_HAIR", "Hair", "Round the head"),
            ("SKIRT", "Skirt", "Round the hips"),
            ("CAPE", "Cape", "Down the back"),
        ],
    )
    chains: IntProperty(
        name="Chains", description="How many; 0 for as many as it needs", min=0, max=64
    )
    bones: IntProperty(name="Bones", description="In each chain", default=4, min=1, max=16)
    material: StringProperty(
        name="Material", description="Only the faces that have this material", options={"SKIP_SAVE"}
    )
    only_selected: BoolProperty(
        name="Only Selected", description="Only the selected vertices, if any are", default=True
    )

    def job(self, context: Context) -> Report:
        chosen = rigging.RiggingOptions(
            self.kind, self.chains, self.bones, self.material, self.only_selected
        )
        return rigging.add_chains(context, active(context), chosen)


class SAKUGA_OT_sway_from_vrm(OnRig, OnFile):
    """Read spring groups and colliders from the .vrm file that the rig came from"""

    bl_idname = "sakuga.sway_from_vrm"
    bl_label = "Read VRM Springs"

    sets_up_sway = True

    filepath: StringProperty(name="File", description="A VRM 0.x or 1.0 file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.vrm", options={"HIDDEN"})

    def job(self, context: Context) -> Report:
        return setup.read_vrm(context.scene, rig(context), self.filepath)


class SAKUGA_OT_sway_to_action(OnRig, BakeOperator):
    """Flatten body and sway into a new action for export, and remove the sway layer"""

    bl_idname = "sakuga.sway_to_action"
    bl_label = "Sway to Action"

    all_actions: BoolProperty(
        name="All Actions",
        description="Simulate and flatten each of the rig's actions, over its own range",
        options={"SKIP_SAVE"},
    )

    def job(self, context: Context) -> Job:
        args = self.args(context, all_actions=self.all_actions)
        return FlattenedSwayResult(context.scene, rig(context)).run(args)


class SAKUGA_OT_sway_preset_add(AddPresetBase, Operator):  # type: ignore[misc]
    """Save the active sway group's settings as a preset, or remove a preset"""

    bl_idname = "sakuga.sway_preset_add"
    bl_label = "Save Sway Preset"
    bl_property = "name"

    preset_menu = "SAKUGA_MT_sway_presets"
    preset_subdir = PRESET_FOLDER
    preset_defines = ["group = bpy.context.object.sakuga.sway.edited_group"]
    preset_values = [f"group.{name}" for name in (*SPRING_SETTINGS, "linked")]

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason = Message("Select an armature that has a sway group")
        cls.poll_message_set(language.tooltip(reason))  # type: ignore[arg-type, call-arg]
        return bool(selection.rig(context) and SwaySettings.stored(active(context)).edited_group)
