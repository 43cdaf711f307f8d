"""The mannequin's clips. Each is in place, and a function of its phase from 0 to 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, X, Y, Z, smoothstep
from . import audience_clips, fight_clips
from .posing import Pose, arm, cosine, gaze, keyed, leg, stand, turn
from .proportions import SIDES

_GLANCES = ((0, 0), (0.08, 0), (0.11, 20), (0.44, 20), (0.48, -15), (0.8, -15), (0.83, 0), (1, 0))


def _stride(phase: Floats, duty: float, step: float, lift: float) -> tuple[Floats, Floats]:
    """A foot's travel and lift: it moves back steadily on the ground for `duty` of the cycle."""
    air = np.clip((phase - duty) / (1 - duty), 0, 1)
    steady = step * (phase / duty - 0.5)
    return steady - step / duty * air * air * (3 - 2 * air), lift * np.sin(np.pi * air**0.75) ** 2


def idle(phase: Floats) -> Pose:
    """Rocks from foot to foot and looks about. Each part of the body lags behind the one below."""
    rock, breath = cosine(phase, 1, 0.25), cosine(phase, 2, 0.25)
    pose = Pose(np.outer(rock, 0.016 * X) - np.outer(rock**2, 0.003 * Z))
    pose.turns["hips"] = turn(roll=-2.2 * rock)
    pose.turns["spine"] = turn(roll=1.6 * cosine(phase, 1, 0.29))
    pose.turns["chest"] = turn(-1 - breath, roll=1.8 * cosine(phase, 1, 0.33))
    look = keyed(phase, (0, 0), (0.1, 0), (0.24, 11), (0.46, 9), (0.62, -8), (0.82, -7), (1, 0))
    pose.turns["neck"] = turn(yaw=0.3 * look)
    pose.turns["head"] = turn(2 + breath, -3 * cosine(phase, 1, 0.42), 0.7 * look)
    glance = keyed(phase, *_GLANCES)  # The eyes dart ahead, and the head catches up.
    gaze(pose, left=glance - look)
    for side, mirror in SIDES.items():
        drift = mirror[0] * cosine(phase, 1, 0.4)
        spread, wrist = 15 + 1.5 * drift, 14 + 4 * drift
        arm(pose, side, 5 + breath, 20 + 2 * breath, spread, 30, wrist, grip=0.08 + 0.05 * drift)
    stand(pose)
    return pose


def walk(phase: Floats) -> Pose:
    pose = Pose(
        np.outer(cosine(phase, 1, 0.3), 0.012 * X)
        + np.outer(cosine(phase, 2, 0.29) - 1.2, 0.012 * Z)
    )
    pose.turns["hips"] = turn(2, -2.5 * cosine(phase, 1, 0.2), -6 * cosine(phase))
    pose.turns["chest"] = turn(0, 3 * cosine(phase, 1, 0.2), 11 * cosine(phase))
    nod = 1.5 * cosine(phase, 2, 0.12)
    pose.turns["head"] = turn(nod - 1, -1.5 * cosine(phase, 1, 0.32), -5 * cosine(phase))
    for side, own in (("L", phase % 1), ("R", (phase + 0.5) % 1)):
        travel, lift = _stride(own, 0.6, 0.6, 0.045)
        roll = keyed(own, (0, -16), (0.12, 0), (0.35, 0), (0.66, 50), (1, -16))
        leg(pose, side, travel + 0.04, lift, roll)
        shoulder, elbow, hand = (cosine(own, 1, late) for late in (0.02, 0.1, 0.22))
        arm(pose, side, 4 + 22 * shoulder, 24 - 13 * elbow, 20, 4, 7, 12 * hand, 0.18 - 0.06 * hand)
    return pose


def run(phase: Floats) -> Pose:
    pose = Pose(np.outer(-cosine(phase, 2, 0.15) - 1.3, 0.026 * Z))
    pose.turns["hips"] = turn(8, -3 * cosine(phase, 1, 0.15), -8 * cosine(phase, 1, -0.1))
    pose.turns["spine"] = turn(4 + 2 * cosine(phase, 2, 0.2))
    pose.turns["chest"] = turn(0, 3 * cosine(phase, 1, 0.15), 20 * cosine(phase, 1, -0.1))
    pose.turns["head"] = turn(-9 + 2 * cosine(phase, 2, 0.28), yaw=-10 * cosine(phase, 1, -0.1))
    for side, own in (("L", phase % 1), ("R", (phase + 0.5) % 1)):
        travel, lift = _stride(own, 0.3, 0.6, 0.3)
        roll = keyed(own, (0, 0), (0.14, 0), (0.48, 85), (0.9, -8), (1, 0))
        leg(pose, side, travel + 0.1, lift, roll)
        shoulder, elbow, hand = (cosine(own, 1, late) for late in (-0.1, -0.05, 0.08))
        twist = 14 * shoulder  # The hand swings in across the chest.
        arm(pose, side, 8 + 46 * shoulder, 94 - 14 * elbow, 22, twist, -12, 14 * hand, grip=0.85)
    return pose


