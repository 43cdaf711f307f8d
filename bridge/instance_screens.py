"""Text, curves and instances, as surfaces that hide the lines behind them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..solvers.arrays import transformed
from ..solvers.toon.subject import Subject
from ..solvers.toon.visibility import Screen
from . import buffers, cover
from .figures import Coat, Part
from .stage import Stage


def in_front_of(subject: Subject, stage: Stage) -> Iterator[Screen]:
    """The stage's instances whose boxes may be in front of the subject.

    Blender lists the surface of a text or a curve as an instance too.
    """
    if not subject.points.size:
        return
    view, staged = subject.view, set(stage.scene.collection.objects)
    low, high = view.box_of(subject.points.T)
    parts: dict[int, Part] = {}
    for instance in stage.depsgraph.object_instances:
        shown: Any = instance.object
        if not (instance.is_instance and shown.type == "MESH" and shown.data.polygons):
            continue
        owner = instance.parent
        if owner.original not in staged or owner.hide_render or not shown.visible_camera:
            continue
        matrix = view.to_camera @ buffers.matrix(shown.matrix_world)
        own_low, own_high = view.box_of(transformed(matrix, np.array(shown.bound_box)))
        if (own_high >= low).all() and (own_low[:2] <= high[:2]).all():
            if (key := shown.data.as_pointer()) not in parts:
                slots = range(max(len(shown.material_slots), 1))
                parts[key] = Part(shown, [Coat(0, 0, cover.sides(shown, each)) for each in slots])
            yield parts[key].screen(shown, view)
