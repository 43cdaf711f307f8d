"""Animates the mannequin pose to pose: a few key poses, and the in-betweens that join them."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats
from . import posing
from .posing import Pose, turn
from .proportions import SIDES

Triple = tuple[float, float, float]


class Arm(NamedTuple):
    """The arguments of `posing.arm`. By default it hangs clear of the skirt."""

    swing: float = 5
    bend: float = 20
    spread: float = 15
    twist: float = 30
    wrist: float = 14
    trail: float = 0
    grip: float = 0
    palm: float = 0


class Foot(NamedTuple):
    """The arguments of `posing.leg`."""

    travel: float = 0
    lift: float = 0
    pitch: float = 0
    out: float = 0
    splay: float = 0


class KeyPose(NamedTuple):
    """Angles are pitch, roll and yaw in degrees, in armature space. Pairs are left and right."""

    shift: Triple = (0, 0, 0)
    hips: Triple = (0, 0, 0)
    chest: Triple = (0, 0, 0)
    head: Triple = (0, 0, 0)
    arms: tuple[Arm, Arm] = (Arm(), Arm())
    feet: tuple[Foot, Foot] = (Foot(), Foot())

    def but(self, **parts: object) -> "KeyPose":
        return self._replace(**parts)  # type: ignore[arg-type]


def through(phase: Floats, keys: dict[float, KeyPose]) -> Pose:
    """The motion through key poses, which are given by their phase."""
    times = np.array([*keys])
    shift, hips, chest, head, arms, feet = (
        _spline(phase, times, np.array(part, float)) for part in zip(*keys.values(), strict=True)
    )
    pose, above = Pose(shift.T), turn()
    trunk = {
        "hips": hips,
        "spine": (hips + chest) / 2,
        "chest": chest,
        "neck": (chest + head) / 2,
        "head": head,
    }
    for bone, angles in trunk.items():
        rotation = turn(*angles)
        pose.turns[bone], above = above.swapaxes(-1, -2) @ rotation, rotation
    for side, arm, foot in zip(SIDES, arms, feet, strict=True):
        posing.arm(pose, side, *arm)
        posing.leg(pose, side, *foot)
    return pose


def _spline(phase: Floats, times: Floats, values: Floats) -> Floats:
    """Interpolate values (keys, ...) to (..., frames), as auto-clamped handles do.

    A tangent is the harmonic mean of the slopes beside it (Fritsch and Butland, 1984), so nothing
    overshoots and a planted foot stays still.
    """
    values, spans = np.moveaxis(values, 0, -1), np.diff(times)
    slopes = np.diff(values) / spans
    before, after = slopes[..., :-1], slopes[..., 1:]
    tangents = np.zeros_like(values)
    tangents[..., 1:-1] = (abs(before) * after + before * abs(after)) / (
        abs(before) + abs(after) + TINY
    )
    key = np.searchsorted(times[1:-1], phase)
    part = (phase - times[key]) / spans[key]
    slope = slopes[..., key]
    bow = (tangents[..., key] - slope) * (1 - part) - (tangents[..., key + 1] - slope) * part
    return values[..., key] + spans[key] * part * (slope + (1 - part) * bow)
