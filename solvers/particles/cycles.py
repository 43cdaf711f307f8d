"""Finds the cycle that an animation repeats, so that its simulation can repeat too."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints
from ..math.columns import norm
from .animated_input import AnimatedInput
from .simulation import ParticleSystem

LONGEST = 10
"""The longest cycle that is found, in seconds."""
TOLERANCE = 0.001
"""How far apart two poses may be and count as the same, in metres."""


class Cycle(NamedTuple):
    """The start of a range of frames that repeats."""

    period: int
    frames: int
    """The number of frames that belong to the cycle and its repeats."""
    travel: Floats
    """(3,), how far each repeat moves on."""

    def repeated(self, values: Floats) -> Floats:
        """`values` (frames, ...), with those of the first period on every repeat."""
        return np.concatenate([values[np.arange(self.frames) % self.period], values[self.frames :]])

    def padded(self, count: int, padding: int) -> Ints:
        """The indices of `count` frames, with more of the cycle before and, if it lasts, after."""
        frames = np.arange(-padding, count + padding * (self.frames == count))
        return np.where((frames < 0) | (frames >= count), frames % self.period, frames)


def anchor_centre(system: ParticleSystem, track: AnimatedInput) -> Floats:
    """(frames, 3), the mean position of the pins that the particles hang from."""
    return track.goal[:, :, np.unique(system.anchors)].mean(2)


def whole(system: ParticleSystem, track: AnimatedInput) -> Cycle:
    """The whole track as one cycle. Its last frame either repeats its first, or comes before it."""
    centre = anchor_centre(system, track)
    shape = track.goal - centre[..., None]
    typical_move = norm(np.diff(shape, axis=0).swapaxes(0, 1)).max(1)[[0, -1]].mean()
    closed = norm(shape[-1] - shape[0]).max() <= 0.3 * typical_move + 1e-6
    travel = centre[-1] - centre[0]
    if not closed:
        travel += (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2
    return Cycle(len(track) - int(closed), len(track), travel)


def find(system: ParticleSystem, track: AnimatedInput, fps: float) -> Cycle | None:
    """The cycle that the track starts with, if the colliders and the wind repeat with it.

    It must either be played twice, or have a pose that is changing where it closes: a gesture that
    starts and ends at rest in one pose is no cycle.
    """
    if not all(mesh.is_still for mesh, _ in system.obstacles) or (
        system.gusts and track.wind.any()
    ):
        return None
    is_level = all(mesh.is_level_ground for mesh, _ in system.obstacles)
    centre = anchor_centre(system, track)
    local = track.shifted(-centre)
    colliding = np.isfinite(system.segments.margin).any(0)
    columns = local.goal, local.capsules[..., colliding], local.planes, local.wind
    shape = np.hstack([each.reshape(len(track), -1) for each in columns])
    apart = np.abs(shape[: round(LONGEST * fps) + 1] - shape[0]).max(1)
    for period in (np.flatnonzero(apart[4:] < TOLERANCE) + 4).tolist():
        travel = centre[period] - centre[0]
        path = centre[: period + 1] - np.outer(np.linspace(0, 1, period + 1), travel)
        moving = np.hstack([shape[: period + 1], path])
        if np.ptp(moving, axis=0).max() < 5 * TOLERANCE:
            continue
        if not is_level and np.abs(travel).max() > TOLERANCE:
            return None
        drift = np.hstack(
            [shape[period:] - shape[:-period], centre[period:] - centre[:-period] - travel]
        )
        frames = period + int(np.append(np.abs(drift).max(1) > TOLERANCE, True).argmax())
        steps = np.diff(shape[: period + 1], axis=0)
        passes_through = steps[0] @ steps[-1] > 0.1 * (steps**2).sum(1).mean() + TOLERANCE**2
        if frames > 2 * period or passes_through:
            return Cycle(period, frames, travel)
    return None
