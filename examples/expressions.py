"""Has her watch a passing ball, blink and then smile, and writes expressions.blend.

blender --background --python examples/expressions.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga
bpy.context.scene.frame_end = 192

bpy.ops.mesh.primitive_uv_sphere_add(radius=0.05)
ball = bpy.context.object
for frame, location in ((1, (1.2, -1.5, 1.8)), (160, (-1.2, -1.5, 1.1))):
    ball.location = location
    ball.keyframe_insert("location", frame=frame)

sakuga.mannequin_add()
sakuga.look_at_bake(target=ball.name)

# Her smile closes her eyes. It is keyed first, so that no blink falls on it.
smile = bpy.data.objects["Mannequin Face"].data.shape_keys.key_blocks["happy"]
for frame, value in ((160, 0), (164, 1)):
    smile.value = value
    smile.keyframe_insert("value", frame=frame)
sakuga.blink_bake(seed=1)

bpy.ops.wm.save_as_mainfile(filepath=str(Path("expressions.blend").resolve()))
