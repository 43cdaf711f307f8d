"""Puts line sets in front of the scene's camera, frame by frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from bpy.types import Object, ViewLayer

from ... import properties
from ...bridge import camera, cover, objects, physics, pose, timeline
from ...bridge.figures import Coat, Model, Part
from ...bridge.stage import Stage, record
from ...errors import check_size
from ...solvers.arrays import transformed
from ...solvers.progress import Task
from ...solvers.toon import drawing
from ...solvers.toon.pen import Pen
from ...solvers.toon.ribbons import Ribbons
from ...solvers.toon.subject import Subject
from ...solvers.toon.view import View
from ...solvers.toon.visibility import Screen
from ..cel.bake import is_cut
from .sets import LineSet, slots_of

T = TypeVar("T")

MOST_DRAWINGS = 5_000


@dataclass(frozen=True)
class Sitting:
    """A line set on one frame."""

    subject: Subject
    others: list[Screen]
    pen: Pen

    def ribbons(self) -> Ribbons:
        return drawing.draw(self.subject, self.others, self.pen)

    def gist(self) -> list[float]:
        """A few numbers, of which one changes by about 1 if a point in view moves by a pixel.

        Unlike a hash, they can be compared across machines that round differently.
        """
        view, surface = self.subject.view, self.subject.figure.surface
        points = np.hstack([self.subject.points, *(each.points for each in self.others)])
        depth = max(float(np.abs(self.subject.points[2]).mean() if points.size else 0), view.near)
        signs = np.random.default_rng(0).choice((-1.0, 1.0), points.shape[1])
        moves = points @ signs / view.pixel_size(np.array(-depth))
        painted = 10 * self.subject.figure.weights @ signs[: self.subject.points.shape[1]]
        return [
            *moves,
            painted,
            *view.frame.ravel(),
            1000 * view.projection[0, 0],
            surface.triangles.sum(),
        ]


def scenery(view_layer: ViewLayer) -> list[Object]:
    """All the meshes that a drawing may show."""
    own = (obj for obj in objects.rendered_meshes(view_layer) if not properties.is_generated(obj))
    return [obj for obj in own if obj.visible_camera or is_cut(obj)]


def sit(
    view_layer: ViewLayer,
    line_sets: Sequence[LineSet],
    frames: Sequence[int],
    artist: Callable[[Stage], Callable[[View, list[Sitting]], T]],
) -> Task[list[T]]:
    """What the artist makes of each scene frame. It may add to the stage, and returns a reader."""
    scene = line_sets[0].scene
    check_size("The range", len(frames), MOST_DRAWINGS, "drawings", "shorten it")
    cameras = {timeline.time_of(scene, frame): camera.at(scene, frame) for frame in frames}
    for mesh in (mesh for each in line_sets for mesh in each.meshes):
        physics.check_baked(scene, mesh)
    pens = [each.pen for each in line_sets]
    models = [
        Model(each.parts, each.style["vertex_group"], "MARKED" in pen.types)
        for each, pen in zip(line_sets, pens, strict=True)
    ]
    hiding = any(pen.hidden != "KEEP" for pen in pens)
    props = [_prop(obj) for obj in scenery(view_layer) if hiding]

    def cast(stage: Stage) -> Callable[[float], T]:
        lenses = {each: stage.stand_in(each) for each in set(cameras.values())}
        everyone = {
            part.obj for parts in (props, *(each.parts for each in models)) for part in parts
        }
        stand_ins = {obj: stage.as_rendered(obj) for obj in everyone}
        hand = artist(stage)

        def read(time: float) -> T:
            view = camera.view(scene, stage.evaluated(lenses[cameras[time]]), stage.depsgraph)
            shown = {obj: stage.evaluated(stand_in) for obj, stand_in in stand_ins.items()}
            return hand(
                view,
                [_sitting(*each, props, shown, view) for each in zip(models, pens, strict=True)],
            )

        return read

    return (yield from record(scene, list(cameras), "Drawing lines", cast))


def _prop(obj: Object) -> Part:
    slots = range(len(slots_of(obj)))
    return Part(obj, [Coat(0, 0, cover.sides(obj, slot)) for slot in slots])


def _sitting(
    model: Model, pen: Pen, props: Sequence[Part], shown: dict[Object, Any], view: View
) -> Sitting:
    own = [part.obj for part in model.parts]
    subject = model.subject([shown[obj] for obj in own], view)
    others = [prop for prop in props if prop.obj not in own and pen.hidden != "KEEP"]
    return Sitting(subject, list(_screens(subject, others, shown)), pen)


def _screens(subject: Subject, props: Sequence[Part], shown: dict[Object, Any]) -> Iterator[Screen]:
    """Those of the props whose boxes may be in front of the subject."""
    if not props or not subject.points.size:
        return
    view = subject.view
    low, high = view.box_of(subject.points.T)
    for prop in props:
        evaluated = shown[prop.obj]
        matrix = view.to_camera @ pose.finite(prop.obj.name, evaluated.matrix_world)
        other_low, other_high = view.box_of(transformed(matrix, np.array(evaluated.bound_box)))
        if (other_high >= low).all() and (other_low[:2] <= high[:2]).all():
            yield prop.screen(evaluated, view)
