"""Poses the mannequin's limbs from a few angles each, on all the frames of a clip at once."""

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


@dataclass
class Pose:
    """The mannequin's pose on each frame of a clip."""

    shift: Floats
    """(frames, 3): the offset of the hips from their rest position."""
    turns: dict[str, Floats] = field(default_factory=dict)
    """By bone name, (frames, 3, 3): the rotation relative to its parent, in armature axes."""


def turn(pitch: Degrees = 0, roll: Degrees = 0, yaw: Degrees = 0) -> Floats:
    """A rotation matrix from angles in degrees. Pitch bows a spine forward and swings a
    limb back.
    """
    about = rotations.about
    return about(Z, np.radians(yaw)) @ about(X, np.radians(pitch)) @ about(Y, np.radians(roll))


def cosine(phase: Floats, cycles: int = 1, late: float = 0) -> Floats:
    """A cosine wave with `cycles` periods in the clip, and a peak at the phase `late`."""
    return np.cos(2 * np.pi * cycles * (phase - late))


def keyed(phase: Floats, *keys: tuple[float, float]) -> Floats:
    """Interpolate (phase, value) keys, easing in and out of each."""
    times, values = np.transpose(keys)
    position = np.interp(phase, times, np.arange(len(keys)))
    whole, part = np.divmod(position, 1)
    return np.interp(whole + part * part * (3 - 2 * part), np.arange(len(keys)), values)


def arm(
    pose: Pose,
    side: str,
    swing: Degrees,
    bend: Degrees,
    spread: Degrees,
    twist: Degrees = 0,
    wrist: Degrees = 0,
    trail: Degrees = 0,
    grip: Floats | float = 0,
    palm: Degrees = 0,
) -> None:
    """Pose an arm: `spread` degrees out from the body, `swing` back, and `bend` at the elbow.

    `twist` rotates the forearm outward. `wrist` lifts the back of the hand, and `trail` tips it
    back. `grip` runs from -1 for an open hand to 1 for a fist. `palm` turns the palm back, or
    down if the forearm is level.
    """
    sign = SIDES[side][0]
    hanging = turn(roll=sign * (90 - proportions.ARM_DROP))
    shrug = turn(roll=-sign * (25 * smoothstep(40, 170, np.asarray(spread - swing / 2)) - 4))
    upper_arm = turn(swing) @ turn(roll=-sign * spread) @ turn(yaw=sign * twist) @ hanging
    pose.turns[f"shoulder.{side}"] = shrug
    pose.turns[f"upper_arm.{side}"] = rotations.inverse(shrug) @ upper_arm
    pose.turns[f"forearm.{side}"] = hanging.T @ turn(-bend) @ hanging
    to_hip = twist * smoothstep(90, 40, np.asarray(spread))
    inward = turn(yaw=-sign * (to_hip + palm))
    pose.turns[f"hand.{side}"] = hanging.T @ inward @ turn(trail, -sign * wrist) @ hanging
    pose.turns |= hands.turns(side, np.asarray(grip))


def gaze(pose: Pose, down: Degrees = 0, left: Degrees = 0) -> None:
    for side in SIDES:
        pose.turns[f"eye.{side}"] = turn(down, yaw=left)


def leg(
    pose: Pose,
    side: str,
    travel: Floats,
    lift: Floats,
    pitch: Floats,
    out: Floats | float = 0,
    splay: Degrees = 0,
) -> None:
    """Pose a leg by IK, with the foot `travel` behind its rest and `lift` above the floor.

    The foot rolls by `pitch` degrees: on its ball if that is positive, and otherwise on its heel.
    It stands `out` to its own side, and turns outward about its ball by `splay`.
    """
    mirror, hips = SIDES[side], pose.turns["hips"]
    pivot = np.where(pitch[:, None] > 0, BALL, [BALL[0], 0.02, 0.028])
    rolled = pivot + turned(turn(pitch), ANKLE - pivot)
    ankle = BALL + turned(turn(yaw=splay), rolled - BALL)
    ankle += np.outer(out, X) + np.outer(travel, Y) + np.outer(lift, Z)
    joints = np.array([HIP, KNEE, ANKLE]) * mirror - _PELVIS
    joints = turned(hips[:, None], joints) + (_PELVIS + pose.shift)[:, None]
    turns = two_bone.solve(ChainProblem(joints, ankle * mirror, turned(hips, -Y)))
    world = [hips, turns[:, 0] @ hips, turns[:, 1] @ hips, turn(pitch, yaw=mirror[0] * splay)]
    for part, above, rotation in zip(("thigh", "shin", "foot"), world, world[1:], strict=False):
        pose.turns[f"{part}.{side}"] = rotations.inverse(above) @ rotation
    pose.turns[f"toe.{side}"] = turn(-np.maximum(pitch, 0) * smoothstep(0.25, 0, lift))


def stand(pose: Pose, sides: str = "LR") -> None:
    still = np.zeros(len(pose.shift))
    for side in sides:
        leg(pose, side, still, still, still)
