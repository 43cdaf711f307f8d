"""Sorts a character's skin into the surface that sways, the body's parts and the garments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Floats, Ints, across, fraction_along, inverted, length, transformed, unit
from ..particles.world import HUMAN_HEIGHT, Colliders
from ..rig.skeleton import Motion
from ..skin.parts import Part
from ..skin.radial_map import RadialGrid
from ..skin.samples import AnimatedMesh, Samples, SkinnedMesh, spread
from ..skin.swaying_surface import SwayingBones, SwayingSurface
from .bone_chains import BoneChains

SWAYING_SHARE, BODY_SHARE = 0.3, 0.05
"""Skin sways if swaying bones have more of its weight than the first, and is body below the second.
"""
OUTSIDE_COLLIDER = 0.06
"""Skin that is farther than this outside its bone's collider, such as a sword, is not body."""
FEWEST_SAMPLES = 8


@dataclass(frozen=True)
class FittedSkin:
    """Samples of a character's skin. Positions are as in the `skin` package, at rest."""

    chains: BoneChains
    swaying: Samples
    owners: Ints
    """(swaying samples,), the index into `chains.bones` of the bone that moves each most."""
    body: Sequence[Part]
    cloth: Sequence[Part]

    @classmethod
    def of(
        cls,
        chains: BoneChains,
        mesh: SkinnedMesh,
        colliders: Colliders,
        carried_by: Ints,
        motion: Motion,
        cloth: Sequence[AnimatedMesh],
    ) -> "FittedSkin":
        """`cloth` is in the armature's space, on the frames of `motion`."""
        scale = HUMAN_HEIGHT / chains.skeleton.size
        samples = Samples.on(mesh._replace(points=mesh.points * scale), len(chains.skeleton.names))
        shares = samples.weights @ chains.moved_by
        sways, is_body = shares.sum(1) > SWAYING_SHARE, shares.sum(1) < BODY_SHARE
        body = list(_body_parts(chains, samples.at(is_body), colliders, carried_by))
        worn = [_cloth_part(chains, each, motion, body) for each in cloth]
        return cls(chains, samples.at(sways), shares[sways].argmax(1), body, worn)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        parts = (part.samples for part in (*self.body, *self.cloth))
        return sum(each.weights.nbytes for each in (self.swaying, *parts))

    @property
    def scale(self) -> float:
        """From armature space to the samples' metres."""
        return HUMAN_HEIGHT / self.chains.skeleton.size

    @cached_property
    def parts(self) -> list[Part]:
        """All that the swaying surface stays out of: the body, baked cloth and swaying garments."""
        chains, parts = self.chains, [*self.body, *self.cloth]
        if chains.meets_garments.any():
            for group in np.unique(chains.groups[chains.is_garment]):
                own = self.swaying.at(chains.groups[self.owners] == group)
                bone = chains.attachments[chains.groups[chains.roots] == group][0]
                if len(own) >= FEWEST_SAMPLES and bone >= 0:
                    grid = _garment_grid(own.points, bone, self.body)
                    parts.append(Part(bone, grid, own, chains.meets_garments, is_garment=True))
        return parts

    @cached_property
    def surface(self) -> SwayingSurface:
        chains = self.chains
        rest = chains.skeleton.rest[chains.bones]
        ends = self.scale * np.array([rest[:, :3, 3], transformed(rest, chains.tips)])
        bones = SwayingBones(chains.bones, ends, chains.meets_garments)
        return SwayingSurface(self.swaying, self.owners, bones, self.parts)

    def offsets(self, bone: int) -> Floats:
        """(n, 3), from the axis of `chains.bones[bone]` to each sample that it carries."""
        rest = self.chains.skeleton.rest[self.chains.bones[bone]]
        axis = unit(rest[:3, :3] @ self.chains.tips[bone])
        return across(self.swaying.points[self.owners == bone] - self.scale * rest[:3, 3], axis)

    def thickness(self, directions: Floats) -> Floats:
        """How far each bone's skin extends from it along unit `directions` (bones, m, 3).

        The farthest tenth of the skin is left out, so that one stray lock does not count.
        """
        found = np.zeros(directions.shape[:2])
        for bone in np.unique(self.owners).tolist() if found.size else ():
            found[bone] = np.quantile(self.offsets(bone) @ directions[bone].T, 0.9, axis=0)
        return found


def _body_parts(
    chains: BoneChains, body: Samples, colliders: Colliders, carried_by: Ints
) -> Iterator[Part]:
    """The skin of each fitted collider's bone, with that of the bones below it that have none."""
    skeleton, scale = chains.skeleton, HUMAN_HEIGHT / chains.skeleton.size
    fitted = np.flatnonzero(colliders.is_fitted_to_skin & (carried_by >= 0))
    nearest = skeleton.nearest_above(carried_by[fitted])[body.weights.argmax(1)]
    collides = chains.setting("collides")[: len(chains.bones)]
    for number, collider in enumerate(fitted):
        bone, own = int(carried_by[collider]), body.at(nearest == number)
        start, end = scale * transformed(skeleton.rest[bone], colliders.ends[collider])
        along = fraction_along(own.points, start, end)
        distance = length(own.points - start - along[:, None] * (end - start))
        radius = scale * np.interp(along, (0, 1), colliders.radii[collider])
        own = own.at(distance < radius + OUTSIDE_COLLIDER)
        if len(own) >= FEWEST_SAMPLES:
            is_arm = not colliders.lower[collider] and bone not in chains.trunk
            pressed = (collides == "LOWER") & is_arm
            yield Part(bone, RadialGrid.around(own.points), own, collides != "NONE", pressed)


def _cloth_part(
    chains: BoneChains, cloth: AnimatedMesh, motion: Motion, body: Sequence[Part]
) -> Part:
    """Baked cloth as a garment. It rests as it hangs on the first frame that has her full size."""
    skeleton, scale = chains.skeleton, HUMAN_HEIGHT / chains.skeleton.size
    ends = cloth.triangles[:: len(cloth.triangles) // 100 + 1].T
    sizes = length(cloth.points[:, ends[0]] - cloth.points[:, ends[1]]).sum(1)
    frame = int(np.argmax(sizes >= 0.9 * sizes.max()))
    places = spread(cloth.points[frame] * scale, cloth.triangles)
    first = places.of(cloth.points[frame])
    trunk = list(chains.trunk) or [0]
    bone = trunk[length(motion.pose[frame, trunk, :3, 3] - first.mean(0)).argmin()]
    rest = scale * transformed(skeleton.rest[bone] @ inverted(motion.pose[frame, bone]), first)
    samples = Samples(rest, np.tile(np.arange(len(skeleton.names)) == bone, (len(rest), 1)))

    def animated(frames: Ints) -> Floats:
        return places.of(cloth.points[frames] * scale).swapaxes(1, 2)

    grid = _garment_grid(rest, bone, body)
    return Part(bone, grid, samples, chains.meets_garments, is_garment=True, animated=animated)


def _garment_grid(points: Floats, bone: int, body: Sequence[Part]) -> RadialGrid:
    """A grid round a garment and the body part under it, so that a flat cape has an inside."""
    under = [part.samples.points for part in body if part.bone == bone]
    return RadialGrid.around(np.vstack([points, *under]))
