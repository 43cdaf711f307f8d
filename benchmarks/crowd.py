"""A flock in the air at 0.25 agents a cubic metre, beside Blender's boid particles."""

import bpy
import scenes
from common import fresh, play, seconds

FRAMES = 48


def particles(count, side):
    fresh(FRAMES)
    bpy.ops.mesh.primitive_cube_add(size=side)
    settings = bpy.context.object.modifiers.new("Boids", "PARTICLE_SYSTEM").particle_system.settings
    scenes.change(
        settings,
        count=count,
        frame_end=1,
        lifetime=FRAMES,
        emit_from="VOLUME",
        distribution="RAND",
        physics_type="BOIDS",
    )


def run():
    for count in (1000, 10_000):
        side = (count / 0.25) ** (1 / 3)
        particles(count, side)
        peer = 1000 * seconds(play, 1) / FRAMES
        fresh(FRAMES)
        bpy.ops.mesh.primitive_cube_add(size=0.5)
        bpy.ops.sakuga.crowd_add(count=count, mode="AIR", size=(side,) * 3)
        own = 1000 * seconds(bpy.ops.sakuga.crowd_bake) / FRAMES
        yield f"crowd_bake, {count:,} agents", f"{own:.1f} ms a frame", f"boid particles {peer:.1f}"
