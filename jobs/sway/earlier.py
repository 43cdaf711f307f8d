"""Keeps each rig's last simulated rotations in memory, so that a preview can go on from them.

The bake's keys would not serve: they are held on steps, and include Influence and IK.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints
from ...solvers.memo import Memo
from ...solvers.sway.inputs import SwayInputs
from ..core import recent_results


class _Simulated(NamedTuple):
    start: int
    bones: Ints
    rotations: Floats
    """(frames, bones, 3, 3)."""

    @property
    def nbytes(self) -> int:
        return self.rotations.nbytes


def keep(rig: Object, inputs: SwayInputs, frame_range: FrameRange, rotations: Floats) -> None:
    """`rotations` are those that `simulation.simulated` gives for the inputs."""
    _memo(rig).keep(
        _Simulated(frame_range.start, inputs.chains.bones, rotations.astype(np.float32))
    )


def is_kept(rig: Object) -> bool:
    return _memo(rig).get() is not None


def added(rig: Object, inputs: SwayInputs, frame_range: FrameRange) -> SwayInputs:
    """The inputs with their `earlier` rotations, if those are kept for these bones and frames."""
    kept = _memo(rig).get()
    if kept is None or len(frame_range) < 2 or not np.array_equal(kept.bones, inputs.chains.bones):
        return inputs
    row = frame_range.start - kept.start
    is_covered = 0 <= row < len(kept.rotations) - 1
    return replace(inputs, earlier=kept.rotations[row : row + 2]) if is_covered else inputs


def _memo(rig: Object) -> Memo:
    return recent_results.steps.given("earlier_sway", rig.session_uid)
