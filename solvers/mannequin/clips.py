"""The mannequin's clips. Each is an in-place cycle, a function of its phase from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..ik import two_bone
from ..ik.chain import ChainProblem
from ..math import rotations
from ..math.arrays import Floats, X, Y, Z, smoothstep, turned
from . import hands, proportions
from .proportions import ANKLE, BALL, HIP, KNEE, SIDES

Degrees = Floats | float

_PELVIS = np.array([0, 0, 0.9])
_GLANCES = ((0, 0), (0.08, 0), (0.11, 20), (0.44, 20), (0.48, -15), (0.8, -15), (0.83, 0), (1, 0))


@dataclass
class Pose:
    """The mannequin's pose on each frame of a clip."""

    shift: Floats
    """(frames, 3): the offset of the hips from their rest position."""
    turns: dict[str, Floats] = field(default_factory=dict)
    """By bone name, (frames, 3, 3): the rotation relative to its parent, in armature axes."""


def _turn(pitch: Degrees = 0, roll: Degrees = 0, yaw: Degrees = 0) -> Floats:
    """A rotation matrix from angles in degrees. Pitch bows a spine forward and swings a
    limb back.
    """
    about = rotations.about
    return about(Z, np.radians(yaw)) @ about(X, np.radians(pitch)) @ about(Y, np.radians(roll))


def _cosine(phase: Floats, cycles: int = 1, late: float = 0) -> Floats:
    """A cosine wave with `cycles` periods in the clip, and a peak at the phase `delay`."""
    return np.cos(2 * np.pi * cycles * (phase - late))


def _keyed(phase: Floats, *keys: tuple[float, float]) -> Floats:
    """Interpolate (phase, value) keys, easing in and out of each."""
    times, values = np.transpose(keys)
    position = np.interp(phase, times, np.arange(len(keys)))
    whole, part = np.divmod(position, 1)
    return np.interp(whole + part * part * (3 - 2 * part), np.arange(len(keys)), values)


def _arm(
    pose: Pose,
    side: str,
    swing: Degrees,
    bend: Degrees,
    spread: Degrees,
    twist: Degrees = 0,
    wrist: Degrees = 0,
    trail: Degrees = 0,
    grip: Floats | float = 0,
) -> None:
    """Pose an arm: `spread` degrees out from the body, `swing` back, and `bend` at the elbow.

    `twist` rotates the forearm outward. `wrist` lifts the back of the hand, and `trail` tips it
    back. `grip` runs from -1 for an open hand to 1 for a fist.
    """
    sign = SIDES[side][0]
    hanging = _turn(roll=sign * (90 - proportions.ARM_DROP))
    shrug = _turn(roll=-sign * (25 * smoothstep(40, 170, np.asarray(spread - swing / 2)) - 4))
    upper_arm = _turn(swing) @ _turn(roll=-sign * spread) @ _turn(yaw=sign * twist) @ hanging
    pose.turns[f"shoulder.{side}"] = shrug
    pose.turns[f"upper_arm.{side}"] = rotations.inverse(shrug) @ upper_arm
    pose.turns[f"forearm.{side}"] = hanging.T @ _turn(-bend) @ hanging
    inward = _turn(yaw=-sign * twist * smoothstep(90, 40, np.asarray(spread)))  # Palm to the hip.
    pose.turns[f"hand.{side}"] = hanging.T @ inward @ _turn(trail, -sign * wrist) @ hanging
    pose.turns |= hands.turns(side, np.asarray(grip))


def _gaze(pose: Pose, down: Degrees = 0, left: Degrees = 0) -> None:
    for side in SIDES:
        pose.turns[f"eye.{side}"] = _turn(down, yaw=left)


