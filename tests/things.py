"""Props for the physics tests, and their motion as Blender plays it."""

import ctypes

import bpy
import measure
import numpy as np
import scenes

sakuga = bpy.ops.sakuga


def box(location, size=0.2, **transform):
    bpy.ops.mesh.primitive_cube_add(size=size, location=location)
    return scenes.change(bpy.context.object, **transform)


def ball(location, radius=0.1):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=location)
    return bpy.context.object


def prop(obj, **settings):
    scenes.select(obj)
    sakuga.rigid_setup(**settings)
    return obj


def collider(obj):
    scenes.select(obj)
    sakuga.collider_add()
    return obj


def rope(start, end, **settings):
    """From an object, or from a new empty at a point."""
    start, end = (
        scenes.add("Hook", location=each) if isinstance(each, tuple) else each
        for each in (start, end)
    )
    sakuga.rope_add(start=start.name, end=end.name, **settings)
    return bpy.context.object


def bake(frames, **world):
    bpy.context.scene.frame_end = frames
    scenes.change(bpy.context.scene.sakuga.physics, **world)
    sakuga.physics_bake()


def every_frame(read):
    return measure.over(range(1, bpy.context.scene.frame_end + 1), read)


def matrices(*objects):
    """(frames, objects, 4, 4)."""
    return every_frame(lambda: np.array([obj.matrix_world for obj in objects], float))


def path(obj):
    return matrices(obj)[:, 0, :3, 3]


def line(obj):
    """The middle of each of a rope's rings."""
    return measure.vertices(obj).reshape(-1, 8, 3).mean(1)


def reach(points):
    """The length of lines (..., points, 3)."""
    return measure.norm(np.diff(points, axis=-2)).sum(-1)


def printed(capfd):
    """All that operators have reported. Blender writes it through C's own buffer."""
    ctypes.CDLL(None).fflush(None)
    return capfd.readouterr().out
