"""What the benchmarks share."""

import time

import bpy
import numpy as np
import scenes


def fresh(frames):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = frames


def seconds(work, repeats=3):
    """The best of some runs, since another process can only ever slow one down."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def play():
    scene = bpy.context.scene
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)


def skin(rig, vertices):
    """A dense mesh that the rig deforms, with four weights a vertex as a character's has."""
    side = round(vertices**0.5)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side, y_subdivisions=side, size=0.01)
    mesh, bones = bpy.context.object, rig.data.bones[:32]
    homes = np.arange(len(mesh.data.vertices)) * len(bones) // len(mesh.data.vertices)
    for number, bone in enumerate(bones):
        near = np.flatnonzero((homes - number) % len(bones) < 4).tolist()
        mesh.vertex_groups.new(name=bone.name).add(near, 0.25, "ADD")
    mesh.modifiers.new("Armature", "ARMATURE").object = rig
    return mesh


def skinned_monkeys(levels):
    """Two in one mesh: 126k triangles at level 3."""
    rig = scenes.rig(scenes.chain("bone", [(0, 0, -1), (0, 0, 1)]))
    bpy.ops.mesh.primitive_monkey_add()
    monkey = bpy.context.object
    bpy.ops.object.duplicate()
    bpy.context.object.location.x = 2.8
    scenes.select(monkey, bpy.context.object)
    bpy.ops.object.join()
    monkey.modifiers.new("Smooth", "SUBSURF").levels = levels
    bpy.ops.object.modifier_apply(modifier="Smooth")
    bpy.ops.object.shade_smooth()
    monkey.vertex_groups.new(name="bone0").add(range(len(monkey.data.vertices)), 1, "ADD")
    monkey.modifiers.new("Armature", "ARMATURE").object = rig
    return monkey
