"""A square sheet pinned along one edge, beside the Cloth modifier."""

import bpy
from common import fresh, play, seconds

FRAMES = 48


def sheet(side):
    fresh(FRAMES)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side - 1, y_subdivisions=side - 1, size=1)
    obj = bpy.context.object
    obj.vertex_groups.new(name="Pin").add(range(side), 1, "ADD")
    return obj


def run():
    for side in (32, 64):
        sheet(side).modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
        peer = 1000 * seconds(play, 1) / FRAMES
        sheet(side).sakuga.world.pre_roll = 0
        bpy.ops.sakuga.cloth_setup()
        own = 1000 * seconds(bpy.ops.sakuga.cloth_bake) / FRAMES
        yield f"cloth_bake, {side}×{side}", f"{own:.0f} ms a frame", f"Cloth modifier {peer:.0f}"
