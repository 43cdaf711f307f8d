"""IK on the Verlet core: joints are points, bones are links, and goals drag them about.

Every link is solved from the same positions and the pushes are summed, so no order is preferred.
"""

from itertools import combinations

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, across, cross, dot, turned, unit
from ..particles import integrator
from ..particles.integrator import ONE, ZERO, Points
from . import limits
from .tree import Tree, TreeState

STEPS, MOMENTUM = 96, 0.85
BEND, HOLD = 0.25, 0.01
"""Each step's pull on links to their animated directions, and on points to their places.

Both fade away, and so decide only what the goals leave open.
"""


def solve(tree: Tree, state: TreeState) -> TreeState:
    """All frames are one body of points, (3, frames, joints)."""
    before = tree.joints(state)
    origin, owners = before[:, :1], np.concatenate([tree.parents, tree.carriers])
    bones = len(tree.parents)
    # A bone is rigid by links between all that it carries.
    groups = [[bone, *np.flatnonzero(owners == bone).tolist()] for bone in range(bones)]
    pairs = np.array([pair for group in groups for pair in combinations(group, 2)])
    weight = (owners >= 0).astype(np.float32)
    weight[0] += tree.is_free * 0.5

    shape, targets = (
        np.moveaxis(each - origin, -1, 0).astype(np.float32, order="C")
        for each in (before, tree.targets)
    )
    points = Points.resting(shape, weight)
    spans = (
        np.eye(len(owners), dtype=np.float32)[pairs[:, 1]]
        - np.eye(len(owners), dtype=np.float32)[pairs[:, 0]]
    )
    shares = (
        spans
        * weight
        / (np.abs(spans) @ weight + integrator.SMALL)[:, None]
        / np.maximum(np.abs(spans).sum(0) / 1.5, 1)
    )
    lengths, slacks = integrator.norm(shape @ spans.T), tree.slacks.astype(np.float32)
    grips = (tree.weights / (tree.weights.max(1, keepdims=True) + 1e-9)).astype(np.float32) ** 0.5
    springs = BEND * spans.T @ shares + HOLD * np.eye(len(owners), dtype=np.float32)
    holds = iter(np.linspace(1, -1, STEPS, dtype=np.float32).clip(0))

    def forces(points: Points, _: float) -> None:
        back = shape - points.position
        points.velocity = points.velocity * MOMENTUM + back @ springs * next(holds)

    def links(points: Points) -> None:
        now, ropes = points.position @ spans.T, targets - points.position[..., bones:]
        points.position -= (now * (ONE - lengths / integrator.norm(now))) @ shares
        points.position[..., bones:] += ropes * (
            np.maximum(ONE - slacks / integrator.norm(ropes), ZERO) * grips / 2
        )

    for _ in range(STEPS):
        integrator.step(points, 1, [forces], [links])
    return _fitted(tree, state, before, np.moveaxis(points.position, 0, -1) + origin, groups)


def _fitted(
    tree: Tree, state: TreeState, before: Floats, after: Floats, groups: list[list[int]]
) -> TreeState:
    """Bones turned as their points have moved, each twisting no more than those call for."""
    bases, axes, _ = tree.posed(state)
    turns: list[Floats] = []
    for bone, (_, *carried) in enumerate(groups):
        above: Floats = turns[tree.parents[bone]] if tree.parents[bone] >= 0 else np.eye(3)[None]
        old: Floats = before[:, carried] - before[:, [bone]]
        new: Floats = after[:, carried] - after[:, [bone]]
        way = unit(new.sum(1))
        swing = rotations.between(turned(above, old.sum(1)), way) @ above
        old, new = across(turned(swing[:, None], old), way[:, None]), across(new, way[:, None])
        twist = np.arctan2(dot(cross(old, new).sum(1), way), dot(old, new).sum(1) + 1e-4)
        turns.append(rotations.about(way, twist) @ swing)
    every = np.stack(turns, 1)
    inherited = np.where(tree.parents[:, None, None] < 0, np.eye(3), every[:, tree.parents])
    angles = limits.to_angles(rotations.inverse(inherited @ bases) @ every @ axes)
    shift = state.shift + after[:, 0] - before[:, 0]
    return TreeState(limits.clamped(angles, tree.limits, tree.angles), shift)
