"""The running mannequin, beside Line Art with the same types of line."""

import bpy
import scenes
from common import fresh, play, seconds

FRAMES = 24


def run():
    fresh(FRAMES)
    bpy.ops.sakuga.mannequin_add()
    scenes.play(bpy.context.object, "Run")
    scenes.camera((-3, -3, 1), (0, 0, 0.8), (1920, 1080))
    own = 1000 * seconds(lambda: bpy.ops.sakuga.lines_generate(animated=True)) / FRAMES
    bpy.ops.sakuga.lines_clear()
    bpy.ops.object.grease_pencil_add(type="LINEART_SCENE")
    bpy.context.object.modifiers[0].use_intersection = False
    peer = 1000 * seconds(play) / FRAMES
    yield "lines_generate, mannequin", f"{own:.0f} ms a frame", f"Line Art {peer:.0f}"
