"""The key poses, for the mannequin's bones.

A pose has the hips' shift as (left, forward, up). Each bone of the trunk has degrees of (bow, tilt
to the left, turn to the left). A limb has the way that each bone points, as (out, forward, up).
"fists" is 1 where the hands are clenched.
"""

from itertools import product
from math import radians

from mathutils import Euler, Quaternion, Vector

from . import stage

LIMBS = {"arm": ("upper_arm", "forearm", "hand"), "leg": ("thigh", "shin", "foot")}
FINGERS = {"thumb": 25, "index": 66, "middle": 66, "ring": 66, "little": 66}
"""Degrees that each of a finger's joints curls in a fist."""
FLAT = (0.25, 0.85, -0.47)
"""A foot that is on the ground."""

SPRING = {
    "shift": (0, 0, -0.03),
    "fists": 1,
    "hips": (8, 0, 6),
    "spine": (6, 0, 0),
    "chest": (2, 0, -14),
    "head": (-9, 0, 6),
    "arm.L": ((0.3, 0.5, -0.8), (-0.1, 0.8, 0.6), (-0.1, 0.8, 0.6)),
    "arm.R": ((0.3, -0.7, -0.6), (0.1, 0.6, -0.8), (0.1, 0.6, -0.8)),
    "leg.L": ((0, -0.25, -1), (0, -0.55, -0.85), (0, 0.2, -1)),
    "leg.R": ((0, 0.7, -0.7), (0, -0.55, -0.85), (0, 0.4, -0.9)),
}
PLANT = SPRING | {
    "shift": (0, 0, -0.06),
    "hips": (8, 0, -4),
    "chest": (2, 0, 6),
    "head": (-9, 0, -2),
    "arm.L": ((0.3, -0.3, -0.9), (0, 0.9, -0.3), (0, 0.9, -0.3)),
    "arm.R": ((0.3, 0, -0.9), (0, 1, 0), (0, 1, 0)),
    "leg.L": ((0, 0.48, -0.88), (0, -0.22, -1), FLAT),
    "leg.R": ((0, -0.05, -1), (0, -1, -0.1), (0, -0.6, -0.8)),
}
COIL = {
    "shift": (0, 0, 0),
    "fists": 1,
    "hips": (0, 0, 8),
    "spine": (10, 0, 0),
    "chest": (6, 0, 0),
    "head": (-8, 0, -30),
    "arm.L": ((0.4, -0.9, -0.3), (0.2, -0.3, -0.9), (0.2, -0.5, -0.8)),
    "arm.R": ((0.5, 0.6, -0.5), (-0.4, 0.7, 0.6), (-0.4, 0.7, 0.6)),
    "leg.L": ((0, -0.3, -1), (0, -0.9, -0.5), (0, -0.9, -0.5)),
    "leg.R": ((0.05, 1, -0.05), (0, -0.45, -0.9), (0, 0.3, -0.9)),
}
KICK = {
    "shift": (0, 0, 0),
    "fists": 1,
    "hips": (-40, 0, 0),
    "spine": (4, 0, -18),
    "chest": (8, 0, -24),
    "head": (18, -8, -10),
    "arm.L": ((0.4, 0.9, 0.1), (-0.2, 0.5, 0.85), (-0.2, 0.4, 0.9)),
    "arm.R": ((0.4, -0.9, -0.35), (0.25, -1, -0.15), (0.2, -1, 0.1)),
    "leg.L": ((0.1, 0.7, -0.7), (0, -1, -0.2), (0, -0.8, -0.6)),
    "leg.R": ((0, 1, 0.06), (0, 1, 0), (0, 0.7, 0.7)),
}
TWIRL = {
    "shift": (0, 0, 0),
    "hips": (-6, 0, 0),
    "spine": (-3, 0, 8),
    "chest": (-4, 0, 12),
    "head": (0, 0, 25),
    "arm.L": ((1, -0.2, -0.1), (1, 0.1, 0.2), (1, 0.1, 0.4)),
    "arm.R": ((0.9, 0.4, -0.1), (0.2, 1, 0.25), (0, 1, 0.3)),
    "leg.L": ((0, 0.15, -1), (0, -0.4, -1), (0, 0, -1)),
    "leg.R": ((0.1, 0.75, -0.7), (-0.1, -0.9, -0.5), (0, -0.5, -0.9)),
}
TOUCH = {
    "shift": (0, 0, -0.03),
    "hips": (6, 0, 0),
    "spine": (2, 0, 0),
    "chest": (0, 0, 0),
    "head": (6, 0, 0),
    "arm.L": ((1, -0.1, 0.2), (0.8, 0.1, 0.6), (0.7, 0, 0.8)),
    "arm.R": ((1, 0.1, 0), (0.9, 0.3, 0.4), (0.8, 0.2, 0.6)),
    "leg.L": ((0.17, 0.21, -0.96), (0.17, -0.21, -0.96), FLAT),
    "leg.R": ((0.17, 0.21, -0.96), (0.17, -0.21, -0.96), FLAT),
}
CROUCH = {
    "shift": (0, -0.1, -0.27),
    "hips": (26, 0, 0),
    "spine": (10, -5, 6),
    "chest": (6, -5, 8),
    "head": (-26, 6, -8),
    "arm.L": ((0.9, -0.45, 0.05), (0.9, -0.25, 0.25), (0.9, -0.2, 0.5)),
    "arm.R": ((0.8, 0.1, -0.6), (0.7, 0.5, -0.45), (0.9, 0.4, -0.1)),
    "leg.L": ((0.05, 0.85, -0.53), (0.29, -0.57, -0.77), FLAT),
    "leg.R": ((0.05, 0.85, -0.53), (0.29, -0.57, -0.77), FLAT),
}
RISE = TOUCH | {
    "hips": (2, 0, 0),
    "head": (2, 3, 0),
    "arm.L": ((0.5, -0.1, -0.85), (0.45, 0.25, -0.85), (0.5, 0.25, -0.8)),
    "arm.R": ((0.5, 0.1, -0.85), (0.5, 0.5, -0.7), (0.5, 0.5, -0.7)),
}
GUARD = {
    "shift": (0, 0, -0.085),
    "hips": (8, 0, 0),
    "spine": (6, 0, 10),
    "chest": (0, 0, 15),
    "head": (-8, 0, -12),
    "arm.L": ((0.6, -0.8, 0), (0.2, -0.2, 1), (0.1, 0.3, 1)),
    "arm.R": ((0.3, 0.7, -0.6), (0, 0.8, 0.6), (0, 0.3, 1)),
    "leg.L": ((0.2, -0.15, -1), (0.1, -0.62, -0.78), FLAT),
    "leg.R": ((0.2, 0.62, -0.76), (0.1, -0.05, -1), FLAT),
}
FLINCH = GUARD | {
    "spine": (-10, 0, 10),
    "chest": (-8, 0, 15),
    "head": (0, 0, -8),
    "arm.L": ((0.7, -0.5, 0.4), (0.3, -0.1, 1), (0.2, -0.3, 1)),
    "arm.R": ((0.9, 0.4, 0.1), (0.3, 0.3, 0.9), (0.2, 0, 1)),
}
STRUCK = {
    "shift": (0, 0, 0.13),
    "hips": (-32, 0, 0),
    "spine": (4, 0, 0),
    "chest": (4, 0, 8),
    "head": (-2, 0, 30),
    "arm.L": ((0.7, -0.6, -0.2), (0.5, -0.7, 0.5), (0.4, -0.5, 0.8)),
    "arm.R": ((0.8, 0.1, 0.6), (0.3, 0.2, 0.9), (0.2, 0.6, 0.8)),
    "leg.L": ((0.25, 0.6, -0.75), (0.1, -0.55, -0.8), (0.1, 0.3, -0.9)),
    "leg.R": ((0.25, 0.75, -0.6), (0.15, 0.3, -0.9), (0.1, 0.9, -0.3)),
}


