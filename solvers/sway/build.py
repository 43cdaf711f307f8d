"""Builds the particle system for bone chains: its springs and constraints."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..math.arrays import Floats, Ints, length
from ..particles.constraints import Cones, Links, RestConstraint
from ..particles.forces import Response, Tension
from ..particles.integrator import GRAVITY
from ..particles.simulation import REAL, ParticleSystem
from ..particles.world import World
from . import collision_shapes
from .bone_chains import BoneChains
from .fitted_skin import FittedSkin

SUBSTEP_RATE = 192
"""Substeps a second. At half this, a running leg tunnels through a skirt."""
LINK_FREQUENCY = 20
"""The spring frequency of a stretched link, in radians a second.

A link must yield to a leg, or the leg cuts through a tight skirt.
"""
MAX_FREQUENCY = 2 * np.pi * 8
"""The spring frequency at Stiffness 1, in radians a second."""


def assemble(
    chains: BoneChains, placed: Floats, world: World, carried_by: Ints, skin: FittedSkin
) -> Callable[[int], ParticleSystem]:
    """A function that builds the particle system, with a given number of replicas.

    `placed` (4, 4) takes the rest pose to solver space. `carried_by` is the skeleton's bone that
    carries each collider, or -1.
    """
    rest = chains.positions(placed @ chains.skeleton.rest)
    parents, count, colliders = chains.parents, len(chains.bones), world.colliders
    weight = (np.arange(len(rest)) < count).astype(REAL)
    depth, chain_length = chains.depths(rest)
    depth_fraction = depth / chain_length

    def tapered(name: str) -> Floats:
        """A setting for each particle, interpolated from its chain's root to its tip."""
        root, tip = chains.setting(name).T
        return root + (tip - root) * depth_fraction

    frequency = MAX_FREQUENCY * tapered("stiffness").clip(max=1) ** 2
    gravity = chains.setting("gravity") * GRAVITY
    pendulum = gravity / chain_length.clip(0.02)
    damping = 2 * tapered("damping") * np.sqrt(frequency**2 + 2 * pendulum + 1)
    load = weight.astype(float)
    for particle in reversed(range(count)):
        load[parents[particle]] += load[particle]
    stiffness = weight * gravity * load / length(rest - rest[parents]).clip(0.005)
    others = (chains.setting(name) for name in ("drag", "inertia", "top_speed"))
    response = np.array([frequency, damping, *others], REAL)

    bones = np.column_stack([parents[:count], np.arange(count)])
    skips = np.column_stack([parents[bones[:, 0]], bones[:, 1]])[bones[:, 0] < count]
    link_limits = np.repeat(
        [(0.5, 1.15, LINK_FREQUENCY), (0.8, 9, np.inf)], [len(chains.links), len(skips)], 0
    )
    limits, keep_shape = chains.setting("angle_limit").clip(max=np.pi), chains.setting("keep_shape")
    hard_limits = np.where(keep_shape, limits, np.pi).astype(REAL)
    friction = chains.setting("friction").astype(REAL)
    shapes = collision_shapes.build(skin, placed, world, carried_by, tapered("radius") * 0.016)
    followed = _followed(chains, carried_by[~colliders.is_plane])

    def system(replicas: int) -> ParticleSystem:
        def tiled(values: Any) -> Any:
            return np.tile(values, replicas)

        def numbered(particles: Ints) -> Ints:
            return np.concatenate([particles + len(rest) * each for each in range(replicas)], -1)

        all_parents, weights = numbered(parents), tiled(weight)
        yielding = numbered(np.concatenate([chains.links, skips]).T).T
        constraints: list[RestConstraint] = [
            Cones(all_parents, tiled(limits.astype(REAL))),
            # A sheet gathers freely but resists widening, and a joint may bend but not fold.
            Links(yielding, weights, *tiled(link_limits.T)),
            Links(numbered(bones.T).T, weights),
        ]
        return ParticleSystem(
            weights,
            numbered(chains.anchors),
            Response(*tiled(response)),
            constraints,
            shapes.segments,
            tiled(shapes.plane_margin),
            tiled(friction),
            SUBSTEP_RATE,
            world.gusts,
            follows_shape=True,
            faces=shapes.faces,
            tension=Tension(all_parents, tiled(stiffness.astype(REAL)), weights),
            obstacles=[(each, shapes.mesh_margin) for each in world.obstacles],
            hard_limit=Cones(all_parents, tiled(hard_limits)) if keep_shape.any() else None,
            followed=None if followed is None else numbered(followed),
            replicas=replicas,
        )

    return system


def _followed(chains: BoneChains, carried_by: Ints) -> Ints | None:
    """`ParticleSystem.followed`: a capsule on a chain's root follows that chain's end."""
    count = len(chains.bones)
    capsule, chain = np.nonzero(carried_by[:, None] == chains.bones[chains.roots])
    followed = np.full((2, len(carried_by)), count)
    followed[1, capsule] = chains.last_particles[chain]
    return followed if len(capsule) else None
