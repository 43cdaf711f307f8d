"""Gives a bare armature a skinned body, stands the mannequin beside it, and writes bodies.blend.

blender --background --python examples/bodies.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

# Any armature will do, such as an imported BVH. Here it is a mannequin's, without her meshes.
sakuga.mannequin_add(height=1.8)
bare = bpy.context.object
bare.name, bare.location.x = "Bare", 1
bpy.data.batch_remove(bare.children)
for bone in bare.data.bones:
    if bone.name.startswith(("hair", "skirt")):
        bone.use_deform = False  # Only deforming bones get flesh.
sakuga.body_from_bones()

sakuga.mannequin_add(height=1.6)

bpy.ops.wm.save_as_mainfile(filepath=str(Path("bodies.blend").resolve()))