def _leg(pose: Pose, side: str, travel: Floats, lift: Floats, pitch: Floats) -> None:
    """Pose a leg by IK, with the foot `travel` behind its rest and `lift` above the floor.

    The foot rolls by `pitch` degrees: on its ball if that is positive, and otherwise on its heel.
    """
    mirror, hips = SIDES[side], pose.turns["hips"]
    pivot = np.where(pitch[:, None] > 0, BALL, [BALL[0], 0.02, 0.028])
    ankle = pivot + turned(_turn(pitch), ANKLE - pivot) + np.outer(travel, Y) + np.outer(lift, Z)
    joints = np.array([HIP, KNEE, ANKLE]) * mirror - _PELVIS
    joints = turned(hips[:, None], joints) + (_PELVIS + pose.shift)[:, None]
    turns = two_bone.solve(ChainProblem(joints, ankle * mirror, turned(hips, -Y)))
    world = [hips, turns[:, 0] @ hips, turns[:, 1] @ hips, _turn(pitch)]
    for part, above, rotation in zip(("thigh", "shin", "foot"), world, world[1:], strict=False):
        pose.turns[f"{part}.{side}"] = rotations.inverse(above) @ rotation
    pose.turns[f"toe.{side}"] = _turn(-np.maximum(pitch, 0) * smoothstep(0.25, 0, lift))


def _stride(phase: Floats, duty: float, step: float, lift: float) -> tuple[Floats, Floats]:
    """A foot's travel and lift: it moves back steadily on the ground for `duty` of the cycle."""
    air = np.clip((phase - duty) / (1 - duty), 0, 1)
    steady = step * (phase / duty - 0.5)
    return steady - step / duty * air * air * (3 - 2 * air), lift * np.sin(np.pi * air**0.75) ** 2


def _stand(pose: Pose, sides: str = "LR") -> None:
    still = np.zeros(len(pose.shift))
    for side in sides:
        _leg(pose, side, still, still, still)


def idle(phase: Floats) -> Pose:
    """Rocks from foot to foot and looks about. Each part of the body lags behind the one below."""
    rock, breath = _cosine(phase, 1, 0.25), _cosine(phase, 2, 0.25)
    pose = Pose(np.outer(rock, 0.016 * X) - np.outer(rock**2, 0.003 * Z))
    pose.turns["hips"] = _turn(roll=-2.2 * rock)
    pose.turns["spine"] = _turn(roll=1.6 * _cosine(phase, 1, 0.29))
    pose.turns["chest"] = _turn(-1 - breath, roll=1.8 * _cosine(phase, 1, 0.33))
    look = _keyed(phase, (0, 0), (0.1, 0), (0.24, 11), (0.46, 9), (0.62, -8), (0.82, -7), (1, 0))
    pose.turns["neck"] = _turn(yaw=0.3 * look)
    pose.turns["head"] = _turn(2 + breath, -3 * _cosine(phase, 1, 0.42), 0.7 * look)
    glance = _keyed(phase, *_GLANCES)  # The eyes dart ahead, and the head catches up.
    _gaze(pose, left=glance - look)
    for side, mirror in SIDES.items():
        drift = mirror[0] * _cosine(phase, 1, 0.4)
        spread, wrist = 15 + 1.5 * drift, 14 + 4 * drift
        _arm(pose, side, 5 + breath, 20 + 2 * breath, spread, 30, wrist, grip=0.08 + 0.05 * drift)
    _stand(pose)
    return pose


def walk(phase: Floats) -> Pose:
    pose = Pose(
        np.outer(_cosine(phase, 1, 0.3), 0.012 * X)
        + np.outer(_cosine(phase, 2, 0.29) - 1.2, 0.012 * Z)
    )
    pose.turns["hips"] = _turn(2, -2.5 * _cosine(phase, 1, 0.2), -6 * _cosine(phase))
    pose.turns["chest"] = _turn(0, 3 * _cosine(phase, 1, 0.2), 11 * _cosine(phase))
    nod = 1.5 * _cosine(phase, 2, 0.12)
    pose.turns["head"] = _turn(nod - 1, -1.5 * _cosine(phase, 1, 0.32), -5 * _cosine(phase))
    for side, own in (("L", phase % 1), ("R", (phase + 0.5) % 1)):
        travel, lift = _stride(own, 0.6, 0.6, 0.045)
        roll = _keyed(own, (0, -16), (0.12, 0), (0.35, 0), (0.66, 50), (1, -16))
        _leg(pose, side, travel + 0.04, lift, roll)
        shoulder, elbow, hand = (_cosine(own, 1, late) for late in (0.02, 0.1, 0.22))
        _arm(
            pose, side, 4 + 22 * shoulder, 24 - 13 * elbow, 20, 4, 7, 12 * hand, 0.18 - 0.06 * hand
        )
    return pose


