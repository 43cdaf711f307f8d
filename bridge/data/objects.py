"""Finding, adding and removing objects."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import bpy
from bpy.types import ID, Collection, Context, Object, Scene, ViewLayer

from ...errors import SakugaError
from ...messages import Message
from . import actions

Block = TypeVar("Block", bound=ID)


def named(name: str, role: str) -> Object:
    """The object of that name. `role` says what it is wanted as, for the error if there is none."""
    found = bpy.data.objects.get(name)
    if found is None:
        raise SakugaError("There is no object named '{}': choose another {}", name, Message(role))
    return found


def pose_bones(rig: Object) -> Any:
    """The rig's pose bones; none for another kind of object."""
    return rig.pose.bones if rig.pose else ()


def in_a_scene(obj: Any) -> bool:
    """False for an object that the user has deleted, but that a pointer keeps in the file."""
    return bool(obj.users_collection)


def descendants(obj: Any) -> list[Object]:
    return obj.children_recursive


def rig_of(obj: Object) -> Object | None:
    """The armature that the object is, is skinned to, or is parented to."""
    if obj.type == "ARMATURE":
        return obj
    return skinned_to(obj) or (rig_of(obj.parent) if obj.parent else None)


def rig_chosen_by(obj: Object) -> Object | None:
    """The armature that a user means by selecting the object.

    An empty that holds one armature stands for it: MMD Tools leaves such a root selected.
    """
    children: Any = obj.children if obj.type == "EMPTY" else ()  # type: ignore[attr-defined]
    held = [child for child in children if child.type == "ARMATURE"]
    return held[0] if len(held) == 1 else rig_of(obj)


def skinned_to(obj: Object) -> Object | None:
    modifiers: Any = obj.modifiers
    return next(
        (each.object for each in modifiers if each.type == "ARMATURE" and each.object), None
    )


def may_render(obj: Any) -> bool:
    """Whether the object renders on any frame. One whose visibility is keyed counts."""
    shown = not obj.hide_render or actions.is_animated(obj, "hide_render")
    return shown and not all(collection.hide_render for collection in obj.users_collection)


def meshes_of(obj: Object, scene: Scene, hidden_too: bool = False) -> list[Object]:
    """The object itself if it is a mesh, and otherwise the meshes parented or skinned to it."""
    if obj.type == "MESH":
        return [obj]
    carried = set(descendants(obj))
    return [
        mesh
        for mesh in scene.objects
        if mesh.type == "MESH"
        and (mesh in carried or skinned_to(mesh) == obj)
        and (hidden_too or may_render(mesh))
    ]


def rendered_meshes(view_layer: ViewLayer) -> list[Object]:
    return [obj for obj in rendered(view_layer) if obj.type == "MESH"]


def rendered(view_layer: ViewLayer) -> list[Object]:
    layers = [view_layer.layer_collection]
    for layer in layers:
        shown = (each for each in layer.children if not each.collection.hide_render)
        layers.extend(each for each in shown if not each.exclude)
    inside = dict.fromkeys(obj for layer in layers for obj in layer.collection.objects)
    return [obj for obj in inside if may_render(obj)]


def bones_followed(obj: Object, rig: Object) -> set[str]:
    """The rig's bones that move the object, through parents, constraints and drivers."""
    bones, leaders = set(), [obj]
    for leader in leaders:
        ties = [(leader.parent, leader.parent_bone if leader.parent_type == "BONE" else "")]
        ties += [
            (getattr(each, "target", None), getattr(each, "subtarget", ""))
            for each in leader.constraints
            if each.enabled
        ]
        read = actions.driver_targets(leader)
        ties += [(each.id, each.bone_target) for each in read if isinstance(each.id, Object)]
        for target, bone in ties:
            if target == rig:
                bones.add(bone)
            elif target and target not in leaders:
                leaders.append(target)
    return bones - {""}


def check_editable(obj: Object) -> None:
    if not obj.is_editable or (obj.override_library and obj.override_library.is_system_override):
        raise SakugaError(
            "'{}' is linked from another file: make an editable library override of it", obj.name
        )


