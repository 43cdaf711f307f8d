"""Updates an object that Sakuga made in place, so that the user's changes to it are kept.

This is a three-way merge of the object's record, the object, and a newly made one. What the user
has changed stays, and everything else becomes as it is on the new object.
"""

from typing import Any

import bpy
from bpy.types import Object, Scene

from ..animation.temp_scene import TempScene
from ..user_edits import edits, state
from ..user_edits.state import EditableState


def update(obj: Any, new: Any) -> list[str]:
    """Give `obj` the mesh and settings of `new`, and delete `new`.

    The mesh of `obj` must be unedited, and that of `new` recorded with `edits.mark_data`. Returns
    the names of edited node groups that `obj` no longer runs, which stay in the file.
    """
    present, wanted = EditableState(obj), EditableState(new)
    edited, played = edits.changed(obj, present), edits.own_groups(obj)
    edits.swap_data(obj, new.data)
    _merge_modifiers(obj, new, edited)
    _merge_constraints(obj, new, edited)
    _merge_animation(obj, new, edited)
    for name in state.custom_properties(new):
        if name not in obj and "[]" not in edited:
            obj[name] = new[name]
    _merge_values(EditableState(obj), wanted, edited)

    # The object keeps its name, even if the new one is named after a source that was renamed.
    wanted.values[".name"] = None if ".name" in edited else present.values[".name"]
    edits.record(obj, wanted)
    bpy.data.objects.remove(new)
    return [name for tree in played for name in edits.discard(tree)]


def _merge_values(present: EditableState, wanted: EditableState, edited: set[str]) -> None:
    now, then = (each.values | each.references for each in (present, wanted))
    # A parent is set first, since that resets its type and inverse.
    if ".parent" not in edited and now[".parent"] != then[".parent"]:
        present.fields[".parent"][0].parent = then[".parent"]
        now[".parent"], now[".matrix_parent_inverse"] = then[".parent"], None
    is_reparented = ".parent" in edited
    for path, (holder, name) in present.fields.items():
        if path in edited or path not in now or then.get(path, now[path]) == now[path]:
            continue
        if is_reparented and path.startswith((".parent", ".matrix_parent")):
            continue
        source, own = wanted.fields[path]
        if name[0] == "[":
            holder[name[2:-2]] = source[own[2:-2]]
        else:
            setattr(holder, name, getattr(source, own))


def cancel_parent(scene: Scene, obj: Any, frame: int) -> None:
    """Set the parent inverse so that the object's parent does not move it on that scene frame."""
    if obj.parent:
        with TempScene(scene) as temp_scene:
            child: Any = temp_scene.keep(bpy.data.objects.new(obj.name, None))
            temp_scene.scene.collection.objects.link(child)
            for name in ("parent", "parent_type", "parent_bone", "parent_vertices"):
                setattr(child, name, getattr(obj, name))
            temp_scene.show(frame)
            obj.matrix_parent_inverse = temp_scene.evaluated(child).matrix_world.inverted_safe()


def _is_edited(path: str, edited: set[str]) -> bool:
    return any(each.startswith(path) for each in edited)


def _merge_modifiers(obj: Any, new: Any, edited: set[str]) -> None:
    """A modifier that the user removed stays removed.

    An edited one that `new` lacks is turned off.
    """
    present, wanted = (
        {f"modifiers[{state.number_of(each)}]": each for each in one.modifiers}
        for one in (obj, new)
    )
    made = edits.was_made_with(obj, {*present, *wanted})
    for path in made - wanted.keys():
        if _is_edited(path, edited):
            present[path].show_viewport = present[path].show_render = False
        else:
            obj.modifiers.remove(present.pop(path))
    place = 0
    for path, modifier in wanted.items():
        # No setting tells whether it has been bound again.
        is_bound = getattr(modifier, "is_bound", False) or getattr(modifier, "is_bind", False)
        if path in present and is_bound and not _is_edited(path, edited):
            place = obj.modifiers.find(present[path].name)
            obj.modifiers.remove(present.pop(path))
            made.discard(path)
        is_new = path not in present and path not in made
        if is_new:
            present[path] = _copy_modifier(obj, modifier)
        if path in present:
            if is_new or "modifiers" not in edited:
                obj.modifiers.move(obj.modifiers.find(present[path].name), place)
            place = obj.modifiers.find(present[path].name) + 1
            if modifier.type == "NODES" and f"{path}.node_group" not in edited:
                present[path].node_group = modifier.node_group  # Its inputs come with it.


def _copy_modifier(obj: Any, modifier: Any) -> Any:
    before = set(obj.modifiers)
    if modifier.type == "NODES":
        obj.modifiers.new(modifier.name, "NODES")
    else:  # Only the operator copies what a modifier is bound to.
        with bpy.context.temp_override(object=modifier.id_data, selected_objects=[obj]):
            bpy.ops.object.modifier_copy_to_selected(modifier=modifier.name)
    (copy,) = set(obj.modifiers) - before
    if copy.persistent_uid != modifier.persistent_uid:
        numbers = {str(copy.persistent_uid): state.number_of(modifier)}
        obj[state.COPIED_FROM] = {**obj.get(state.COPIED_FROM, {}), **numbers}
    return copy


def _merge_constraints(obj: Any, new: Any, edited: set[str]) -> None:
    present, wanted = (
        {f"constraints[{each.name}]": each for each in one.constraints} for one in (obj, new)
    )
    made = edits.was_made_with(obj, {*present, *wanted})
    for path in made - wanted.keys():
        if _is_edited(path, edited):
            present[path].enabled = False
        else:
            obj.constraints.remove(present.pop(path))
    place = 0
    for path, constraint in wanted.items():
        if path not in present and path not in made:
            present[path] = obj.constraints.copy(constraint)
            obj.constraints.move(len(obj.constraints) - 1, place)
        if path in present:
            place = obj.constraints.find(present[path].name) + 1


def _merge_animation(obj: Object, new: Any, edited: set[str]) -> None:
    present, wanted = state.drivers(obj), state.drivers(new)
    made = edits.was_made_with(obj, {*present, *wanted})
    animation: Any = obj.animation_data
    for path in (made & present.keys()) - edited:
        animation.drivers.remove(present.pop(path))
        made.discard(path)
    for path, curve in wanted.items():
        if path not in present and path not in made:
            obj.animation_data_create().drivers.from_existing(src_driver=curve)
    action = new.animation_data and new.animation_data.action
    if "action" not in edited and action != (animation and animation.action):
        animation = obj.animation_data_create()
        animation.action = action
        if action:
            animation.action_slot = new.animation_data.action_slot