def run(phase: Floats) -> Pose:
    pose = Pose(np.outer(-_cosine(phase, 2, 0.15) - 1.3, 0.026 * Z))
    pose.turns["hips"] = _turn(8, -3 * _cosine(phase, 1, 0.15), -8 * _cosine(phase, 1, -0.1))
    pose.turns["spine"] = _turn(4 + 2 * _cosine(phase, 2, 0.2))
    pose.turns["chest"] = _turn(0, 3 * _cosine(phase, 1, 0.15), 20 * _cosine(phase, 1, -0.1))
    pose.turns["head"] = _turn(-9 + 2 * _cosine(phase, 2, 0.28), yaw=-10 * _cosine(phase, 1, -0.1))
    for side, own in (("L", phase % 1), ("R", (phase + 0.5) % 1)):
        travel, lift = _stride(own, 0.3, 0.6, 0.3)
        roll = _keyed(own, (0, 0), (0.14, 0), (0.48, 85), (0.9, -8), (1, 0))
        _leg(pose, side, travel + 0.1, lift, roll)
        shoulder, elbow, hand = (_cosine(own, 1, late) for late in (-0.1, -0.05, 0.08))
        twist = 14 * shoulder  # The hand swings in across the chest.
        _arm(pose, side, 8 + 46 * shoulder, 94 - 14 * elbow, 22, twist, -12, 14 * hand, grip=0.85)
    return pose


