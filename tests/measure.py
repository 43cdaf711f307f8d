"""Reads results back from Blender's own evaluation, never through Sakuga."""

import bpy
import numpy as np
import scenes


def at(frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def over(frames, read):
    taken = []
    for frame in frames:
        at(frame)
        taken.append(read())
    return np.array(taken)


def head(rig, bone):
    return np.array(rig.matrix_world @ rig.pose.bones[bone].head)


def tail(rig, bone):
    return np.array(rig.matrix_world @ rig.pose.bones[bone].tail)


def tails(rig, prefix=""):
    return np.array(
        [tail(rig, bone.name) for bone in rig.pose.bones if bone.name.startswith(prefix)]
    )


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def degrees(a, b):
    return np.degrees(np.arctan2(norm(np.cross(a, b)), np.sum(a * b, -1)))


def vertices(obj):
    """The evaluated mesh's vertices in the world."""
    data = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points = np.empty((len(data.vertices), 3), np.float32)
    data.vertices.foreach_get("co", points.ravel())
    matrix = np.array(obj.matrix_world, float)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def agents(crowd):
    """The world matrices of a crowd's instances."""
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    return np.array(
        [
            each.matrix_world.copy()
            for each in instances
            if each.is_instance and each.parent.original == crowd
        ],
        float,
    )


def keys(action):
    return {
        (curve.data_path, curve.array_index): [
            (*point.co, *point.handle_left, *point.handle_right, point.interpolation)
            for point in curve.keyframe_points
        ]
        for curve in scenes.curves(action)
    }


def inventory():
    """The names of what the file holds, to see that nothing is left. `snapshots` has values."""
    kinds = (
        "objects",
        "meshes",
        "armatures",
        "actions",
        "materials",
        "node_groups",
        "scenes",
        "collections",
    )
    names = {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}
    for obj in bpy.data.objects:
        bones = obj.pose.bones if obj.pose else ()
        names[obj.name, "stack"] = obj.modifiers.keys(), [bone.constraints.keys() for bone in bones]
    return names
