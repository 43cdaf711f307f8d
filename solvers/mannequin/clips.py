"""The mannequin's clips. Each is an in-place cycle, a function of its phase from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .. import rotations
from ..arrays import Floats, X, Y, Z, smoothstep, turned
from ..ik import two_bone
from ..ik.chain import Problem
from . import figure
from .figure import ANKLE, BALL, HIP, KNEE, SIDES

_PELVIS = np.array([0, 0, 0.9])


@dataclass
class Pose:
    shift: Floats
    """(frames, 3): how far the hips are from their rest."""
    turns: dict[str, Floats] = field(default_factory=dict)
    """(frames, 3, 3): each bone's rotation from its parent, in the armature's axes."""


def _turn(pitch: Floats | float = 0, roll: Floats | float = 0, yaw: Floats | float = 0) -> Floats:
    """In degrees. Pitch bows a spine forward and swings a limb back."""
    about = rotations.about
    return about(Z, np.radians(yaw)) @ about(X, np.radians(pitch)) @ about(Y, np.radians(roll))


def _wave(phase: Floats, cycles: int = 1, late: float = 0) -> Floats:
    return np.cos(2 * np.pi * cycles * (phase - late))


def _keyed(phase: Floats, *keys: tuple[float, float]) -> Floats:
    """Values eased from key to key, each key a phase and a value."""
    times, values = np.transpose(keys)
    position = np.interp(phase, times, np.arange(len(keys)))
    whole, part = np.divmod(position, 1)
    return np.interp(whole + part * part * (3 - 2 * part), np.arange(len(keys)), values)


def _arm(pose: Pose, side: str, swing: Floats, bend: Floats, spread: Floats | float) -> None:
    """Hang the arm `spread` degrees from the body, swing it back, and bend the elbow."""
    sign = SIDES[side][0]
    lowered = _turn(roll=sign * (90 - figure.ARM_DROP - spread))
    pose.turns[f"upper_arm.{side}"] = _turn(swing) @ lowered
    hanging = _turn(roll=sign * (90 - figure.ARM_DROP))
    pose.turns[f"forearm.{side}"] = hanging.T @ _turn(-bend) @ hanging


def _leg(pose: Pose, side: str, travel: Floats, lift: Floats, pitch: Floats) -> None:
    """Put the foot `travel` behind its rest and `lift` above the floor, rolling on heel or ball."""
    mirror, hips = SIDES[side], pose.turns["hips"]
    pivot = np.where(pitch[:, None] > 0, BALL, [BALL[0], 0.02, 0.028])
    ankle = pivot + turned(_turn(pitch), ANKLE - pivot) + np.outer(travel, Y) + np.outer(lift, Z)
    joints = np.array([HIP, KNEE, ANKLE]) * mirror - _PELVIS
    joints = turned(hips[:, None], joints) + (_PELVIS + pose.shift)[:, None]
    turns = two_bone.solve(Problem(joints, ankle * mirror, turned(hips, -Y)))
    whole = [hips, turns[:, 0] @ hips, turns[:, 1] @ hips, _turn(pitch)]
    for part, above, own in zip(("thigh", "shin", "foot"), whole, whole[1:], strict=False):
        pose.turns[f"{part}.{side}"] = rotations.inverse(above) @ own
    pose.turns[f"toe.{side}"] = _turn(-np.maximum(pitch, 0) * smoothstep(0.25, 0, lift))


def _stride(phase: Floats, duty: float, step: float, lift: float) -> tuple[Floats, Floats]:
    """A foot's travel and lift: it moves back steadily on the ground for `duty` of the cycle."""
    air = np.clip((phase - duty) / (1 - duty), 0, 1)
    steady = step * (phase / duty - 0.5)
    return steady - step / duty * air * air * (3 - 2 * air), lift * np.sin(np.pi * air**0.75) ** 2


def idle(phase: Floats) -> Pose:
    breath, still = np.sin(2 * np.pi * phase), 0 * phase
    pose = Pose(np.outer(breath, 0.008 * X) - np.outer(1 - _wave(phase), 0.001 * Z))
    pose.turns["hips"] = _turn(roll=-0.8 * breath)
    pose.turns["chest"] = _turn(-1.2 * breath, roll=0.8 * breath)
    pose.turns["head"] = _turn(1.2 * breath, yaw=4 * breath)
    for side in SIDES:
        _arm(pose, side, 2 + breath, 14 + 2 * breath, 22 + breath)
        _leg(pose, side, still, still, still)
    return pose


