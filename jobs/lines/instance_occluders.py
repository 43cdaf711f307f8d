"""Text, curves and instances, as surfaces that hide the lines behind them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers
from ...bridge.shading import opacity
from ...solvers.lines.line_mesh import CameraMesh
from ...solvers.lines.visibility import Occluders
from ...solvers.math.arrays import transformed
from .mesh_reader import MeshReader, SlotStyle


def in_front_of(subject: CameraMesh, temp_scene: TempScene) -> Iterator[Occluders]:
    """The stage's instances whose boxes may be in front of the subject.

    Blender lists the surface of a text or a curve as an instance too.
    """
    if not subject.points.size:
        return
    view, staged = subject.view, set(temp_scene.scene.collection.objects)
    low, high = view.box_of(subject.points.T)
    parts: dict[int, MeshReader] = {}
    for instance in temp_scene.depsgraph.object_instances:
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
                parts[key] = MeshReader(
                    shown, [SlotStyle(0, 0, opacity.sides(shown, each)) for each in slots]
                )
            yield parts[key].screen(shown, view)
