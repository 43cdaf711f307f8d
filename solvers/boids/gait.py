"""A character's clip as a table of poses for a crowd to share."""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Floats, Z, turned
from .agents import yaw_of


@dataclass(frozen=True)
class Gait:
    poses: Floats
    """(poses, vertices, 3): one cycle, in place about the origin and facing -Y."""
    stride: float
    """How far a cycle carries the character; 0 if it goes nowhere."""

    @classmethod
    def of(cls, sampled: Floats, forward: Floats) -> "Gait":
        """From a cycle (poses + 1, vertices, 3) whose last pose repeats its first."""
        poses = turned(rotations.about(Z, -yaw_of(forward)), sampled)
        height = np.ptp(poses[0, :, 2])
        stride = 0.0
        if len(poses) > 1:
            travel = (poses[-1] - poses[0]).mean(0) * (1, 1, 0)
            poses = poses - np.linspace(0, 1, len(poses))[:, None, None] * travel
            # What touches the ground goes backward under the body, at the speed of travel.
            grounded = poses[..., 2] < poses[..., 2].min(1).min() + 0.015 * height
            backward = np.diff(poses[..., 1], axis=0)[grounded[1:] & grounded[:-1]]
            poses = poses[:-1]
            stride = float(np.median(backward)) * len(poses) if len(backward) else 0
        return cls(poses, stride if stride > 0.15 * height else 0)


def body_size(points: Floats, flies: bool) -> tuple[float, float]:
    """A character's radius and its longest side, from its points in any one pose."""
    longest = float(np.ptp(points, axis=0).max())
    if flies:
        return 0.4 * longest, longest
    # Hands and wands may pass each other, so the outermost tenth is left out.
    level = points[:, :2] - np.quantile(points[:, :2], (0.05, 0.95), axis=0).mean(0)
    return max(float(np.quantile(np.hypot(*level.T), 0.9)), 0.15 * longest), longest
