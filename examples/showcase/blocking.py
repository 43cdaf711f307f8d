"""What is keyed by hand: the shot's beats, the kick, her expressions, his guard and the camera."""

from math import radians

import bpy
from mathutils import Euler, Quaternion, Vector

from . import poses, stage

FIRST, LEAP, HIT, RECOIL, LANDING, CHEER, LAST = 1, 21, 29, 34, 47, 60, 96
"""The frames of the beats. From the hit to the recoil both fighters hang still, as in anime."""
PACE, LEG = 3 / 24, 0.785
"""How far the clip Run goes in a frame, and on how long a leg."""
CHEST = Vector((-0.11, -0.07, 1.22))
"""Where her ankle is when the kick lands."""
SPOT = -1.3
"""The X where she comes down."""

FLYING_KICK = {
    LEAP - 3: poses.PLANT,
    LEAP: poses.SPRING,
    HIT - 4: poses.COIL,
    HIT - 3: poses.COIL,
    HIT: poses.KICK,
    RECOIL: poses.KICK,
    RECOIL + 5: poses.TWIRL,
    LANDING - 5: poses.TWIRL,
    LANDING: poses.TOUCH,
    LANDING + 3: poses.CROUCH,
    LANDING + 7: poses.CROUCH,
    CHEER: poses.RISE,
}

EXPRESSIONS = {
    "angry": (LEAP - 12, RECOIL + 2),
    "aa": (HIT - 2, RECOIL),
    "happy": (CHEER + 4, CHEER + 13),
    "blinkLeft": (CHEER + 22, CHEER + 30),
    "ee": (CHEER + 15, LAST),
}
"""The first and the last frame of each."""

# Frame: where the camera is, what it looks at, and its roll in degrees.
CAMERA = {
    FIRST - 8: ((-4.0, -2.6, 0.75), (-5.1, 0, 0.82), 0),
    FIRST + 6: ((-2.8, -3, 0.72), (-3.05, 0, 0.83), 0),
    LEAP - 5: ((-1.8, -3.5, 0.72), (-1.5, 0, 0.95), 0),
    LEAP + 2: ((-1.1, -3.5, 0.8), (-0.8, 0, 1), 1),
    HIT: ((-0.75, -3.25, 0.9), (-0.45, 0, 1.13), 5),
    RECOIL: ((-0.72, -3.15, 0.9), (-0.45, 0, 1.15), 6),
    RECOIL + 6: ((-1.2, -3.4, 0.85), (-0.45, 0, 1.2), 2),
    LANDING + 3: ((-1.85, -3.2, 0.7), (-0.6, 0, 0.85), 0),
    CHEER - 6: ((-2.1, -2.9, 0.72), (-0.72, 0, 0.9), 0),
    LAST - 18: ((-2.2, -1.5, 1.1), (-1.24, 0, 1.29), 0),
    LAST: ((-2.15, -1.35, 1.13), (-1.28, 0, 1.33), 0),
}


def flying_kick(rig, leg):
    """A clip of the mannequin's bones. It leaps as high as a character with that `leg` must."""
    rig.animation_data.action = None
    poses.key(rig, FLYING_KICK)
    scale, root = LEG / leg, rig.pose.bones["root"]
    top, back = CHEST.z - 1.12 * leg, CHEST.x - 1.025 * leg - SPOT
    path, spin = {}, {}
    for at in range(min(FLYING_KICK), LANDING + 1):
        before = max(HIT - at, 0) / (HIT - LEAP)
        after = max(at - RECOIL, 0) / (LANDING - RECOIL)
        ahead = PACE * (HIT - LEAP) * (1 - before) - scale * back * after
        path[at] = (0, -ahead, scale * (1 - after) * (top * max(1 - before**2, 0) + 0.9 * after))
        spin[at] = Quaternion((0, 0, 1), radians(250) * after * after * (3 - 2 * after))
    stage.key(root, "location", path, "LINEAR")
    stage.key(root, "rotation_quaternion", spin, "LINEAR")

    clip = rig.animation_data.action
    clip.name, clip.use_fake_user = "Flying Kick", True
    rig.animation_data.action = None
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    return clip


