"""Rigs for the sway tests."""

from math import cos, pi, radians, sin

import bpy
import numpy as np
import scenes
from mathutils import Quaternion


def body():
    """Rows for a bare figure 1.6 tall that faces -Y, with the bones that must never sway."""
    spine = [("Hips", 0.9), ("Spine", 1.02), ("Chest", 1.14), ("Neck", 1.3), ("Head", 1.38)]
    rows = [
        (name, (0, 0, z), (0, 0, spine[n + 1][1] if n < 4 else 1.6), spine[n - 1][0] if n else None)
        for n, (name, z) in enumerate(spine)
    ]
    rows.append(("Jaw", (0, -0.02, 1.42), (0, -0.09, 1.37), "Head"))
    rows += scenes.chain("Tongue", [(0, -0.02, 1.41), (0, -0.05, 1.41), (0, -0.08, 1.4)], "Jaw")
    for side, x in (("L", 1), ("R", -1)):
        arm = [
            (x * a, 0, z)
            for a, z in ((0.03, 1.26), (0.14, 1.26), (0.32, 1.08), (0.48, 0.92), (0.54, 0.86))
        ]
        leg = [(0.08 * x, y, z) for y, z in ((0, 0.86), (-0.01, 0.48), (0, 0.07), (-0.13, 0.02))]
        rows += scenes.chain(f"{side}_Arm", arm, "Chest") + scenes.chain(f"{side}_Leg", leg, "Hips")
        for n in range(3):
            finger = [(x * (0.54 + 0.02 * k), 0.02 * n - 0.02, 0.86 - 0.03 * k) for k in range(4)]
            rows += scenes.chain(f"{side}_Finger{n}_", finger, f"{side}_Arm3")
        rows += scenes.chain(
            f"{side}_ThighTwist", [(0.08 * x, 0, z) for z in (0.8, 0.7, 0.6)], f"{side}_Leg0"
        )
        rows.append((f"{side}_Eye", (0.04 * x, -0.06, 1.47), (0.04 * x, -0.09, 1.47), "Head"))
    return rows


def skirt(name="Skirt", chains=16, bones=4, skip=(), parent=lambda _: "Hips", flare=0.13, drop=0.4):
    rows = []
    for number in set(range(chains)) - set(skip):
        angle, down = 2 * pi * number / chains, np.linspace(0, 1, bones + 1)
        joints = [
            ((0.15 + flare * d) * sin(angle), -(0.12 + flare * d) * cos(angle), 0.99 - drop * d)
            for d in down
        ]
        rows += scenes.chain(f"{name}{number:02}_", joints, parent(angle))
    return rows


def ponytail(name="Hair", bones=5, x=0):
    joints = [(x, 0.11 + 0.08 * sin(d * 2), 1.5 - 0.5 * d) for d in np.linspace(0, 1, bones + 1)]
    return scenes.chain(name, joints, "Head")


def tail(name="Tail"):
    return scenes.chain(name, [(0, 0.08 + 0.12 * n, 0.9 - 0.03 * n) for n in range(4)], "Hips")


def cape(name="Cape"):
    chains = ([(x, 0.09 + 0.03 * n, 1.26 - 0.2 * n) for n in range(4)] for x in (-0.1, 0, 0.1))
    return [
        row
        for n, joints in enumerate(chains)
        for row in scenes.chain(f"{name}{n}_", joints, "Chest")
    ]


def swaying(rig):
    """The name of each swaying bone's group, by the bone's name."""
    groups = {group.uid: group.name for group in rig.sakuga.sway.groups}
    return {bone.name: groups[bone.sakuga.group] for bone in rig.pose.bones if bone.sakuga.group}


def dance(rig, seconds=2, bone="Hips"):
    """Key a sway from side to side with a turn, the same at any frame rate."""
    scene = bpy.context.scene
    scene.frame_end = round(seconds * scene.render.fps) + 1
    times = {frame: (frame - 1) / scene.render.fps for frame in range(1, scene.frame_end + 1)}
    hips = rig.pose.bones[bone]
    scenes.key(
        hips, "location", {f: (0.15 * (1 - cos(2 * pi * t)), 0, 0) for f, t in times.items()}
    )
    scenes.key(
        hips,
        "rotation_quaternion",
        {f: Quaternion((0, 1, 0), 0.4 * (1 - cos(pi * t))) for f, t in times.items()},
    )
    return rig


def dancer(**transform):
    """A figure with a ponytail that is set up, and dances."""
    rig = dance(scenes.rig(body() + ponytail(), **transform))
    bpy.ops.sakuga.sway_setup()
    return rig


def kick_out_of_run(mannequin, start=21, degrees=100):
    """The mannequin runs at 3 m/s, and its right thigh rises by the angle in four frames."""
    scenes.play(mannequin, "Run")
    action, scene = mannequin.animation_data.action, bpy.context.scene
    scene.frame_end = 72
    thigh, shin = (mannequin.pose.bones[name] for name in ("thigh.R", "shin.R"))
    running = {}
    for frame in range(1, 73):
        scene.frame_set(frame)
        running[frame] = thigh.rotation_quaternion.copy(), shin.rotation_quaternion.copy()
    bag = action.layers[0].strips[0].channelbags[0]
    for curve in [
        each for each in bag.fcurves if "thigh.R" in each.data_path or "shin.R" in each.data_path
    ]:
        bag.fcurves.remove(curve)

    def amount(frame):
        return float(np.interp(frame, (start, start + 4, start + 8, start + 16), (0, 1, 1, 0)))

    # The hips lean 8° forward in the run.
    for index, (bone, high) in enumerate(
        ((thigh, Quaternion((1, 0, 0), radians(degrees + 8))), (shin, Quaternion()))
    ):
        scenes.key(
            bone,
            "rotation_quaternion",
            {f: pose[index].slerp(high, amount(f)) for f, pose in running.items()},
        )
    scenes.key(mannequin, "location", {1: (0, 0, 0), 73: (0, -9, 0)})
