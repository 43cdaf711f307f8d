"""Characters: imported ones, the mannequin, and bodies for bare rigs."""

from bpy.props import FloatProperty, StringProperty
from bpy.types import Context

from ..jobs.character import auto_body, mannequin, model_import
from ..jobs.core.runner import Job, Report
from .base import JobOperator, OnFile, OnRig, rig


class SAKUGA_OT_character_import(OnFile):
    """Import a .vrm, .pmx, .pmd, .glb or .fbx character, with the sway that its author set up"""

    bl_idname = "sakuga.character_import"
    bl_label = "Import Character"
    bl_options = {"UNDO"}

    sets_up_sway = True

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default="*.vrm;*.pmx;*.pmd;*.glb;*.gltf;*.fbx", options={"HIDDEN"})

    def job(self, context: Context) -> Report:
        return model_import.load(context, self.filepath)


class SAKUGA_OT_mannequin_add(JobOperator):
    """Add a rigged figure with hair, a skirt, and clips such as Walk, Run and Jump"""

    bl_idname = "sakuga.mannequin_add"
    bl_label = "Add Mannequin"

    height: FloatProperty(
        name="Height",
        description="From sole to crown",
        default=1.6,
        min=0.01,
        max=1000,
        unit="LENGTH",
    )

    def job(self, context: Context) -> Report:
        return mannequin.add(context, self.height)


class SAKUGA_OT_body_from_bones(OnRig, JobOperator):
    """Wrap the armature's bones in one seamless skinned mesh"""

    bl_idname = "sakuga.body_from_bones"
    bl_label = "Body from Bones"

    def job(self, context: Context) -> Job:
        return auto_body.from_bones(context, rig(context))