def aim_kick(rig):
    """Turn her to him, and move her until her ankle is in line with his chest as the kick lands."""
    holder = stage.add("Place")
    stage.top_of(rig).parent = holder
    holder.rotation_euler.z = radians(90)
    bpy.context.scene.frame_set(HIT)
    ankle = rig.pose.bones[rig.sakuga.humanoid.parts["foot.R"].bone]
    holder.location.xy = (CHEST - rig.matrix_world @ ankle.head).xy


def carry(creature, rig):
    """It goes where the rig's hips go, and faces their way."""
    holder = stage.add("Carrier")
    stage.top_of(creature).parent = holder
    hips, places, turns = rig.pose.bones["hips"], {}, {}
    for frame in range(FIRST, LAST + 1):
        bpy.context.scene.frame_set(frame)
        moved = rig.matrix_world @ hips.matrix @ hips.bone.matrix_local.inverted()
        rise = max(hips.head.z - hips.bone.head_local.z, 0)
        places[frame] = (*(rig.matrix_world @ hips.head).xy, rise)
        turns[frame] = (0, 0, moved.to_euler("XYZ", Euler(turns.get(frame - 1, (0, 0, 0)))).z)
    stage.key(holder, "location", places)
    stage.key(holder, "rotation_euler", turns)


def stand_guard(ninja):
    """He bars her way, flinches, and is lifted off his feet."""
    ninja.animation_data.action = None
    ninja.parent = stage.add("Post")
    ninja.parent.rotation_euler.z = radians(-74)
    ready = poses.GUARD | {"spine": (14, 0, 0), "head": (-16, 0, 0)}
    sheet = {LEAP - 10: ready, LEAP - 2: poses.GUARD, LEAP + 2: poses.GUARD}
    poses.key(ninja, sheet | {HIT - 2: poses.FLINCH, HIT - 1: poses.FLINCH, HIT: poses.STRUCK})


def flash(star):
    """It bursts behind the hit."""
    star.location = (CHEST.x + 0.12, 0.55, CHEST.z + 0.06)
    sizes = enumerate((0, 0.8, 1.25, 1.05, 1.15, 0.8, 0.4, 0), HIT - 1)
    stage.key(star, "scale", {at: [size] * 3 for at, size in sizes}, "CONSTANT")


def camera(leg):
    """On a short `leg` she runs slower, leaps higher and has a lower, larger head."""
    obj, aim = stage.add("Camera", bpy.data.cameras.new("Camera")), stage.add("Aim")
    obj.data.lens, obj.data.clip_end = 32, 1000
    tracking = obj.constraints.new("TRACK_TO")
    tracking.target, tracking.use_target_z = aim, True
    short = 1 - leg / LEG
    lead = {at: short * Vector((PACE * max(LEAP - at, 0), 0, 0)) for at in CAMERA}
    lead |= {at: short * Vector((0, 0, 0.5)) for at in (HIT, RECOIL, RECOIL + 6)}
    lead |= {at: short * Vector((0, 0, -0.5)) for at in (LAST - 18, LAST)}
    for column, part in enumerate((obj, aim)):
        stage.key(part, "location", {at: Vector(CAMERA[at][column]) + lead[at] for at in CAMERA})
    back = {LEAP: 0, HIT: 0.7, RECOIL: 0.7, LANDING: 0.3, LAST - 18: 1.5}
    stage.key(obj, "delta_location", {at: (0, -short * y, 0) for at, y in back.items()})
    stage.key(aim, "rotation_euler", {at: (0, radians(CAMERA[at][2]), 0) for at in CAMERA})
    shake = enumerate((0, 0.04, -0.035, 0.025, -0.012, 0), HIT - 1)
    stage.key(aim, "delta_location", {frame: (0.5 * z, 0, z) for frame, z in shake})
    return obj
