"""Keeps a walker's hand on a rail, and writes ik.blend.

blender --background --python examples/ik.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

for name, location in (("Rail", (0.3, -0.25, 1.05)), ("Elbow", (0.5, 0.6, 0.9))):
    bpy.ops.object.empty_add(location=location, radius=0.05)
    bpy.context.object.name = name

sakuga.mannequin_add()
bpy.context.object.animation_data.action = bpy.data.actions["Walk"]

# The result is a new action, and the walk stays as it was.
sakuga.ik_bake(bone="hand.L", target="Rail", pole="Elbow", solver="TWO_BONE", frame_end=48)

bpy.ops.wm.save_as_mainfile(filepath=str(Path("ik.blend").resolve()))
