"""Gives the results of format 1 the record that `user_edits.edits` compares them with.

Format 1 hashed only a part of each result. What that hash calls edited stays protected, and so
does what has something that Sakuga never put there. The rest is recorded as it is.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any
from zlib import crc32

import bpy
import numpy as np
from bpy.types import Collection, Mesh, NodeTree, Object

from ... import properties
from ...bridge.data import actions, buffers, meshes, objects
from ...bridge.nodes import builder, crowd_nodes, modifiers
from ...bridge.shading import materials
from ...bridge.user_edits import edits, state
from ...bridge.user_edits.state import EditableState
from ...properties import ActionSettings, MaterialSettings
from ..character import auto_body
from ..crowd import agent_mesh, instanced_agents
from ..lines import line_objects
from .hashes import of_values

_EDITED = "sakuga_edited"
"""A value that no setting has, so a path that is recorded with it always counts as changed."""
_PLAIN_ATTRIBUTES = ("material_index", "sharp_face", "sharp_edge")
_ROSTER = (*agent_mesh.AgentAttributes._fields, crowd_nodes.TINT)
_RAYS = ("diffuse", "glossy", "transmission", "volume_scatter", "shadow")
_NODE_SPACING = 220


def upgrade(obj: Any) -> None:
    for material in bpy.data.materials:
        _upgrade_material(material)
    if obj.type != "MESH" or not obj.data.is_editable:
        return
    own = properties.root(obj)
    if own.lines.method != "NONE":
        _upgrade_lines(obj, own.lines)
    elif own.cel.source:
        _upgrade_cut(obj, own.cel)
    elif isinstance(obj.get(auto_body.MARK), str):
        _upgrade_body(obj)
    elif own.crowd.is_crowd:
        _mark_mesh(obj, _has_additions(obj, _ROSTER), instanced_agents.PLACES)
    elif own.physics.kind == "ROPE":
        _mark_mesh(obj, _has_additions(obj), ("materials",))
    for tree in edits.own_groups(obj) - {own.cel.lighting}:
        _mark_group(tree, (*line_objects.INKS, *instanced_agents.SWITCH))


def _shape_hash(mesh: Mesh) -> str:
    return of_values([meshes.points(mesh), meshes.corner_vertices(mesh)])


def _upgrade_lines(obj: Any, own: Any) -> None:
    books = [each for each in modifiers.read_by(own.tree) if isinstance(each, Collection)]
    pages: Any = [obj, *(page for book in books for page in book.objects)]
    drawn = [_shape_hash(page.data) for page in pages if page.type == "MESH"]
    now = of_values([*drawn, len(obj.modifiers), buffers.matrix(obj.matrix_basis)])
    is_edited = own.method != "LIVE" and own.fingerprint != now

    inks = obj.data.materials
    has_one_colour = own.palette == of_values([own.method == "HULL", [tuple(own.colour)]])
    is_edited |= len(inks) > 1 and (has_one_colour or not all(map(materials.is_own, inks)))
    if own.method == "HULL":
        driver = obj.animation_data and obj.animation_data.drivers.find("hide_render")
        source = own.hull_of = driver and driver.driver.variables[0].targets[0].id
        is_edited |= not source or _has_more_than(obj, source)
        _mark_object(obj, " Hull", source)
    else:
        is_edited |= _has_additions(obj) or not state.stem(obj.data.name).endswith(" Lines")
        _mark_object(obj, " Lines", None)
    _mark_mesh(obj, is_edited, line_objects.INKS)


def _upgrade_cut(obj: Any, own: Any) -> None:
    mesh = obj.data
    uvs = (buffers.read(each.uv, "vector", 2) for each in mesh.uv_layers)
    arrays = meshes.points(mesh), meshes.corner_vertices(mesh), meshes.slots(mesh), *uvs
    painted = [mesh.color_attributes.keys(), *(crc32(each.data) for each in arrays)]
    placed = [len(obj.modifiers), bool(obj.animation_data), buffers.matrix(obj.matrix_basis)]
    is_edited = own.fingerprint != of_values([*painted, *placed])
    is_edited |= not all(
        each and ActionSettings.stored(each).fingerprint for each in mesh.materials
    )
    _mark_mesh(obj, is_edited or _has_additions(obj, mesh.attributes.keys()))
    _mark_object(obj, " Tones", None)


def _upgrade_body(obj: Any) -> None:
    additions = len(obj.modifiers), len(obj.material_slots), obj.data.shape_keys is None
    is_edited = obj[auto_body.MARK] != of_values([_shape_hash(obj.data), additions])
    bones = obj.parent.data.bones.keys() if obj.parent and obj.parent.type == "ARMATURE" else ()
    _mark_mesh(obj, is_edited or _has_additions(obj, groups=bones), auto_body.CARRIED_OVER)
    _mark_object(obj, " Body", None)
    obj[auto_body.MARK] = True


def _is_annotated(block: Any) -> bool:
    animation = getattr(block, "animation_data", None)
    is_keyed = animation and (animation.action or animation.nla_tracks)
    return bool(block.asset_data or state.custom_properties(block) or is_keyed)


def _has_additions(obj: Any, attributes: Iterable[str] = (), groups: Iterable[str] = ()) -> bool:
    """Whether the mesh has anything but those attributes and vertex groups."""
    found = EditableState(obj.data).values
    return bool(
        _is_annotated(obj.data)
        or obj.data.shape_keys
        or set(obj.vertex_groups.keys()).difference(groups)
        or set(found["attributes"]).difference(_PLAIN_ATTRIBUTES, attributes)
    )


def _has_more_than(hull: Any, source: Any) -> bool:
    """Every shape key that Sakuga gave a hull has a driver."""
    shapes, own, theirs = hull.data.shape_keys, hull.data, source.data
    return bool(
        (shapes and len(shapes.key_blocks) > len(state.drivers(shapes)))
        or own.asset_data
        or set(state.custom_properties(own)).difference(theirs.keys())
        or set(hull.vertex_groups.keys()).difference(source.vertex_groups.keys())
        or set(EditableState(own).values["attributes"]).difference(
            _PLAIN_ATTRIBUTES, theirs.attributes.keys()
        )
    )


def _record(
    block: Any, found: EditableState, edited: Iterable[str], but: tuple[str, ...] = ()
) -> None:
    if block.is_editable and edits.RECORD not in block:
        found.values |= dict.fromkeys(edited, _EDITED)
        edits.record(block, found, but)


def _mark_mesh(obj: Any, is_edited: bool, but: tuple[str, ...] = ()) -> None:
    _record(obj.data, EditableState(obj.data, obj), [".name"] * is_edited, but)


def _mark_object(obj: Any, suffix: str, source: Any) -> None:
    """Record which of the object's settings the user has edited.

    A setting is the user's if neither a new object, nor the hull's source, has its value.
    """
    found = EditableState(obj)
    plain: Any = bpy.data.objects.new("Plain", obj.data)
    if suffix == " Tones":
        for ray in _RAYS:
            setattr(plain, f"visible_{ray}", False)
    if suffix in (" Lines", " Hull"):
        objects.for_the_camera_only(plain)
    if suffix == " Lines":
        objects.without_deformation_blur(plain)
    usual = [EditableState(each) for each in filter(None, (plain, source))]
    bpy.data.objects.remove(plain)

    # What a bake sets by itself, and a hull's modifier follows by itself.
    made: tuple[str, ...] = (".name", ".location", ".rotation", ".scale", ".delta_", ".hide_render")
    made += (".parent", ".matrix_parent") * (suffix in (" Hull", " Body"))
    edited = [
        path
        for path, value in found.values.items()
        if path.startswith((".", "[]", "field", "slots", "tracks"))
        and not path.startswith(made)
        and path in usual[0].values
        and all(each.values.get(path) != value for each in usual)
    ]
    edited += [".name"] * (not state.stem(obj.name).endswith(suffix))
    edited += [".hide_render"] * (obj.hide_render and suffix != " Hull")
    if suffix in (" Lines", " Tones"):
        found.references[".parent"] = None
    found.references["action"] = source and actions.action_of(source)
    edited += _leave_out_additions(obj, found, source)
    _record(obj, found, edited)


def _leave_out_additions(obj: Any, found: EditableState, source: Any) -> list[str]:
    """Take the user's modifiers, constraints and drivers out of the state.

    Returns the paths that the user has changed in the lists, and in Sakuga's own items.
    """
    copied = {each.persistent_uid: each for each in source.modifiers} if source else {}
    edited, added = [], []
    for modifier in obj.modifiers:
        path = f"modifiers[{modifier.persistent_uid}]"
        is_skin = modifier.type == "ARMATURE" and auto_body.MARK in obj
        if not (source or is_skin or builder.is_own(getattr(modifier, "node_group", None))):
            added.append(path)
        original = copied.get(modifier.persistent_uid)
        edited += [
            f"{path}.{toggle}"
            for toggle in ("show_viewport", "show_render")
            if getattr(original, toggle, True) and not getattr(modifier, toggle)
        ]
    for constraint in obj.constraints:
        path = f"constraints[{constraint.name}]"
        if constraint.name.startswith("Sakuga Camera"):
            edited += [f"{path}.{each}" for each in ("mute", "enabled") if constraint.mute]
        elif not (source and constraint.name in source.constraints):
            added.append(path)
    own = ('drivers[constraints["Sakuga Camera', "drivers[hide_render]" if source else "?")
    theirs = state.drivers(source) if source else {}
    added += [
        path
        for path in state.drivers(obj)
        if not (path.startswith(own) or path in theirs or (source and "modifiers" in path))
    ]
    for table in (found.values, found.references):
        for path in [each for each in table if each.startswith(tuple(added))]:
            del table[path]
    return edited + [path.partition("[")[0] for path in added]


def _mark_group(tree: Any, but: tuple[str, ...]) -> None:
    for part in edits.parts(tree):
        is_edited = _is_annotated(part) or (isinstance(part, NodeTree) and _is_rearranged(part))
        _record(part, EditableState(part), [".name"] * is_edited, but)
        if isinstance(part, Object):
            is_page = objects.in_a_scene(part)  # No other store is in a collection.
            _mark_mesh(part, is_page and _has_additions(part), but)
        for shared in edits.shared_groups(part):
            _mark_group(shared, ())


def _is_rearranged(tree: Any) -> bool:
    """Sakuga fills the columns of a grid with nodes from the top, and mutes nothing."""
    places = [(x / _NODE_SPACING, -y / _NODE_SPACING) for x, y in (n.location for n in tree.nodes)]
    heights = Counter(round(column) for column, _ in places)
    grid = {(column, row) for column, height in heights.items() for row in range(height)}
    return (
        set(places) != grid
        or any(each.mute or each.parent for each in tree.nodes)
        or any(each.is_muted for each in tree.links)
    )


def _upgrade_material(material: Any) -> None:
    own = MaterialSettings.stored(material)
    for summary in (material.get("sakuga_made", ""), own.fingerprint):
        if not (summary.startswith("{") and material.is_editable):
            continue
        # Appending may have added a number to the name of an image.
        then, now = json.loads(summary), _material_summary(material, str)
        unnumbered = _material_summary(material, state.stem)
        is_edited = material.asset_data or any(
            then[name] not in (now[name], unnumbered[name]) for name in then.keys() & now
        )
        new = edits.encode({".name": _EDITED}) if is_edited else materials.summary(material)
        if summary == own.fingerprint:
            own.fingerprint = new
        else:
            material["sakuga_made"] = new


def _material_summary(material: Any, image_name: Callable[[str], str]) -> dict[str, int]:
    tree = material.node_tree
    keyed = {each.data_path for each in actions.animated(tree)}
    values = {"": [sorted(tree.nodes.keys()), len(tree.links)]}
    for node in tree.nodes:
        stops = node.color_ramp.elements if node.type == "VALTORGB" else ()
        image = image_name(getattr(getattr(node, "image", None), "name", ""))
        values[node.name] = [image, node.mute, *([each.position, *each.color] for each in stops)]
        for socket in node.outputs if node.type in ("RGB", "VALUE") else node.inputs:
            is_number = socket.type in ("VALUE", "RGBA")
            if is_number and socket.path_from_id("default_value") not in keyed:
                values[f"{node.name}/{socket.identifier}"] = np.ravel(socket.default_value).tolist()
    return {name: crc32(repr(each).encode()) for name, each in values.items()}