def kick(phase: Floats) -> Pose:
    high = keyed(phase, (0, 0), (0.2, -0.2), (0.37, 1), (0.48, 0.97), (0.78, 0), (1, 0))
    knee = keyed(phase, (0, 0), (0.26, 85), (0.38, 2), (0.46, 2), (0.62, 85), (0.9, 0), (1, 0))
    ready = keyed(phase, (0, 0), (0.2, 1), (0.7, 1), (1, 0))
    pose = Pose(np.outer(ready, (0.045, 0, -0.008)) - np.outer(high, 0.04 * Y))
    pose.turns["hips"] = turn(-14 * high, 3 * ready, 10 * high)
    pose.turns["chest"] = turn(5 * high, -3 * ready, -26 * high)
    pose.turns["head"] = turn(9 * high, yaw=14 * high)
    pose.turns["thigh.R"] = turn(-90 * high - 0.15 * knee)
    pose.turns["shin.R"] = turn(knee)
    raised_toes = np.minimum(0.85 * knee, 20) * smoothstep(0.3, 0, high)  # Clear of the floor.
    pose.turns["foot.R"] = turn(40 * np.maximum(high, 0) - raised_toes)
    stand(pose, "L")
    twist, wrist = 30 - 50 * ready, 14 - 30 * ready
    arm(pose, "L", 5 - 45 * high, 20 + 85 * ready, 15 + 17 * ready, twist, wrist, grip=ready)
    arm(
        pose,
        "R",
        5 + 45 * high,
        20 + 65 * ready - 45 * high,
        15 + 25 * ready,
        30 - 30 * ready,
        14 + 15 * high,
        grip=ready,
    )
    return pose


def wave(phase: Floats) -> Pose:
    """Dips, raises the right hand and waves it, leaning away from it."""
    up = keyed(phase, (0, 0), (0.05, -0.03), (0.2, 1.05), (0.28, 1), (0.74, 1), (0.95, 0), (1, 0))
    fold = keyed(phase, (0, 0), (0.11, 1), (0.22, 0), (0.74, 0), (0.85, 0.8), (1, 0))
    lean = keyed(phase, (0, 0), (0.08, -0.15), (0.27, 1), (0.76, 1), (1, 0))
    waving = keyed(phase, (0, 0), (0.15, 0), (0.25, 1), (0.68, 1), (0.8, 0), (1, 0))
    forearm, hand = (waving * cosine(phase, 5, late) for late in (0.1, 0.135))
    pose = Pose(np.outer(lean, (-0.022, 0, -0.005)) - np.outer(fold, 0.008 * Z))
    pose.turns["hips"] = turn(roll=3.5 * lean)
    pose.turns["spine"] = turn(roll=2 * lean)
    pose.turns["chest"] = turn(-3 * lean, 2 * lean - 0.8 * forearm, -5 * lean)
    pose.turns["head"] = turn(3 * lean, 3 * lean + 0.8 * hand, 5 * lean)
    bend = 20 + 26 * up + 65 * fold + 20 * forearm
    arm(pose, "R", 5 - 20 * fold, bend, 15 + 92 * up, 30 + 45 * up, 14, -20 * hand, grip=-up)
    arm(pose, "L", 5 + 6 * lean, 20, 15 + 12 * lean, 30, 14 + 22 * lean, grip=-0.4 * lean)
    stand(pose)
    return pose


