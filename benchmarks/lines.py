"""A skinned mesh under a moving camera, beside Line Art."""

import bpy
import scenes
from common import fresh, play, seconds, skinned_monkeys

FRAMES = 24
sakuga = bpy.ops.sakuga


def shot(levels):
    fresh(FRAMES)
    monkeys = skinned_monkeys(levels)
    bone = monkeys.find_armature().pose.bones[0]
    scenes.key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), FRAMES: (1, 0.1, 0.1, 0)})
    pivot = scenes.add("Pivot", location=(1.4, 0, 0))
    scenes.camera((0, -9, 1), size=(1920, 1080)).parent = pivot
    scenes.key(pivot, "rotation_euler", {1: (0, 0, -0.6), FRAMES: (0, 0, 0.6)})
    return scenes.select(monkeys)


def per_frame(work, repeats=3):
    return 1000 * seconds(work, repeats) / FRAMES


def line_art():
    """Milliseconds a frame without and with intersections, which are its default."""
    bpy.ops.object.grease_pencil_add(type="LINEART_SCENE")
    times = []
    for intersections in (False, True):
        bpy.context.object.modifiers[0].use_intersection = intersections
        times.append(per_frame(play, 2))
    bpy.data.objects.remove(bpy.context.object)
    return times


def run():
    for levels in (2, 3, 4):
        monkeys = shot(levels)
        size = f"{len(monkeys.data.loop_triangles) / 1000:.0f}k triangles"
        plain, default = line_art()
        scenes.select(monkeys)
        sakuga.lines_live()
        own = per_frame(play)
        peers = f"Line Art {plain:.0f} ({plain / own:.1f}×), by default {default:.0f} ({default / own:.1f}×)"
        yield f"lines_live, {size}", f"{own:.1f} ms a frame", peers

        types = monkeys.users_scene[0].sakuga.lines.types
        for label, more, peer in (
            ("", set(), plain),
            (", intersections", {"INTERSECTION"}, default),
        ):
            own = per_frame(
                lambda chosen=types | more: sakuga.lines_generate(animated=True, types=chosen), 2
            )
            yield f"lines_generate, {size}{label}", f"{own:.0f} ms a frame", f"Line Art {peer:.0f}"
