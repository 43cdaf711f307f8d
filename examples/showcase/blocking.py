"""What is keyed by hand: the shot's beats, and the paths of the characters and the camera."""

from contextlib import contextmanager
from math import radians

import bpy
from mathutils import Euler

from . import stage

FIRST, LEAP, HIT, RECOIL, LANDING, LAST = 1, 21, 28, 32, 44, 94
"""The frames of the beats. From the hit to the recoil both fighters hang still, as in anime."""
PACE = 3 / 24
"""How far the clip Run goes in a frame."""
CHEST = (-0.17, -0.04, 1.2)
"""Where the kick lands."""

# The clip, the frame where it comes in, how many of its frames are skipped, and how long it blends.
ROUTINE = (
    ("Run", FIRST, 0, 0),
    ("Kick", LEAP - 1, 6, 4),
    ("Jump", RECOIL, 11, 6),
    ("Wave", LANDING + 5, 0, 8),
)

# Degrees of nod, twist and tilt that are added to the clips, to show her face to the camera.
NONE = (0, 0, 0)
TURNS = {
    "spine": {
        FIRST: (6, 0, 0),
        LEAP: (6, 0, 0),
        HIT: (6, -24, 0),
        RECOIL: (4, -28, 0),
        LANDING - 4: NONE,
    },
    "head": {
        FIRST: (-4, -22, 0),
        LEAP: (-4, -22, 0),
        HIT: (8, -14, 0),
        RECOIL: (8, -14, 0),
        LANDING - 4: NONE,
        LAST - 24: (4, 0, 0),
    },
}

# Frame: where the camera is, and what it looks at.
CAMERA = {
    FIRST - 8: ((-3.2, -2.1, 0.8), (-5.0, 0, 0.82)),
    FIRST + 9: ((-1.9, -2.55, 0.65), (-2.85, 0, 0.8)),
    LEAP: ((-1.15, -2.95, 0.65), (-1.35, 0, 0.9)),
    HIT: ((-0.85, -2.7, 0.75), (-0.6, 0, 1.3)),
    RECOIL: ((-0.85, -2.6, 0.75), (-0.55, 0, 1.36)),
    RECOIL + 6: ((-1.15, -3.2, 0.75), (-0.5, 0, 1.25)),
    LANDING + 3: ((-1.6, -3.2, 0.75), (-0.5, 0, 0.9)),
    LANDING + 13: ((-1.85, -2.7, 0.8), (-0.75, 0, 0.98)),
    LAST - 18: ((-1.95, -1.45, 1.05), (-1.2, 0, 1.27)),
    LAST: ((-1.9, -1.3, 1.1), (-1.24, 0, 1.3)),
}


def heroine_track(leg):
    """An empty at her feet. It turns about her hips, and stops a `leg` short of his chest."""
    x = CHEST[0] - 0.93 * leg - 0.06
    path = {FIRST: x - PACE * (HIT - FIRST), HIT: x, RECOIL: x + 0.03, LANDING: -1.2}
    rise = {LEAP: 0, LEAP + 3: 0.28, HIT: 0.44, RECOIL: 0.45, RECOIL + 5: 0.22, LANDING - 1: 0}
    lean = {LEAP: 0, HIT: -17, RECOIL: -20, LANDING - 4: 0}
    turn = {RECOIL: 90, LANDING: 338}

    travel = stage.add("Travel")
    hips = stage.add("Hips", parent=travel)
    stage.key(travel, "location", {at: (x, 0, 0) for at, x in path.items()}, "LINEAR")
    stage.key(travel, "rotation_euler", {at: (0, 0, radians(z)) for at, z in turn.items()})
    stage.key(hips, "location", {at: (0, 0, leg + z) for at, z in rise.items()})
    stage.key(hips, "rotation_euler", {at: (radians(x), 0, 0) for at, x in lean.items()})
    return stage.add("Feet", parent=hips, location=(0, 0, -leg))


def _add_strip(rig, clip, start, skip, blend):
    strip = rig.animation_data.nla_tracks.new().strips.new(clip, start, bpy.data.actions[clip])
    strip.action_frame_start += skip
    strip.repeat = 2 if clip == "Run" else 1
    strip.blend_in, strip.extrapolation = blend, "HOLD_FORWARD"
    return strip


@contextmanager
def rehearsal(rig):
    """For a while the rig plays the routine: clips in its NLA, and over them a few turns."""
    animation = rig.animation_data
    animation.action = None
    for bone, turns in TURNS.items():
        keys = {at: Euler([*map(radians, turn)]).to_quaternion() for at, turn in turns.items()}
        stage.key(rig.pose.bones[bone], "rotation_quaternion", keys)
    animation.action_blend_type = "COMBINE"
    for row in ROUTINE:
        _add_strip(rig, *row)
    yield
    bpy.data.actions.remove(animation.action)
    animation.action_blend_type = "REPLACE"
    for track in animation.nla_tracks[-len(ROUTINE) :]:
        animation.nla_tracks.remove(track)


def charge(ninja):
    """He runs at her, and throws up his arms at the hit."""
    _add_strip(ninja, "Run", FIRST, 0, 0)
    _add_strip(ninja, "Jump", HIT - 1, 13, 2).scale = 4
    ninja.parent = track = stage.add("Charge")
    path = {FIRST: (PACE * (HIT - FIRST), 0, 0), HIT: (0, 0, 0), RECOIL: (0.06, 0, 0)}
    stage.key(track, "location", path, "LINEAR")
    reel = {HIT: (0, 0, radians(-70)), RECOIL: (radians(-4), 0, radians(-65))}
    stage.key(track, "rotation_euler", reel)


def flash(star):
    """It bursts behind the hit."""
    star.location = (CHEST[0], 0.45, CHEST[2] + 0.12)
    sizes = enumerate((0, 0.7, 1.1, 0.9, 1, 0.5, 0), HIT - 1)
    stage.key(star, "scale", {at: [size] * 3 for at, size in sizes}, "CONSTANT")


def camera():
    obj, aim = stage.add("Camera", bpy.data.cameras.new("Camera")), stage.add("Aim")
    obj.data.lens, obj.data.clip_end = 32, 1000
    obj.constraints.new("TRACK_TO").target = aim
    stage.key(obj, "location", {frame: at for frame, (at, _) in CAMERA.items()})
    stage.key(aim, "location", {frame: at for frame, (_, at) in CAMERA.items()})
    shake = enumerate((0, 0.04, -0.035, 0.025, -0.012, 0), HIT - 1)
    stage.key(aim, "delta_location", {frame: (0.5 * z, 0, z) for frame, z in shake})
    return obj
