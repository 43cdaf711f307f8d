"""Has her walk along a curve, break into a run, stop and bow, and writes sequence.blend.

blender --background --python examples/sequence.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

bpy.ops.curve.primitive_bezier_curve_add(radius=5)
path = bpy.context.object

sakuga.mannequin_add()
rig = bpy.context.object

# Cycles repeat for their seconds. With 0, a clip plays once.
for action, seconds in (("Walk", 4), ("Run", 2), ("Idle", 1), ("Bow", 0)):
    sakuga.sequence_add(action=action, seconds=seconds)
rig.sakuga.sequence.fit_path = rig.sakuga.sequence.fit_range = True
sakuga.sequence_bake(path=path.name)

for marker in rig.animation_data.action.pose_markers:
    print(f"{marker.name} starts on frame {marker.frame}")

bpy.ops.wm.save_as_mainfile(filepath=str(Path("sequence.blend").resolve()))
