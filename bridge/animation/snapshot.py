"""Evaluates one object on a given frame, wherever the playhead is.

An animation frame is a frame as keys count it, after Time Stretching: see `timeline`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...solvers.math.arrays import Floats, mean_scale
from ..data import actions, buffers, timeline
from .temp_scene import TempScene, relink

_TRANSFORMS = ("location", "rotation", "scale", "delta_")
_SCALES = ("scale", "delta_scale")
SCALE_SAMPLES = 17


@contextmanager
def evaluated(scene: Scene, obj: Object, time: float, deformed: bool = True) -> Iterator[Any]:
    """The object on an animation frame. Unless it is to be `deformed`, its modifiers are off."""
    with TempScene(scene) as temp_scene:
        copy = _add(temp_scene, obj, deformed)
        temp_scene.go_to(time)
        yield temp_scene.evaluated(copy)


def matrix(scene: Scene, obj: Object, time: float) -> Floats:
    """The object's world matrix on an animation frame."""
    if not may_move(obj):
        return buffers.matrix(obj.matrix_world)
    with evaluated(scene, obj, time, deformed=False) as shown:
        return buffers.matrix(shown.matrix_world)


def box(scene: Scene, obj: Object, time: float) -> Floats:
    """The corners (8, 3) of the object's bounding box on an animation frame, in its own space."""
    if obj.type == "MESH" and not may_deform(obj):
        return np.array(obj.bound_box, float)
    with evaluated(scene, obj, time) as shown:
        return np.array(shown.bound_box, float)


def reference_frame(scene: Scene, obj: Object) -> int:
    """The frame on which to read an object, where a job needs one place or size for it.

    That is the scene's first frame. If the object is keyed to grow from almost nothing, it is the
    frame on which it is largest.
    """
    if not any(is_keyed(each, _SCALES) for each in _lineage(obj)):
        return timeline.start(scene)
    times = np.linspace(timeline.start(scene), timeline.end(scene), SCALE_SAMPLES, dtype=int)
    sizes = []
    with TempScene(scene) as temp_scene:
        copy = _add(temp_scene, obj, deformed=False)
        for time in times.tolist():
            temp_scene.go_to(time)
            sizes.append(float(mean_scale(buffers.matrix(temp_scene.evaluated(copy).matrix_world))))
    return int(times[np.argmax(sizes) if sizes[0] < 0.1 * max(sizes) else 0])


def may_move(obj: Object) -> bool:
    """Whether the object's world matrix may change with time."""
    return any(map(moves_by_itself, _lineage(obj)))


def may_deform(mesh: Any) -> bool:
    """Whether a mesh object's shape may change with time."""
    return bool(mesh.modifiers or mesh.data.shape_keys)


def moves_by_itself(obj: Object) -> bool:
    """Whether it may move in the space of its parent object."""
    rides = obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE")
    return bool(rides or obj.constraints or obj.rigid_body or is_keyed(obj))


def _lineage(obj: Object) -> list[Object]:
    return [obj, *_lineage(obj.parent)] if obj.parent else [obj]


def is_keyed(obj: Object, paths: tuple[str, ...] = _TRANSFORMS) -> bool:
    """Whether keys or drivers set the object's own transform, or those parts of it."""
    return any(curve.data_path.startswith(paths) for curve in actions.animated(obj))


def _add(temp_scene: TempScene, obj: Object, deformed: bool) -> Object:
    """Add a copy of the object, under copies of its parents, which may be hidden."""
    copies = {each: temp_scene.add_copy(each) for each in _lineage(obj)}
    for copy in copies.values():
        relink(copy, copies)
    for modifier in () if deformed else copies[obj].modifiers:
        modifier.show_viewport = False
    return copies[obj]
