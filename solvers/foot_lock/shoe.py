"""A shoe, or a bare foot: the points of its skin that can touch the ground."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, across, cross, dot, length, turned, unit
from ..rig.skeleton import Skeleton
from ..skin.samples import Samples

SHIN, FOOT, TOES = range(3)
"""The bones that move a shoe's points."""
MAX_BEND = np.radians(60)
"""How far the toes bend up."""

_PITCHES = np.radians([-80, -45, -25, -12, -5, -1, 1, 5, 12, 20, 30, 45, 65, 90, 130])
_ROLLS = np.radians([-80, -30, -8, -1, 1, 8, 30, 80])
"""A key point is the lowest one when the foot is turned by one of each."""
_BEHIND, _AHEAD, _ASIDE = 0.35, 0.5, 0.3
"""How far an average sole reaches behind the ankle, ahead of the ball and to each side, in
multiples of the ankle's distance from the ball."""
_SPANS = 0.08, 0.15
"""Leg lengths: the least and the most that the ankle usually is from the ball."""


@dataclass(frozen=True)
class Shoe:
    """Everything is at rest, in armature space."""

    key_points: Samples
    """Weighted to `SHIN`, `FOOT` and `TOES`."""
    axes: Floats
    """(3, 3): the unit vectors across the foot, along it and up. A positive turn about the first
    raises the heel."""
    toe: int | None
    """The bone that bends it, if any does."""

    @classmethod
    def of(cls, skeleton: Skeleton, joints: Floats, toe: int | None, skin: Samples) -> "Shoe":
        """From the vertices of its skin. `joints` are the ankle and the ball."""
        along = across(joints[1] - joints[0], skeleton.up)
        along = unit(along + 1e-3 * skeleton.size * skeleton.forward)
        side = cross(skeleton.up, along)
        toe = toe if skin.weights[:, TOES].max() > 0.5 else None
        if toe is None:
            skin = Samples(skin.points, skin.weights @ np.eye(3)[[SHIN, FOOT, FOOT]])
        pitches, rolls = np.transpose(list(product(_PITCHES, _ROLLS)))
        downs = turned(
            rotations.about(side, -pitches) @ rotations.about(along, rolls), -skeleton.up
        )
        arms, kept = skin.points - joints[1], []
        for bend in (0, MAX_BEND / 2, MAX_BEND):
            moves = turned(rotations.about(side, -bend), arms) - arms
            kept.append(((arms + moves * skin.weights[:, TOES, None]) @ downs.T).argmax(0))
        return cls(skin.at(np.unique(kept)), np.stack([side, along, skeleton.up]), toe)

    @classmethod
    def average(
        cls, skeleton: Skeleton, joints: Floats, toe: int | None, floor: float, size: float
    ) -> "Shoe":
        """A flat sole at the height `floor`, for a leg of that size that has no mesh."""
        heel, ball = across(joints, skeleton.up) + floor * skeleton.up
        span, along = float(length(ball - heel)), unit(ball - heel)
        usual = np.clip(span, *np.multiply(_SPANS, size))
        # Some rigs have the ball at the tip of the toe.
        places = [-_BEHIND * usual, span, max(span, (1 + _AHEAD) * usual)]
        aside = _ASIDE * usual * cross(skeleton.up, along)
        points = [heel + place * along + way * aside for place in places for way in (-1, 1)]
        weights = np.eye(3)[[FOOT, FOOT, TOES, TOES, TOES, TOES]]
        return cls.of(skeleton, joints, toe, Samples(np.array(points), weights))

    @property
    def bottom(self) -> float:
        """The height of its lowest point."""
        return float(dot(self.key_points.points, self.axes[2]).min())

    @property
    def length(self) -> float:
        return float(np.ptp(dot(self.key_points.points, self.axes[1])))

    @property
    def sole(self) -> Samples:
        """The key points at its bottom."""
        heights = dot(self.key_points.points, self.axes[2])
        return self.key_points.at(heights <= self.bottom + 0.05 * self.length)

    @property
    def follows_shin(self) -> bool:
        """Whether the shin moves a part of its sole."""
        return bool(self.sole.weights[:, SHIN].max() > 0.02)

    def posed(self, skinning: Floats, into: Floats) -> Floats:
        """(frames, key points, 3), from its bones' matrices (frames, 3, 4, 4) from rest to the
        pose. The matrices `into` (frames, 4, 4) are applied after those."""
        return self.key_points.posed(skinning, into).swapaxes(1, 2).astype(float)
