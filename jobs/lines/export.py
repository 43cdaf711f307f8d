"""The drawing as SVG, a file a frame."""

from collections.abc import Callable, Sequence

from bpy.types import ViewLayer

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
        paint = fills.painter(scene, stage, studio.scenery(view_layer)) if with_fills else None

        def draw(view: View, sittings: list[Sitting]) -> bytes:
            layers = []
            if paint:
                shapes = [svg.Shape(each.colour, each.loops, each.opacity) for each in paint(view)]
                layers.append(svg.Layer("Fills", shapes, "evenodd"))
            for line_set, sitting in zip(line_sets, sittings, strict=True):
                strokes = svg.outlines(sitting.ribbons(), line_set.palette, view, size)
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
