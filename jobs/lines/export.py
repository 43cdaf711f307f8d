"""Exports the lines, and optionally the fills, as one SVG file a frame."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bpy.types import Object, ViewLayer

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import objects
from ...messages import Message, counted
from ...properties.crowd import CrowdSettings
from ...solvers.frames import FrameRange
from ...solvers.lines import pipeline, svg
from ...solvers.lines.line_frame import LineFrame
from ...solvers.lines.view import View
from ..core import files, material_warnings
from ..core.runner import Job, Report
from . import instancers, sample, sets, svg_fills
from .sets import LineSetPlan


def export(
    view_layer: ViewLayer,
    line_sets: Sequence[LineSetPlan],
    filepath: str,
    frame_range: FrameRange | None,
    with_fills: bool,
) -> Job:
    """Write the frames of the range, numbered, or with no range the current frame."""
    scene, path = line_sets[0].scene, files.checked(filepath, ".svg")
    size = scene.render.resolution_x, scene.render.resolution_y
    for each in line_sets:
        if each.style["hidden"] == "KEEP":  # An SVG has no depth test.
            each.style["hidden"] = "REMOVE"

    def setup(temp_scene: TempScene) -> Callable[[View, list[LineFrame]], bytes]:
        others = {obj: instancers.add_copy(temp_scene, obj) for obj in _instancers(view_layer)}
        hiding = set(temp_scene.scene.collection.objects)
        meshes = sample.scenery(view_layer)
        paint = svg_fills.painter(scene, temp_scene, meshes, others) if with_fills else None

        def draw(view: View, line_frames: list[LineFrame]) -> bytes:
            layers = []
            if paint:
                shapes = [
                    svg.SVGShape(each.colour, each.loops, each.opacity) for each in paint(view)
                ]
                layers.append(svg.SVGLayer("Fills", shapes, "evenodd"))
            for line_set, line_frame in zip(line_sets, line_frames, strict=True):
                more = instancers.in_front_of(line_frame.subject, temp_scene, hiding)
                (ribbons,) = pipeline.draw(
                    [replace(line_frame, others=[*line_frame.others, *more])]
                )
                strokes = svg.outlines(ribbons, line_set.palette, view, size)
                layers.append(svg.SVGLayer(line_set.sources[0].name, strokes))
            return svg.document(layers, size, scene.render.resolution_percentage / 100)

        return draw

    frames = frame_range.keyed.tolist() if frame_range else [scene.frame_current]
    pages = yield from sample.sample_line_sets(view_layer, line_sets, frames, setup)
    if frame_range is None:
        files.write({path: pages[0]})
        text = Message("Wrote {}", path)
    else:
        files.write(
            {
                path.with_stem(f"{path.stem}{frame:04}"): pages[
                    (frame - frame_range.start) // frame_range.step
                ]
                for frame in frame_range.frames
            }
        )
        text = Message("Wrote {} in {}", counted(len(frame_range), "file"), path.parent)
    read = sample.scenery(view_layer) if with_fills else sets.inked_by_material(line_sets)
    return material_warnings.with_material_warnings(Report(text), read, evaluates_nodes=True)


def _instancers(view_layer: ViewLayer) -> list[Object]:
    """The rendered surfaces that are no plain meshes: text, curves and instances."""
    return [
        obj
        for obj in objects.rendered(view_layer)
        if obj.type in ("FONT", "CURVE", "SURFACE", "META")
        or obj.instance_type == "COLLECTION"
        or CrowdSettings.stored(obj).is_crowd
    ]
