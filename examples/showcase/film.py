"""The camera, and rendering."""

import bpy

from . import stage

# Frame: where the camera is, and what it looks at.
MOVES = {
    1: ((-2.9, -2.7, 0.6), (-4.1, 0, 0.98)),
    29: ((-0.9, -3.4, 0.6), (-0.45, 0, 1.3)),
    46: ((-0.9, -3.5, 0.75), (0.25, 0, 1.08)),
    72: ((-1.1, -1.75, 1.1), (-0.55, 0, 1.24)),
    92: ((-1.12, -1.6, 1.13), (-0.62, 0, 1.27)),
}


def add_camera():
    scene = bpy.context.scene
    scene.camera, aim = stage.add("Camera", bpy.data.cameras.new("Camera")), stage.add("Aim")
    scene.camera.data.lens, scene.camera.data.clip_end = 32, 1000
    scene.camera.constraints.new("TRACK_TO").target = aim
    stage.key(scene.camera, "location", {frame: at for frame, (at, _) in MOVES.items()})
    stage.key(aim, "location", {frame: at for frame, (_, at) in MOVES.items()})

    # Flat paint needs no bounced light, and samples only to smooth its edges.
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.resolution_x, scene.render.resolution_y = 1280, 720
    scene.render.dither_intensity, scene.cycles.filter_width = 0, 1.2
    scene.cycles.max_bounces, scene.cycles.samples, scene.cycles.use_denoising = 0, 12, False


def render(still, video):
    pass
