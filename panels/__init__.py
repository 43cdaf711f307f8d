"""What is drawn: the sidebar, the menus and the viewport's guides."""

import bpy

from .. import language
from . import (
    cel,
    cloth,
    crowd,
    foot_lock,
    guides,
    humanoid,
    ik,
    lines,
    menus,
    physics,
    puppet,
    retarget,
    steps,
    sway,
    update,
    web,
)

_MODULES = (
    *(steps, update, humanoid, retarget, ik, puppet, foot_lock),
    *(sway, cloth, physics, crowd, lines, cel, web, menus),
)
_CLASSES = [cls for module in _MODULES for cls in module.CLASSES]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(language.adopt(cls))
    menus.register()
    guides.register()
    puppet.register()


def unregister() -> None:
    puppet.unregister()
    guides.unregister()
    menus.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