def walk(phase: Floats) -> Pose:
    pose = Pose(
        np.outer(_wave(phase, 1, 0.3), 0.012 * X) + np.outer(_wave(phase, 2, 0.29) - 1.2, 0.012 * Z)
    )
    pose.turns["hips"] = _turn(2, -2.5 * _wave(phase, 1, 0.2), -6 * _wave(phase))
    pose.turns["chest"] = _turn(0, 3 * _wave(phase, 1, 0.2), 11 * _wave(phase))
    pose.turns["head"] = _turn(-2, yaw=-5 * _wave(phase))
    for side, own in (("L", phase % 1), ("R", (phase + 0.5) % 1)):
        travel, lift = _stride(own, 0.6, 0.6, 0.045)
        roll = _keyed(own, (0, -16), (0.12, 0), (0.35, 0), (0.66, 50), (1, -16))
        _leg(pose, side, travel + 0.04, lift, roll)
        _arm(pose, side, 20 * _wave(own), 22 - 12 * _wave(own, 1, 0.08), 21)
    return pose


def run(phase: Floats) -> Pose:
    pose = Pose(np.outer(-_wave(phase, 2, 0.15) - 1.3, 0.026 * Z))
    pose.turns["hips"] = _turn(8, -3 * _wave(phase, 1, 0.15), -8 * _wave(phase, 1, -0.1))
    pose.turns["spine"] = _turn(4 + 2 * _wave(phase, 2, 0.2))
    pose.turns["chest"] = _turn(0, 3 * _wave(phase, 1, 0.15), 20 * _wave(phase, 1, -0.1))
    pose.turns["head"] = _turn(-9, yaw=-10 * _wave(phase, 1, -0.1))
    for side, own in (("L", phase % 1), ("R", (phase + 0.5) % 1)):
        travel, lift = _stride(own, 0.3, 0.6, 0.3)
        roll = _keyed(own, (0, 0), (0.14, 0), (0.48, 85), (0.9, -8), (1, 0))
        _leg(pose, side, travel + 0.1, lift, roll)
        _arm(pose, side, 8 + 42 * _wave(own, 1, -0.1), 88 - 14 * _wave(own, 1, -0.05), 20)
    return pose


def kick(phase: Floats) -> Pose:
    high = _keyed(phase, (0, 0), (0.2, -0.2), (0.37, 1), (0.48, 0.97), (0.78, 0), (1, 0))
    knee = _keyed(phase, (0, 0), (0.26, 85), (0.38, 2), (0.46, 2), (0.62, 85), (0.9, 0), (1, 0))
    ready, still = _keyed(phase, (0, 0), (0.2, 1), (0.7, 1), (1, 0)), 0 * phase
    pose = Pose(np.outer(ready, (0.045, 0, -0.008)) - np.outer(high, 0.04 * Y))
    pose.turns["hips"] = _turn(-14 * high, 3 * ready, 10 * high)
    pose.turns["chest"] = _turn(5 * high, -3 * ready, -26 * high)
    pose.turns["head"] = _turn(9 * high, yaw=14 * high)
    pose.turns["thigh.R"] = _turn(-90 * high - 0.15 * knee)
    pose.turns["shin.R"] = _turn(knee)
    pose.turns["foot.R"] = _turn(40 * np.maximum(high, 0))
    _leg(pose, "L", still, still, still)
    _arm(pose, "L", 2 - 45 * high, 14 + 80 * ready, 22 + 10 * ready)
    _arm(pose, "R", 2 + 45 * high, 14 + 20 * ready, 22 + 20 * ready)
    return pose


CLIPS: dict[str, tuple[Callable[[Floats], Pose], float]] = {
    "Idle": (idle, 3.0),
    "Walk": (walk, 1.0),
    "Run": (run, 2 / 3),
    "Kick": (kick, 1.5),
}
"""Each clip, and the seconds that one cycle takes."""
