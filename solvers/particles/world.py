"""The colliders and wind that surround a simulation, in solver space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import holds
from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, dot, mean_scale, transformed, turned, unit
from ..rig.skeleton import Motion
from . import cuts
from .animated_input import AnimatedInput
from .colliders import Capsules
from .mesh_collider import MeshCollider

HUMAN_HEIGHT = 1.6


@dataclass(frozen=True)
class Colliders:
    """Capsules and planes, each in the local space of its carrier, which is a bone or an object."""

    ends: Floats
    """(colliders, 2, 3): a capsule's ends, or a point on a plane and a point along its normal."""
    radii: Floats
    """(colliders, 2)."""
    is_plane: Bools
    lower: Bools
    """(colliders,): true for those on the hips and legs, and for those on no character."""
    fitted: Floats
    """(colliders, 2): the radii from automatic fitting, or 0 for a collider that was not fitted.

    Geometry that is modelled inside these radii is not pushed out of them.
    """
    only: Ints
    """(colliders, any): the only sway groups that collide with it, padded with 0. None means all.
    """
    ignored_by: Ints
    """(colliders, any): the swaying bones that pass through it, padded with -1."""

    @classmethod
    def capsules_at(cls, ends: Floats, radius: float, ignored_by: Ints) -> "Colliders":
        """Fitted capsules (m, 2, 3) of one radius, which the same bones pass through."""
        radii, no = np.full((len(ends), 2), radius), np.zeros(len(ends), bool)
        only, ignoring = np.zeros((len(ends), 0), int), np.tile(ignored_by, (len(ends), 1))
        return cls(ends, radii, no, no, radii, only, ignoring)

    @property
    def is_authored(self) -> Bools:
        """(colliders,): true for a model's own, which are for some of its sway groups alone."""
        return self.only.sum(1) > 0

    @property
    def is_fitted_to_skin(self) -> Bools:
        return self.fitted.any(1) & ~self.is_authored & ~self.is_plane

    def then(self, other: "Colliders") -> "Colliders":
        """These colliders, and the other's after them."""

        def stacked(first: Ints, second: Ints, padding: int) -> Ints:
            table = np.full(
                (len(first) + len(second), max(first.shape[1], second.shape[1])), padding
            )
            table[: len(first), : first.shape[1]], table[len(first) :, : second.shape[1]] = (
                first,
                second,
            )
            return table

        plain = ("ends", "radii", "is_plane", "lower", "fitted")
        ends, radii, is_plane, lower, fitted = (
            np.concatenate([getattr(self, name), getattr(other, name)]) for name in plain
        )
        only, ignored_by = (
            stacked(self.only, other.only, 0),
            stacked(self.ignored_by, other.ignored_by, -1),
        )
        return Colliders(ends, radii, is_plane, lower, fitted, only, ignored_by)

    def meet(self, groups: Ints) -> Bools:
        """(groups, colliders): which collide, for sway group numbers. Cloth passes the number 0."""
        return ~self.is_authored | ((self.only == groups[:, None, None]) & (self.only > 0)).any(2)

    def capsules(self, carriers: Floats, radii: Floats | None = None) -> Floats:
        """The packed capsules (..., 8, capsules) for carrier matrices (..., colliders, 4, 4)."""
        is_capsule = ~self.is_plane
        carriers = carriers[..., is_capsule, None, :, :]
        ends = transformed(carriers, self.ends[is_capsule])
        scaled = (self.radii if radii is None else radii)[is_capsule] * mean_scale(carriers)
        start, end = ends[..., 0, :], ends[..., 1, :]
        return np.concatenate([start, end - start, scaled], -1).swapaxes(-1, -2)

    def planes(self, carriers: Floats) -> Floats:
        """The planes (..., planes, 4), each as a unit normal and a distance from the origin."""
        ends = transformed(carriers[..., self.is_plane, None, :, :], self.ends[self.is_plane])
        normal = unit(ends[..., 1, :] - ends[..., 0, :])
        return np.concatenate([normal, dot(normal, ends[..., 0, :])[..., None]], -1)

    def as_fitted(self, carriers: Floats) -> Capsules:
        """The capsules with their `fitted` radii, for carrier matrices (colliders, 4, 4)."""
        return Capsules.of(self.capsules(carriers, self.fitted))


