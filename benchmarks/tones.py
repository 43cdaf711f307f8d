"""Cutting tones into a skinned mesh, and tracing a frame's fills."""

import bpy
import scenes
from common import fresh, seconds, skinned_monkeys
from sakuga.bridge.animation.temp_scene import TempScene
from sakuga.bridge.data import objects
from sakuga.bridge.scene import camera
from sakuga.jobs.lines import svg_fills


def cut_after(prepare, rounds=9):
    """Milliseconds for the whole operator, at its best. Preparing removes the last copy."""
    times = []
    for _ in range(rounds):
        prepare()
        times.append(seconds(lambda: bpy.ops.sakuga.cel_bake(tones=3), 1))
    return 1000 * min(times)


def trace(parts):
    scene = bpy.context.scene
    with TempScene(scene) as temp_scene:
        paint, lens = svg_fills.painter(scene, temp_scene, parts), temp_scene.add_copy(scene.camera)
        temp_scene.go_to(1)
        paint(camera.view(scene, temp_scene.evaluated(lens), temp_scene.depsgraph))


def run():
    for levels, target in ((2, ""), (3, "60 ms"), (4, "")):
        fresh(1)
        monkey = skinned_monkeys(levels)
        shadowed, toned, bare = (
            cut_after(lambda: bpy.ops.sakuga.cel_add(tones=3), 2),
            cut_after(lambda: bpy.ops.sakuga.cel_add(tones=3, plain=True)),
            cut_after(bpy.ops.sakuga.cel_clear),
        )
        name = f"cel_bake, {len(monkey.data.loop_triangles) / 1000:.0f}k triangles, 3 tones"
        text = f"{toned:.0f} ms; {shadowed:.0f} with cast shadows; {bare:.0f} without cel_add"
        yield name, text, target
    fresh(1)
    bpy.ops.sakuga.mannequin_add()
    bpy.ops.sakuga.cel_add()
    parts = objects.meshes_of(bpy.context.object, bpy.context.scene)
    for shot, height, distance in (("full figure", 0.8, 4.5), ("close-up", 1.45, 1)):
        scenes.camera((0, -distance, height), (0, 0, height), (1920, 1080))
        yield f"Fills at 1080p, mannequin, {shot}", f"{seconds(lambda: trace(parts)):.2f} s", ""
