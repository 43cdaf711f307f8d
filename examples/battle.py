"""Has two armies charge and fight until the stronger one wins, and writes battle.blend.

blender --background --python examples/battle.py
"""

from math import radians
from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga, scene = bpy.ops.sakuga, bpy.context.scene
scene.frame_end = 720


def army(name, colour, x, seed):
    """Sixty of a hidden mannequin, whose skirt and collar have the army's colour."""
    sakuga.mannequin_add()
    soldier = bpy.context.object
    for part in soldier.children:
        part.hide_render = part.hide_viewport = True
        for paint in (each for each in part.data.materials if "Teal" in each.name):
            shader = next(each for each in paint.node_tree.nodes if each.type == "BSDF_PRINCIPLED")
            paint.diffuse_color = shader.inputs["Base Color"].default_value = colour
    box = {"location": (x, 0, 0), "size": (6, 18, 0)}
    sakuga.crowd_add(character=soldier.name, count=60, seed=seed, **box)
    bpy.context.object.name = name
    return bpy.context.object


red = army("Red", (0.6, 0.02, 0.02, 1), x=-10, seed=1)
army("Blue", (0.02, 0.1, 0.7, 1), x=10, seed=2)

# The preset finds her Run, Guard, attacks, Hit, Fall and Cheer by name.
red.select_set(True)
sakuga.crowd_preset(preset="BATTLE")
red.sakuga.crowd.strength = 1.4
sakuga.crowd_bake()

scene.world = bpy.data.worlds.new("Sky")
scene.world.use_nodes = True
sky = next(each for each in scene.world.node_tree.nodes if each.type == "BACKGROUND")
sky.inputs["Color"].default_value = (0.3, 0.36, 0.48, 1)
bpy.ops.mesh.primitive_plane_add(size=400)
bpy.ops.object.light_add(type="SUN", rotation=(radians(40), 0, radians(-30)))
bpy.context.object.data.energy = 2
for name, location, tilt in (("Above", (0, -24, 22), 46), ("Inside", (0, -10, 2.6), 76)):
    bpy.ops.object.camera_add(location=location, rotation=(radians(tilt), 0, 0))
    scene.camera = bpy.context.object
    scene.camera.name, scene.camera.data.lens = name, 35

bpy.ops.wm.save_as_mainfile(filepath=str(Path("battle.blend").resolve()))
