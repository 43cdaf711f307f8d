"""Append and Paste put every object that they bring into the scene, even a result's store."""

from typing import Any

import bpy

from ..bridge import backstage

_handlers: Any = bpy.app.handlers


def _after_import(imported: Any, *_: Any) -> None:
    backstage.withdraw(item.id for item in imported.import_items)


def register() -> None:
    _handlers.blend_import_post.append(_handlers.persistent(_after_import))


def unregister() -> None:
    _handlers.blend_import_post.remove(_after_import)
