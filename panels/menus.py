"""Menu entries. F3 finds only the operators that are in a menu."""

from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

SECTIONS = (
    ("update_all",),
    ("character_import", "mannequin_add", "body_from_bones"),
    ("retarget", "retarget_files", "foot_lock"),
    ("puppet", "puppet_pin", "ik_goal_add", "ik_body_goals", "ik_solve", "ik_bake"),
    ("sway_setup", "sway_rig", "sway_from_vrm", "sway_bake", "sway_to_action"),
    ("cloth_setup", "cloth_bake", "collider_add"),
    ("rigid_setup", "rope_add", "ragdoll_setup", "physics_bake"),
    ("crowd_add", "crowd_from_selected", "crowd_scatter", "crowd_bake"),
    ("lines_live", "lines_generate", "lines_hull"),
    ("cel_add", "cel_bake", "cel_fix_view"),
    ("export_svg", "export_web"),
)
CLEARING = (
    ("sway_clear", "cloth_clear", "physics_clear", "crowd_clear", "lines_clear", "cel_clear"),
)
DETAILS = (
    ("sway_group_add", "sway_group_remove", "sway_assign", "sway_preset", "sway_preset_add"),
    ("cloth_preset", "colliders_fit", "collider_shape_add", "collider_remove"),
    ("crowd_character_add", "crowd_character_remove", "crowd_agent_remove", "crowd_agent_promote"),
    ("ik_goal_remove", "lines_leave_out", "physics_remove", "web_clips_tick"),
    ("retarget_pairs", "retarget_preset_add"),
    ("humanoid_find", "humanoid_assign", "contacts_find", "contact_add", "contact_remove"),
)


def _draw(layout: Any, sections: tuple[tuple[str, ...], ...]) -> None:
    layout.operator_context = "INVOKE_REGION_WIN"
    for number, names in enumerate(sections):
        if number:
            layout.separator()
        for name in names:
            layout.operator(f"sakuga.{name}")


class SAKUGA_MT_clear(Menu):
    bl_label = "Clear"

    def draw(self, context: Context | None) -> None:
        _draw(self.layout, CLEARING)


class SAKUGA_MT_details(Menu):
    bl_label = "Details"

    def draw(self, context: Context | None) -> None:
        _draw(self.layout, DETAILS)


class SAKUGA_MT_main(Menu):
    bl_label = "Sakuga"

    layout: UILayout

    def draw(self, context: Context | None) -> None:
        _draw(self.layout, SECTIONS)
        self.layout.separator()
        self.layout.menu("SAKUGA_MT_clear")
        self.layout.menu("SAKUGA_MT_details")


def _main_entry(menu: Any, _: Context) -> None:
    menu.layout.separator()
    menu.layout.menu("SAKUGA_MT_main")


def _add_entry(menu: Any, _: Context) -> None:
    menu.layout.operator(
        "sakuga.mannequin_add", text="Sakuga Mannequin", icon="OUTLINER_OB_ARMATURE"
    )


def _export_entry(menu: Any, _: Context) -> None:
    menu.layout.operator("sakuga.export_svg", text="Sakuga Drawing (.svg)")
    menu.layout.operator("sakuga.export_web", text="Sakuga Web Page (.html)")


def _import_entry(menu: Any, _: Context) -> None:
    menu.layout.operator("sakuga.character_import", text="Sakuga Character (.vrm, .fbx, .glb)")
    menu.layout.operator("sakuga.retarget_files", text="Sakuga Motion (.bvh, .fbx, .glb)")


_ENTRIES = {
    "TOPBAR_MT_file_import": _import_entry,
    "TOPBAR_MT_file_export": _export_entry,
    "VIEW3D_MT_object": _main_entry,
    "VIEW3D_MT_pose": _main_entry,
    "VIEW3D_MT_add": _add_entry,
}

CLASSES = (SAKUGA_MT_clear, SAKUGA_MT_details, SAKUGA_MT_main)


def register() -> None:
    for menu, entry in _ENTRIES.items():
        getattr(bpy.types, menu).append(entry)


def unregister() -> None:
    for menu, entry in _ENTRIES.items():
        getattr(bpy.types, menu).remove(entry)
