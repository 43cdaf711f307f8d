"""Makes cloth of a runner's skirt and of a flag in the wind, and writes cloth.blend.

blender --background --python examples/cloth.py
"""

from math import pi
from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga
bpy.context.scene.frame_end = 32

sakuga.mannequin_add()
bpy.context.object.animation_data.action = bpy.data.actions["Run"]
bpy.context.view_layer.objects.active = bpy.data.objects["Mannequin Skirt"]
sakuga.cloth_setup()  # Pins it at the waist, and fits colliders to the body.
sakuga.cloth_bake()

bpy.ops.mesh.primitive_grid_add(
    x_subdivisions=24, y_subdivisions=24, size=1, location=(1, 1, 1.5), rotation=(pi / 2, 0, 0)
)
flag = bpy.context.object
flag.name = "Flag"
hoist = [vertex.index for vertex in flag.data.vertices if vertex.co.x < -0.49]
flag.vertex_groups.new(name="Hoist").add(hoist, 1, "REPLACE")
sakuga.cloth_setup(pin_group="Hoist", preset="FLAG")
flag.sakuga.world.wind = (6, 0, 0)
sakuga.cloth_bake()

bpy.ops.wm.save_as_mainfile(filepath=str(Path("cloth.blend").resolve()))
