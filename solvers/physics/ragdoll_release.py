"""How a body gives way as it goes limp. One that stands still would otherwise balance."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, cross, dot, length, unit
from .model import RigidBody

LEG = ("thigh", "shin", "foot")
BUCKLE = {"L": 2, "R": 1}
"""Metres a second at which straight knees go forward. They differ, so that the body twists."""
GIVEN = np.radians(40)
"""A knee that is bent this far needs no help."""
KEEL = 2
"""Radians a second at which the trunk tips sideways. Else it may stay arched over its heels."""
TOPPLING = 3
"""Metres a second. A body this fast needs no tipping."""


class ReleasedLimb(NamedTuple):
    """A part on release, in the world."""

    part: RigidBody
    joint: Floats
    axes: Floats
    """What are the body's left, back and up at rest, one in each row."""


Turn = tuple[RigidBody, Floats, Floats]
"""A part, a pivot, and a spin about that."""


def begin(limbs: Mapping[str, ReleasedLimb], amount: float, fps: float) -> None:
    """Add to the launches of the parts, by role. The whole keeps its momentum."""
    momentum = np.zeros(3)
    for part, pivot, spin in [*_knees(limbs), *_trunk(limbs, fps)]:
        velocity = amount * cross(spin, part.start[:3, 3] - pivot)
        part.launch[:] += velocity, amount * spin
        momentum += part.mass * velocity
    mass = sum(limb.part.mass for limb in limbs.values())
    for limb in limbs.values():
        limb.part.launch[0] -= momentum / mass


def _knees(limbs: Mapping[str, ReleasedLimb]) -> Iterator[Turn]:
    for side, speed in BUCKLE.items():
        thigh, shin, foot = (limbs[f"{name}.{side}"] for name in LEG)
        straight = dot(unit(shin.joint - thigh.joint), unit(foot.joint - shin.joint))
        push = -thigh.axes[1] * speed * max(1 - np.arccos(straight.clip(-1, 1)) / GIVEN, 0)
        for part, pivot in ((thigh.part, thigh.joint), (shin.part, foot.joint)):
            lever = shin.joint - pivot
            yield part, pivot, cross(lever, push) / (dot(lever, lever) + TINY)


def _trunk(limbs: Mapping[str, ReleasedLimb], fps: float) -> Iterator[Turn]:
    hips, pivot, (left, _, up) = limbs["hips"]
    frames = np.arange(2) + max(hips.release - 1, 0)
    before, after = hips.path[:, :3, 3].take(frames, 0, mode="clip")
    speed = length((after - before) * fps + hips.launch[0])
    need = np.maximum(up[2], 0) * np.maximum(1 - speed / TOPPLING, 0)
    spin = need * KEEL * cross(up, left)
    for role, limb in limbs.items():
        if not role.startswith(LEG):
            yield limb.part, pivot, spin
