"""From a figure in front of a camera to ribbons of ink."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from . import brush, cleanup, edges, ribbons, visibility
from .pen import Pen
from .ribbons import Ribbons
from .segments import NEARNESS, Segments
from .strokes import Strokes, chain
from .subject import Subject
from .visibility import Screen

MARGIN = 0.1
"""How far lines go on outside the picture, as a part of its width."""
DASH, DASH_WIDTH = 3, 0.6
"""A dash's length and width, in widths."""


def draw(subject: Subject, others: Sequence[Screen], pen: Pen) -> Ribbons:
    """`others` are what else may hide the lines."""
    view = subject.view
    lines = edges.find(subject, pen, MARGIN * view.pixels_wide)
    widths = pen.pixels_at(view.z_at(lines.ends[:, 0, NEARNESS]), view)
    width = max(float(np.median(widths)), 0.5) if len(lines) else 1

    def inked(strokes: Strokes, pen: Pen) -> Ribbons:
        free = cleanup.free_lengths(strokes, width) if pen.taper else np.zeros((len(strokes), 2))
        return ribbons.along(brush.paths(strokes, free, pen, view))

    def joined(lines: Segments) -> Strokes:
        return cleanup.clean(lines, width, pen.specks) if pen.specks else chain(lines)

    if pen.hidden == "KEEP":
        every = chain(lines, view)
        return inked(every.only(every.lengths >= pen.specks * width), pen)

    own = Screen(subject.points, *subject.figure.solid)
    seen, behind_others = visibility.split(lines, others, view, cut=True)
    seen, behind_itself = visibility.split(seen, [own], view, cut=False)
    solid = joined(seen)
    if pen.hidden == "REMOVE":
        return inked(solid, pen)

    hidden = Segments.joined(behind_others, behind_itself)
    dashes = joined(replace(hidden, outside=np.zeros(len(hidden), bool))).dashed(DASH * width)
    dashes = dashes.only(cleanup.clear_of(dashes, solid, width))
    light = replace(pen, width=DASH_WIDTH * pen.width, smooth=False, taper=0)
    both = inked(solid, pen), inked(dashes, light)
    return Ribbons(
        *(np.concatenate([getattr(each, f.name) for each in both]) for f in fields(Ribbons))
    )
