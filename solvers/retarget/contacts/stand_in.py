"""The surface of an average adult's body parts, for a skeleton that has no mesh on them."""

import numpy as np

from ...math import rotations
from ...math.arrays import Floats, Z, length, unit
from .. import pairing
from ..reference_pose import ReferencePose

_RADII = {"thigh": (0.09, 0.06), "shin": (0.06, 0.04), "upper_arm": (0.05, 0.04)}
_RADII |= {"forearm": (0.042, 0.03), "hand": (0.028, 0.018)}
"""In leg lengths, at the two ends of a limb's part."""
NEXT_PART = {"thigh": "shin", "shin": "foot", "upper_arm": "forearm", "forearm": "hand"}
TORSO, HEAD, HAND_LENGTH = (0.175, 0.115, 0.115), (0.09, 0.11, 0.13), 0.18
"""In leg lengths: the radii across, from front to back and upward; and the length of a hand."""


def sphere(count: int) -> Floats:
    """Evenly spread unit vectors (count, 3), on a Fibonacci spiral."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * 2.399963
    across = np.sqrt(1 - heights**2)
    return np.column_stack([across * np.cos(turns), across * np.sin(turns), heights])


def _capsule(start: Floats, end: Floats, first: Floats | float, last: Floats | float) -> Floats:
    ball = (
        sphere(120) @ rotations.between(Z, unit(end - start) * np.sign((end - start)[2] + 1e-9)).T
    )
    shares = np.linspace(0, 1, 6)[:, None, None]
    return (start + (end - start) * shares + ball * (first + (last - first) * shares)).reshape(
        -1, 3
    )


def points_of(body: ReferencePose, part: str, bone: int, chest: int) -> Floats:
    """(n, 3) in the reference pose. The part starts at `bone`, and the chest's at `chest`."""
    skeleton, roles, size = body.skeleton, body.roles, body.rest_gait.size
    heads, (kind, _, side) = skeleton.heads, part.partition(".")
    hips = body.rest_gait.joints[0, :, 0].mean(0)
    if kind in ("pelvis", "chest"):
        radii = size * np.array(TORSO)
        arms = [roles[role] for role in ("upper_arm.L", "upper_arm.R") if role in roles]
        top = heads[arms or pairing.neck(body) or [chest]].mean(0) - 0.5 * radii[2] * Z
        return _capsule(heads[chest], hips if kind == "pelvis" else top, radii, radii)
    if kind == "head":
        middle = heads[roles["head"]] + size * np.array([0, -0.02, 0.08])
        return middle + sphere(400) * size * HEAD
    if kind == "foot":
        ankle, ball = body.legs[side == "R"].points
        ahead, radius = (ball - ankle) * (1 - Z), 0.03 * size
        heel = ankle * (1 - Z) + (body.rest_gait.floor + radius) * Z
        return _capsule(heel, heel + ahead, radius, radius)
    start, first, last = heads[bone], *(size * each for each in _RADII[kind])
    if kind == "hand":
        farthest = heads[max(skeleton.subtree(bone), key=lambda each: length(heads[each] - start))]
        along = farthest - start
        if length(along) < 0.05 * size:
            along = start - heads[roles[f"forearm.{side}"]]
        return _capsule(start, start + unit(along) * (HAND_LENGTH * size - last), first, last)
    end = roles.get(f"{NEXT_PART[kind]}.{side}")
    return _capsule(start, skeleton.tips[bone] if end is None else heads[end], first, last)
