"""Draws one frame's lines: find edges, remove hidden parts, chain strokes, and build ribbons."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial

import numpy as np

from . import cleanup, edges, pressure, ribbons, stroke_shape, visibility
from .line_mesh import CameraMesh
from .line_style import LineStyle
from .pressure import Light
from .ribbons import Ribbons
from .segments import NEARNESS, Segments
from .strokes import Strokes, chain
from .visibility import Occluders, Screen

MARGIN = 0.1
"""How far lines continue outside the picture, as a fraction of its width."""
FROM_THE_CAMERA = Light(np.array([0.0, 0, 1]))
DASH, DASH_WIDTH = 3, 0.6
"""The length and width of a hidden line's dashes, in line widths."""


def draw(
    subject: CameraMesh,
    others: Sequence[Occluders],
    line_style: LineStyle,
    light: Light = FROM_THE_CAMERA,
) -> Ribbons:
    """The lines of a mesh, as ribbons. `others` are the other objects that may hide them."""
    view = subject.view
    if line_style.pressure:
        subject = replace(subject, factors=partial(pressure.at_vertices, line_style, light))
    lines = edges.find(subject, line_style, MARGIN * view.pixels_wide)
    widths = line_style.pixels_at(view.z_at(lines.ends[:, 0, NEARNESS]), view)
    width = max(float(np.median(widths)), 0.5) if len(lines) else 1
    own = Screen(Occluders(subject.points, *subject.line_mesh.opaque_triangles), view)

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
        every = chain(lines, view)
        return inked(every.only(every.are_worth_drawing(line_style.specks * width)), line_style)

    seen, behind_others = visibility.split(lines, [Screen(each, view) for each in others], cut=True)
    seen, behind_itself = visibility.split(seen, [own], cut=False)
    visible = joined(seen)
    if line_style.hidden == "REMOVE":
        return inked(visible, line_style)

    hidden = Segments.joined(behind_others, behind_itself)
    dashes = joined(replace(hidden, outside=np.zeros(len(hidden), bool))).dashed(DASH * width)
    dashes = dashes.only(cleanup.clear_of(dashes, visible, width))
    thin = replace(
        line_style, width=DASH_WIDTH * line_style.width, smooth=False, taper=0, pressure=0
    )
    both = inked(visible, line_style), inked(dashes, thin)
    return Ribbons(
        *(np.concatenate([getattr(each, f.name) for each in both]) for f in fields(Ribbons))
    )
