"""What is drawn: the sidebar, the menus and the viewport's guides."""

import bpy

from .. import language
from . import (
    cel,
    cloth,
    crowd,
    feet,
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
    upkeep,
    web,
)

_MODULES = (
    *(steps, upkeep, humanoid, retarget, ik, puppet, feet),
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
