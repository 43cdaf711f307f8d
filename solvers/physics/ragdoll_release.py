"""The velocities that start a ragdoll's collapse. One that stands still would otherwise balance."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, cross, dot, length, unit
from .model import RigidBody

LEG = ("thigh", "shin", "foot")
BUCKLE_SPEED = {"L": 2, "R": 1}
"""The metres a second at which straight knees move forward. They differ, so the body twists."""
BENT_KNEE = np.radians(40)
"""A knee that is already bent by this angle gets no push."""
TIPPING_SPEED = 2
"""The radians a second at which the torso tips sideways, or it may stay arched over its heels."""
TOPPLING_SPEED = 3
"""A body that moves at this many metres a second needs no tipping."""


class ReleasedLimb(NamedTuple):
    """A segment of a ragdoll and the position of its joint on release, in world space."""

    body: RigidBody
    joint: Floats
    axes: Floats
    """(3, 3): the character's left, back and up at rest, as rows, rotated with this segment."""


_Rotation = tuple[RigidBody, Floats, Floats]
"""A body, a pivot, and an angular velocity about that pivot."""


def add_collapse(limbs: Mapping[str, ReleasedLimb], amount: float, fps: float) -> None:
    """Add `amount` (0 to 1) of the collapse to each body's `launch`, keeping the total momentum.

    `limbs` is keyed by humanoid role.
    """
    momentum = np.zeros(3)
    for body, pivot, angular_velocity in [*_buckle_knees(limbs), *_tip_torso(limbs, fps)]:
        velocity = amount * cross(angular_velocity, body.start[:3, 3] - pivot)
        body.launch[:] += velocity, amount * angular_velocity
        momentum += body.mass * velocity
    mass = sum(limb.body.mass for limb in limbs.values())
    for limb in limbs.values():
        limb.body.launch[0] -= momentum / mass


def _buckle_knees(limbs: Mapping[str, ReleasedLimb]) -> Iterator[_Rotation]:
    for side, speed in BUCKLE_SPEED.items():
        thigh, shin, foot = (limbs[f"{name}.{side}"] for name in LEG)
        straight = dot(unit(shin.joint - thigh.joint), unit(foot.joint - shin.joint))
        push = -thigh.axes[1] * speed * max(1 - np.arccos(straight.clip(-1, 1)) / BENT_KNEE, 0)
        for body, pivot in ((thigh.body, thigh.joint), (shin.body, foot.joint)):
            lever = shin.joint - pivot
            yield body, pivot, cross(lever, push) / (dot(lever, lever) + TINY)


def _tip_torso(limbs: Mapping[str, ReleasedLimb], fps: float) -> Iterator[_Rotation]:
    hips, pivot, (left, _, up) = limbs["hips"]
    frames = np.arange(2) + max(hips.release - 1, 0)
    before, after = hips.path[:, :3, 3].take(frames, 0, mode="clip")
    speed = length((after - before) * fps + hips.launch[0])
    need = np.maximum(up[2], 0) * np.maximum(1 - speed / TOPPLING_SPEED, 0)
    angular_velocity = need * TIPPING_SPEED * cross(up, left)
    for role, limb in limbs.items():
        if not role.startswith(LEG):
            yield limb.body, pivot, angular_velocity