def key(rig, poses):
    """Key the rig. `poses` is {frame: pose}."""
    turns = {frame: _turns(rig.data.bones, pose) for frame, pose in poses.items()}
    for name in turns[min(turns)]:
        rest, keys, last = rig.data.bones[name].matrix_local.to_quaternion(), {}, Quaternion()
        for frame in sorted(turns):
            turn = rest.inverted() @ turns[frame][name] @ rest
            keys[frame] = last = turn if turn.dot(last) > 0 else -turn
        stage.key(rig.pose.bones[name], "rotation_quaternion", keys)
    axes = rig.data.bones["hips"].matrix_local.to_3x3()
    shifts = {at: Vector(pose["shift"]) * Vector((1, -1, 1)) @ axes for at, pose in poses.items()}
    stage.key(rig.pose.bones["hips"], "location", shifts)


def _turns(bones, pose):
    """Each bone's rotation from its parent, in the armature's axes."""
    turns = {
        name: Euler([*map(radians, pose[name])]).to_quaternion()
        for name in ("hips", "spine", "chest", "head")
    }
    fists = pose.get("fists", 0)
    roots = {"leg": turns["hips"], "arm": turns["hips"] @ turns["spine"] @ turns["chest"]}
    for side, mirror in (("L", Vector((1, -1, 1))), ("R", Vector((-1, -1, 1)))):
        for limb, parts in LIMBS.items():
            above = roots[limb]
            for part, way in zip(parts, pose[f"{limb}.{side}"], strict=True):
                bone = bones[f"{part}.{side}"]
                rest, wanted = bone.tail_local - bone.head_local, Vector(way) * mirror
                turn = rest.rotation_difference(above.inverted() @ wanted)
                if way == FLAT:
                    turn = above.inverted() @ Quaternion((0, 0, 1), mirror.x * way[0])
                turns[bone.name], above = turn, above @ turn
        for (finger, curl), joint in product(FINGERS.items(), "123"):
            bone = bones[f"{finger}_{joint}.{side}"]
            turns[bone.name] = Quaternion(bone.matrix_local.col[0].xyz, radians(curl * fists))
    return turns
