"""The animation that a simulation follows, frame by frame."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..math.arrays import Floats, Ints


@dataclass(frozen=True)
class AnimatedInput:
    """Every array has the frames on its first axis."""

    goal: Floats
    """(frames, 3, n): where the animation alone puts the points."""
    lift: Floats
    """(frames, 3, n) or (frames, 3, 1): the part of `goal` that points follow freely."""
    gravity: Floats
    """(frames, 3, n) or (frames, 3, 1)."""
    wind: Floats
    """(frames, 3)."""
    seconds: Floats
    """(frames,): the clock that gusts follow."""
    capsules: Floats
    """(frames, 8, capsules), packed."""
    axes: Floats
    """(frames, capsules, 3, 3): how each capsule has turned from its rest."""
    planes: Floats
    """(frames, planes, 4)."""
    moments: Ints
    """(frames,): which of their own frames the obstacles are on, or -1 for no obstacles."""
    shift: Floats
    """(frames, 3): how far the obstacles are from where their own frames have them."""

    def __len__(self) -> int:
        return len(self.goal)

    def at(self, frames: Ints | slice) -> "AnimatedInput":
        return AnimatedInput(*(getattr(self, each.name)[frames] for each in fields(self)))

    def then(self, other: "AnimatedInput") -> "AnimatedInput":
        both = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return AnimatedInput(*map(np.concatenate, both))

    def shifted(self, by: Floats) -> "AnimatedInput":
        """With everything on each frame moved by that frame's vector of `by`, (frames, 3)."""
        capsules, planes = self.capsules.copy(), self.planes.copy()
        capsules[:, :3] += by[..., None]
        planes[..., 3] += np.einsum("fpi,fi->fp", planes[..., :3], by)
        goal = self.goal + by[..., None]
        return replace(self, goal=goal, capsules=capsules, planes=planes, shift=self.shift + by)
