"""Draws lines: find edges, remove hidden parts, chain strokes, and build ribbons.

Each step works on a batch of frames at once. On one frame its arrays would be so short that
threads spent their time handing the interpreter's lock to each other.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from . import cleanup, edges, pressure, ribbons, stroke_shape, visibility
from .line_frame import LineFrame
from .line_mesh import MeshBatch
from .line_style import LineStyle
from .ribbons import Ribbons
from .segments import NEARNESS, Segments
from .strokes import Strokes, chain
from .visibility import Occluders, Screen

MARGIN = 0.1
"""How far lines continue outside the picture, as a fraction of its width."""
DASH, DASH_WIDTH = 3, 0.6
"""The length and width of a hidden line's dashes, in line widths."""


def draw(line_frames: Sequence[LineFrame]) -> list[Ribbons]:
    """The ribbons of one line set on each frame. Those of a frame do not depend on the others."""
    batches = (list(batch) for _, batch in groupby(line_frames, _mesh_and_lens))
    return [each for batch in batches for each in _draw_batch(batch)]


def _mesh_and_lens(line_frame: LineFrame) -> Any:
    view = line_frame.subject.view
    return line_frame.subject.line_mesh, view.projection.tolist(), view.near, view.far


def _draw_batch(batch: Sequence[LineFrame]) -> list[Ribbons]:
    line_style, subject = batch[0].line_style, MeshBatch.of([each.subject for each in batch])
    view, triangles = subject.view, subject.line_mesh.opaque_triangles
    if line_style.pressure:
        lights = [each.light for each in batch]
        subject = replace(subject, factors=partial(pressure.at_vertices, line_style, lights))
    seen = lines = edges.find(subject, line_style, MARGIN * view.pixels_wide)

    own = Screen([[Occluders(each.subject.points, *triangles)] for each in batch], view, lines)
    hidden = lines[np.zeros(0, int)]
    if line_style.hidden != "KEEP":
        split = partial(visibility.split, finds_nearest=line_style.hidden != "REMOVE")
        if any(others := [each.others for each in batch]):
            seen, hidden = split(lines, Screen(others, view, lines), cut=True)
        seen, behind_itself = split(seen, own, cut=False)
        hidden = Segments.joined(hidden, behind_itself)

    # Strokes are cleaned up in line widths, which change if the lines thin with distance.
    pixels = line_style.pixels_at(view.z_at(lines.ends[:, 0, NEARNESS]), view)
    by_frame = (pixels[lines.frames == frame] for frame in range(len(batch)))
    widths = np.array([max(np.median(each), 0.5) if len(each) else 1 for each in by_frame])
    drawn = {}
    for width in set(widths.tolist()):
        shown, behind = (each[widths[each.frames] == width] for each in (seen, hidden))
        drawn[width] = _ribbons(shown, behind, own, line_style, width)
    return [drawn[width].of_frame(frame) for frame, width in enumerate(widths)]


def _ribbons(
    seen: Segments, hidden: Segments, own: Screen, line_style: LineStyle, width: float
) -> Ribbons:
    view = own.view

    def inked(strokes: Strokes, line_style: LineStyle) -> Ribbons:
        free = (
            cleanup.free_lengths(strokes, width)
            if line_style.taper
            else np.zeros((len(strokes), 2))
        )
        strokes = pressure.applied(strokes, own, line_style)
        return ribbons.along(stroke_shape.paths(strokes, free, line_style, view))

    def joined(lines: Segments) -> Strokes:
        return cleanup.clean(lines, width, line_style.specks) if line_style.specks else chain(lines)

    if line_style.hidden == "KEEP":
        every = chain(seen, view)
        return inked(every.only(every.are_worth_drawing(line_style.specks * width)), line_style)

    visible = joined(seen)
    if line_style.hidden == "REMOVE":
        return inked(visible, line_style)

    dashes = joined(replace(hidden, outside=np.zeros(len(hidden), bool))).dashed(DASH * width)
    dashes = dashes.only(cleanup.clear_of(dashes, visible, width))
    thin = replace(
        line_style, width=DASH_WIDTH * line_style.width, smooth=False, taper=0, pressure=0
    )
    return Ribbons.joined(inked(visible, line_style), inked(dashes, thin))
