"""Knocks the mannequin over with a ball on a rope, throws a crate, and writes physics.blend.

blender --background --python examples/physics.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga
bpy.context.scene.frame_end = 48

sakuga.mannequin_add()
sakuga.ragdoll_setup(release=14)  # The last frame of her own animation.

bpy.ops.mesh.primitive_uv_sphere_add(radius=0.15, location=(0, -1.5, 2.6))
sakuga.rigid_setup(mass=40)
bpy.context.scene.cursor.location = (0, 0, 2.6)
sakuga.rope_add()  # Hangs the ball from the 3D cursor.

bpy.ops.mesh.primitive_cube_add(size=0.2, location=(1, 0, 1))
sakuga.rigid_setup(velocity=(1, 0, 2), spin=(5, 9, 0))

sakuga.physics_bake()
bpy.ops.wm.save_as_mainfile(filepath=str(Path("physics.blend").resolve()))
