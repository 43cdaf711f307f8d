"""What format_1.blend holds."""

from pathlib import Path

import bpy
import numpy as np
import scenes
from sturdiness import studio

PATH = Path(__file__).with_suffix(".blend")
SETTINGS = {
    'objects["Hero"].sakuga.sway.groups[0].gravity': 0.25,
    'objects["Hero"].sakuga.sway.groups[0].collides': "LOWER",
    'objects["Hero"].sakuga.world.pre_roll': 0.125,
    'objects["Hero"].sakuga.ik.goals[0].solver': "FABRIK",
    'objects["Hero"].sakuga.ik.goals[0].bone': "hand.L",
    'objects["Hero"].sakuga.retarget.travel': "IN_PLACE",
    'objects["Hero Crowd"].sakuga.crowd.speed': 1.5,
    'objects["Cube"].sakuga.physics.bounce': 0.75,
    'objects["Flag"].sakuga.cloth.bending': 0.5,
    'scenes["Scene"].sakuga.lines.width': 3,
    'scenes["Scene"].sakuga.cel.tones': 3,
}
BAKES = (
    ("Hero", "retarget", {}),
    ("Hero", "ik_bake", {}),
    ("Cube", "physics_bake", {}),
    ("Hero", "sway_bake", {}),
    ("Hero", "cel_add", {}),
    ("Flag", "cloth_bake", {}),
    ("Flag", "lines_live", {}),
    ("Hero Crowd", "crowd_bake", {}),
    ("Hero", "lines_generate", {"animated": True}),
)


def bake(name, operator, given):
    scenes.select(bpy.data.objects[name])
    assert getattr(bpy.ops.sakuga, operator)(**given) == {"FINISHED"}


def played():
    hair = next(obj.name for obj in bpy.data.objects["Hero"].children if "Hair" in obj.name)
    names = (hair, "Flag", "Cube", "Rope", "Hero Crowd", "Hero Lines")
    return np.concatenate([studio.played(name)[::7] for name in names])
