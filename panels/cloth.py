"""The Cloth panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from .. import properties
from ..messages import from_json
from ..properties.cloth import ClothSettings
from . import world
from .base import (
    SidebarPanel,
    active_rig,
    fields,
    hint,
    labelled,
    main_action,
    problem,
    search,
    section,
)


class SAKUGA_PT_cloth(SidebarPanel):
    bl_label = "Cloth"
    bl_parent_id = "SAKUGA_PT_simulation"
    manual_page = "cloth"

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.active_object
        if obj is None or obj.type != "MESH" or properties.is_generated(obj):
            hint(layout, "Select a mesh")
            return
        cloth = ClothSettings.stored(obj)
        if not cloth.enabled:
            main_action(layout, "sakuga.cloth_setup", "Set Up Cloth", "MOD_CLOTH")
            _part(layout, obj, cloth)
            world.as_collider(layout, obj)
            return
        baked = bool(cloth.tree)
        main_action(
            layout, "sakuga.cloth_bake", "Bake Cloth", "PHYSICS", "sakuga.cloth_clear", baked
        )
        row = layout.row(align=True)
        row.prop(cloth, "auto_update", toggle=True)
        row.operator_menu_enum("sakuga.cloth_preset", "preset", text="Fabric")
        if message := from_json(cloth.problem):
            problem(layout, message)
        elif baked and not cloth.inputs:
            hint(layout, "Preview: finishing…", icon="SORTTIME")
        _part(layout, obj, cloth)
        fields(layout, cloth, "bending", "hold_shape", "drag")
        _details(layout, obj, cloth)
        world.draw(layout, active_rig(context) or obj, "cloth")
        if body := section(layout, "cloth_keyable", "Reset"):
            fields(body, cloth, "reset")


def _part(layout: UILayout, obj: Object, cloth: Any) -> None:
    column = labelled(layout)
    if len(obj.material_slots) > 1:
        search(column, cloth, "material", obj, "material_slots", icon="MATERIAL")
    search(column, cloth, "pin_group", obj, "vertex_groups")
    if not cloth.pin_group:
        column.prop(cloth, "hangs")


def _details(layout: UILayout, obj: Object, cloth: Any) -> None:
    if body := section(layout, "cloth_fabric", "Fabric"):
        fields(body, cloth, "stretch", "shear", "damping", "gravity")
    if body := section(layout, "cloth_contact", "Contact"):
        fields(body, cloth, "thickness", "friction", "self_collision")
        labelled(body).prop(cloth, "body")
        world.as_collider(body, obj)
    if body := section(layout, "cloth_distance", "Max Distance"):
        body.prop(cloth, "use_max_distance")
        column = fields(body, cloth, "max_distance")
        column.active = cloth.use_max_distance
        search(labelled(column), cloth, "distance_group", obj, "vertex_groups")
    if body := section(layout, "cloth_quality", "Quality"):
        fields(body, cloth, "quality", "use_proxy")
        fields(body, cloth, "proxy_points").active = cloth.use_proxy
