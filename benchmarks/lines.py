"""A skinned mesh under a moving camera, and real characters in a dance, beside Line Art.

`SAKUGA_DANCERS` narrows the characters.
"""

import os

import bpy
import dances
import numpy as np
import scenes
from common import fresh, play, seconds, skinned_monkeys

FRAMES = 24
DANCE = 300, 449
sakuga = bpy.ops.sakuga


def shot(levels):
    fresh(FRAMES)
    monkeys = skinned_monkeys(levels)
    bone = monkeys.find_armature().pose.bones[0]
    scenes.key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), FRAMES: (1, 0.1, 0.1, 0)})
    pivot = scenes.add("Pivot", location=(1.4, 0, 0))
    scenes.camera((0, -9, 1), size=(1920, 1080)).parent = pivot
    scenes.key(pivot, "rotation_euler", {1: (0, 0, -0.6), FRAMES: (0, 0, 0.6)})
    return scenes.select(monkeys)


def race(rounds, **runners):
    """Milliseconds a frame for each, at its best. They take turns, so a busy spell slows all."""
    times = [[runner() for runner in runners.values()] for _ in range(rounds)]
    frames = bpy.context.scene.frame_end - bpy.context.scene.frame_start + 1
    return dict(zip(runners, 1000 * np.min(times, 0) / frames, strict=True))


def line_art(intersections):
    bpy.ops.object.grease_pencil_add(type="LINEART_SCENE")
    bpy.context.object.modifiers[0].use_intersection = intersections
    taken = seconds(play, 1)
    bpy.data.objects.remove(bpy.context.object)
    return taken


def live():
    scenes.select(bpy.data.objects["Suzanne"])
    sakuga.lines_live()
    taken = seconds(play, 2)
    sakuga.lines_clear()
    return taken


def generated(*more, name="Suzanne"):
    scenes.select(bpy.data.objects[name])
    types = bpy.context.scene.sakuga.lines.types | set(more)
    taken = seconds(lambda: sakuga.lines_generate(animated=True, types=types), 1)
    sakuga.lines_clear()
    return taken


def dancer(name):
    """Her whole figure at 1080p, for five seconds. The time includes reading her materials."""
    fresh(1)
    rig = dances.dancer(name, *DANCE)
    scenes.camera((0, -5, 1.1), (0, 0, 0.8), size=(1920, 1080))
    ms = race(2, peer=lambda: line_art(False), own=lambda: generated(name=rig.name))
    return f"lines_generate, {name}", f"{ms['own']:.0f} ms a frame", f"Line Art {ms['peer']:.0f}"


def run():
    for levels, rounds in ((2, 4), (3, 3), (4, 2)):
        size = f"{len(shot(levels).data.loop_triangles) / 1000:.0f}k triangles"
        ms = race(
            rounds,
            plain=lambda: line_art(False),
            live=live,
            generated=generated,
            default=lambda: line_art(True),
            crossed=lambda: generated("INTERSECTION"),
        )
        peers = (f"{ms[each]:.0f} ({ms[each] / ms['live']:.1f}×)" for each in ("plain", "default"))
        peer = "Line Art {}, with intersections {}".format(*peers)
        yield f"lines_live, {size}", f"{ms['live']:.0f} ms a frame", peer
        for label, own, other in (
            ("", "generated", "plain"),
            (", intersections", "crossed", "default"),
        ):
            job = f"lines_generate, {size}{label}"
            yield job, f"{ms[own]:.0f} ms a frame", f"Line Art {ms[other]:.0f}"
    yield from map(dancer, os.environ.get("SAKUGA_DANCERS", ",".join(dances.CHARACTERS)).split(","))
