"""Represents swaying bones as particles, and computes how the animation moves those."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length, transformed, turned, unit
from ..particles.integrator import GRAVITY
from ..rig import names
from ..rig.skeleton import Motion, Skeleton
from .presets import FACTORS, SpringSettings


@dataclass(frozen=True)
class BoneChains:
    """The swaying bones of one rig, as particles.

    There is a particle at the tip of each bone, in the order of `bones`, followed by a pinned one
    at the head of each chain's root. Chains that are linked side by side form a *sheet*, like a
    skirt.
    """

    skeleton: Skeleton
    bones: Ints
    """Indices into the skeleton, parents first."""
    tips: Floats
    """(bones, 3), each in its own bone's space."""
    group_settings: Mapping[int, SpringSettings]
    """By group id."""
    groups: Ints
    """(bones,), the group id of each."""
    links: Ints
    """(links, 2), indices into `bones` of neighbours in a sheet."""
    factors: Floats
    """(bones, len(FACTORS)), each bone's multipliers for its group's settings."""

    @cached_property
    def parents(self) -> Ints:
        """(particles,), the particle that each hangs from. A pin is its own parent.

        A bone that starts at its parent's head hangs beside that parent, and not from its tip.
        """
        skeleton = self.skeleton
        spans = length(turned(skeleton.rest[self.bones], self.tips))
        particle = {bone: number for number, bone in enumerate(self.bones.tolist())}
        parents: list[int] = []
        pins: list[int] = []
        for bone in particle:
            carrying = (
                particle[each]
                for each in skeleton.ancestors(bone)
                if each in particle
                and length(skeleton.heads[bone] - skeleton.heads[each])
                > 0.1 * spans[particle[each]]
            )
            above = next(carrying, None)
            if above is None:
                pins.append(above := len(particle) + len(pins))
            parents.append(above)
        return np.array(parents + pins)

    @cached_property
    def roots(self) -> Ints:
        """For each pin, the index into `bones` of its chain's root."""
        return np.flatnonzero(self.parents[: len(self.bones)] >= len(self.bones))

    @cached_property
    def anchors(self) -> Ints:
        """(particles,), the pin at the top of each particle's chain."""
        anchors = self.parents
        while (anchors != anchors[anchors]).any():
            anchors = anchors[anchors]
        return anchors

    @cached_property
    def last_particles(self) -> Ints:
        """For each pin, the particle of its chain that is farthest from it."""
        rest = self.positions(self.skeleton.rest)
        order = np.argsort(length(rest - rest[self.anchors]), kind="stable")
        last = np.zeros(len(self.roots), int)
        last[self.anchors[order] - len(self.bones)] = order
        return last

    @cached_property
    def moved_by(self) -> Floats:
        """(the skeleton's bones, bones): 1 for the nearest swaying bone at or above each."""
        nearest = self.skeleton.nearest_above(self.bones)
        return (nearest[:, None] == np.arange(len(self.bones))).astype(np.float32)

    @cached_property
    def trunk(self) -> list[int]:
        """The bones from the root to the hips and to the neck."""
        skeleton = self.skeleton
        heads = np.flatnonzero(skeleton.saying(names.HEAD) & skeleton.deforms)
        hips = [skeleton.hips[0]] if skeleton.hips else []
        return sorted(
            {*skeleton.carrying(hips), *(skeleton.ancestors(heads[0]) if len(heads) else ())}
        )

    @cached_property
    def is_garment(self) -> Bools:
        """(bones,): true for skirts, and for sheets that hang from the trunk, such as capes."""
        count = len(self.bones)
        on_trunk = np.isin(self.attachments, self.trunk)[self.anchors[:count] - count]
        in_sheet = np.isin(self.groups, self.groups[self.links])
        return (self.setting("collides")[:count] == "LOWER") | (in_sheet & on_trunk)

    @cached_property
    def meets_garments(self) -> Bools:
        """(bones,): true for those that lie on garments, such as hair."""
        count = len(self.bones)
        is_free = (self.setting("collides") == "ALL") & (self.setting("keep_shape") == 0)
        return (
            is_free[:count]
            & ~self.is_garment[self.roots][self.anchors[:count] - count]
            & ~self.is_garment
        )

    def positions(self, pose: Floats) -> Floats:
        """The particles' positions (..., particles, 3) in a pose (..., skeleton's bones, 4, 4)."""
        matrices = pose[..., self.bones, :, :]
        return np.concatenate(
            [transformed(matrices, self.tips), matrices[..., :3, 3][..., self.roots, :]], -2
        )

    def depths(self, positions: Floats) -> tuple[Floats, Floats]:
        """Each particle's distance along its chain from the pin, and the length of that chain."""
        depths = length(positions - positions[self.parents])
        for particle in range(len(self.bones)):
            depths[particle] += depths[self.parents[particle]]
        lengths = np.zeros(len(depths))
        np.maximum.at(lengths, self.anchors, depths)
        return depths, lengths[self.anchors]

    def pins_and_lengths(self, motion: Motion) -> tuple[Floats, Floats]:
        """The pins (frames, roots, 3) and their chains' lengths, where `motion.world` leads to."""
        _, lengths = self.depths(transformed(motion.world[0], self.positions(motion.pose[0])))
        return motion.to_world(self.bones[self.roots])[..., :3, 3], lengths[len(self.bones) :]

    def setting(self, name: str) -> Floats:
        """One field of `SpringSettings` times its factors, (particles,) or (particles, 2)."""
        values = np.array(
            [getattr(self.group_settings[each], name) for each in self.particle_groups.tolist()]
        )
        if name not in FACTORS:
            return values
        factors = self.factors[:, FACTORS.index(name)]
        return (values.T * np.concatenate([factors, factors[self.roots]])).T

    @property
    def particle_bones(self) -> Ints:
        return np.concatenate([self.bones, self.bones[self.roots]])

    @property
    def particle_groups(self) -> Ints:
        return np.concatenate([self.groups, self.groups[self.roots]])

    @cached_property
    def root_parents(self) -> Ints:
        """For each root, its nearest ancestor that does not sway, or -1."""
        swaying = set(self.bones.tolist())
        above = (self.skeleton.ancestors(root) for root in self.bones[self.roots])
        return np.array([next((each for each in own if each not in swaying), -1) for own in above])

    @cached_property
    def attachments(self) -> Ints:
        """For each root, the bone that it is attached to, or -1.

        That is the root's parent or, in a sheet, the nearest ancestor that all its roots share.
        """
        attachments = self.root_parents.copy()
        for group in np.unique(self.groups[self.links]):
            in_group = self.groups[self.roots] == group
            ancestors = (
                set(self.skeleton.ancestors(root)) for root in self.bones[self.roots[in_group]]
            )
            attachments[in_group] = (
                max(set.intersection(*ancestors), default=-1) if in_group.any() else -1
            )
        return attachments

    @cached_property
    def on_limb(self) -> Bools:
        """(particles,), whether its chain hangs from a limb below its sheet's attachment bone."""
        return (self.attachments != self.root_parents)[self.anchors - len(self.bones)]

    def _attachment_deltas(self, motion: Motion) -> Floats:
        """(frames, roots, 4, 4), from the rest pose to the world, for each root's attachment."""
        moved = motion.pose[:, self.attachments] @ np.linalg.inv(
            self.skeleton.rest[self.attachments]
        )
        return motion.world[:, None] @ np.where(
            self.attachments[:, None, None] < 0, np.eye(4), moved
        )

    def gravity(self, motion: Motion) -> Floats:
        """The acceleration (frames, 3, particles), which is zero while the attachment is upright.

        The modelled shape already hangs under gravity, so only the change in its direction acts.
        """
        pull = GRAVITY * (
            unit(turned(self._attachment_deltas(motion), self.skeleton.up)) - (0, 0, 1)
        )
        by_particle = pull[:, self.anchors - len(self.bones)] * self.setting("gravity")[:, None]
        return by_particle.swapaxes(1, 2)

    def limb_offsets(self, motion: Motion, goal: Floats) -> Floats:
        """(frames, 3, particles), how far the thighs have moved the skirt chains parented to them.

        `goal` is the animated positions, (frames, particles, 3) in the world. Such a skirt is
        rigged to rise with the leg, and must do so without inertia, which would throw it over the
        hips.
        """
        root, on_limb = self.anchors - len(self.bones), self.on_limb
        if not on_limb.any():
            return np.zeros((len(goal), 3, 1))
        unlifted = transformed(
            self._attachment_deltas(motion)[:, root], self.positions(self.skeleton.rest)
        )
        return ((goal - unlifted) * on_limb[:, None]).swapaxes(1, 2)
