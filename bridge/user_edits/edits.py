"""Finds the user's edits in data-blocks that Sakuga made, and deletes only the unedited blocks.

Each such block stores a checksum of every value that it was made with. Only the paths that are in
both that record and the present state are compared, because each Blender version has settings of
its own. A block without a record belongs to the user.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from typing import Any
from zlib import crc32

import bpy
import numpy as np
from bpy.types import ID, Collection, NodeTree, Object

from ..nodes import builder, storage_objects
from . import state
from .state import EditableState

RECORD = "sakuga_state"
READS_ANY_OBJECT = "sakuga_reads_any_object"
"""Marks a node group that reads whatever the scene has, and so is no reason to keep an object."""
_TRANSFORM = (".location", ".rotation_", ".scale", ".delta_")


def encode(values: Mapping[str, Any]) -> str:
    """The checksums of the paths and their values, as text."""
    pairs = [(crc32(path.encode()), crc32(repr(value).encode())) for path, value in values.items()]
    return b64encode(np.array(pairs, "<u4").tobytes()).decode()


def differing(values: Mapping[str, Any], encoded: str) -> set[str]:
    """The paths that had another value when they were encoded."""
    then = dict(np.frombuffer(b64decode(encoded), "<u4").reshape(-1, 2).tolist())
    return {
        path
        for path, value in values.items()
        if then.get(crc32(path.encode()), now := crc32(repr(value).encode())) != now
    }


def record(block: Any, found: EditableState, but: tuple[str, ...] = ()) -> None:
    """Store the state that the block was made with, except paths that start with `but`."""
    values = {path: each for path, each in found.values.items() if not path.startswith(but)}
    held, named = {}, {}
    for path, target in found.references.items():
        if path.startswith(but):
            continue
        values[f"{path}?"] = None
        if isinstance(block, Object) and isinstance(target, Object):
            # A pointer would keep a deleted parent or target in the file.
            named[_key(path)] = {"name": target.name, "data": _data_name(target)}
        elif target:
            held[_key(path)] = target
    block.pop(RECORD, None)
    block[RECORD] = {"values": encode(values), "held": held, "named": named}


def changed(block: Any, found: EditableState | None = None) -> set[str]:
    """The paths whose values are not those that the block was made with."""
    stored, found = block.get(RECORD), found or EditableState(block)
    if stored is None:
        return {*found.values, *found.references}
    moved = {
        f"{path}?": True
        for path, target in found.references.items()
        if not _is_same_target(stored, _key(path), target)
    }
    return {path.removesuffix("?") for path in differing(found.values | moved, stored["values"])}


def was_made_with(block: Any, paths: Iterable[str]) -> set[str]:
    """Those of the paths that the block's record has."""
    stored = block.get(RECORD)
    return differing(dict.fromkeys(paths, ...), stored["values"]) if stored else set()


def _key(path: str) -> str:
    return str(crc32(path.encode()))  # A property's name has at most 63 bytes.


def _data_name(obj: Object) -> str:
    return state.stem(obj.data.name) if obj.data else ""


def _is_same_target(stored: Any, key: str, target: Any) -> bool:
    if (named := stored["named"].get(key)) is None:
        return bool(stored["held"].get(key) == target)
    if named["name"] not in bpy.data.objects:  # It has been renamed or deleted.
        return True
    return isinstance(target, Object) and (
        state.stem(target.name) == state.stem(named["name"])
        or "" != _data_name(target) == named["data"]
    )


def mark_data(obj: Any, but: tuple[str, ...] = ()) -> None:
    """Record the object's mesh as unedited."""
    record(obj.data, EditableState(obj.data, obj), but)


def mark(block: Any, but: tuple[str, ...] = ()) -> None:
    """Record an object or a node group, and all its `parts`, as unedited."""
    for each in parts(block):
        record(each, EditableState(each), but)
        if isinstance(each, Object):
            mark_data(each, but)
        for shared in shared_groups(each):
            if RECORD not in shared:
                mark(shared)


def is_data_edited(obj: Any) -> bool:
    return obj.data.is_editmode or bool(changed(obj.data, EditableState(obj.data, obj)))


def is_moved(obj: Object) -> bool:
    return any(path.startswith(_TRANSFORM) for path in changed(obj))


