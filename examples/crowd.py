"""Sends fifty walkers to a goal, and writes crowd.blend.

blender --background --python examples/crowd.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga
bpy.context.scene.frame_end = 96

bpy.ops.object.empty_add(location=(0, -30, 0))
bpy.context.object.name = "Gate"
sakuga.mannequin_add()

# Her Idle, Walk and Run are found by name. The new crowd becomes the active object.
sakuga.crowd_add(character="Mannequin", count=50, location=(0, 8, 0), size=(10, 10, 0), goal="Gate")
bpy.context.object.sakuga.crowd.colour_variety = 0.5
sakuga.crowd_bake()

bpy.ops.wm.save_as_mainfile(filepath=str(Path("crowd.blend").resolve()))