def kick(phase: Floats) -> Pose:
    high = _keyed(phase, (0, 0), (0.2, -0.2), (0.37, 1), (0.48, 0.97), (0.78, 0), (1, 0))
    knee = _keyed(phase, (0, 0), (0.26, 85), (0.38, 2), (0.46, 2), (0.62, 85), (0.9, 0), (1, 0))
    ready = _keyed(phase, (0, 0), (0.2, 1), (0.7, 1), (1, 0))
    pose = Pose(np.outer(ready, (0.045, 0, -0.008)) - np.outer(high, 0.04 * Y))
    pose.turns["hips"] = _turn(-14 * high, 3 * ready, 10 * high)
    pose.turns["chest"] = _turn(5 * high, -3 * ready, -26 * high)
    pose.turns["head"] = _turn(9 * high, yaw=14 * high)
    pose.turns["thigh.R"] = _turn(-90 * high - 0.15 * knee)
    pose.turns["shin.R"] = _turn(knee)
    raised_toes = np.minimum(0.85 * knee, 20) * smoothstep(0.3, 0, high)  # Clear of the floor.
    pose.turns["foot.R"] = _turn(40 * np.maximum(high, 0) - raised_toes)
    _stand(pose, "L")
    twist, wrist = 30 - 50 * ready, 14 - 30 * ready
    _arm(pose, "L", 5 - 45 * high, 20 + 85 * ready, 15 + 17 * ready, twist, wrist, grip=ready)
    _arm(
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
    up = _keyed(phase, (0, 0), (0.05, -0.03), (0.2, 1.05), (0.28, 1), (0.74, 1), (0.95, 0), (1, 0))
    fold = _keyed(phase, (0, 0), (0.11, 1), (0.22, 0), (0.74, 0), (0.85, 0.8), (1, 0))
    lean = _keyed(phase, (0, 0), (0.08, -0.15), (0.27, 1), (0.76, 1), (1, 0))
    waving = _keyed(phase, (0, 0), (0.15, 0), (0.25, 1), (0.68, 1), (0.8, 0), (1, 0))
    forearm, hand = (waving * _cosine(phase, 5, late) for late in (0.1, 0.135))
    pose = Pose(np.outer(lean, (-0.022, 0, -0.005)) - np.outer(fold, 0.008 * Z))
    pose.turns["hips"] = _turn(roll=3.5 * lean)
    pose.turns["spine"] = _turn(roll=2 * lean)
    pose.turns["chest"] = _turn(-3 * lean, 2 * lean - 0.8 * forearm, -5 * lean)
    pose.turns["head"] = _turn(3 * lean, 3 * lean + 0.8 * hand, 5 * lean)
    bend = 20 + 26 * up + 65 * fold + 20 * forearm
    _arm(pose, "R", 5 - 20 * fold, bend, 15 + 92 * up, 30 + 45 * up, 14, -20 * hand, grip=-up)
    _arm(pose, "L", 5 + 6 * lean, 20, 15 + 12 * lean, 30, 14 + 22 * lean, grip=-0.4 * lean)
    _stand(pose)
    return pose


def jump(phase: Floats) -> Pose:
    """A crouch, a leap for joy with the heels kicked up, and a landing that settles."""
    crouched, leaves, lands, squashed = 0.22, 0.32, 0.64, 0.74
    air = np.clip((phase - leaves) / (lands - leaves), 0, 1)
    flight = 4 * air * (1 - air)
    # The push gathers speed to the last, and the landing loses it from the first.
    push = np.clip((phase - crouched) / (leaves - crouched), 0, 1) ** 2
    brake = 1 - np.clip((squashed - phase) / (squashed - lands), 0, 1) ** 2
    sink = _keyed(phase, (0, 0), (crouched, 1), (squashed, 1), (0.94, 0), (1, 0))
    tiptoe = push - brake
    squat = sink * (1 - tiptoe)
    rise = 0.28 * flight + 0.045 * tiptoe - 0.14 * squat
    pose = Pose(np.outer(rise, Z) + np.outer(squat, 0.05 * Y))
    pose.turns["hips"] = _turn(20 * squat - 3 * flight)
    pose.turns["spine"] = _turn(8 * squat - 5 * flight)
    pose.turns["chest"] = _turn(5 * squat - 4 * flight)
    nod = _keyed(phase, (0, 0), (0.24, -14), (0.32, 4), (0.5, -4), (0.7, -14), (0.82, 4), (1, 0))
    pose.turns["head"] = _turn(nod, 5 * flight)
    swing = _keyed(phase, (0, 5), (0.2, 45), (0.35, -40), (0.5, -8), (0.76, -25), (0.92, 9), (1, 5))
    cheer = _keyed(phase, (0, 0), (0.25, 0), (0.44, 1), (0.56, 0.95), (0.82, 0), (1, 0))
    tuck = np.sin(np.pi * air) ** 2
    for side, kick_up in (("L", 1), ("R", 0.55)):
        heel = kick_up * tuck
        _leg(pose, side, 0.22 * heel, 0.28 * flight + 0.24 * heel, 36 * tiptoe**2 + 75 * heel)
        spread, grip = 15 + 12 * sink + 108 * cheer, 0.7 * squat * (1 - cheer) - cheer
        _arm(pose, side, swing, 20 + 15 * squat, spread, 30 + 30 * cheer, 14, grip=grip)
    return pose


def bow(phase: Floats) -> Pose:
    """Brings her hands together, bows from the hips, holds it and rises. The head comes last."""
    folded = _keyed(phase, (0, 0), (0.22, 1), (0.8, 1), (1, 0))
    low = _keyed(phase, (0, 0), (0.12, -0.04), (0.38, 1), (0.58, 0.97), (0.86, 0), (1, 0))
    nod = _keyed(phase, (0, 0), (0.16, -0.1), (0.43, 1), (0.62, 1), (0.92, 0), (1, 0))
    pose = Pose(np.outer(low, (0, 0.045, -0.006)))
    pose.turns["hips"] = _turn(18 * low)
    pose.turns["spine"] = _turn(15 * low)
    pose.turns["chest"] = _turn(7 * low)
    pose.turns["neck"] = _turn(4 * nod)
    pose.turns["head"] = _turn(7 * nod)
    _gaze(pose, down=12 * nod)
    for side in SIDES:
        swing, bend = 5 - 15 * folded - 12 * low, 20 + 25 * folded + 14 * low
        twist, grip = 30 - 69 * folded, -0.4 * folded
        _arm(pose, side, swing, bend, 15 - 3 * folded, twist, 14 - 22 * folded, 22 * folded, grip)
    _stand(pose)
    return pose


CLIPS: dict[str, tuple[Callable[[Floats], Pose], float]] = {
    "Idle": (idle, 3.0),
    "Walk": (walk, 1.0),
    "Run": (run, 2 / 3),
    "Kick": (kick, 1.5),
    "Wave": (wave, 2.5),
    "Jump": (jump, 1.5),
    "Bow": (bow, 2.5),
}
"""Each clip's function, and the length of its cycle in seconds."""
