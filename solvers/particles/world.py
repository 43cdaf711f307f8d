"""What a body is simulated among: colliders and wind, from the scene's units to the core's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, dot, mean_scale, transformed, unit
from .animated_input import AnimatedInput
from .colliders import Capsules
from .mesh_collider import MeshCollider

HUMAN_HEIGHT = 1.6


@dataclass(frozen=True)
class Colliders:
    """Capsules and planes, each in the space of whatever carries it."""

    ends: Floats
    """(colliders, 2, 3). A plane has a point on it, and a point in the direction that it faces."""
    radii: Floats
    """(colliders, 2)."""
    is_plane: Bools
    lower: Bools
    """Whether it belongs to the hips and legs, or to no body."""
    fitted: Floats
    """(colliders, 2): the radii that fitting gave, or zero. What is modelled inside those stays."""
    only: Ints
    """(colliders, any): the sway groups that alone meet it, padded with zeros."""
    ignored_by: Ints
    """(colliders, any): the swaying bones that pass through it, padded with -1."""

    def meet(self, groups: Ints) -> Bools:
        """(groups, colliders): whether each of those sway groups, or 0 for cloth, meets each."""
        return ~self.only.any(1) | ((self.only == groups[:, None, None]) & (self.only > 0)).any(2)

    def capsules(self, carriers: Floats, radii: Floats | None = None) -> Floats:
        """Packed capsules (..., 8, capsules) under matrices (..., colliders, 4, 4)."""
        solid = ~self.is_plane
        carriers = carriers[..., solid, None, :, :]
        ends = transformed(carriers, self.ends[solid])
        scaled = (self.radii if radii is None else radii)[solid] * mean_scale(carriers)
        start, end = ends[..., 0, :], ends[..., 1, :]
        return np.concatenate([start, end - start, scaled], -1).swapaxes(-1, -2)

    def planes(self, carriers: Floats) -> Floats:
        ends = transformed(carriers[..., self.is_plane, None, :, :], self.ends[self.is_plane])
        normal = unit(ends[..., 1, :] - ends[..., 0, :])
        return np.concatenate([normal, dot(normal, ends[..., 0, :])[..., None]], -1)

    def as_fitted(self, carriers: Floats) -> Capsules:
        return Capsules.of(self.capsules(carriers, self.fitted))


@dataclass(frozen=True)
class World:
    """The surroundings on every frame, in the core's metres."""

    colliders: Colliders
    carriers: Floats
    """(frames, colliders, 4, 4)."""
    wind: Floats
    """(frames, 3)."""
    gusts: float
    seconds: Floats
    obstacles: Sequence[MeshCollider] = ()

    def track(self, goal: Floats, lift: Floats, gravity: Floats) -> AnimatedInput:
        colliders, carriers = self.colliders, self.carriers
        axes = unit(rotations.inverse(carriers[:, ~colliders.is_plane, :3, :3])).swapaxes(-1, -2)
        capsules, planes = colliders.capsules(carriers), colliders.planes(carriers)
        still = np.arange(len(goal)), np.zeros((len(goal), 3))
        return AnimatedInput(
            goal, lift, gravity, self.wind, self.seconds, capsules, axes, planes, *still
        )

    def carried(self, frame: int, carried_by: Ints, pose: Floats) -> Floats:
        """The carriers on a frame, but from `pose` (..., bones, 4, 4) where a bone is named."""
        own = carried_by[:, None, None] >= 0
        return np.where(own, pose[..., carried_by, :, :], self.carriers[frame])

    def posed(
        self, held: AnimatedInput, frame: int, carried_by: Ints, poses: Floats
    ) -> AnimatedInput:
        """A track that holds one frame, with the bones' colliders in a pose for each of its own."""
        world = replace(self, carriers=self.carried(frame, carried_by, poses))
        moved = world.track(held.goal, held.lift, held.gravity)
        return replace(held, capsules=moved.capsules, axes=moved.axes, planes=moved.planes)


def to_metres(size: float) -> Floats:
    """The matrix that makes something of that size as large as a person."""
    return np.diag([*[HUMAN_HEIGHT / size] * 3, 1])
