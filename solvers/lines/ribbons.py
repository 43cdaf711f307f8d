"""Turns stroke paths into strips of quads, laid out in pixels so that their width is exact."""

from dataclasses import dataclass, fields

import numpy as np

from ..math.arrays import Bools, Floats, Ints, runs, taken
from .line_style import CAP_ANGLES
from .stroke_shape import StrokePaths, neighbours, turn
from .view import View

FAN = np.radians(25)
"""A corner that turns by more than this gets a round join, in steps of at most this angle."""


@dataclass(frozen=True)
class Ribbons:
    """One strip for each stroke, stored end to end as rungs: pairs of points across the strip.

    A closed strip repeats its first rung at its end.
    """

    rims: Floats
    """(rungs, 2, 2): the pixel positions of each rung's right and left point."""
    z: Floats
    """(rungs,), camera space."""
    counts: Ints
    """(strokes,): the number of rungs in each strip."""
    closed: Bools
    inks: Ints
    frames: Ints

    @classmethod
    def joined(cls, *blocks: "Ribbons") -> "Ribbons":
        return cls(
            *(np.concatenate([getattr(each, f.name) for each in blocks]) for f in fields(cls))
        )

    def of_frame(self, frame: int) -> "Ribbons":
        own = self.frames == frame
        rims, z = taken((self.rims, self.z), np.flatnonzero(own.repeat(self.counts)))
        return Ribbons(
            rims, z, self.counts[own], self.closed[own], self.inks[own], self.frames[own]
        )

    def mesh(self, view: View) -> tuple[Floats, Ints, Ints]:
        """World-space points, quads, and each quad's ink. Each stroke is one mesh island."""
        lasts = self.counts.cumsum() - 1
        own = np.ones(len(self.z), bool)
        own[lasts[self.closed]] = False
        rung = own.cumsum() - 1
        rung[lasts[self.closed]] = rung[(lasts - self.counts + 1)[self.closed]]
        steps = np.delete(np.arange(len(rung)), lasts)
        quads = 2 * rung[steps[:, None] + (0, 1, 1, 0)] + (0, 0, 1, 1)
        points = view.to_scene(self.rims[own].reshape(-1, 2), self.z[own].repeat(2))
        return points, quads, self.inks.repeat(self.counts - 1)


def along(paths: StrokePaths) -> Ribbons:
    """Build the ribbons along the paths, with mitred or round joins and round caps."""
    stroke, number = runs(paths.counts)
    first, last = number == 0, number == paths.counts[stroke] - 1
    closed = paths.closed[stroke]

    steps = np.diff(paths.pixels, axis=0)[~last[:-1]]
    before, after = neighbours(paths.counts - 1, paths.closed)
    step = np.arange(len(stroke)) - stroke - last
    arriving = steps[np.where(last, step, before[step])]
    turns = turn(arriving, steps[np.where(last, after[step], step)])
    turns[(first | last) & ~closed] = 0

    # A point has one rung, a fan of them at a corner, or more that round off an open end.
    fans = np.where(np.abs(turns) > FAN, np.ceil(np.abs(turns) / FAN), 0).astype(int)
    caps = len(CAP_ANGLES) * ((first | last) & ~closed)
    point, rung = runs(np.where(last & closed, 0, fans + caps) + 1)
    fans, turns = fans[point], turns[point]
    heading = np.arctan2(arriving[:, 1], arriving[:, 0])[point]
    heading += turns * np.where(fans, rung / np.maximum(fans, 1), 0.5)
    rounding = np.append(0, CAP_ANGLES)[
        np.where(first[point], caps[point] - rung, rung) * (caps[point] > 0)
    ]
    across = np.cos(rounding) / np.where(fans, 1, np.cos(turns / 2))
    onward = np.sin(rounding) * np.where(first[point], -1, 1)

    outer = np.where(paths.outside[stroke[point]], 1, 0.5)
    aside = across[:, None] * (outer[:, None] - (1, 0))
    # Complex multiplication rotates the offsets to the heading.
    offsets = ((onward * outer)[:, None] + 1j * aside) * np.exp(1j * heading)[:, None]
    offsets *= paths.widths[point, None]
    rims = paths.pixels[point, None] + np.stack([offsets.real, offsets.imag], -1)
    counts = np.bincount(stroke[point], minlength=len(paths.counts))
    return Ribbons(rims, paths.z[point], counts, paths.closed, paths.inks, paths.frames)
