"""What may have happened to a file before an operator runs. Each takes the active object."""

from functools import partial
from math import inf, nan

import bpy
import scenes
from sturdiness import studio


def _objects():
    return list(bpy.context.view_layer.objects)


def _others(subject):
    return [obj for obj in _objects() if obj != subject]


def _rigs():
    return [obj for obj in _objects() if obj.type == "ARMATURE"]


def _meshes():
    return [obj for obj in _objects() if obj.type == "MESH"]


def _set(blocks, **values):
    for block in blocks:
        scenes.change(block, **values)


def in_mode(mode, subject):
    """Pose Mode is for armatures, so a mesh is painted."""
    if subject.type != "EMPTY":
        posing = "POSE" if subject.type == "ARMATURE" else "WEIGHT_PAINT"
        bpy.ops.object.mode_set(mode=posing if mode == "POSE" else mode)


def instead(kind, _):
    bpy.ops.object.add(type=kind)


def switch_to(name, _):
    scenes.select(bpy.data.objects[name])


def empty_scene(_):
    bpy.data.batch_remove(bpy.data.objects)


def none_active(_):
    bpy.context.view_layer.objects.active = None


def none_selected(subject):
    subject.select_set(False)


def all_selected(_):
    for obj in _objects():
        obj.select_set(True)


def hidden(_):
    for obj in _objects():
        obj.hide_set(True)


def disabled(_):
    _set(_objects(), hide_viewport=True, hide_render=True, hide_select=True)


def _shut_away(objects):
    shut = bpy.data.collections.new("Shut")
    bpy.context.scene.collection.children.link(shut)
    for obj in objects:
        for home in obj.users_collection:
            home.objects.unlink(obj)
        shut.objects.link(obj)
    bpy.context.view_layer.update()
    return bpy.context.view_layer.layer_collection.children[shut.name]


def others_excluded(subject):
    _shut_away(_others(subject)).exclude = True


def in_a_hidden_collection(_):
    layer = bpy.context.view_layer.active_layer_collection = _shut_away(_objects())
    layer.collection.hide_viewport = True


def adding_to_an_excluded_collection(_):
    layer = bpy.context.view_layer.active_layer_collection = _shut_away([])
    layer.exclude = True


def multi_user(_):
    for obj in _objects():
        if obj.data and not obj.sakuga.lines.sources:
            bpy.context.scene.collection.objects.link(obj.copy())


def linked(kind, _):
    """Put links to a saved copy of the file in the place of all blocks of a kind."""
    blocks = list(getattr(bpy.data, kind))
    with bpy.data.libraries.load(str(studio.save("library")), link=True) as (_, wanted):
        setattr(wanted, kind, [block.name for block in blocks])
    for block, twin in zip(blocks, getattr(wanted, kind), strict=True):
        if twin:
            block.user_remap(twin)


def linked_objects(subject, override=""):
    name, camera = subject.name, bpy.context.scene.camera.name
    _shut_away(_objects())
    path = studio.save("library")
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = scenes.change(bpy.context.scene, frame_end=studio.FRAMES)
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Shut"]
    (cast,) = wanted.collections
    scene.collection.children.link(cast)
    if override:
        is_editable = override == "EDITABLE"
        cast.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=is_editable)
        scene.collection.children.unlink(cast)
    scene.camera = scene.objects[camera]
    scenes.select(scene.objects[name])


def linked_scene(subject):
    name, path = subject.name, studio.save("library")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.scenes = ["Scene"]
    bpy.context.window_manager.windows[0].scene = wanted.scenes[0]
    scenes.select(bpy.context.scene.objects[name])


def others_deleted(subject):
    """As the X key does it: whatever a setting points at stays in the file."""
    with bpy.context.temp_override(selected_objects=_others(subject)):
        bpy.ops.object.delete()


def others_purged(subject):
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != subject])


def purged(kind, _):
    bpy.data.batch_remove(getattr(bpy.data, kind))


