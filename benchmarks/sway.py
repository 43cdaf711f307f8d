"""A skirt of 16 chains and hair of 32, six bones each, on a runner with six capsules."""

from math import cos, pi, sin

import bpy
import numpy as np
import rigs
import scenes
from common import fresh, play, seconds, skin
from mathutils import Quaternion
from sakuga.jobs.update import auto_update

FRAMES = 250
CAPSULES = ("L_Leg0", "R_Leg0", "L_Leg1", "R_Leg1", "Chest", "Head")


def runner(times=1, frames=FRAMES):
    fresh(frames)
    rows = rigs.body() + rigs.skirt(chains=16 * times, bones=6)
    for number, angle in enumerate(np.linspace(-1.2, 1.2, 32 * times)):
        joints = [
            (
                (0.11 + 0.01 * n) * sin(angle),
                (0.1 + 0.01 * n) * cos(angle) + 0.02 * n**0.5,
                1.5 - 0.08 * n,
            )
            for n in range(7)
        ]
        rows += scenes.chain(f"Hair{number}_", joints, "Head")
    rig = scenes.rig(rows)
    phases = {frame: 2 * pi * frame / 16 for frame in range(1, frames + 1, 2)}
    for name, sign in (("L_Leg0", 1), ("R_Leg0", -1)):
        scenes.key(
            rig.pose.bones[name],
            "rotation_quaternion",
            {f: Quaternion((1, 0, 0), 0.8 * sign * sin(p)) for f, p in phases.items()},
        )
    scenes.key(rig, "location", {f: (0, -3 * f / 24, 0.03 * cos(2 * p)) for f, p in phases.items()})
    bpy.ops.sakuga.sway_setup()
    for collider in rig.sakuga.colliders:
        collider.enabled = collider.bone in CAPSULES and not any(
            each.enabled and each.bone == collider.bone and each != collider
            for each in rig.sakuga.colliders
        )
    skin(rig, 40_000)
    assert len(rigs.swaying(rig)) == 288 * times
    assert sum(collider.enabled for collider in rig.sakuga.colliders) == 6
    return scenes.select(rig)


def preview(rig):
    """From a changed slider to a result at the playhead, with the timer's own pauses."""
    bpy.ops.sakuga.sway_bake()
    bpy.context.scene.frame_set(FRAMES // 2)
    rig.sakuga.sway.auto_update = True

    def change():
        old = rig.sakuga.sway.layer.session_uid
        rig.sakuga.sway.groups[0].drag += 0.1
        while rig.sakuga.sway.layer.session_uid == old:
            auto_update._tick()

    return auto_update.PAUSE + seconds(change)


def run():
    rig = runner()
    bare = seconds(play)
    bake = seconds(bpy.ops.sakuga.sway_bake, 5)
    yield "sway_bake, 288 bones", f"{1000 * bake / FRAMES:.1f} ms a frame", "at most 8"
    yield "Playback added", f"{1000 * (seconds(play) - bare) / FRAMES:.1f} ms a frame", "at most 3"
    yield "Slider to preview", f"{preview(rig):.2f} s", "at most 0.5"
    runner(10)
    yield (
        "sway_bake, 2,880 bones",
        f"{seconds(bpy.ops.sakuga.sway_bake, 1) / bake:.1f} times the time",
        "at most 10",
    )
