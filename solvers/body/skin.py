"""Computes skin weights for a generated body, and for meshes that follow a bone chain."""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Floats, Ints, fraction_along, length, smoothstep
from .sdf import Capsule, patches

MAX_INFLUENCES = 4
"""What game engines and glTF read by default."""
_SPREAD = 12
"""Rounds of averaging with neighbours, which makes joints bend softly."""


def of_body(capsules: Sequence[Capsule], points: Floats, edges: Ints, bones: int) -> Floats:
    """Weights (points, bones): each point takes its nearest capsule's bone, and is then smoothed.

    Smoothing runs along the edges, so it never crosses the gap between two legs.
    """
    # Two capsules tie on the ball that they share; the nearer axis puts the border at the joint.
    owners = np.empty(len(points), int)
    for patch, near in patches(capsules, points):
        scores = [
            each.distance(points[patch]) + 0.3 * _from_axis(each, points[patch]) for each in near
        ]
        owners[patch] = np.array([each.bone for each in near])[np.argmin(scores, 0)]
    used, column = np.unique(owners, return_inverse=True)
    here, there = np.concatenate([edges, edges[:, ::-1]]).T
    degree = np.bincount(here)
    weights = np.zeros((len(used), len(points)))
    for own, row in enumerate(weights):
        row[:] = reached = column == own
        for _ in range(_SPREAD):
            feeding = np.flatnonzero(reached[there])
            row += np.bincount(here[feeding], row[there[feeding]], len(row))
            row /= 1 + degree
            reached = row > 0
    table = np.zeros((len(points), bones))
    table[:, used] = limited(weights.T)
    return table


def _from_axis(capsule: Capsule, points: Floats) -> Floats:
    along = fraction_along(points, capsule.start, capsule.end)[:, None]
    return length(points - capsule.start - along * (capsule.end - capsule.start))


def limited(weights: Floats) -> Floats:
    """Keep the `MAX_INFLUENCES` largest weights of each point, and normalise them to sum to 1."""
    kept = np.where(weights > 0.005, weights, 0)
    crowded = np.flatnonzero(np.count_nonzero(kept, axis=1) > MAX_INFLUENCES)
    kept[crowded[:, None], np.argsort(-kept[crowded], 1)[:, MAX_INFLUENCES:]] = 0
    return kept / kept.sum(1, keepdims=True)


def along_chain(position: Floats, bones: int) -> Floats:
    """(points, 1 + bones) weights for a chain's parent and then its bones.

    `position` counts bones from the chain's root: 1.5 is the middle of the second.
    """
    past_joint = smoothstep(-0.35, 0.35, position[:, None] - np.arange(bones))
    return -np.diff(past_joint, axis=1, prepend=1, append=0)
