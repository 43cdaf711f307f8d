"""Simulates a frame range after a pre-roll, or as a seamless loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, smoothstep
from ..progress import Task
from . import cycles, simulation
from .animated_input import AnimatedInput
from .cycles import Cycle
from .simulation import ParticleSystem

Simulate = Callable[[AnimatedInput, float, int], Task[Floats]]
"""Simulates a given system. The arguments are those that follow it in `simulation.simulate`."""


@dataclass(frozen=True)
class Timing:
    """The frame rate of a simulation, and how it starts and ends."""

    fps: float
    pre_roll: float
    """Seconds of settling before the first frame."""
    loop: bool = False


class Take(NamedTuple):
    """Frames that are simulated in one piece."""

    frames: slice
    cycle: Cycle | None
    """The cycle that it starts with, if any."""
    timing: Timing


def split(
    system: ParticleSystem,
    track: AnimatedInput,
    spans: Sequence[slice],
    resets: Bools,
    timing: Timing,
) -> Iterator[Take]:
    """The takes for `spans` of the track, as `cuts.takes` gives them."""
    for span in spans:
        if span.start and resets[span.start - 1]:
            # Start from the animated pose on the last frame of the reset.
            yield Take(slice(span.start - 1, span.stop), None, replace(timing, pre_roll=0))
        elif timing.loop and span == slice(0, len(track)) and len(track) > 2:
            yield Take(span, cycles.whole(system, track), timing)
        else:
            found = cycles.find(system, track.at(span), timing.fps) if timing.pre_roll else None
            yield Take(span, found, timing)


def play(
    system: ParticleSystem,
    track: AnimatedInput,
    lead_in: AnimatedInput,
    take: Take,
    simulate: Simulate | None = None,
) -> Task[Floats]:
    """Simulate the take's frames of `track`, and return the positions (frames, 3, n).

    `lead_in` is simulated first. It moves the colliders to their pose on the take's first frame.
    """
    track = track.at(take.frames)
    run = partial(_with_pre_roll, system, simulate or partial(simulation.simulate, system), lead_in)
    if take.cycle:
        return (yield from _as_loop(run, track, take.timing, take.cycle))
    return (yield from run(track, take.timing))


def _with_pre_roll(
    system: ParticleSystem,
    simulate: Simulate,
    lead_in: AnimatedInput,
    track: AnimatedInput,
    timing: Timing,
) -> Task[Floats]:
    """Simulate the lead-in, the pre-roll and then the track, and return the track's frames.

    The pre-roll holds the first pose, but moves it at the track's initial velocity, so that the
    first frame has no sudden acceleration.
    """
    before = lead_in.then(track.at(np.zeros(round(timing.pre_roll * timing.fps), int)))
    frames_early = np.arange(len(before), 0, -1)
    centre = cycles.anchor_centre(system, track.at(slice(2)))
    moving = before.shifted(np.outer(frames_early, centre[0] - centre[-1]))
    moving = replace(moving, seconds=track.seconds[0] - frames_early / timing.fps)
    positions = yield from simulate(moving.then(track), timing.fps, len(lead_in))
    return positions[len(before) :]


def _as_loop(
    run: Callable[[AnimatedInput, Timing], Task[Floats]],
    track: AnimatedInput,
    timing: Timing,
    cycle: Cycle,
) -> Task[Floats]:
    """Simulate the cycle several times, and cross-fade the last pass into the one before it.

    That pass ends where the last one begins, so the result loops exactly. Repeating alone leaves a
    jump of a centimetre or two. Frames after the cycle's last repeat go on from there.
    """
    period, rest = cycle.period, len(track) - cycle.frames
    passes = 2 + max(ceil(timing.pre_roll * timing.fps / period), 1)
    repeats, phase = divmod(cycle.frames - 1, period)
    number, frame = np.divmod(np.arange(passes * period + 1 + phase * bool(rest)), period)
    repeated = track.at(frame).shifted(np.outer(number, cycle.travel))
    after = track.at(slice(cycle.frames, None))
    repeated = repeated.then(after.shifted(np.tile((passes - repeats) * cycle.travel, (rest, 1))))
    positions = yield from run(repeated, replace(timing, pre_roll=0))
    offsets = positions - repeated.goal
    earlier, last = (offsets[each * period :][: period + 1] for each in (passes - 2, passes - 1))
    fade = smoothstep(0, period, np.arange(period + 1.0))[:, None, None]
    looped = (last + (earlier - last) * fade)[np.arange(cycle.frames) % period]
    mismatch = looped[-1] - offsets[-rest - 1]
    decay = 1 - smoothstep(0, timing.fps / 2, np.arange(1.0, rest + 1))[:, None, None]
    return track.goal + np.concatenate([looped, offsets[len(offsets) - rest :] + mismatch * decay])
