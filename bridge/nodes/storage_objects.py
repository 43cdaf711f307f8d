"""Objects and collections that only store a baked result's data, and are linked to no scene."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import ID, Collection, Object

from . import vertex_cache

_MARK = "sakuga_backstage"


def add(name: str, data: Any) -> Object:
    obj = bpy.data.objects.new(name, data)
    obj[_MARK] = True
    return obj


def add_collection(name: str) -> Collection:
    collection = bpy.data.collections.new(name)
    collection[_MARK] = True
    return collection


def withdraw(blocks: Iterable[ID | None]) -> None:
    """Unlink the storage objects and collections among `blocks`, which Append links into
    a scene.
    """
    stores = {block for block in blocks if block and is_store(block)}
    homes: Any = (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes))
    for home in (each for each in homes if stores and each.is_editable and _MARK not in each):
        for members in (home.objects, home.children):
            for store in stores.intersection(members):
                members.unlink(store)


def is_store(block: ID | None) -> bool:
    """Whether the data-block is a storage object or collection, or a vertex cache's object."""
    if not isinstance(block, Object | Collection):
        return False
    return _MARK in block or vertex_cache.StoredCache.among([block], 1) is not None
