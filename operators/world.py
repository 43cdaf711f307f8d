"""The capsules, spheres, planes and meshes that simulations collide with."""

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Object

from ..jobs.core import selection
from ..jobs.core.runner import Report
from ..jobs.world import colliders, mesh_colliders
from ..messages import Message
from ..properties import ObjectSettings
from ..properties.world import SHAPE
from .base import JobOperator, OnMesh, OnRig, active, rig


def _owner(context: Context) -> Object:
    return selection.rig(context) or active(context)


class SAKUGA_OT_colliders_fit(OnRig, JobOperator):
    """Fit capsules to the body anew. Colliders that you added stay"""

    bl_idname = "sakuga.colliders_fit"
    bl_label = "Fit Colliders"

    def job(self, context: Context) -> Report:
        return colliders.refit(context.scene, rig(context))


class SAKUGA_OT_collider_add(OnMesh, JobOperator):
    """Have the scene's hair, cloth, ropes and props collide with this mesh"""

    bl_idname = "sakuga.collider_add"
    bl_label = "Add Mesh Collider"

    remove: BoolProperty(
        name="Remove", description="Stop colliding with the mesh", options={"SKIP_SAVE"}
    )

    def job(self, context: Context) -> Report:
        return mesh_colliders.mark(context.scene, active(context), not self.remove)


class SAKUGA_OT_collider_shape_add(JobOperator):
    """Add a capsule, sphere or plane to the active bone or object"""

    bl_idname = "sakuga.collider_shape_add"
    bl_label = "Add Collider Shape"

    shape: EnumProperty(**SHAPE)
    bone: StringProperty(
        name="Bone",
        description="The bone that carries it; by default the active one",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        return None if context.active_object else Message("Select an object")

    def job(self, context: Context) -> Report:
        owner = _owner(context)
        return colliders.add(owner, self.given("bone", selection.active_bone(owner)), self.shape)


class SAKUGA_OT_collider_remove(JobOperator):
    """Remove the active collider"""

    bl_idname = "sakuga.collider_remove"
    bl_label = "Remove Collider"

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        settings = context.active_object and ObjectSettings.stored(_owner(context))
        if settings and 0 <= settings.active_collider < len(settings.colliders):
            return None
        return Message("Choose a collider")

    def job(self, context: Context) -> Report:
        return colliders.remove_active(_owner(context))
