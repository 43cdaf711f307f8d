"""A shod foot's stances, and the plane of the ground that it stands on in each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..math import filters
from ..math.arrays import TINY, Bools, Floats, Ints, Z, cross, dot, inverted, turned, unit
from .gait import NEAR, Gait, Leg, is_down
from .shoe import FOOT, TOES, Shoe

LEDGE = 0.06
"""Leg lengths. A bump that is higher than this is an edge."""
_STEEPEST, _STEEPEST_GUESS = np.radians([55, 25])
"""The slope that a sole lies on: under a given ground, and where only the sole shows it."""
_ALONG, _ACROSS = 9, 3
"""How many samples of the ground there are under a sole."""


@dataclass(frozen=True)
class ShodFoot:
    """One foot of a gait, over frames that may repeat it."""

    gait: Gait
    side: int
    shoe: Shoe
    frames: Ints
    """The gait's frame for each of its own."""
    moved: Floats
    """(frames, 3): from the world to a space that moves with any treadmill."""

    @property
    def leg(self) -> Leg:
        return self.gait.legs[self.side]

    @cached_property
    def world(self) -> Floats:
        return self.gait.motion.world[self.frames]

    def space(self, frames: slice, anchor: int) -> Floats:
        """(frames, 4, 4): from armature space to a space that moves with the ground, and is the
        world on the frame `anchor`."""
        space = self.world[frames].astype(float)
        if self.gait.ground and self.gait.ground.motion is not None:
            motion = self.gait.ground_motion(self.frames[frames], self.side)
            space = motion[anchor - frames.start] @ inverted(motion) @ space
        space[:, :3, 3] += self.moved[frames] - self.moved[anchor]
        return space


@dataclass(frozen=True)
class Stances:
    """The arrays have a row for each frame on which the foot is down, which must be some."""

    frames: Ints
    anchors: Ints
    """The row on which the foot lies flattest in that stance."""
    space: Floats
    """(rows, 4, 4): `ShodFoot.space` for that anchor."""
    normals: Floats
    levels: Floats
    """With `normals`, the plane that the shoe stands on."""

    @classmethod
    def of(cls, foot: ShodFoot, skinning: Floats, touching: Bools) -> "Stances":
        """`touching` (frames, heel and toe) are the foot's contacts."""
        gait, down = foot.gait, is_down(touching)
        ups = unit(turned(foot.world[:, None], turned(skinning, foot.shoe.axes[2])))
        flatness, spans = touching.sum(1) + ups[:, FOOT, 2], filters.spans(down)
        flattest = np.array([span.start + flatness[span].argmax() for span in spans])
        frames, counts = np.flatnonzero(down), [span.stop - span.start for span in spans]
        space = np.concatenate(list(map(foot.space, spans, flattest)))
        points, anchors = foot.shoe.posed(skinning[frames], space), frames.searchsorted(flattest)
        if gait.is_ground_guessed:
            normals = ups[flattest, np.where(touching[flattest].all(1), FOOT, TOES)]
            normals[normals[:, 2] < np.cos(_STEEPEST_GUESS)] = Z
            levels: Floats = np.full(len(spans), -np.inf)
        else:
            sides = turned(space[anchors] @ skinning[flattest, FOOT], foot.shoe.axes[0])
            normals, levels = _planes(gait, points[anchors], sides, foot.frames[flattest])
        normals, levels = normals.repeat(counts, 0), levels.repeat(counts)
        found = cls(frames, anchors.repeat(counts), space, normals, levels)
        lowest = found.quantile(dot(points, normals[:, None]).min(1), 0.5)
        # A capture's own floor is seldom level, so only a given ground pulls a foot down.
        is_above = lowest - levels > (NEAR * gait.size if gait.ground else 0)
        return replace(found, levels=np.where(is_above, lowest, levels))

    @cached_property
    def starts(self) -> Ints:
        """The first row of each stance."""
        return np.flatnonzero(np.diff(self.anchors, prepend=-1))

    @cached_property
    def _numbers(self) -> Ints:
        return np.unique(self.anchors, return_inverse=True)[1]

    @cached_property
    def firsts(self) -> Ints:
        return self.starts[self._numbers]

    @cached_property
    def lasts(self) -> Ints:
        return np.append(self.starts[1:], len(self.frames))[self._numbers] - 1

    def largest(self, values: Floats) -> Floats:
        """For each row, the largest of the values (rows,) in its stance."""
        return np.maximum.reduceat(values, self.starts)[self._numbers]

    def quantile(self, values: Floats, fraction: float) -> Floats:
        """Like `largest`, for the value that so large a fraction of them is below."""
        rank = self.firsts + (fraction * (self.lasts - self.firsts)).astype(int)
        return values[np.lexsort([values, self.anchors])][rank]

    def heights(self, points: Floats) -> Floats:
        """Of points (rows, n, 3) above the plane."""
        return dot(points, self.normals[:, None]) - self.levels[:, None]

    @cached_property
    def to_rig(self) -> Floats:
        return inverted(self.space)

    @cached_property
    def ups(self) -> Floats:
        """The normals in armature space."""
        return unit(turned(self.space.swapaxes(1, 2), self.normals))

    def on_all_frames(self, values: Floats, count: int) -> Floats:
        """The vectors (rows, 3) on all of the foot's frames, with zeros where it is not down."""
        found = np.zeros((count, 3))
        found[self.frames] = values
        return found


def _planes(gait: Gait, points: Floats, sides: Floats, frames: Ints) -> tuple[Floats, Floats]:
    """The normals and levels of the ground under shoes (stances, key points, 3).

    Medians ignore an edge, so that a foot lies level on a stair and does not bridge two.
    """
    sides = unit(sides * (1 - Z))
    ways, middles = np.stack([cross(Z, sides), sides], 1), points.mean(1, keepdims=True)
    spreads = (points - middles) @ ways.swapaxes(1, 2)
    fractions = np.array(list(np.ndindex(_ALONG, _ACROSS))) / (_ALONG - 1, _ACROSS - 1)
    extents = np.ptp(spreads, axis=1)
    grid = middles + (spreads.min(1)[:, None] + extents[:, None] * fractions) @ ways
    grid[..., 2] = gait.ground_at(grid, frames)
    heights = grid[..., 2].reshape(-1, _ALONG, _ACROSS)
    rises = np.column_stack([np.median(np.diff(heights, axis=each), (1, 2)) for each in (1, 2)])
    slopes = rises * (_ALONG - 1, _ACROSS - 1) / (extents + TINY)
    slopes *= np.abs(slopes) < np.tan(_STEEPEST)
    normals = unit(Z - (slopes[..., None] * ways).sum(1))
    levels = dot(grid, normals[:, None])
    is_under = levels < np.percentile(levels, 75, axis=1, keepdims=True) + LEDGE * gait.size
    return normals, levels.max(1, where=is_under, initial=-np.inf)
