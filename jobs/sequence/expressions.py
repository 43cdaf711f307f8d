"""Carries the shape keys of a sequence's clips, cut and cross-faded as their poses are."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Action, Scene

from ...bridge.data.shape_keys import ShapeValues
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ...solvers.sequence import mixing
from ...solvers.sequence.joins import Part
from ..results import shape_slots
from ..results.action_result import ActionResult


def mixed(
    scene: Scene,
    result: ActionResult,
    parts: Sequence[Part],
    played: Sequence[tuple[Action, Floats]],
    start: int,
) -> Task[ShapeValues]:
    """The values from frame `start`. `played` has each part's action, and the frames it shows.

    During a clip that lacks a shape key, that stays as the user has set or keyed it.
    """
    own: list[ShapeValues] = []
    for action, frames in played:
        own.append((yield from shape_slots.sample_clip(scene, result.obj, action, frames.tolist())))
    found: ShapeValues = {}
    for key, beneath in result.shape_inputs().items() if any(own) else ():
        if names := list(dict.fromkeys(name for each in own for name in each.get(key, ()))):
            frames_keyed = range(start, start + mixing.frame_count(parts))
            usual = yield from beneath.sample(scene, names, frames_keyed)
            tables = (
                np.column_stack(
                    [each.get(key, {}).get(name, usual[name][part.frames]) for name in names]
                )
                for part, each in zip(parts, own, strict=True)
            )
            found[key] = dict(zip(names, mixing.values(parts, tables).T, strict=True))
    return found
