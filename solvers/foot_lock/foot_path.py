"""Gives each contact of a foot its place, and eases the heel and toe into those places."""

from dataclasses import dataclass

import numpy as np

from ..math import filters
from ..math.arrays import (
    TINY,
    Bools,
    Floats,
    Ints,
    Z,
    dot,
    inverted,
    length,
    transformed,
    turned,
    unit,
)
from .gait import HEEL, NEAR, TOE, Gait, is_down


@dataclass(frozen=True)
class FootPath:
    """One foot, in a space that moves with any treadmill. Points are (frames, heel and toe, 3)."""

    gait: Gait
    side: int
    frames: Ints
    """The gait's frame for each of its own."""
    touching: Bools
    moved: Floats
    """(frames, 3): from the world to that space."""
    to_foot: Floats
    """(frames, 3, 3): measures in foot lengths, which under an uneven scale depend on direction."""

    def planted(self, points: Floats, rise: Floats, ease: float) -> Floats:
        points = points + rise[..., None] * Z
        places = self._places(points, ease)

        aim = points[:, TOE] - points[:, HEEL]
        flat = self.touching[:, HEEL] & self.touching[:, TOE]
        aim = self._fitted(
            aim + self.gait.faded(places[:, TOE] - places[:, HEEL] - aim, flat, ease)
        )
        on_toe = self.touching[:, TOE, None]
        heel = np.where(on_toe, places[:, TOE] - aim, places[:, HEEL])
        down = is_down(self.touching)
        heel = points[:, HEEL] + self.gait.faded(heel - points[:, HEEL], down, ease)
        return self._above_ground(np.stack([heel, heel + aim], 1), ease)

    def _fitted(self, aim: Floats, frames: slice | int = slice(None)) -> Floats:
        """The vector `aim`, scaled to the foot's length."""
        return aim / (length(turned(self.to_foot[frames], aim))[..., None] + TINY)

    def _places(self, points: Floats, ease: float) -> Floats:
        """Where each point is held.

        A stance at a cut end is held where the clip has it at that end.
        """
        places, last = points.copy(), len(points) - 1
        for stance in filters.spans(is_down(self.touching)):
            # A stance is worked out on the ground as that is when the stance begins.
            motion = self.gait.ground_motion(self.frames[stance], self.side)
            before = self._carried(points[stance], inverted(motion), stance)
            touching, own = self.touching[stance], np.arange(stance.start, stance.stop)
            opens = self.gait.cuts[0] and own[0] < ease / 2
            closes = self.gait.cuts[1] and last - own[-1] < ease / 2
            is_anchored = opens != closes
            order = slice(None, None, -1 if closes and is_anchored else 1)
            held = self._held(before[order], touching[order], own[order], is_anchored)[order]
            if not is_anchored:
                held += (before - held)[touching].mean(0)
            if self.gait.ground or not is_anchored:
                gap = self._heights(self._carried(held, motion, stance), stance)[touching].min()
                # A capture's own floor is seldom level, so only a given ground pulls a foot down.
                near = NEAR * self.gait.size if self.gait.ground else 0
                held[..., 2] -= gap if gap < near else 0
            places[stance] = self._carried(held, motion, stance)
        return places

    def _held(self, before: Floats, touching: Bools, frames: Ints, is_anchored: bool) -> Floats:
        """One stance's points, each still from where it lands, and a foot's length apart.

        If it `is_anchored`, the foot points as it does on the first frame, and not as on average.
        """
        held = before.copy()
        spans = [
            (span, point) for point in (HEEL, TOE) for span in filters.spans(touching[:, point])
        ]
        for span, point in sorted(spans, key=lambda each: each[0].start):
            first, other = span.start, 1 - point
            if touching[first, other]:
                overlap = before[span][filters.spans(touching[span, other])[0]]
                overlap = overlap[:1] if is_anchored and not first else overlap
                aim = (overlap[:, point] - overlap[:, other]).mean(0)
                held[span, point] = held[first, other] + self._fitted(aim, frames[first])
            else:  # It keeps the offset that the foot had on the frame before.
                offset = (held - before)[first - 1, other] if first else 0
                held[span, point] = before[first, point] + offset
        return held

    def _carried(self, points: Floats, motion: Floats, frames: slice) -> Floats:
        """The points after a motion (frames, 4, 4) of the world."""
        moved = self.moved[frames, None]
        return transformed(motion[:, None], points - moved) + moved

    def _heights(self, points: Floats, frames: slice = slice(None)) -> Floats:
        ground = self.gait.ground_at(points - self.moved[frames, None], self.frames[frames])
        return points[..., 2] - self.gait.clearance[self.frames[frames], self.side] - ground

    def _above_ground(self, points: Floats, ease: float) -> Floats:
        """Keep the feet above the ground.

        A free foot is lifted out of the ground, and one that touches tips about its contact.
        """
        depth = np.maximum(-self._heights(points), 0)
        if self.gait.ground is None:
            depth *= self.gait.taper(len(depth), ease)[:, None]
        lifted = points + depth.max(1)[:, None, None] * Z
        for point, other in ((HEEL, TOE), (TOE, HEEL)):
            pivots = self.touching[:, point]
            aim = points[:, other] - points[:, point]
            rise = aim[:, 2:] + depth[:, other, None] * ~self.touching[:, other, None]
            aim = (
                unit(aim * (1 - Z)) * np.sqrt(np.maximum(dot(aim, aim)[:, None] - rise**2, 0))
                + rise * Z
            )
            lifted[pivots, point] = points[pivots, point]
            lifted[pivots, other] = (points[:, point] + self._fitted(aim))[pivots]
        return lifted
