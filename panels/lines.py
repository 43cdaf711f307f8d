"""The Lines panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from .. import properties
from ..bridge.data import objects
from ..bridge.shading import outline_shells
from ..messages import from_json
from ..properties import MaterialSettings
from ..properties.lines import LineSceneSettings, LineSetSettings, holders, holders_for
from .base import SidebarPanel, button, fields, labelled, problem, search, section

_METHODS = (
    ("LIVE", "live", "Live"),
    ("GENERATED", "generate", "Generate"),
    ("HULL", "hull", "Hull"),
)


class SAKUGA_PT_lines(SidebarPanel):
    bl_label = "Lines"
    bl_parent_id = "SAKUGA_PT_look"
    manual_page = "lines"

    def draw(self, context: Context) -> None:
        layout, scene, active = self.layout, context.scene, context.active_object
        holder = next(iter(holders_for(active, holders(scene))), None) if active else None
        style: Any = LineSetSettings.stored(holder) if holder else LineSceneSettings.stored(scene)
        method = style.method if holder else ""

        row = layout.row(align=True)
        row.scale_y = 1.4
        for key, verb, label in _METHODS:
            row.operator(f"sakuga.lines_{verb}", text=label, depress=key == method)
        if holder:
            row = layout.row(align=True)
            row.label(text=holder.name, icon="GREASEPENCIL", translate=False)
            button(row, "lines_live", {"separate": True}, text="", icon="ADD")
            row.operator("sakuga.lines_clear", text="", icon="TRASH")
        if scene.camera is None and method != "HULL":
            problem(layout, "The scene needs a camera")
        elif holder and (message := from_json(style.problem)):
            problem(layout, message)

        row = layout.row(align=True)
        row.prop(style, "width" if style.unit == "PIXELS" else "world_width", text="Width")
        row.prop_menu_enum(style, "unit", text="", icon="DOWNARROW_HLT")
        row = layout.row(align=True)
        row.prop(style, "brightness" if style.from_material else "colour", text="")
        row.prop(style, "from_material", text="", icon="MATERIAL")

        meshes = _meshes(context, holder)
        if method != "HULL" and (body := section(layout, "line_types", "Types")):
            body.grid_flow(columns=2, align=True).prop(style, "types")
            fields(body, style, "crease_angle").active = "CREASE" in style.types
            fields(body, style, "specks")
        if body := section(layout, "line_weight", "Weight"):
            _weight(body, style, meshes, method)
        if method != "HULL" and (body := section(layout, "line_strokes", "Generated Strokes")):
            body.prop(style, "animated", text="Whole Frame Range")
            labelled(body).prop(style, "hidden")
            fields(body, style, "taper", "smooth")
            body.operator("sakuga.export_svg", icon="EXPORT")
        if holder and (body := section(layout, "line_materials", "Materials")):
            _materials(body, style, meshes)


def _meshes(context: Context, holder: Object | None) -> list[Object]:
    sources: Any = LineSetSettings.stored(holder).sources if holder else ()
    drawn = [each.object for each in sources] or [context.active_object]
    meshes = (mesh for obj in drawn if obj for mesh in objects.meshes_of(obj, context.scene))
    return [mesh for mesh in meshes if not properties.is_generated(mesh)]


def _weight(layout: UILayout, style: Any, meshes: list[Object], method: str) -> None:
    if method != "HULL":
        fields(layout, style, "pressure", "shrinks")
        fields(layout, style, "thinning", *["full_width_distance"] * (style.thinning > 0))
    fields(layout, style, "spares_features", "author_widths")
    names = [name for mesh in meshes for name in mesh.vertex_groups.keys()]
    owner = max(meshes, key=lambda mesh: (mesh.select_get(), len(mesh.vertex_groups)), default=None)
    if owner and names:
        search(labelled(layout), style, "vertex_group", owner, "vertex_groups")


def _materials(layout: UILayout, style: Any, meshes: list[Object]) -> None:
    used = (slot.material for mesh in meshes for slot in mesh.material_slots if slot.material)
    shown = (each for each in used if not outline_shells.is_shell_material(each))
    left_out = {each.material for each in style.left_out}
    column = layout.column(align=True)
    for material in dict.fromkeys(MaterialSettings.stored(each).original or each for each in shown):
        row = column.row()
        row.alignment = "LEFT"
        icon = "CHECKBOX_DEHLT" if material in left_out else "CHECKBOX_HLT"
        arguments = {"material": material.name, "restore": material in left_out}
        button(
            row,
            "lines_leave_out",
            arguments,
            text=material.name,
            translate=False,
            icon=icon,
            emboss=False,
        )