def is_edited(block: ID | None) -> bool:
    """Whether an object or a node group, or anything that it stores, has been edited."""
    return any(
        each.is_editable and (changed(each) or (isinstance(each, Object) and is_data_edited(each)))
        for each in (parts(block) if block else ())
    )


def parts(block: ID) -> list[Any]:
    """The block, and the objects, collections and node groups that store its result.

    The node groups that all results share are left out. No bake rewrites those, so an edit to them
    stays in effect.
    """
    found = {block: None}
    waiting = [block]
    for each in waiting:
        stores = (one for one in _read_by(each) if not builder.is_shared(one) and one not in found)
        waiting += (new := dict.fromkeys(stores))
        found |= new
    return waiting


def shared_groups(block: ID) -> set[Any]:
    """Of the node groups that results share, those that the block calls itself."""
    return set(filter(builder.is_shared, _read_by(block)))


def _read_by(block: Any) -> list[Any]:
    """The data-blocks of Sakuga's making that this one refers to."""
    found: list[Any] = []
    if isinstance(block, NodeTree):
        found += [getattr(node, "node_tree", None) for node in block.nodes]
        nodes = () if READS_ANY_OBJECT in block else block.nodes
        sockets: Any = (socket for node in nodes for socket in node.inputs)
        found += [each.default_value for each in sockets if each.type in ("OBJECT", "COLLECTION")]
    elif isinstance(block, Collection):
        found += block.objects
    elif storage_objects.is_store(block):
        found += [getattr(each, "node_group", None) for each in block.modifiers]
    return [
        each
        for each in found
        if (builder.is_own(each) if isinstance(each, NodeTree) else storage_objects.is_store(each))
    ]


def discard(tree: NodeTree | None) -> list[str]:
    """Delete a node group that nothing uses, with what it stores.

    An edited one gets a fake user instead. Returns the names of the groups that were kept so.
    """
    if tree is None or tree.users:
        return []
    if is_edited(tree):
        tree.use_fake_user = True
        return [tree.name]
    own = parts(tree)
    shared = {each for part in own for each in shared_groups(part)}
    left: set[Any] = {*own, *(each.data for each in own if isinstance(each, Object))}
    while unused := {each for each in left if not each.users}:
        left -= unused
        bpy.data.batch_remove(unused)
    return [name for each in [each for each in shared if not each.users] for name in discard(each)]


def swap_data(obj: Any, mesh: Any) -> None:
    """Give the object another mesh, and delete the old one unless something else uses it."""
    old, obj.data = obj.data, mesh
    if not old.users:
        bpy.data.meshes.remove(old)
        drop_suffixes([mesh])


def replace_data(obj: Any, mesh: Any) -> list[str]:
    """Like `swap_data`, but an edited mesh stays in the file. Returns its name if it does."""
    old = obj.data
    kept = [old.name] * (bool(RECORD in old or old.vertices) and is_data_edited(obj))
    if kept and old.users == 1:
        old.use_fake_user = True
    swap_data(obj, mesh)
    return kept


def drop_suffixes(blocks: Iterable[Any]) -> None:
    """Remove ".001" from the names of new blocks, once those that they replace are gone."""
    for block in blocks:
        for each in filter(None, (block, getattr(block, "data", None))):
            if (name := state.stem(each.name)) != each.name:
                each.name = name


def remove(objs: Iterable[Any]) -> list[str]:
    """Delete objects that Sakuga made, unless they were edited or others depend on them.

    Returns the names of those that stay, and of edited node groups that their modifiers ran.
    """
    objs = list(objs)
    if not objs:
        return []
    users = bpy.data.user_map(subset=objs, value_types={"OBJECT", "NODETREE", "CAMERA", "MATERIAL"})
    kept, readers = [], {each for each in bpy.data.node_groups if READS_ANY_OBJECT in each}
    for obj, is_needed in [(obj, bool(users[obj] - {*objs} - readers)) for obj in objs]:
        if is_needed or obj.use_fake_user or not obj.is_editable or is_edited(obj):
            kept.append(obj.name)
            continue
        mesh, groups = obj.data, own_groups(obj)
        bpy.data.objects.remove(obj)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)
        kept += [name for tree in groups for name in discard(tree)]
    return kept


def own_groups(obj: Object) -> set[Any]:
    """The node groups that Sakuga made, of those that the object's modifiers run."""
    return set(
        filter(builder.is_own, (getattr(each, "node_group", None) for each in obj.modifiers))
    )
