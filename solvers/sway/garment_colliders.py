"""Capsules just under the surface of skirts, capes and baked cloth, for hair to lie on."""

from collections.abc import Iterator

import numpy as np

from ..math.arrays import Floats, Ints, across, inverted, length, transformed, turned, unit
from ..particles.world import Colliders, World
from ..rig.skeleton import Motion
from ..skin.parts import Part
from .fitted_skin import FittedSkin

RADIUS = 0.08
"""In metres. Thinner capsules would let a fast lock through, and need to be more."""


def added(world: World, carried_by: Ints, skin: FittedSkin, motion: Motion) -> tuple[World, Ints]:
    """The world and `carried_by`, with the garments' capsules after its own colliders."""
    for colliders, carriers, bones in _capsules(skin, motion):
        world = world.with_colliders(colliders, carriers)
        carried_by = np.concatenate([carried_by, bones])
    return world, carried_by


def _capsules(skin: FittedSkin, motion: Motion) -> Iterator[tuple[Colliders, Floats, Ints]]:
    chains, skeleton = skin.chains, skin.chains.skeleton
    if not (len(skin.swaying) and chains.meets_garments.any()):
        return
    rest = chains.positions(skeleton.rest)
    for number, (root, attachment) in enumerate(zip(chains.roots, chains.attachments, strict=True)):
        pin, bone = len(chains.bones) + number, chains.bones[root]
        own = skin.swaying.points[chains.anchors[skin.owners] == pin] / skin.scale
        if chains.is_garment[root] and len(own):
            ends = rest[[pin, chains.last_particles[number]]]
            spoke = across(own.mean(0) - skeleton.heads[attachment], skeleton.up)
            outward = unit(across(spoke, unit(ends[1] - ends[0])))
            surface = np.quantile((own - ends[0]) @ outward, 0.9)
            radius = min(RADIUS / skin.scale, float(length(spoke)))
            local = skeleton.local(bone, ends + outward * (surface - radius))
            ignoring = chains.bones[~chains.meets_garments]
            colliders = Colliders.capsules_at(local[None], radius, ignoring)
            yield colliders, motion.to_world([bone]), bone[None]
    for number, part in enumerate(skin.cloth, len(skin.body)):
        passing = ~skin.surface.meeting(number, len(chains.bones))
        carriers = motion.world[:, None] @ _spheres(part, skin, motion)
        centres = np.zeros((carriers.shape[1], 2, 3))
        colliders = Colliders.capsules_at(centres, RADIUS / skin.scale, chains.bones[passing])
        yield colliders, carriers, np.full(len(centres), -1)


def _spheres(cloth: Part, skin: FittedSkin, motion: Motion) -> Floats:
    """The matrices (frames, m, 4, 4) of spheres that touch cloth on the side of its wearer."""
    assert cloth.animated
    _, chosen = np.unique(cloth.samples.points // (1.25 * RADIUS), axis=0, return_index=True)
    frames = np.array_split(np.arange(len(motion.pose)), len(motion.pose) // 100 + 1)
    points = np.concatenate([cloth.animated(each)[..., chosen] for each in frames])
    points = points.swapaxes(1, 2) / skin.scale
    skeleton = skin.chains.skeleton
    carrier = (motion.pose[:, cloth.bone] @ inverted(skeleton.rest[cloth.bone]))[:, None]
    spokes = points - transformed(carrier, skeleton.heads[cloth.bone])
    outward = unit(across(spokes, unit(turned(carrier, skeleton.up))))
    matrices = np.repeat(carrier, len(chosen), 1)
    matrices[..., :3, 3] = points - outward * (RADIUS / skin.scale)
    return matrices
