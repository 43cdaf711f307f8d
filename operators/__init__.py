"""One verb each: a poll, options, and one call of a job."""

import bpy

from .. import language
from ..jobs import appending, interruptions
from ..jobs.update import auto_update
from . import (
    body,
    cel,
    cloth,
    colliders,
    crowd,
    feet,
    humanoid,
    ik,
    lines,
    physics,
    puppet,
    retarget,
    sway,
    sway_tools,
    upkeep,
    web,
)

_MODULES = (
    *(body, humanoid, retarget, ik, puppet, feet),
    *(sway, sway_tools, colliders, cloth, physics, crowd, lines, cel, web, upkeep),
)
_WATCHERS = (interruptions, appending, auto_update)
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
