"""Simulates a particle system roughly, in half of the time, for a preview."""

import numpy as np

from ..math.arrays import Floats
from ..progress import Task
from . import simulation
from .animated_input import AnimatedInput
from .simulation import ParticleSystem


def simulate(
    system: ParticleSystem,
    track: AnimatedInput,
    fps: float,
    damped_frames: int,
    start: Floats | None = None,
) -> Task[Floats]:
    """Like `simulation.simulate`, but two frames at a time, with the substeps of one.

    On the frames between, the particles' offsets from their goals are interpolated.
    """
    frames = np.arange(len(track))
    on_twos = track.at(np.minimum(np.arange(0, len(track) + 1, 2), frames[-1]))
    substeps = simulation.substep_counts(system, track, fps)[::2]
    positions = yield from simulation.simulate(
        system, on_twos, fps / 2, damped_frames // 2, [*substeps, substeps[-1]], start
    )
    offsets = positions - on_twos.goal
    return track.goal + (offsets[frames // 2] + offsets[(frames + 1) // 2]) / 2
