"""Which vertices of a walker move with its legs, and which are its soles."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints, fraction_along, length, smoothstep
from ..rig.skeleton import Skeleton

SEGMENTS = 6
"""The left thigh, shin and foot, and then the right ones. Their heads are the legs' joints."""
UPPER, LOOSE = SEGMENTS, SEGMENTS + 1
"""Further groups of bones: the head with the arms, and all the others, such as a skirt's."""
_ON_THE_BONE = 0.03
"""In lengths of the leg."""
_SOLE = np.array(
    [
        *((0, 0.5, 0), (1, 0.5, 0), (0.2, 0.5, 0), (0.45, 0.5, 0), (0.7, 0.5, 0)),
        *((0.8, 0, 0), (0.8, 1, 0), (0.85, 0.5, 1)),
    ]
)
"""Places in a foot's box: along it from the heel, across, and up. The last is on the toes."""
_SHOE_POINTS = 24


def bone_groups(skeleton: Skeleton, joints: Ints, upper: Ints) -> Ints:
    """Each bone's group, given the bones of the six segments and those of the upper body.

    Twist bones, and the doubles that deform an MMD model's legs, lie on a segment and are in it.
    """
    heads, groups = skeleton.heads, np.full(len(skeleton.names), -1)
    for first in (0, 3):
        hip, knee, ankle = heads[joints[first : first + 3]]
        near = _ON_THE_BONE * float(length(ankle - hip))
        for segment, (start, end) in enumerate(((hip, knee), (knee, ankle), (ankle, ankle))):
            nearest = start + fraction_along(heads, start, end)[:, None] * (end - start)
            groups[length(heads - nearest) < near] = first + segment
    groups[upper] = UPPER
    known = np.flatnonzero(groups >= 0)
    return np.append(groups[known], LOOSE)[skeleton.nearest_above(known)]


def weights(by_group: Floats, points: Floats, joints: Floats) -> Floats:
    """(vertices, 6): how far each vertex follows each segment, from its skin weights by group.

    A skirt follows the legs under it, or a raised knee would go through it. `points` and `joints`
    (6, 3) are of a character that stands upright and faces -Y.
    """
    shares = by_group / by_group.sum(1, keepdims=True).clip(1e-9)
    hip, knee, _ = (joints[:3] + joints[3:]) / 2
    down = (hip[2] - points[:, 2]) / max(hip[2] - knee[2], 1e-9)
    aside = (points[:, 0] - hip[0]) / (joints[0, 0] - hip[0] or 1e-9)
    left, shin = smoothstep(-0.8, 0.8, aside), smoothstep(0.9, 1.3, down)
    along = np.column_stack([1 - shin, shin, 0 * shin])
    loose = shares[:, LOOSE] * smoothstep(-0.15, 0.3, down)
    over_legs = np.hstack([along * left[:, None], along * (1 - left[:, None])])
    return shares[:, :SEGMENTS] + loose[:, None] * over_legs


def lowest_parts(poses: Floats) -> Bools:
    """(2, vertices): those that come near the floor, on the left and on the right."""
    lowest = poses[..., 2].min(0)
    is_low = lowest < lowest.min() + 0.04 * np.ptp(poses[0, :, 2])
    aside = poses[..., 0].mean(0)
    aside -= aside[is_low].mean()
    return np.array([is_low & (aside >= 0), is_low & (aside <= 0)])


class SoleVertices(NamedTuple):
    vertices: Ints
    """(2, points): under the left and the right foot, the heel and the toe first."""
    shoes: Ints
    """(2, points): those, and more that are spread over the lower part of each foot."""
    floor: float
    width: float


def soles(poses: Floats, in_foot: Bools) -> SoleVertices:
    """Vertices spread over the soles, chosen in the pose in which each foot is flattest.

    `in_foot` (2, vertices) says which belong to each foot.
    """
    chosen, shoes, floors, widths = [], [], [], []
    for own in map(np.flatnonzero, in_foot):
        flat = poses[poses[:, own, 2].mean(1).argmin(), own].astype(float)
        level = flat[:, 0] + 1j * flat[:, 1]
        level -= level.mean()
        # The foot's longest direction, as the one that points forward.
        ahead = np.exp(0.5j * np.angle(-(level**2).sum())) * -1j
        level /= ahead
        places = np.column_stack([level.real, level.imag, flat[:, 2]])
        size = np.ptp(places, axis=0)
        size[2] = min(size[2], 0.3 * size[0])
        wanted = places.min(0) + _SOLE * size
        # The heel and the toe are the very ends, even where those are off the floor.
        importance = np.where(np.isin(_SOLE[:, :1], (0, 1)), (8, 0.5, 1), (1, 1, 2))
        nearest = length((places - wanted[:, None]) * importance[:, None]).argmin(1)
        chosen.append(own[nearest])
        shoes.append(own[_spread(places, nearest, places[:, 2] <= wanted[:, 2].max())])
        floors.append(flat[:, 2].min())
        widths.append(size[1])
    return SoleVertices(
        np.array(chosen), np.array(shoes), float(np.mean(floors)), float(np.mean(widths))
    )


def _spread(points: Floats, first: Ints, is_allowed: Bools) -> list[int]:
    """The `first` points, and then each time the one that is farthest from all that are chosen."""
    chosen, gaps = first.tolist(), length(points - points[first, None]).min(0) * is_allowed
    while len(chosen) < _SHOE_POINTS:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, length(points - points[chosen[-1]]))
    return chosen


def uprightness(joints: Floats) -> Floats:
    """For each pose's `Feet.joints`: 1 if the hips are off the ground, and 0 if they lie on it."""
    leg = length(np.diff(joints[:, 0], axis=1)).sum(1)
    return smoothstep(0.25, 0.45, joints[:, :, 0, 2].mean(1) / leg)
