"""Menu entries. F3 finds only the operators that are in a menu."""

from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

FIRST = "update_all results_accept character_import mannequin_add body_from_bones"
FEATURES = {
    "Humanoid": "humanoid_find humanoid_assign",
    "Retarget": "retarget retarget_files retarget_pairs retarget_preset_add",
    "IK": "ik_goal_add ik_body_goals ik_goal_remove ik_solve ik_bake",
    "Puppet": "puppet puppet_pin",
    "Foot Lock": "foot_lock contacts_find contact_add contact_remove",
    "Hair and Skirts": "sway_setup sway_rig sway_from_vrm sway_bake sway_clear sway_to_action "
    "sway_group_add sway_group_remove sway_assign sway_preset sway_preset_add",
    "Cloth": "cloth_setup cloth_preset cloth_bake cloth_clear",
    "Physics": "rigid_setup rope_add ragdoll_setup physics_remove physics_bake physics_clear",
    "Colliders": "collider_add colliders_fit collider_shape_add collider_remove",
    "Crowd": "crowd_add crowd_from_selected crowd_scatter crowd_bake crowd_clear "
    "crowd_character_add crowd_character_remove crowd_agent_remove crowd_agent_promote",
    "Lines": "lines_live lines_generate lines_hull lines_leave_out lines_clear export_svg",
    "Tones": "cel_add cel_bake cel_clear cel_fix_view",
    "Web Page": "export_web web_clips_tick",
}
"""A submenu's label, and its operators."""


def _list(layout: Any, operators: str) -> None:
    layout.operator_context = "INVOKE_REGION_WIN"
    for name in operators.split():
        layout.operator(f"sakuga.{name}")


def _submenu(label: str) -> type[Menu]:
    def draw(menu: Menu, _: Context) -> None:
        _list(menu.layout, FEATURES[label])

    name = f"SAKUGA_MT_{label.lower().replace(' ', '_')}"
    return type(name, (Menu,), {"bl_label": label, "draw": draw})


_SUBMENUS = tuple(map(_submenu, FEATURES))


class SAKUGA_MT_main(Menu):
    bl_label = "Sakuga"

    layout: UILayout

    def draw(self, context: Context | None) -> None:
        _list(self.layout, FIRST)
        self.layout.separator()
        for submenu in _SUBMENUS:
            self.layout.menu(submenu.__name__)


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

CLASSES = (*_SUBMENUS, SAKUGA_MT_main)


def register() -> None:
    for menu, entry in _ENTRIES.items():
        getattr(bpy.types, menu).append(entry)


def unregister() -> None:
    for menu, entry in _ENTRIES.items():
        getattr(bpy.types, menu).remove(entry)
