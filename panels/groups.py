"""The panels that group the sidebar by kind of work. A feature's panel names one as its parent."""

from bpy.types import Context

from .base import SidebarPanel


class SAKUGA_PT_character(SidebarPanel):
    bl_label = "Character"
    bl_order = 2
    manual_page = "bodies"

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        column.operator("sakuga.character_import", text="Import Character…", icon="IMPORT")
        column.operator("sakuga.mannequin_add", icon="OUTLINER_OB_ARMATURE")
        column.operator("sakuga.body_from_bones", icon="BONE_DATA")


class SAKUGA_PT_motion(SidebarPanel):
    bl_label = "Motion"
    bl_order = 3


class SAKUGA_PT_simulation(SidebarPanel):
    bl_label = "Simulation"
    bl_order = 4


class SAKUGA_PT_look(SidebarPanel):
    bl_label = "Look"
    bl_order = 6


class SAKUGA_PT_export(SidebarPanel):
    bl_label = "Export"
    bl_order = 7

    def draw(self, context: Context) -> None:
        self.layout.operator("sakuga.export_svg", text="Export SVG…", icon="EXPORT")
