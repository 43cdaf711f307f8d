"""What is drawn: the sidebar, the menus and the viewport's guides."""

import bpy

from . import cloth, crowd, ik, lines, menus, start, sway

_MODULES = (start, ik, sway, cloth, crowd, lines, menus)
_CLASSES = [cls for module in _MODULES for cls in module.CLASSES]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    menus.register()


def unregister() -> None:
    menus.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
