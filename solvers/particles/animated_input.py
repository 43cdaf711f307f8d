"""The animated data that drives a particle simulation."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from ..math.arrays import Floats, Ints


@dataclass(frozen=True)
class AnimatedInput:
    """Goals, forces and colliders on each frame. The frames are every array's first axis."""

    goal: Floats
    """(frames, 3, n): where the animation alone puts the particles."""
    transported: Floats
    """(frames, 3, n or 1): the component of `goal` whose changes move particles without inertia."""
    gravity: Floats
    """(frames, 3, n or 1): an acceleration."""
    wind: Floats
    """(frames, 3): the velocity of the air."""
    seconds: Floats
    """(frames,): the time at which the gusts are evaluated."""
    capsules: Floats
    """(frames, 8, capsules), in the layout of `Capsules.packed`."""
    axes: Floats
    """(frames, capsules, 3, 3): the rotation of the bone or object that carries each capsule."""
    planes: Floats
    """(frames, planes, 4): a unit normal, and the plane's distance from the origin along it."""
    mesh_frames: Ints
    """(frames,): the index into the mesh colliders' own frames, or -1 to switch them off."""
    mesh_offset: Floats
    """(frames, 3): a translation that is added to the mesh colliders' matrices."""

    def __len__(self) -> int:
        return len(self.goal)

    def at(self, frames: Ints | slice) -> "AnimatedInput":
        """The given frames, which may repeat."""
        return AnimatedInput(*(getattr(self, each.name)[frames] for each in fields(self)))

    def rows(self) -> Iterator[list[bytes]]:
        """The data of each frame, to tell whether it has changed."""
        for values in zip(*(getattr(self, each.name) for each in fields(self)), strict=True):
            yield [each.tobytes() for each in values]

    def then(self, other: "AnimatedInput") -> "AnimatedInput":
        both = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return AnimatedInput(*map(np.concatenate, both))

    def shifted(self, offsets: Floats) -> "AnimatedInput":
        """A copy whose goals and colliders are translated by `offsets` (frames, 3)."""
        capsules, planes = self.capsules.copy(), self.planes.copy()
        capsules[:, :3] += offsets[..., None]
        planes[..., 3] += np.einsum("fpi,fi->fp", planes[..., :3], offsets)
        goal = self.goal + offsets[..., None]
        return replace(
            self,
            goal=goal,
            capsules=capsules,
            planes=planes,
            mesh_offset=self.mesh_offset + offsets,
        )
