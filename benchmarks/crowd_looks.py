"""How agents stand a close-up: feet on slopes and stairs, legs in skirts, ink, and their cost."""

import os

import bpy
import crowd as crowds
import dances
import grounding
import numpy as np
import scenes
from common import fresh, seconds

sakuga = bpy.ops.sakuga
CLIPS = {"Idle": "Idle_Loop", "Run": "Jog_Fwd_Loop", "Walk": "Walk_Loop"}
WAYS = {"up": (0, 1), "down": (0, -1), "across": (1, 0)}
SPEEDS = {"walking": None, "running": 3.5, "standing": 0}
FRAMES = range(8, 40, 2)


def character(name):
    """With sway, and with a walk, a run and an idle. She is parked away from the crowd."""
    fresh(40)
    if name == "Mannequin":
        rig = scenes.mannequin()
    else:
        rig, before = dances.dancer(name, 1, 40), set(bpy.data.objects)
        sakuga.character_import(filepath=scenes.asset("ual/AnimationLibrary_Godot_Standard.gltf"))
        source, others = bpy.context.object, set(bpy.data.objects) - before
        for own, theirs in CLIPS.items():
            scenes.select(rig)
            sakuga.retarget(source=source.name, action=theirs)
            scenes.change(rig.animation_data.action, name=own, use_fake_user=True)
        bpy.data.batch_remove([*others, *(bpy.data.actions[each] for each in CLIPS.values())])
    scenes.select(rig)
    sakuga.sway_setup()
    (rig.parent or rig).location.x = 100
    scenes.change(bpy.context.scene, frame_start=1, frame_end=40)
    return rig


def cases(rig, ground):
    """Yields a baked crowd for each way and speed, which are then changed on the one crowd."""
    terrain, height = ground()
    crowd = grounding.walkers(rig, terrain, WAYS["up"], count=6, frames=2)
    settings, walk = crowd.sakuga.crowd, crowd.sakuga.crowd.speed
    for way in WAYS.values():
        for speed in SPEEDS.values():
            settings.goal.location.xy = np.multiply(way, 0.9 * grounding.SIDE)
            settings.speed = walk if speed is None else speed
            sakuga.crowd_bake()
            yield crowd, height
    bpy.data.batch_remove([crowd, terrain])


def feet(name):
    rig = character(name)
    for label, ground in (("a 20° slope", grounding.slope), ("stairs", grounding.stairs)):
        shares, crossings = [], []
        for crowd, height in cases(rig, ground):
            if name == "Mannequin":
                crossings.append(grounding.legs_through_skirt(rig, crowd, FRAMES[::2]).mean())
            near = grounding.errors(crowd, height, FRAMES)
            grounding.without_close_ups(crowd)
            shares.append(
                [(each > 0.03).mean() for each in (*near, *grounding.errors(crowd, height, FRAMES))]
            )
        mean, worst = np.mean(shares, 0), np.max(shares, 0)
        for number, kind in enumerate(("close-ups", "shared poses")):
            by_foot, whole = (
                f"{mean[each]:.0%} ({worst[each]:.0%})" for each in (2 * number, 2 * number + 1)
            )
            yield f"{name} on {label}, {kind}: off by feet; whole", f"{by_foot}; {whole}", "10%"
        if crossings:
            yield f"{name} on {label}: a leg through the skirt", f"{np.mean(crossings):.1%}", "0"


def cost():
    """Mannequins with sway, tones and a hull, seen from among them."""
    rig = crowds.army()
    crowd = bpy.context.object
    scenes.camera((0, -5, 2), (0, 5, 1), (1920, 1080))
    scenes.select(rig)
    sakuga.sway_setup()
    sakuga.cel_add()
    sakuga.lines_hull()
    scenes.select(crowd)
    yield "Scatter, which simulates three clips", f"{seconds(sakuga.crowd_scatter, 1):.1f} s", ""
    yield "Scatter again", f"{seconds(sakuga.crowd_scatter, 1):.1f} s", ""
    yield "Bake of 10,000 on hills, 250 frames", f"{seconds(sakuga.crowd_bake, 1):.1f} s", ""
    yield "File", f"{crowds.megabytes():.0f} MB", ""
    for obj in (rig, *rig.children_recursive):  # The character itself is not the crowd's cost.
        obj.animation_data_clear()
    yield "Playback of 10,000", crowds.playback(), "5 ms"
    crowd.sakuga.crowd.count = 200
    sakuga.crowd_scatter()
    sakuga.crowd_bake(frame_end=48)
    bpy.context.scene.frame_end = 48
    yield "Playback of 200, the nearest in close-up", crowds.playback(), ""


def cost_on_stairs():
    fresh(96)
    grounding.walkers(grounding.block_figure(), grounding.stairs()[0], WAYS["up"], 500, frames=2)
    yield "Bake of 500 on stairs", f"{crowds.baking():.1f} ms a frame", ""


def run():
    real = ("Miku v2", "Unity-chan", "Godette") if os.environ.get("SAKUGA_ASSETS") else ()
    for name in ("Mannequin", *real):
        yield from feet(name)
    yield from cost()
    yield from cost_on_stairs()
