"""How a simulation meets the ends of its shot: with a pre-roll, or as a loop."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ..math.arrays import Floats, smoothstep
from ..progress import Task
from .animated_input import AnimatedInput
from .integrator import norm
from .simulation import ParticleSystem, simulate


@dataclass(frozen=True)
class Timing:
    fps: float
    pre_roll: float
    """Seconds of settling before the first frame."""
    loop: bool = False


def play(
    body: ParticleSystem, track: AnimatedInput, lead_in: AnimatedInput, timing: Timing
) -> Task[Floats]:
    """Positions (frames, 3, n) for the track.

    `lead_in` brings the colliders to where the track starts, and ends on its first frame.
    """
    if timing.loop and len(track) > 2:
        return (yield from _looped(body, track, lead_in, timing))
    return (yield from _pre_rolled(body, track, lead_in, timing))


def _centre(body: ParticleSystem, track: AnimatedInput) -> Floats:
    return track.goal[:, :, np.unique(body.anchors)].mean(2)


def _pre_rolled(
    body: ParticleSystem, track: AnimatedInput, lead_in: AnimatedInput, timing: Timing
) -> Task[Floats]:
    """The first pose is held, but moving as the shot begins, so nothing starts with a jerk."""
    before = lead_in.then(track.at(np.zeros(round(timing.pre_roll * timing.fps), int)))
    frames_early = np.arange(len(before), 0, -1)
    centre = _centre(body, track.at(slice(2)))
    moving = before.shifted(np.outer(frames_early, centre[0] - centre[-1]))
    moving = replace(moving, seconds=track.seconds[0] - frames_early / timing.fps)
    positions = yield from simulate(body, moving.then(track), timing.fps, calm=len(lead_in))
    return positions[len(before) :]


def _looped(
    body: ParticleSystem, track: AnimatedInput, lead_in: AnimatedInput, timing: Timing
) -> Task[Floats]:
    """Play the cycle over, and fade the last pass into the one before, which ends as it begins.

    Repeating alone leaves a seam of a centimetre or two.
    """
    centre = _centre(body, track)
    shape = track.goal - centre[..., None]
    typical = norm(np.diff(shape, axis=0).swapaxes(0, 1)).max(1)[[0, -1]].mean()
    # A cycle's last frame either repeats its first, or comes just before it.
    closed = norm(shape[-1] - shape[0]).max() <= 0.3 * typical + 1e-6
    period = len(track) - int(closed)
    travel = centre[-1] - centre[0]
    if not closed:
        travel += (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2

    passes = 2 + max(ceil(timing.pre_roll * timing.fps / period), 1)
    cycle, frame = np.divmod(np.arange(passes * period + 1), period)
    repeated = track.at(frame).shifted(np.outer(cycle, travel))
    positions = yield from _pre_rolled(body, repeated, lead_in, replace(timing, pre_roll=0))
    sway = positions - repeated.goal
    last, earlier = sway[-period - 1 :], sway[-2 * period - 1 : -period]
    fade = smoothstep(0, period, np.arange(period + 1.0))[:, None, None]
    return track.goal + (last + (earlier - last) * fade)[: len(track)]
