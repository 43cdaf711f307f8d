"""Simulates a frame range after a pre-roll, or as a seamless loop."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ..math.arrays import Floats, smoothstep
from ..math.columns import norm
from ..progress import Task
from .animated_input import AnimatedInput
from .simulation import ParticleSystem, simulate


@dataclass(frozen=True)
class Timing:
    """The frame rate of a simulation, and how it starts and ends."""

    fps: float
    pre_roll: float
    """Seconds of settling before the first frame."""
    loop: bool = False


def play(
    system: ParticleSystem, track: AnimatedInput, lead_in: AnimatedInput, timing: Timing
) -> Task[Floats]:
    """Simulate the frames of `track`, and return the positions (frames, 3, n).

    `lead_in` is simulated first. It moves the colliders to their pose on the track's first frame.
    """
    if timing.loop and len(track) > 2:
        return (yield from _as_loop(system, track, lead_in, timing))
    return (yield from _with_pre_roll(system, track, lead_in, timing))


def _anchor_centre(system: ParticleSystem, track: AnimatedInput) -> Floats:
    return track.goal[:, :, np.unique(system.anchors)].mean(2)


def _with_pre_roll(
    system: ParticleSystem, track: AnimatedInput, lead_in: AnimatedInput, timing: Timing
) -> Task[Floats]:
    """Simulate the lead-in, the pre-roll and then the track, and return the track's frames.

    The pre-roll holds the first pose, but moves it at the track's initial velocity, so that the
    first frame has no sudden acceleration.
    """
    before = lead_in.then(track.at(np.zeros(round(timing.pre_roll * timing.fps), int)))
    frames_early = np.arange(len(before), 0, -1)
    centre = _anchor_centre(system, track.at(slice(2)))
    moving = before.shifted(np.outer(frames_early, centre[0] - centre[-1]))
    moving = replace(moving, seconds=track.seconds[0] - frames_early / timing.fps)
    positions = yield from simulate(
        system, moving.then(track), timing.fps, damped_frames=len(lead_in)
    )
    return positions[len(before) :]


def _as_loop(
    system: ParticleSystem, track: AnimatedInput, lead_in: AnimatedInput, timing: Timing
) -> Task[Floats]:
    """Simulate the cycle several times, and cross-fade the last pass into the one before it.

    That pass ends where the last one begins, so the result loops exactly. Repeating alone leaves a
    jump of a centimetre or two.
    """
    centre = _anchor_centre(system, track)
    shape = track.goal - centre[..., None]
    typical_move = norm(np.diff(shape, axis=0).swapaxes(0, 1)).max(1)[[0, -1]].mean()
    # A cycle's last frame either repeats its first, or comes just before it.
    closed = norm(shape[-1] - shape[0]).max() <= 0.3 * typical_move + 1e-6
    period = len(track) - int(closed)
    travel = centre[-1] - centre[0]
    if not closed:
        travel += (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2

    passes = 2 + max(ceil(timing.pre_roll * timing.fps / period), 1)
    cycle, frame = np.divmod(np.arange(passes * period + 1), period)
    repeated = track.at(frame).shifted(np.outer(cycle, travel))
    positions = yield from _with_pre_roll(system, repeated, lead_in, replace(timing, pre_roll=0))
    offsets = positions - repeated.goal
    last, earlier = offsets[-period - 1 :], offsets[-2 * period - 1 : -period]
    fade = smoothstep(0, period, np.arange(period + 1.0))[:, None, None]
    return track.goal + (last + (earlier - last) * fade)[: len(track)]