@dataclass(frozen=True)
class World:
    """The colliders and wind on every frame, in solver space."""

    colliders: Colliders
    carriers: Floats
    """(frames, colliders, 4, 4): the matrix of the bone or object that carries each collider."""
    wind: Floats
    """(frames, 3): the mean velocity of the air."""
    gusts: float
    """The strength of gusts, as a fraction of the wind."""
    seconds: Floats
    """(frames,): the time of each frame."""
    obstacles: Sequence[MeshCollider] = ()

    def track(self, goal: Floats, transported: Floats, gravity: Floats) -> AnimatedInput:
        """Combine the particles' goals and gravity with this world's colliders and wind."""
        colliders, carriers = self.colliders, self.carriers
        axes = unit(rotations.inverse(carriers[:, ~colliders.is_plane, :3, :3])).swapaxes(-1, -2)
        capsules, planes = colliders.capsules(carriers), colliders.planes(carriers)
        mesh_timing = np.arange(len(goal)), np.zeros((len(goal), 3))
        return AnimatedInput(
            goal,
            transported,
            gravity,
            self.wind,
            self.seconds,
            capsules,
            axes,
            planes,
            *mesh_timing,
        )

    def legs(self, carried_by: Ints) -> Floats:
        """(frames, m, 3), the ends of the colliders on her hips and legs."""
        own = self.colliders.lower & self.colliders.is_fitted_to_skin & (carried_by >= 0)
        ends = transformed(self.carriers[:, own, None], self.colliders.ends[own])
        return ends.reshape(len(ends), -1, 3) if own.any() else np.zeros((len(ends), 0, 3))

    def with_floor(self, height: float) -> "World":
        """With a level plane as its last collider."""
        ends, none = np.array([[(0, 0, height), (0, 0, height + 1)]]), np.zeros((1, 2))
        yes, nobody = np.ones(1, bool), np.zeros((1, 0), int)
        plane = Colliders(ends, none, yes, yes, none, nobody, nobody)
        return self.with_colliders(plane, np.tile(np.eye(4), (len(self.carriers), 1, 1, 1)))

    def with_colliders(self, colliders: Colliders, carriers: Floats) -> "World":
        """A copy that also has these colliders, with their matrices (frames, colliders, 4, 4)."""
        both = np.concatenate([self.carriers, carriers], 1)
        return replace(self, colliders=self.colliders.then(colliders), carriers=both)

    def without_holds(self, fps: float, carried_by: Ints, motion: Motion | None) -> "World":
        """A copy whose colliders move on every frame. Those on bones follow `motion`."""
        carriers, own = self.carriers.copy(), carried_by >= 0
        carriers[:, ~own] = holds.filled_matrices(carriers[:, ~own], fps)
        if motion:
            carriers[:, own] = motion.to_world(carried_by[own])
        return replace(self, carriers=carriers)

    def joined_at_cuts(
        self, positions: Floats, matrices: Floats, carried_by: Ints
    ) -> tuple["World", Floats]:
        """A copy that is moved by `cuts.joining`, and those transforms, for her to be moved by.

        Nothing is joined among colliders other than her own and level ground, since they would
        jump in her place.
        """
        own, capsules = carried_by >= 0, ~self.colliders.is_plane
        limbs = transformed(self.carriers[:, own], self.colliders.ends[own, 1])
        is_alone = (
            all(each.is_level_ground for each in self.obstacles) and not (capsules & ~own).any()
        )
        if not is_alone or (moves := cuts.joining(positions, matrices, limbs)) is None:
            return self, np.tile(np.eye(4), (len(positions), 1, 1))
        obstacles = [replace(each, matrices=moves @ each.matrices) for each in self.obstacles]
        carriers, wind = moves[:, None] @ self.carriers, turned(moves, self.wind)
        return replace(self, carriers=carriers, wind=wind, obstacles=obstacles), moves

    def carried(self, frame: int, carried_by: Ints, pose: Floats) -> Floats:
        """The carrier matrices on `frame`, with those of bones from `pose` (..., bones, 4, 4).

        `carried_by` (colliders,) is the bone of each collider, or -1 to keep its matrix.
        """
        is_on_bone = carried_by[:, None, None] >= 0
        return np.where(is_on_bone, pose[..., carried_by, :, :], self.carriers[frame])

    def posed(
        self, track: AnimatedInput, frame: int, carried_by: Ints, poses: Floats
    ) -> AnimatedInput:
        """A copy of `track` whose bone colliders follow `poses` (frames, bones, 4, 4).

        The other colliders stay as they are on `frame`.
        """
        world = replace(self, carriers=self.carried(frame, carried_by, poses))
        moved = world.track(track.goal, track.transported, track.gravity)
        return replace(track, capsules=moved.capsules, axes=moved.axes, planes=moved.planes)


def to_metres(size: float) -> Floats:
    """The 4×4 matrix that scales a character of height `size` to `HUMAN_HEIGHT`."""
    return np.diag([*[HUMAN_HEIGHT / size] * 3, 1])
