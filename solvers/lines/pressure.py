"""Varies a line's width as a pen's pressure does, and thins it as the figure gets smaller."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, Ints, dot, unit
from . import visibility
from .line_mesh import MeshBatch, on_frames
from .line_style import LineStyle
from .segments import NEARNESS, WEIGHT
from .stroke_shape import left_of, neighbours
from .strokes import Strokes
from .visibility import Screen

OUTER, INNER_SILHOUETTE, INNER = 1.35, 0.85, 0.65
"""The widths of the outer contour, of other silhouettes and of all other lines."""
OUTER_GAP = 0.06
"""A line is on the outer contour if nothing is this near behind it, in sizes of the figure."""
SHADOW_SIDE = 0.3
"""How much wider a line is on the side that is turned from the light, and thinner toward it."""
FULL_SIZE, SHRINKING, THINNEST = 900, 0.6, 0.2
"""Below this height in pixels, a figure's lines thin as that to this power, down to a share."""
INNER_SHRINKING = 1.5
"""Lines other than silhouettes thin by that share to this power, so that detail fades first."""


class Light(NamedTuple):
    """In camera space: a lamp's place, or else the direction toward the light."""

    vector: Floats
    is_lamp: bool = False


def at_vertices(
    line_style: LineStyle, lights: Sequence[Light], subject: MeshBatch, frames: Ints, vertices: Ints
) -> Floats:
    """The factors of the width that each frame's light gives at the `vertices` (n,)."""
    toward = np.take([each.vector for each in lights], frames, 0)
    if lights[0].is_lamp:
        toward = toward - on_frames(subject.points, frames, vertices).T
    normals = subject.vertex_normals(frames, vertices)
    return 1 - line_style.pressure * SHADOW_SIDE * dot(normals, unit(toward))


def applied(strokes: Strokes, own: Screen, line_style: LineStyle) -> Strokes:
    """The strokes with the factors for their kind and the figure's size in their weights.

    `own` is the mesh that they were found on.
    """
    lines, view = strokes.segments, own.view
    if not len(lines) or not (line_style.pressure or line_style.shrinks):
        return strokes
    pixels = line_style.figure_size / view.pixel_size(view.z_at(lines.ends[..., NEARNESS]))
    shrunk = ((pixels / FULL_SIZE) ** (SHRINKING * line_style.shrinks)).clip(THINNEST, 1)
    inner = np.where(lines.outside, INNER_SILHOUETTE, INNER)[:, None]
    factors = 1 + line_style.pressure * (inner - 1)
    factors = factors * shrunk ** np.where(lines.outside, 1, INNER_SHRINKING)[:, None]
    if line_style.pressure:
        outer = (1 + line_style.pressure * (OUTER - 1)) * shrunk
        outer = np.where(lines.outside[:, None], outer, (outer + factors) / 2)
        factors += (outer - factors) * _outer_shares(strokes, own, line_style.figure_size)
    ends = lines.ends.copy()
    ends[..., WEIGHT] *= factors
    return replace(strokes, segments=replace(lines, ends=ends))


def _outer_shares(strokes: Strokes, own: Screen, size: float) -> Floats:
    """(segments, 2): how much of the stroke round each end has nothing near behind it."""
    lines, view = strokes.segments, own.view
    count, centred = len(lines), np.flatnonzero(~lines.outside)
    owners = np.concatenate([np.arange(count), centred])
    sides = np.where(np.arange(len(owners)) < count, 1, -1)
    probes = lines[owners]
    probes.ends[..., :2] += (left_of(unit(lines.spans))[owners] * sides[:, None])[:, None]
    probes.ends[..., NEARNESS] = view.nearness(
        view.z_at(probes.ends[..., NEARNESS]) - OUTER_GAP * size
    )
    which, first, last, _ = visibility.hidden_intervals(probes, own, finds_nearest=False)
    hidden = np.bincount(owners[which], last - first, count)
    free = np.minimum(np.bincount(owners) - hidden, 1) * lines.lengths
    before, after = neighbours(strokes.counts, strokes.closed)
    both = np.column_stack([free, lines.lengths])
    both = both + both[before] + both[after]
    ends = np.stack([both + both[before], both + both[after]], 1)
    return ends[..., 0] / (ends[..., 1] + TINY)
