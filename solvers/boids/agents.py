"""Flocks, and their agents as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints


@dataclass(frozen=True)
class Flock:
    """One crowd, in world space."""

    position: Floats
    """(agents, 3)."""
    yaw: Floats
    """(agents,). An agent faces -Y at 0, like Blender's own characters."""
    flies: bool
    radius: float
    """Of a body."""
    speed: float
    perception: float
    field_of_view: float
    turn_rate: float
    """Radians a second."""
    separation: float
    alignment: float
    cohesion: float
    wander: float
    centre: Floats
    axes: Floats
    """(3, 3), rows: of the box that bounds the flock."""
    half_size: Floats
    goal: Floats | None = None
    """(frames, 3)."""
    seed: int = 0


class Agents:
    """The agents of all flocks, in one run."""

    def __init__(self, flocks: Sequence[Flock]) -> None:
        self.flocks = flocks
        counts = [len(flock.position) for flock in flocks]
        self.flock: Ints = np.repeat(np.arange(len(flocks)), counts)
        self.members = [
            slice(end - n, end) for n, end in zip(counts, np.cumsum(counts), strict=True)
        ]
        self.position = np.concatenate([flock.position for flock in flocks]).astype(float)
        self.yaw = np.concatenate([flock.yaw for flock in flocks]).astype(float)
        self.pitch, self.bank, self.travelled = np.zeros((3, len(self.yaw)))
        self.temper = np.concatenate(
            [np.random.default_rng(each.seed).random((len(each.yaw), 4)) for each in flocks]
        )
        """(agents, 4) numbers from 0 to 1, which make each agent a little different."""
        self.cruise = self.setting("speed") * (0.92 + 0.16 * self.temper[:, 0])
        self.speed = self.cruise.copy()
        self.arrived = np.zeros(len(self.yaw), bool)
        self.seconds = 0.0
        self.goals: list[Floats | None] = [None] * len(flocks)

    def __len__(self) -> int:
        return len(self.yaw)

    def setting(self, name: str) -> Floats:
        """Each agent's flock's value of a field."""
        return np.array([getattr(flock, name) for flock in self.flocks])[self.flock]

    @property
    def heading(self) -> Floats:
        level = np.cos(self.pitch)
        return np.column_stack(
            [np.sin(self.yaw) * level, -np.cos(self.yaw) * level, np.sin(self.pitch)]
        )


def yaw_of(directions: Floats) -> Floats:
    return np.arctan2(directions[..., 0], -directions[..., 1])
