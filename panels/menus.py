"""Menu entries. F3 finds only the operators that are in a menu."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy
from bpy.types import Context, Menu


def classes(operators: Mapping[str, Sequence[str]]) -> list[type[Menu]]:
    """Sakuga's menu and its submenus.

    `operators` has the `bl_idname`s for each submenu's label, and for "" those of the menu.
    """
    submenus = [_menu(label, label, own) for label, own in operators.items() if label]
    return [*submenus, _menu("main", "Sakuga", operators[""], submenus)]


def _menu(
    name: str, label: str, operators: Sequence[str], submenus: Sequence[type[Menu]] = ()
) -> type[Menu]:
    def draw(menu: Any, _: Context) -> None:
        menu.layout.operator_context = "INVOKE_REGION_WIN"
        for operator in operators:
            menu.layout.operator(operator)
        if submenus:
            menu.layout.separator()
        for submenu in submenus:
            menu.layout.menu(submenu.__name__)

    identifier = f"SAKUGA_MT_{name.lower().replace(' ', '_')}"
    return type(identifier, (Menu,), {"bl_label": label, "draw": draw})


def _main_entry(menu: Any, _: Context) -> None:
    menu.layout.separator()
    menu.layout.menu("SAKUGA_MT_main")


def _add_entry(menu: Any, _: Context) -> None:
    menu.layout.operator(
        "sakuga.mannequin_add", text="Sakuga Mannequin", icon="OUTLINER_OB_ARMATURE"
    )


def _export_entry(menu: Any, _: Context) -> None:
    menu.layout.operator("sakuga.export_svg", text="Sakuga Drawing (.svg)")
    menu.layout.operator("sakuga.export_fbx", text="Sakuga FBX with Faces (.fbx)")
    menu.layout.operator("sakuga.export_web", text="Sakuga Web Page (.html)")


def _import_entry(menu: Any, _: Context) -> None:
    menu.layout.operator("sakuga.character_import", text="Sakuga Character (.vrm, .fbx, .glb)")
    menu.layout.operator(
        "sakuga.retarget_files", text="Sakuga Motion (.vmd, .vrma, .bvh, .fbx, .glb)"
    )


_ENTRIES = {
    "TOPBAR_MT_file_import": _import_entry,
    "TOPBAR_MT_file_export": _export_entry,
    "VIEW3D_MT_object": _main_entry,
    "VIEW3D_MT_pose": _main_entry,
    "VIEW3D_MT_add": _add_entry,
}


def register() -> None:
    for menu, entry in _ENTRIES.items():
        getattr(bpy.types, menu).append(entry)


def unregister() -> None:
    for menu, entry in _ENTRIES.items():
        getattr(bpy.types, menu).remove(entry)
