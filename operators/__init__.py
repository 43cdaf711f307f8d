"""One verb each: a poll, options, and one call of a job."""

import bpy

from .. import language
from ..jobs.core import modal_guard
from ..jobs.update import append_handler, auto_update
from . import (
    cel,
    character,
    cloth,
    crowd,
    foot_lock,
    humanoid,
    ik,
    lines,
    physics,
    puppet,
    retarget,
    sway,
    sway_tools,
    update,
    web,
    world,
)

_MODULES = (
    *(character, humanoid, retarget, ik, puppet, foot_lock),
    *(sway, sway_tools, world, cloth, physics, crowd, lines, cel, web, update),
)
_WATCHERS = (modal_guard, append_handler, auto_update)
_CLASSES = [cls for module in _MODULES for cls in module.CLASSES]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(language.adopt(cls))
    for watcher in _WATCHERS:
        watcher.register()


def unregister() -> None:
    for watcher in _WATCHERS:
        watcher.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
