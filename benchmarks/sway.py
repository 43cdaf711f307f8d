"""Sway on real characters in a dance beside their rigid bodies, and on a runner with 288 bones."""

import time
from math import cos, pi, sin
from unittest import mock

import bpy
import dances
import numpy as np
import rigs
import scenes
from common import fresh, play, seconds, skin
from mathutils import Quaternion
from sakuga.jobs.core import recent_results
from sakuga.jobs.update import auto_update
from sakuga.solvers import threads

DANCE, EDITED = 900, 600
"""The frames of the dance, and the one near which keys are edited."""
TARGETS = {"Miku v2": 3, "Appearance Miku": 6}
FRAMES = 250
CAPSULES = ("L_Leg0", "R_Leg0", "L_Leg1", "R_Leg1", "Chest", "Head")


def runner(times=1, frames=FRAMES, speeding=0):
    """A skirt of 16 chains and hair of 32, six bones each. With `speeding`, nothing repeats."""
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
    phases = {
        frame: 2 * pi * frame / 16 * (1 + speeding * frame) for frame in range(1, frames + 1, 2)
    }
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


def bake():
    """With nothing kept from an earlier one."""
    recent_results.steps.clear()
    bpy.ops.sakuga.sway_bake()


def edit_key(rig, frame):
    """Lean the upper body a little more, on its key that is nearest to the frame."""
    path = rig.pose.bones["上半身"].path_from_id("rotation_quaternion")
    curve = [each for each in scenes.curves(rig.animation_data.action) if each.data_path == path][1]
    min(curve.keyframe_points, key=lambda key: abs(key.co.x - frame)).co_ui.y += 0.02
    curve.update()


def layer_keys(rig):
    curves = scenes.curves(rig.sakuga.sway.layer.animation_data.action)
    return [[key.co.y for key in each.keyframe_points] for each in curves]


def auto_updated(rig, change):
    """The seconds from a change to its preview, with the timer's pause, and the longest tick."""
    rig.sakuga.sway.auto_update = True
    auto_update.catch_up()
    old, began, shown, ticks = rig.sakuga.sway.layer.session_uid, time.perf_counter(), None, []
    change()
    while not ticks or auto_update._state.has_work:
        ticks.append(seconds(auto_update._tick, 1))
        if rig.sakuga.sway.layer.session_uid != old:
            shown = shown or time.perf_counter()
    rig.sakuga.sway.auto_update = False
    return auto_update.PAUSE + shown - began, max(ticks)


def rigid_bodies(rig):
    """The seconds to bake the physics that the model came with, once MMD Tools has built it."""
    bpy.ops.sakuga.sway_clear()
    dances.use_own_physics(rig)
    world = bpy.context.scene.rigidbody_world

    def bake_afresh():
        bpy.ops.ptcache.free_bake()
        world.time_scale = 1  # Setting anything empties the cache, which Free Bake does not.
        bpy.ops.ptcache.bake(bake=True)

    with bpy.context.temp_override(point_cache=world.point_cache):
        return seconds(bake_afresh, 2)


def dance(name, target):
    fresh(1)
    rig = dances.dancer(name, 1, DANCE)
    bpy.ops.sakuga.sway_setup()
    with mock.patch.object(threads, "MAX_THREADS", 1):
        in_one_thread = seconds(bake, 2)
    whole, updates = seconds(bake), []
    for frame in (EDITED - 30, EDITED, EDITED + 30):
        edit_key(rig, frame)
        updates.append(seconds(bpy.ops.sakuga.sway_bake, 1))
    updated = layer_keys(rig)
    bake()
    assert updated == layer_keys(rig)

    bpy.context.scene.frame_set(EDITED)
    group = rig.sakuga.sway.groups[0]
    changes = {
        "key": lambda: edit_key(rig, EDITED),
        "slider": lambda: setattr(group, "drag", group.drag + 0.1),
    }
    previews = {
        kind: np.min([auto_updated(rig, change) for _ in range(2)], 0)
        for kind, change in changes.items()
    }
    peer = rigid_bodies(rig)
    yield (
        f"{name}: sway_bake, {DANCE} frames",
        f"{1000 * whole / DANCE:.1f} ms a frame, {peer / whole:.1f} times as fast",
        f"Rigid bodies: {1000 * peer / DANCE:.1f} ms a frame. At least {target} times",
    )
    yield (
        f"{name}: the same in one thread, and not {threads.thread_count()}",
        f"{1000 * in_one_thread / DANCE:.1f} ms a frame",
        "",
    )
    yield (
        f"{name}: the exact result after a key is edited, mean of three",
        f"{np.mean(updates):.2f} s, {np.mean(updates) / whole:.2f} of a bake",
        f"Rigid bodies: {peer:.1f} s. Under half a bake",
    )
    for kind, (delay, stall) in previews.items():
        yield (
            f"{name}: {kind} to preview, and the longest stall up to the exact result",
            f"{delay:.2f} s, {1000 * stall:.0f} ms",
            f"Rigid bodies to there: {peer * EDITED / DANCE:.1f} s. At most 0.25 s, 50 ms",
        )


def run():
    runner(speeding=0.0005)
    yield "sway_bake, 288 bones", f"{1000 * seconds(bake, 5) / FRAMES:.1f} ms a frame", "at most 4"
    runner()
    bare, cycle = seconds(play), seconds(bake, 5)
    yield "The same in a cycle", f"{1000 * cycle / FRAMES:.1f} ms a frame", "at most 4"
    yield "Playback added", f"{1000 * (seconds(play) - bare) / FRAMES:.1f} ms a frame", "at most 3"
    runner(10)
    yield "sway_bake, 2,880 bones", f"{seconds(bake, 1) / cycle:.1f} times the time", "at most 10"
    for name, target in TARGETS.items():
        yield from dance(name, target)
