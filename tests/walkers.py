"""Bodies and walks for the humanoid map and foot lock, and what Blender shows of their legs."""

from math import cos, pi

import bpy
import measure
import numpy as np
import scenes

UAL = "ual/AnimationLibrary_Godot_Standard.gltf"
MANNEQUIN = ("thigh.{}", "shin.{}", "foot.{}", "toe.{}")
CMU = ("{}UpLeg", "{}Leg", "{}Foot", "{}ToeBase")
HIP, KNEE, ANKLE, BALL = range(4)
FLAT, ON_BALL = slice(3, 9), slice(3, 14)
"""Frames of the mannequin's walk, from 0, on which its left heel and ball are down."""


def bare(rig):
    """The rig without its meshes, which only slow the reading of poses."""
    for obj in [obj for obj in bpy.data.objects if obj.type == "MESH"]:
        bpy.data.objects.remove(obj)
    return rig


def skater(speed=0.8, **transform):
    """The mannequin walks for two seconds at 1 m/s, while its object travels at `speed`."""
    scenes.mannequin()
    rig = bare(bpy.context.object)
    scenes.play(rig, "Walk")
    rig.animation_data.action.use_frame_range = False
    scenes.key(rig, "location", {1: (0, 0, 0), 49: (0, -2 * speed, 0)})
    rig.parent = scenes.add("Stand", **transform)
    return scenes.select(rig)


def legs(rig, frames, bones=MANNEQUIN, sides="LR"):
    """(frames, legs, joints, 3) in the world."""
    return measure.over(
        frames, lambda: [[measure.head(rig, bone.format(side)) for bone in bones] for side in sides]
    )


def wander(track):
    return measure.norm(track - track[0]).max()


def skating(walk):
    """The worst slide in the stances of a skater's 49 frames. The right foot is 12 frames late."""
    return max(
        wander(walk[start:, leg, joint][stance])
        for leg, start in ((0, 0), (0, 24), (1, 12))
        for joint, stance in ((ANKLE, FLAT), (BALL, ON_BALL))
    )


def listed_slide(rig, walk, first):
    """The worst slide during the contacts that the rig lists."""
    return max(
        wander(
            walk[
                contact.start - first : contact.end - first + 1,
                "LR".index(contact.point[-1]),
                ANKLE if contact.point.startswith("HEEL") else BALL,
            ]
        )
        for contact in rig.sakuga.feet.contacts
    )


def knee_step(walk):
    thighs, shins = (walk[:, :, joint + 1] - walk[:, :, joint] for joint in (HIP, KNEE))
    return np.abs(np.diff(measure.degrees(thighs, shins), axis=0)).max()


def shuffle(rig, torso, feet, size=1):
    """For a second the torso bobs and sways, and the `feet` controls creep along the floor."""

    def move(name, offset):
        bone = rig.pose.bones[name]
        axes = np.array(bone.bone.matrix_local.to_3x3())
        waves = {frame: (1 - cos(pi * (frame - 1) / 16)) / 2 for frame in range(1, 25)}
        scenes.key(bone, "location", {f: axes.T @ offset(w) * size for f, w in waves.items()})

    move(torso, lambda wave: (0.03 * wave, 0, -0.04 * bool(feet) * (1 + wave)))
    for name in feet:
        move(name, lambda wave: (0.02 * wave, 0.02 * wave, 0))