def is_local(block: ID) -> bool:
    return block.is_editable and not block.override_library


def check_local(obj: Object) -> None:
    """Raise if the object is linked or a library override, which cannot save new geometry."""
    if not is_local(obj):
        raise SakugaError(
            "'{}' is linked from another file: change it there, or make it local", obj.name
        )


def local_copy(block: Block) -> Block:
    """A copy that is no library override. An override's copy would lose changes on reopening."""
    copy: Any = block.copy()
    return copy.make_local(clear_liboverride=True) if copy.override_library else copy


def own_data(obj: Any) -> Any:
    """The object's data, copied first if another object or another file has it too."""
    if obj.data.users - obj.data.use_fake_user > 1 or not is_local(obj.data):
        obj.data = local_copy(obj.data)
    return obj.data


def add(context: Context, name: str, data: Any) -> Object:
    """A new object in the active collection."""
    return _link(context.scene, [context.collection], bpy.data.objects.new(name, data))


def add_beside(scene: Scene, neighbour: Object, name: str, data: Any) -> Object:
    """A new object in the collection that its neighbour is in."""
    return link_beside(scene, neighbour, bpy.data.objects.new(name, data))


def link_beside(scene: Scene, neighbour: Object, obj: Object) -> Object:
    return _link(scene, neighbour.users_collection, obj)  # type: ignore[attr-defined]


def _link(scene: Scene, homes: Iterable[Collection], obj: Object) -> Object:
    in_scene = set(scene.collection.children_recursive)  # type: ignore[attr-defined]
    usable = (home for home in homes if home in in_scene and is_local(home))
    next(usable, scene.collection).objects.link(obj)
    return obj


def for_the_camera_only(obj: Any) -> None:
    """Hide the object from shadows, reflections and bounced light."""
    for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(obj, f"visible_{ray}", False)
    obj.hide_probe_plane = obj.hide_probe_sphere = obj.hide_probe_volume = True
    obj.display.show_shadows = False


def without_deformation_blur(obj: Any) -> None:
    """For a mesh that has other vertices on every frame."""
    if hasattr(obj, "cycles"):  # EEVEE heeds it too.
        obj.cycles.use_deform_motion = False


def to_object_mode(context: Context) -> None:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def select_only(context: Context, obj: Object) -> None:
    """Leave a newly added object as Blender's own Add menu does."""
    to_object_mode(context)
    for other in context.selected_objects:
        other.select_set(False)
    context.view_layer.update()
    obj.select_set(True)
    context.view_layer.objects.active = obj


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


@contextmanager
def in_object_mode(context: Context) -> Iterator[None]:
    """A context in Object Mode, which restores the mode, selection and active object afterwards."""
    active: Any = context.active_object
    mode: Any = active.mode if active else "OBJECT"
    selected = context.selected_objects
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        to_object_mode(context)
        context.view_layer.update()
        for obj in {*context.selected_objects, *selected}:
            obj.select_set(obj in selected)
        context.view_layer.objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


@contextmanager
def editing_bones(context: Context, rig: Object) -> Iterator[Any]:
    """The rig's edit bones. The rig is left active, in Object Mode."""
    hidden = rig.hide_viewport, rig.hide_get()
    rig.hide_viewport = False
    rig.hide_set(False)
    select_only(context, rig)
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield rig.data.edit_bones  # type: ignore[union-attr]
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.hide_viewport = hidden[0]
        rig.hide_set(hidden[1])


def remove(obj: Object) -> None:
    """Delete an object of Sakuga's making, and its data unless that is shared."""
    data = obj.data
    bpy.data.objects.remove(obj)
    remove_unused([data])


def remove_unused(blocks: Iterable[ID | None]) -> None:
    """Delete those of the blocks that nothing uses, and then what only they held."""
    unused = [block for block in set(blocks) if block and not block.users]
    held: list[Any] = [block.data for block in unused if isinstance(block, Object)]
    held += [obj for block in unused if isinstance(block, Collection) for obj in block.objects]
    if unused:
        bpy.data.batch_remove(unused)
        remove_unused(held)
