"""All that a file holds, as plain values: found by walking Blender's own list of properties."""

from functools import cache

import bpy
import numpy as np

NOT_CONTENT = {"window_managers", "screens", "workspaces", "libraries", "all_ids"}
PASSED_OVER = {
    # What is worked out from the rest, or leads back to it.
    *("rna_type", "original", "depsgraph", "preview", "tag", "dimensions", "length", "matrix"),
    *(
        "matrix_world",
        "matrix_local",
        "matrix_basis",
        "children",
        "child",
        "channels",
        "all_objects",
    ),
    *("texspace_location", "texspace_size", "override_library", "library_weak_reference"),
    # Hundreds of settings that no job has reason to touch, and that would take most of the time.
    *("tool_settings", "cycles", "cycles_curves", "eevee", "bake", "ffmpeg", "freestyle_settings"),
    *("color", "collision", "lineart", "animation_visualization", "shading", "stereo_3d_format"),
}
PASSED_OVER_KINDS = ("bbone_", "custom_shape", "ik_", "lock_", "use_ik_", "use_stamp", "stamp_")


def take():
    """By (kind, name, library), and then by path."""
    if bpy.context.mode == "EDIT_MESH":
        bpy.context.edit_object.update_from_editmode()
    _count_of.cache_clear()
    bpy.context.view_layer.update()
    found = {key_of(block): of(block) for block in blocks()}
    found["context", "", ""] = {
        "mode": bpy.context.mode,
        "active": _named(bpy.context.active_object),
        "selected": sorted(map(_named, bpy.context.selected_objects)),
        "visible": sorted(map(_named, bpy.context.visible_objects)),
    }
    return found


def blocks():
    kinds = (each for each in bpy.data.bl_rna.properties if each.type == "COLLECTION")
    for kind in (each.identifier for each in kinds if each.identifier not in NOT_CONTENT):
        yield from getattr(bpy.data, kind)


def key_of(block):
    return block.id_type, block.name, block.library.name if block.library else ""


def of(block):
    values = {}
    _walk(block, "", values, set())
    return values


def local(snapshot):
    return {key: values for key, values in snapshot.items() if not key[2]}


def changes(before, after):
    """What differs, in words."""
    found = [f"{key} is gone" for key in before.keys() - after.keys()]
    found += [f"{key} is new" for key in after.keys() - before.keys()]
    for key in before.keys() & after.keys():
        old, new = before[key], after[key]
        for path in old.keys() | new.keys() if old != new else ():
            if repr(old.get(path)) != repr(new.get(path)):  # NaN is unequal to itself.
                found.append(f"{key}{path}: {old.get(path)!r:.60} became {new.get(path)!r:.60}")
    return sorted(found)


def since(before):
    """What has changed in the file since that snapshot."""
    return changes(before, take())


def not_numbers(snapshot):
    """Where there is a NaN or an infinity."""
    return {
        (key, path)
        for key, values in snapshot.items()
        for path, value in values.items()
        if isinstance(value, float | bytes) and not np.isfinite(_floats(value)).all()
    }


def _floats(value):
    return np.frombuffer(value, np.float32) if isinstance(value, bytes) else value


def _named(block):
    return block and block.name


@cache
def _count_of(kind):
    return len(kind.bl_rna.properties)


@cache
def _layout(kind, _count):
    """The names of a type's values, arrays, pointers and collections. Add-ons change the count."""
    found = {"VALUE": [], "ARRAY": [], "POINTER": [], "COLLECTION": []}
    for each in kind.bl_rna.properties:
        is_dull = each.identifier in PASSED_OVER or each.identifier.startswith(PASSED_OVER_KINDS)
        if is_dull or getattr(each, "is_deprecated", False):
            continue
        if each.type in found:
            found[each.type].append(each.identifier)
        elif not each.is_readonly or each.identifier in ("head_local", "tail_local"):
            found["ARRAY" if getattr(each, "is_array", False) else "VALUE"].append(each.identifier)
    return tuple(found.values())


def _walk(struct, path, values, seen):
    kind = type(struct)
    if (kind, struct.as_pointer()) in seen:
        return None
    seen.add((kind, struct.as_pointer()))
    if isinstance(struct, bpy.types.ID):
        values |= {f"{path}[{name!r}]": _custom(value) for name, value in _customs(struct)}
    if isinstance(struct, bpy.types.Mesh):
        return _mesh(struct, values)
    if isinstance(struct, bpy.types.NodeTree):
        return _nodes(struct, path, values)
    plain, arrays, pointers, collections = _layout(kind, _count_of(kind))
    for name in plain:
        value = getattr(struct, name)
        values[f"{path}.{name}"] = sorted(value) if isinstance(value, set) else value
    for name in arrays:
        values[f"{path}.{name}"] = np.array(getattr(struct, name)[:], np.float32).tobytes()
    for name in pointers:
        _follow(getattr(struct, name), f"{path}.{name}", values, seen, name == "parent")
    for name in collections:
        items = getattr(struct, name)
        if name == "keyframe_points":
            values[f"{path}.{name}"] = _numbers(items, "co", 2) + _numbers(items, "interpolation")
            continue
        for number, item in enumerate(items):
            label = item.name if name == "bones" else number
            _follow(item, f"{path}.{name}[{label}]", values, seen)
    return None


def _follow(item, path, values, seen, by_name=False):
    if item is None or by_name or (isinstance(item, bpy.types.ID) and not item.is_embedded_data):
        values[path] = _named(item)
    else:
        _walk(item, path, values, seen)


def _customs(block):
    """Blender 4.5 lists registered properties among them."""
    return (each for each in block.items() if each[0] not in block.bl_rna.properties)


def _custom(value):
    if isinstance(value, bpy.types.ID):
        return value.name
    if hasattr(value, "to_dict"):
        return {name: _custom(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_custom, value)]
    return getattr(value, "to_list", lambda: value)()


def _numbers(items, name, width=1):
    numbers = np.empty(len(items) * width, np.float32)
    items.foreach_get(name, numbers)
    return numbers.tobytes()


def _mesh(mesh, values):
    values[".materials"] = list(map(_named, mesh.materials))
    values[".use_fake_user"] = mesh.use_fake_user
    values[".weights"] = [
        (vertex.index, each.group, each.weight)
        for vertex in mesh.vertices
        for each in vertex.groups
    ]
    values[".corners"] = _numbers(mesh.loops, "vertex_index")
    for each in mesh.attributes:
        if len(each.data) and not each.is_internal:
            field = each.data[0].bl_rna.properties[1]
            width = max(field.array_length, 1)
            values[f".{each.name}"] = _numbers(each.data, field.identifier, width)


def _nodes(tree, path, values):
    values[f"{path}.links"] = len(tree.links)
    for node in tree.nodes:
        own = f"{path}.{node.name}"
        values[own] = node.bl_idname, _named(getattr(node, "node_tree", None))
        for socket in node.inputs:
            value = getattr(socket, "default_value", None)
            if isinstance(value, bpy.types.ID):
                value = value.name
            elif hasattr(value, "__len__") and not isinstance(value, str):
                value = np.array(value[:], np.float32).tobytes()
            values[f"{own}.{socket.identifier}"] = value
