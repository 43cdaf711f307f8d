"""The drawing as SVG, a file a frame."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bpy.types import Object, ViewLayer

from ... import properties
from ...bridge import instancers, objects
from ...bridge.stage import Stage
from ...solvers.timing import Shot
from ...solvers.toon import svg
from ...solvers.toon.view import View
from .. import files, fills, material_warnings
from ..runner import Job, Report, counted
from . import sets, studio
from .sets import LineSet
from .studio import Sitting


def export(
    view_layer: ViewLayer,
    line_sets: Sequence[LineSet],
    filepath: str,
    shot: Shot | None,
    with_fills: bool,
) -> Job:
    """On the shot's frames, whose numbers go into the names, or else on the current frame."""
    scene, path = line_sets[0].scene, files.checked(filepath, ".svg")
    size = scene.render.resolution_x, scene.render.resolution_y
    for each in line_sets:
        if each.style["hidden"] == "KEEP":  # An SVG has no depth test.
            each.style["hidden"] = "REMOVE"

    def artist(stage: Stage) -> Callable[[View, list[Sitting]], bytes]:
        others = [instancers.stand_in(stage, obj) for obj in _instancers(view_layer)]
        hiding = set(stage.scene.collection.objects)
        meshes = studio.scenery(view_layer)
        paint = fills.painter(scene, stage, meshes, others) if with_fills else None

        def draw(view: View, sittings: list[Sitting]) -> bytes:
            layers = []
            if paint:
                shapes = [svg.Shape(each.colour, each.loops, each.opacity) for each in paint(view)]
                layers.append(svg.Layer("Fills", shapes, "evenodd"))
            for line_set, sitting in zip(line_sets, sittings, strict=True):
                more = instancers.in_front_of(sitting.subject, stage, hiding)
                ribbons = replace(sitting, others=[*sitting.others, *more]).ribbons()
                strokes = svg.outlines(ribbons, line_set.palette, view, size)
                layers.append(svg.Layer(line_set.sources[0].name, strokes))
            return svg.document(layers, size, scene.render.resolution_percentage / 100)

        return draw

    frames = shot.keyed.tolist() if shot else [scene.frame_current]
    pages = yield from studio.sit(view_layer, line_sets, frames, artist)
    if shot is None:
        files.write({path: pages[0]})
        text = f"Wrote {path}"
    else:
        files.write(
            {
                path.with_stem(f"{path.stem}{frame:04}"): pages[(frame - shot.start) // shot.step]
                for frame in shot.frames
            }
        )
        text = f"Wrote {counted(len(shot), 'file')} in {path.parent}"
    read = studio.scenery(view_layer) if with_fills else sets.coloured(line_sets)
    return material_warnings.added(Report(text), read, as_numbers=True)


def _instancers(view_layer: ViewLayer) -> list[Object]:
    """What shows surfaces, and is not among the meshes that the studio puts on the stage."""
    return [
        obj
        for obj in objects.rendered(view_layer)
        if obj.type in ("FONT", "CURVE", "SURFACE", "META")
        or obj.instance_type == "COLLECTION"
        or properties.stored(obj).crowd.is_crowd
    ]