def jump(phase: Floats) -> Pose:
    """A crouch, a leap for joy with the heels kicked up, and a landing that settles."""
    crouched, leaves, lands, squashed = 0.22, 0.32, 0.64, 0.74
    air = np.clip((phase - leaves) / (lands - leaves), 0, 1)
    flight = 4 * air * (1 - air)
    # The push gathers speed to the last, and the landing loses it from the first.
    push = np.clip((phase - crouched) / (leaves - crouched), 0, 1) ** 2
    brake = 1 - np.clip((squashed - phase) / (squashed - lands), 0, 1) ** 2
    sink = keyed(phase, (0, 0), (crouched, 1), (squashed, 1), (0.94, 0), (1, 0))
    tiptoe = push - brake
    squat = sink * (1 - tiptoe)
    rise = 0.28 * flight + 0.045 * tiptoe - 0.14 * squat
    pose = Pose(np.outer(rise, Z) + np.outer(squat, 0.05 * Y))
    pose.turns["hips"] = turn(20 * squat - 3 * flight)
    pose.turns["spine"] = turn(8 * squat - 5 * flight)
    pose.turns["chest"] = turn(5 * squat - 4 * flight)
    nod = keyed(phase, (0, 0), (0.24, -14), (0.32, 4), (0.5, -4), (0.7, -14), (0.82, 4), (1, 0))
    pose.turns["head"] = turn(nod, 5 * flight)
    swing = keyed(phase, (0, 5), (0.2, 45), (0.35, -40), (0.5, -8), (0.76, -25), (0.92, 9), (1, 5))
    cheer = keyed(phase, (0, 0), (0.25, 0), (0.44, 1), (0.56, 0.95), (0.82, 0), (1, 0))
    tuck = np.sin(np.pi * air) ** 2
    for side, kick_up in (("L", 1), ("R", 0.55)):
        heel = kick_up * tuck
        leg(pose, side, 0.22 * heel, 0.28 * flight + 0.24 * heel, 36 * tiptoe**2 + 75 * heel)
        spread, grip = 15 + 12 * sink + 108 * cheer, 0.7 * squat * (1 - cheer) - cheer
        arm(pose, side, swing, 20 + 15 * squat, spread, 30 + 30 * cheer, 14, grip=grip)
    return pose


def bow(phase: Floats) -> Pose:
    """Brings her hands together, bows from the hips, holds it and rises. The head comes last."""
    folded = keyed(phase, (0, 0), (0.22, 1), (0.8, 1), (1, 0))
    low = keyed(phase, (0, 0), (0.12, -0.04), (0.38, 1), (0.58, 0.97), (0.86, 0), (1, 0))
    nod = keyed(phase, (0, 0), (0.16, -0.1), (0.43, 1), (0.62, 1), (0.92, 0), (1, 0))
    pose = Pose(np.outer(low, (0, 0.045, -0.006)))
    pose.turns["hips"] = turn(18 * low)
    pose.turns["spine"] = turn(15 * low)
    pose.turns["chest"] = turn(7 * low)
    pose.turns["neck"] = turn(4 * nod)
    pose.turns["head"] = turn(7 * nod)
    gaze(pose, down=12 * nod)
    for side in SIDES:
        swing, bend = 5 - 15 * folded - 12 * low, 20 + 25 * folded + 14 * low
        twist, grip = 30 - 69 * folded, -0.4 * folded
        arm(pose, side, swing, bend, 15 - 3 * folded, twist, 14 - 22 * folded, 22 * folded, grip)
    stand(pose)
    return pose


class Clip(NamedTuple):
    pose: Callable[[Floats], Pose]
    seconds: float
    is_cyclic: bool = True


CLIPS = {
    "Idle": Clip(idle, 3.0),
    "Walk": Clip(walk, 1.0),
    "Run": Clip(run, 2 / 3),
    "Kick": Clip(kick, 1.5),
    "Wave": Clip(wave, 2.5),
    "Jump": Clip(jump, 1.5),
    "Bow": Clip(bow, 2.5),
    "Guard": Clip(fight_clips.guard, 0.75),
    "Attack": Clip(fight_clips.attack, 1.0),
    "Attack Overhead": Clip(fight_clips.attack_overhead, 1.25),
    "Hit": Clip(fight_clips.hit, 0.75),
    "Fall": Clip(fight_clips.fall, 1.5, is_cyclic=False),
    "Idle Relaxed": Clip(audience_clips.idle_relaxed, 2.5),
    "Cheer": Clip(audience_clips.cheer, 1.0),
    "Clap": Clip(audience_clips.clap, 0.75),
    "Sit": Clip(audience_clips.sit, 2.5),
    "Sit Cheer": Clip(audience_clips.sit_cheer, 1.0),
}
