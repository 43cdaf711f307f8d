"""Plain Blender chores: adding, selecting and keying."""

import bpy
import numpy as np


def add(name, data=None, parent=None, location=(0, 0, 0)):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.parent, obj.location, obj.empty_display_size = parent, location, 0.1
    return obj


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]


def meshes_of(rig):
    """Without the hidden ones, such as an MMD model's rigid bodies."""
    return [obj for obj in rig.children_recursive if obj.type == "MESH" and not obj.hide_render]


def vertices(rig):
    """Of all the rig's meshes as they are posed, in the world."""
    found = []
    for obj in meshes_of(rig):
        mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        points, matrix = np.empty((len(mesh.vertices), 3), np.float32), np.array(obj.matrix_world)
        mesh.vertices.foreach_get("co", points.ravel())
        found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def top_of(obj):
    return top_of(obj.parent) if obj.parent else obj


def key(owner, name, values, interpolation="BEZIER"):
    """Key a property. `values` is {frame: value}."""
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)
    animation = owner.id_data.animation_data
    for curve in animation.action.layers[0].strips[0].channelbag(animation.action_slot).fcurves:
        if curve.data_path == owner.path_from_id(name):
            for point in curve.keyframe_points:
                point.interpolation = interpolation
