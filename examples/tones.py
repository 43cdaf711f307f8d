"""Paints a character in three flat tones, and renders tones.png.

blender --background --python examples/tones.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga, scene = bpy.ops.sakuga, bpy.context.scene

bpy.ops.object.camera_add(location=(0.4, -1, 1.3), rotation=(1.57, 0, 0.38))
scene.camera = bpy.context.object
bpy.ops.object.light_add(type="SUN", rotation=(1, 0, -0.6))

sakuga.mannequin_add()
sakuga.cel_add(tones=3, light="Sun")

# Flat paint needs samples only to smooth its edges.
scene.render.engine = "CYCLES"
scene.cycles.samples, scene.cycles.use_denoising = 4, False
scene.render.resolution_x, scene.render.resolution_y = 360, 480
scene.render.film_transparent = True
scene.render.filepath = str(Path("tones.png").resolve())
bpy.ops.render.render(write_still=True)
