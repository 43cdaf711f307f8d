"""The Physics panel: props, ropes and ragdolls."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ..properties.physics import PhysicsSceneSettings, PhysicsSettings
from . import world
from .base import (
    SidebarPanel,
    active_rig,
    button,
    fields,
    hint,
    labelled,
    main_action,
    search,
    section,
)

_ICONS: dict[str, Any] = {"PROP": "RIGID_BODY", "ROPE": "CURVE_DATA", "RAGDOLL": "ARMATURE_DATA"}


class SAKUGA_PT_physics(SidebarPanel):
    bl_label = "Physics"
    bl_parent_id = "SAKUGA_PT_simulation"
    manual_page = "physics"

    def draw(self, context: Context) -> None:
        layout, shared = self.layout, PhysicsSceneSettings.stored(context.scene)
        main_action(
            layout, "sakuga.physics_bake", "Bake Physics", "PHYSICS", "sakuga.physics_clear", True
        )
        row = layout.row(align=True)
        for name, text in (
            ("rigid_setup", "Prop"),
            ("rope_add", "Rope"),
            ("ragdoll_setup", "Ragdoll"),
        ):
            button(row, name, {}, text=text)
        candidates = filter(None, (context.active_object, active_rig(context)))
        simulated = (obj for obj in candidates if PhysicsSettings.stored(obj).kind != "NONE")
        if obj := next(simulated, None):
            _member(layout, obj)
        else:
            hint(layout, "Make the selection a prop, rope or ragdoll, then bake")
        if body := section(layout, "physics_world", "World"):
            world.floor(body, shared)
            fields(body, shared, "height", "quality", "pre_roll")
            if (mesh := context.active_object) and mesh.type == "MESH":
                world.as_collider(body, mesh)
        world.wind(layout, shared, "physics")


def _member(layout: UILayout, obj: Object) -> None:
    settings, row = PhysicsSettings.stored(obj), layout.row()
    row.label(text=obj.name, icon=_ICONS[settings.kind], translate=False)
    row.operator("sakuga.physics_remove", text="", icon="X", emboss=False)
    if settings.kind == "ROPE":
        fields(layout, settings, "length", "slack", "thickness")
        fields(layout, settings, "stiffness", "friction", "damping", "links")
        _end(layout, settings.start, "Start")
        _end(layout, settings.end, "End")
        return
    own = ("bounce", "use_ball") if settings.kind == "PROP" else ("stiffness", "blend")
    fields(layout, settings, "release")
    fields(layout, settings, "mass", "friction", "damping", *own)
    if body := section(layout, "physics_throw", "Throw"):
        fields(body, settings, "velocity", "spin")


def _end(layout: UILayout, end: Any, title: str) -> None:
    if body := section(layout, f"physics_{title.lower()}", title):
        column = labelled(body)
        column.prop(end, "target")
        if end.target and end.target.pose:
            search(column, end, "bone", end.target.pose, "bones")
        fields(body, end, "offset")
