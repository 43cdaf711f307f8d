"""Runs after Append and Paste: hides storage objects again, and repairs the results' references."""

from typing import Any

import bpy

from ...bridge.data import objects
from ...bridge.nodes import storage_objects
from .. import migration
from ..retarget import motion_files

_handlers: Any = bpy.app.handlers


def _after_import(imported: Any, *_: Any) -> None:
    items = [each for each in imported.import_items if each.id]
    storage_objects.withdraw(each.id for each in items)
    migration.resolve_names({(each.id_type, each.name): each.id for each in items})
    for each in (each for each in items if each.id_type == "ACTION" and each.source_library):
        motion_files.locate([each.id], each.source_library.filepath)
    asked_for = (each for each in items if "INDIRECT_USAGE" not in each.import_info)
    if all(each.id_type == "ACTION" for each in asked_for):
        _drop_inputs([each.id for each in items])


def _drop_inputs(blocks: list[Any]) -> None:
    """Remove the objects that came along only as the inputs of an appended baked action."""
    actions = (each for each in blocks if each.id_type == "ACTION" and each.is_editable)
    references = [each for action in actions for each in action.sakuga.references]
    inputs = {each.object for each in references if each.object in blocks}
    for reference in references:
        reference.object = reference.action = None
    if inputs:
        others = [each for each in blocks if each.id_type == "OBJECT" and each.is_editable]
        data = [each.data for each in others]
        bpy.data.batch_remove(others)
        objects.remove_unused(data)


def register() -> None:
    _handlers.blend_import_post.append(_handlers.persistent(_after_import))


def unregister() -> None:
    _handlers.blend_import_post.remove(_after_import)