def bones_deleted(names, subject):
    for rig in _rigs():
        scenes.select(rig)
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in list(rig.data.edit_bones):
            if bone.name.startswith(names):
                rig.data.edit_bones.remove(bone)
        bpy.ops.object.mode_set(mode="OBJECT")
    scenes.select(subject)


def meshes_emptied(_):
    for obj in _meshes():
        obj.data.clear_geometry()


def modifiers_removed(_):
    for obj in _meshes():
        obj.modifiers.clear()


def slots_removed(_):
    for obj in _meshes():
        obj.data.materials.clear()


def own(subject, **values):
    scenes.change(subject, **values)


def others(subject, **values):
    _set(_others(subject), **values)


def bones(_, **values):
    for rig in _rigs():
        _set(rig.pose.bones, **values)


def keys_nan(_):
    for action in bpy.data.actions:
        for curve in scenes.curves(action):
            curve.keyframe_points[-1].co.y = nan
    bpy.context.scene.frame_set(studio.FRAMES)


def vertices_nan(_):
    for obj in _meshes():
        for vertex in obj.data.vertices[:1]:
            vertex.co.x = nan


def frames(start, end, _):
    """A scene's range cannot be negative, though its frame can."""
    scenes.change(bpy.context.scene, frame_start=max(start, 0), frame_end=max(end, 0))
    bpy.context.scene.frame_set(start)


def newer(kind, _):
    for block in getattr(bpy.data, kind):
        if block.sakuga.version or kind == "scenes":
            own_newer(block)


def own_newer(subject):
    subject.sakuga.version = studio.FORMAT + 1


def others_newer(subject):
    for obj in _others(subject):
        own_newer(obj)


SITUATIONS = {
    **{
        each.__name__: each
        for each in (
            *(empty_scene, none_active, none_selected, all_selected, hidden, disabled),
            *(others_excluded, in_a_hidden_collection, adding_to_an_excluded_collection),
            *(multi_user, linked_objects, linked_scene, others_deleted, others_purged),
            *(meshes_emptied, modifiers_removed, slots_removed, keys_nan, vertices_nan),
            *(own_newer, others_newer),
        )
    },
    **{f"{mode.lower()}_mode": partial(in_mode, mode) for mode in ("EDIT", "POSE")},
    **{
        f"a_bare_{kind.lower()}": partial(instead, kind)
        for kind in ("ARMATURE", "MESH", "CURVE", "EMPTY")
    },
    **{f"on_the_{name.lower()}": partial(switch_to, name) for name in ("Body", "Camera", "Hero")},
    **{
        f"linked_{kind}": partial(linked, kind)
        for kind in ("meshes", "armatures", "actions", "materials", "node_groups")
    },
    "system_override": partial(linked_objects, override="SYSTEM"),
    "editable_override": partial(linked_objects, override="EDITABLE"),
    **{f"{kind}_purged": partial(purged, kind) for kind in ("actions", "materials", "node_groups")},
    "some_bones_deleted": partial(bones_deleted, ("hand", "hair", "foot.L")),
    "all_bones_deleted": partial(bones_deleted, ""),
    "own_place_nan": partial(own, location=(nan, 0, 0)),
    "own_scale_zero": partial(own, scale=(0, 0, 0)),
    "own_place_far": partial(own, location=(inf, 0, 0)),
    "others_nan": partial(others, rotation_euler=(nan, 0, 0), location=(nan, 0, 0)),
    "others_scale_zero": partial(others, scale=(0, 0, 0)),
    "others_far": partial(others, location=(inf, 0, 0)),
    "bones_nan": partial(bones, scale=(nan, 1, 1)),
    "bones_place_nan": partial(bones, location=(nan, 1, 1)),
    "bones_scale_zero": partial(bones, scale=(0, 0, 0)),
    "one_frame": partial(frames, 3, 3),
    "negative_frame": partial(frames, -5, 0),
    **{f"newer_{kind}": partial(newer, kind) for kind in ("scenes", "actions", "materials")},
}
