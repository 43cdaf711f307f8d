"""The Cloth panel."""

from bpy.types import Context

from .. import properties
from . import world
from .base import SidebarPanel, active_rig, fields, hint, labelled, main_action, search, section


class SAKUGA_PT_cloth(SidebarPanel):
    bl_label = "Cloth"

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.active_object
        if obj is None or obj.type != "MESH" or properties.is_generated(obj):
            hint(layout, "Select a mesh")
            return
        cloth = properties.stored(obj).cloth
        if cloth.enabled:
            main_action(
                layout,
                "sakuga.cloth_bake",
                "Bake Cloth",
                "PHYSICS",
                "sakuga.cloth_clear",
                bool(cloth.tree),
            )
        else:
            main_action(layout, "sakuga.cloth_setup", "Set Up Cloth", "MOD_CLOTH")
        search(labelled(layout), cloth, "pin_group", obj, "vertex_groups")
        if cloth.enabled:
            fields(layout, cloth, "bending", "hold_shape", "drag")
            if body := section(layout, "cloth_fabric", "Fabric"):
                fields(body, cloth, "damping", "gravity", "thickness", "friction", "quality")
            world.draw(layout, active_rig(context) or obj, "cloth")


CLASSES = (SAKUGA_PT_cloth,)
