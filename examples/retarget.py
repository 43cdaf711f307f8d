"""Puts one character's walk on a smaller one, with a wave over it, and writes retarget.blend.

blender --background --python examples/retarget.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

sakuga.mannequin_add()
bpy.context.object.name = "Actor"

sakuga.mannequin_add(height=1.1)
hero = bpy.context.object
hero.name, hero.location.x = "Hero", 1

# Both act on the active armature. For files, there is retarget_files(filepath="walk.bvh").
sakuga.retarget(source="Actor", action="Walk", foot_lock=True)
sakuga.retarget(source="Actor", action="Wave", mask="UPPER")

bpy.ops.wm.save_as_mainfile(filepath=str(Path("retarget.blend").resolve()))
