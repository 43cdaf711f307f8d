"""Plants the feet of a walker who skates, and writes feet.blend.

blender --background --python examples/feet.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

sakuga.mannequin_add()
rig = bpy.context.object
rig.animation_data.action = bpy.data.actions["Walk"]

# The walk is made for 1 m/s. At 0.8 m/s her feet slide.
bpy.context.preferences.edit.keyframe_new_interpolation_type = "LINEAR"
for frame, y in ((1, 0), (49, -1.6)):
    rig.location.y = y
    rig.keyframe_insert("location", frame=frame)

sakuga.foot_lock(frame_start=1, frame_end=49)
for contact in rig.sakuga.feet.contacts:
    print(f"{contact.point} is down from frame {contact.start} to {contact.end}")

bpy.ops.wm.save_as_mainfile(filepath=str(Path("feet.blend").resolve()))
