"""Inks a jump for the camera, and writes it as lines.svg and lines.blend.

blender --background --python examples/lines.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga, scene = bpy.ops.sakuga, bpy.context.scene

bpy.ops.object.camera_add(location=(1.5, -3, 1.1), rotation=(1.57, 0, 0.46))
scene.camera = bpy.context.object
scene.render.resolution_x, scene.render.resolution_y = 600, 800

sakuga.mannequin_add()
bpy.context.object.animation_data.action = bpy.data.actions["Jump"]
scene.frame_set(18)

# Strokes of this frame, as a mesh. lines_live would follow the camera and the pose by itself.
sakuga.lines_generate()
sakuga.export_svg(filepath=str(Path("lines.svg").resolve()), fills=True)

bpy.ops.wm.save_as_mainfile(filepath=str(Path("lines.blend").resolve()))
