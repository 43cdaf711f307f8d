"""The first panel: something to try the rest on, and the step that all bakes share."""

from bpy.types import Context

from .. import properties
from .base import SidebarPanel


class SAKUGA_PT_character(SidebarPanel):
    bl_label = "Character"
    bl_options = set()

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        column.operator("sakuga.mannequin_add", icon="OUTLINER_OB_ARMATURE")
        column.operator("sakuga.body_from_bones", icon="MOD_SKIN")
        self.layout.prop(properties.stored(context.scene), "step", text="Bake Step")


CLASSES = (SAKUGA_PT_character,)
