"""Swings a runner's hair and skirt in the wind, as a loop, and writes sway.blend.

blender --background --python examples/sway.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

sakuga.mannequin_add()
rig = bpy.context.object
rig.animation_data.action = bpy.data.actions["Run"]
bpy.context.scene.frame_end = 32  # Two cycles of the run.

sakuga.sway_setup()  # Finds the chains, and fits colliders to the body.
rig.sakuga.sway.groups["Skirt"].stiffness = (0.5, 0.3)  # At root and tip.
rig.sakuga.world.wind = (0, 3, 0)
rig.sakuga.world.loop = True
sakuga.sway_bake()

bpy.ops.wm.save_as_mainfile(filepath=str(Path("sway.blend").resolve()))
