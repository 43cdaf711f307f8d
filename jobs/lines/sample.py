"""Evaluates line sets through the scene's camera, frame by frame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from bpy.types import Object, ViewLayer

from ... import properties
from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import native_physics, objects, timeline
from ...bridge.scene import camera
from ...errors import check_size
from ...solvers.lines.line_frame import LineFrame
from ...solvers.lines.line_mesh import CameraMesh
from ...solvers.lines.line_style import LineStyle
from ...solvers.lines.view import View
from ...solvers.lines.visibility import Occluders
from ...solvers.math.arrays import transformed
from ...solvers.progress import Task
from ..cel.bake import is_cut
from . import sets
from .key_light import KeyLight
from .mesh_reader import MeshReader, WeldedMeshReader
from .sets import LineSetPlan

T = TypeVar("T")

MAX_DRAWINGS = 5_000


def scenery(view_layer: ViewLayer) -> list[Object]:
    """All the meshes that a drawing may show."""
    own = (obj for obj in objects.rendered_meshes(view_layer) if not properties.is_generated(obj))
    return [obj for obj in own if obj.visible_camera or is_cut(obj)]


def sample_line_sets(
    view_layer: ViewLayer,
    line_sets: Sequence[LineSetPlan],
    frames: Sequence[int],
    setup: Callable[[TempScene], Callable[[View, list[LineFrame]], T]],
) -> Task[list[T]]:
    """Evaluate the line sets, with one result for each scene frame.

    `setup(temp_scene)` may add objects, and returns the function that each frame calls with
    `(view, line_frames)`.
    """
    scene = line_sets[0].scene
    check_size("The range", len(frames), MAX_DRAWINGS, "drawings", "shorten it")
    cameras = {timeline.time_of(scene, frame): camera.at(scene, frame) for frame in frames}
    for mesh in (mesh for each in line_sets for mesh in each.meshes):
        native_physics.check_baked(scene, mesh)
    line_styles = [each.line_style for each in line_sets]
    models = [
        WeldedMeshReader(each.parts, each.style["vertex_group"], "MARKED" in line_style.types)
        for each, line_style in zip(line_sets, line_styles, strict=True)
    ]
    lights = [each.light for each in line_sets]
    hiding = any(line_style.hidden != "KEEP" for line_style in line_styles)
    occluders = [MeshReader.occluder(obj) for obj in scenery(view_layer) if hiding]

    def add_copies(temp_scene: TempScene) -> Callable[[float], T]:
        temp_scene.contexts.enter_context(sets.with_faces_found(line_sets))
        camera_copies = {each: temp_scene.add_copy(each) for each in set(cameras.values())}
        everyone = {
            part.obj for parts in (occluders, *(each.parts for each in models)) for part in parts
        }
        temp_copies = {obj: temp_scene.as_rendered(obj) for obj in everyone}
        temp_copies |= {each.obj: temp_scene.add_copy(each.obj) for each in lights if each.obj}
        read_frame = setup(temp_scene)

        def read(time: float) -> T:
            view = camera.view(
                scene, temp_scene.evaluated(camera_copies[cameras[time]]), temp_scene.depsgraph
            )
            shown = {obj: temp_scene.evaluated(temp_copy) for obj, temp_copy in temp_copies.items()}
            return read_frame(
                view,
                [
                    _line_frame(*each, occluders, shown, view)
                    for each in zip(models, line_styles, lights, strict=True)
                ],
            )

        return read

    return (yield from sample_frames(scene, list(cameras), "Drawing lines", add_copies))


def _line_frame(
    model: WeldedMeshReader,
    line_style: LineStyle,
    light: KeyLight,
    occluders: Sequence[MeshReader],
    shown: dict[Object, Any],
    view: View,
) -> LineFrame:
    own = [part.obj for part in model.parts]
    subject = model.subject([shown[obj] for obj in own], view)
    others = [
        occluder
        for occluder in occluders
        if occluder.obj not in own and line_style.hidden != "KEEP"
    ]
    return LineFrame(
        subject,
        list(_in_front(subject, others, shown)),
        line_style,
        light.seen(view, shown.get(light.obj)),
    )


def _in_front(
    subject: CameraMesh, occluders: Sequence[MeshReader], shown: dict[Object, Any]
) -> Iterator[Occluders]:
    """Those of the props whose boxes may be in front of the subject."""
    if not occluders or not subject.points.size:
        return
    view = subject.view
    low, high = view.box_of(subject.points.T)
    for occluder in occluders:
        evaluated = shown[occluder.obj]
        matrix = view.to_camera @ pose.finite(occluder.obj.name, evaluated.matrix_world)
        other_low, other_high = view.box_of(transformed(matrix, np.array(evaluated.bound_box)))
        if (other_high >= low).all() and (other_low[:2] <= high[:2]).all():
            yield occluder.screen(evaluated, view)
