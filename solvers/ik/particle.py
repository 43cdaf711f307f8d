"""Particle IK on the Verlet integrator: joints are particles, and bones are distance constraints.

The constraints are solved by Jacobi iteration, all from the same positions, so their order does not
matter.
"""

from itertools import combinations

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, across, cross, dot, turned, unit
from ..particles import integrator
from ..particles.integrator import ONE, ZERO, Points
from . import limits
from .tree import BoneTree, TreeState

STEPS, MOMENTUM = 96, 0.85
BEND, HOLD = 0.25, 0.01
"""Spring strengths per step: of bones toward their animated directions, and of particles toward
their animated positions. Both fade to zero, so they decide only what the goals leave open."""


def solve(tree: BoneTree, state: TreeState) -> TreeState:
    """Simulate the goals dragging the joints. All frames form one system, (3, frames, joints)."""
    before = tree.joints(state)
    origin, parents = before[:, :1], np.concatenate([tree.parents, tree.goal_bones])
    bones = len(tree.parents)
    # Distance constraints between all the particles of a bone keep it rigid.
    groups = [[bone, *np.flatnonzero(parents == bone).tolist()] for bone in range(bones)]
    pairs = np.array([pair for group in groups for pair in combinations(group, 2)])
    inverse_mass = (parents >= 0).astype(np.float32)
    inverse_mass[0] += tree.is_free * 0.5

    initial, targets = (
        np.moveaxis(each - origin, -1, 0).astype(np.float32, order="C")
        for each in (before, tree.targets)
    )
    particles = Points.resting(initial, inverse_mass)
    identity = np.eye(len(parents), dtype=np.float32)
    incidence = identity[pairs[:, 1]] - identity[pairs[:, 0]]
    corrections = (
        incidence
        * inverse_mass
        / (np.abs(incidence) @ inverse_mass + integrator.SMALL)[:, None]
        / np.maximum(np.abs(incidence).sum(0) / 1.5, 1)
    )
    lengths = integrator.norm(initial @ incidence.T)
    max_distances = tree.max_distances.astype(np.float32)
    gains = (tree.weights / (tree.weights.max(1, keepdims=True) + 1e-9)).astype(np.float32) ** 0.5
    springs = BEND * incidence.T @ corrections + HOLD * identity
    fade = iter(np.linspace(1, -1, STEPS, dtype=np.float32).clip(0))

    def forces(particles: Points, _: float) -> None:
        back = initial - particles.position
        particles.velocity = particles.velocity * MOMENTUM + back @ springs * next(fade)

    def constraints(particles: Points) -> None:
        now, gaps = particles.position @ incidence.T, targets - particles.position[..., bones:]
        particles.position -= (now * (ONE - lengths / integrator.norm(now))) @ corrections
        particles.position[..., bones:] += gaps * (
            np.maximum(ONE - max_distances / integrator.norm(gaps), ZERO) * gains / 2
        )

    for _ in range(STEPS):
        integrator.step(particles, 1, [forces], [constraints])
    after = np.moveaxis(particles.position, 0, -1) + origin
    return _fit_rotations(tree, state, before, after, groups)


def _fit_rotations(
    tree: BoneTree, state: TreeState, before: Floats, after: Floats, groups: list[list[int]]
) -> TreeState:
    """The state whose bone rotations best match the particles' move from `before` to `after`.

    A bone twists relative to its parent only as far as its own particles require.
    """
    bases, axes, _ = tree.evaluate(state)
    deltas: list[Floats] = []
    for bone, (_, *carried) in enumerate(groups):
        above: Floats = deltas[tree.parents[bone]] if tree.parents[bone] >= 0 else np.eye(3)[None]
        old: Floats = before[:, carried] - before[:, [bone]]
        new: Floats = after[:, carried] - after[:, [bone]]
        direction = unit(new.sum(1))
        swing = rotations.between(turned(above, old.sum(1)), direction) @ above
        old = across(turned(swing[:, None], old), direction[:, None])
        new = across(new, direction[:, None])
        twist = np.arctan2(dot(cross(old, new).sum(1), direction), dot(old, new).sum(1) + 1e-4)
        deltas.append(rotations.about(direction, twist) @ swing)
    stacked = np.stack(deltas, 1)
    inherited = np.where(tree.parents[:, None, None] < 0, np.eye(3), stacked[:, tree.parents])
    angles = limits.to_angles(rotations.inverse(inherited @ bases) @ stacked @ axes)
    offset = state.offset + after[:, 0] - before[:, 0]
    return TreeState(limits.clamped(angles, tree.limits, tree.angles), offset)
