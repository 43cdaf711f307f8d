"""From a figure in front of a camera to ribbons of ink."""

from collections.abc import Iterable
from dataclasses import fields, replace

import numpy as np

from ..arrays import Floats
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


def draw(subject: Subject, others: Iterable[Screen], pen: Pen) -> Ribbons:
    """`others` are what else may hide the lines."""
    view = subject.view
    lines = edges.find(subject, pen, MARGIN * view.pixels_wide)
    widths = pen.pixels_at(view.z_at(lines.ends[:, 0, NEARNESS]), view)
    width = max(float(np.median(widths)), 0.5) if len(lines) else 1

    def inked(strokes: Strokes, free: Floats, pen: Pen) -> Ribbons:
        return ribbons.along(brush.paths(strokes, free, pen, view))

    def joined(lines: Segments) -> tuple[Strokes, Floats]:
        if pen.specks and pen.hidden != "KEEP":
            return cleanup.clean(lines, width, pen.specks)
        every = chain(lines, view if pen.hidden == "KEEP" else None)
        every = every.only(every.lengths >= pen.specks * width)
        return every, cleanup.free_lengths(every, width)

    if pen.hidden == "KEEP":
        return inked(*joined(lines), pen)

    own = Screen(subject.points, subject.figure.opaque_corners)
    seen, hidden = visibility.split(lines, [own, *others], view)
    solid, free = joined(seen)
    if pen.hidden == "REMOVE":
        return inked(solid, free, pen)

    dashes = joined(replace(hidden, outside=np.zeros(len(hidden), bool)))[0].dashed(DASH * width)
    dashes = dashes.only(cleanup.clear_of(dashes, solid, width))
    light = replace(pen, width=DASH_WIDTH * pen.width, smooth=False)
    both = inked(solid, free, pen), inked(dashes, np.zeros((len(dashes), 2)), light)
    return Ribbons(
        *(np.concatenate([getattr(each, f.name) for each in both]) for f in fields(Ribbons))
    )
