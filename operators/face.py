"""Corrections of the face, features and hair that tones and lines have found."""

from bpy.props import EnumProperty
from bpy.types import Context

from ..jobs.cel import head_corrections, targets
from ..jobs.core.runner import Report
from ..properties.face import REGIONS
from .base import JobOperator, OnMesh, OnSelection


class SAKUGA_OT_face_find(OnSelection):
    """Find the character's face, features and hair anew, and discard your corrections"""

    bl_idname = "sakuga.face_find"
    bl_label = "Find Face"

    def job(self, context: Context) -> Report:
        return head_corrections.reset(context.scene, targets.parts(context))


class RegionOperator(OnMesh, JobOperator):
    works_in_edit_mode = True

    region: EnumProperty(name="Region", description="The part of the head", items=REGIONS)


class SAKUGA_OT_face_mark(RegionOperator):
    """Make the selected polygons part of this region of the head"""

    bl_idname = "sakuga.face_mark"
    bl_label = "Mark as Face Region"

    def job(self, context: Context) -> Report:
        return head_corrections.mark(context, self.region)


class SAKUGA_OT_face_select(RegionOperator):
    """Select the polygons of this region of the head"""

    bl_idname = "sakuga.face_select"
    bl_label = "Select Face Region"
    bl_options = {"REGISTER"}

    def job(self, context: Context) -> Report:
        return head_corrections.select(context, self.region)
