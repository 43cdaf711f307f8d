"""Skin weights."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints, fraction_along, length, smoothstep, sum_by
from .field import Capsule

MOST_INFLUENCES = 4
"""What game engines and glTF read by default."""


def of_body(capsules: Sequence[Capsule], points: Floats, edges: Ints, bones: int) -> Floats:
    """(points, bones): each point takes its nearest capsule's bone, then weights spread.

    They spread along the edges, so never across the gap between two legs.
    """
    # Two capsules tie on the ball that they share; the nearer axis puts the border at the joint.
    scores = [each.distance(points) + 0.3 * _from_axis(each, points) for each in capsules]
    owners = np.array([capsule.bone for capsule in capsules])[np.argmin(scores, 0)]
    used, column = np.unique(owners, return_inverse=True)
    weights = np.eye(len(used))[column]
    here, there = np.concatenate([edges, edges[:, ::-1]]).T
    degree = np.bincount(here)[:, None]
    for _ in range(12):
        weights = (weights + sum_by(here, weights[there], len(points))) / (1 + degree)
    table = np.zeros((len(points), bones))
    table[:, used] = limited(weights)
    return table


def _from_axis(capsule: Capsule, points: Floats) -> Floats:
    along = fraction_along(points, capsule.start, capsule.end)[:, None]
    return length(points - capsule.start - along * (capsule.end - capsule.start))


def limited(weights: Floats) -> Floats:
    """Only each point's largest weights, summing to 1."""
    rank = np.argsort(np.argsort(-weights, 1, kind="stable"), 1)
    kept = np.where((rank < MOST_INFLUENCES) & (weights > 0.005), weights, 0)
    return kept / kept.sum(1, keepdims=True)


def along_chain(position: Floats, bones: int) -> Floats:
    """(points, 1 + bones) weights for a chain's parent and then its bones.

    `position` counts bones from the chain's root: 1.5 is the middle of the second.
    """
    past_joint = smoothstep(-0.35, 0.35, position[:, None] - np.arange(bones))
    return -np.diff(past_joint, axis=1, prepend=1, append=0)
