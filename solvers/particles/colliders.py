"""Collision of segments with tapered capsules, and of points with planes.

Points alone would let a leg slip between them. A point is a segment whose ends are the same.
"""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from .integrator import ONE, SMALL, ZERO, Points, clamp, cross, dot, norm

MARGIN = 0.025
"""How far a segment may go in a frame beyond where its velocity points, and still be caught."""


@dataclass(frozen=True)
class Capsules:
    """A sphere is a capsule whose ends are the same."""

    start: Floats
    """(3, capsules)."""
    span: Floats
    """(3, capsules), from start to end."""
    radii: Floats
    """(2, capsules), at start and end."""

    def packed(self) -> Floats:
        return np.concatenate([self.start, self.span, self.radii])

    @classmethod
    def of(cls, packed: Floats) -> "Capsules":
        return cls(packed[:3], packed[3:6], packed[6:])


@dataclass(frozen=True)
class CollisionSegments:
    """The parts of a body that collide."""

    ends: Ints
    """(2, segments) points."""
    reach: Floats
    """(segments, capsules): added to the capsule's radius. Minus infinity never touches."""
    friction: Floats
    """(segments,)."""
    sides: Floats | None = None
    """(3, segments, capsules): where each is modelled as seen from each capsule, in its axes."""
    sheet: Ints | None = None
    """(4, segments): points whose two spans, first to second and third to fourth, cross outward."""


def closest(
    start: Floats, span: Floats | None, capsules: Capsules
) -> tuple[Floats, Floats, Floats]:
    """Where segments come nearest to the capsules' axes; no `span` means points.

    Returns the fraction along the segment, the fraction along the axis, and the gap between.
    """
    axis, apart = capsules.span, start - capsules.start
    axis_squared, on_axis = dot(axis, axis) + SMALL, dot(axis, apart)
    if span is None:
        along = clamp(on_axis / axis_squared, ZERO, ONE)
        return np.zeros_like(along), along, apart - axis * along
    span_squared, on_span, both = dot(span, span) + SMALL, dot(span, apart), dot(span, axis)
    skew = span_squared * axis_squared * (1 + 1e-6) - both * both + SMALL
    part = clamp((both * on_axis - on_span * axis_squared) / skew, ZERO, ONE)
    along = clamp((both * part + on_axis) / axis_squared, ZERO, ONE)
    part = clamp((both * along - on_span) / span_squared, ZERO, ONE)
    return part, along, apart + span * part - axis * along


def radius_at(capsules: Capsules, along: Floats) -> Floats:
    return capsules.radii[0] + (capsules.radii[1] - capsules.radii[0]) * along


def clearance(shape: Floats, ends: Ints, capsules: Capsules) -> tuple[Floats, Floats]:
    """For every segment and capsule: the distance from its surface, and the gap from its axis."""
    every = Capsules.of(capsules.packed()[:, None])
    start = shape[:, ends[0], None]
    _, along, gap = closest(start, shape[:, ends[1], None] - start, every)
    return norm(gap) - radius_at(every, along), gap


class CapsuleContacts:
    """Pushes segments out of capsules. `begin` picks, once a frame, the pairs that may touch."""

    def __init__(self, segments: CollisionSegments, weight: Floats) -> None:
        self._segments, self._weight = segments, weight
        self._only_points = bool((segments.ends[0] == segments.ends[1]).all())
        self._pairs = 0

    def begin(
        self,
        points: Points,
        goal: Floats,
        ahead: Floats,
        before: Floats,
        after: Floats,
        axes: Floats,
    ) -> None:
        """Prepare a frame in which packed capsules go from `before` to `after`.

        `ahead` (3, n) is how far the points are about to go, `goal` is their animated shape, and
        `axes` (capsules, 3, 3) turn with the capsules.
        """
        segment, capsule = self._nearby(points.position, ahead, before, after)
        first, second = self._segments.ends[:, segment]
        held, moved = before.take(capsule, 1), (after - before).take(capsule, 1)
        capsules = Capsules.of(held)
        _, along, gap = self._closest(points.position, first, second, capsules)
        distance = norm(gap)
        normal = gap / distance

        # Keep a pair if either end of the segment closes in on the capsule by as much as the gap.
        surface = moved[:3] + moved[3:6] * along
        closing = np.maximum(
            *(dot(normal, surface - ahead.take(end, 1)) for end in (first, second))
        )
        reach = self._segments.reach[segment, capsule]
        room = distance - radius_at(capsules, along) - reach
        wanted = room < MARGIN + np.maximum(closing, 0) + 0.3 * norm(surface - ahead.take(first, 1))
        if self._segments.sides is not None:
            modelled = np.einsum(
                "kij,jk->ik", axes[capsule], self._segments.sides[:, segment, capsule]
            )
            trapped = self._trapped(normal, modelled, goal, first, second, capsules)
            if self._segments.sheet is not None and trapped.any():
                # However a sheet has folded, a leg that touches its inside is where it belongs.
                a, b, c, d = points.position[:, self._segments.sheet[:, segment[trapped]]].swapaxes(
                    0, 1
                )
                trapped[trapped] = dot(cross(b - a, d - c), normal[:, trapped]) <= 0
            wanted &= ~trapped

        self._first, self._second, self._reach = first[wanted], second[wanted], reach[wanted]
        self._held, self._moved = held[:, wanted], moved[:, wanted]
        self._friction = self._segments.friction[segment[wanted]]
        self._pairs = len(self._first)

    def _nearby(
        self, position: Floats, ahead: Floats, before: Floats, after: Floats
    ) -> tuple[Ints, Ints]:
        """Pairs whose bounding sphere and capsule come near, judged at the middle of the frame."""
        first, second = self._segments.ends
        drift = ahead.mean(1, keepdims=True)
        middle = position + ahead / 2
        start, end = middle.take(first, 1), middle.take(second, 1)
        speed = norm(ahead - drift)
        bound = (norm(end - start) + np.maximum(speed[first], speed[second])) / 2 + MARGIN
        moved = after - before
        swept = np.maximum(norm(moved[:3] - drift), norm(moved[:3] + moved[3:6] - drift))
        capsules = Capsules.of(((before + after) / 2)[..., None])
        _, _, gap = closest(((start + end) / 2)[:, None], None, capsules)
        room = norm(gap) - bound - (capsules.radii.max(0) + 0.7 * swept[:, None])
        capsule, segment = np.nonzero(room < self._segments.reach.T)
        return segment, capsule

    def _trapped(
        self,
        normal: Floats,
        modelled: Floats,
        goal: Floats,
        first: Ints,
        second: Ints,
        capsules: Capsules,
    ) -> Bools:
        """Pairs on neither the side where they are modelled nor the side where they are animated.

        A leg has got past such a segment, which is then let back through it.
        """
        trapped = dot(normal, modelled) < -0.2
        if trapped.any():
            _, _, animated = self._closest(goal, first, second, capsules)
            trapped &= dot(normal, animated) < -0.2 * norm(animated)
        return trapped

    def _closest(
        self, position: Floats, first: Ints, second: Ints, capsules: Capsules
    ) -> tuple[Floats, Floats, Floats]:
        start = position.take(first, 1)
        return closest(
            start, None if self._only_points else position.take(second, 1) - start, capsules
        )

    def push(self, points: Points, time: float, slip: float, carried: Floats) -> None:
        """Solve at `time`, from 0 to 1 in the frame, for a substep that lasts `slip` of it.

        `carried` (3, n) is how far the points were moved in this substep without feeling it.
        """
        if not self._pairs:
            return
        capsules = Capsules.of(self._held + self._moved * time)
        part, along, gap = self._closest(points.position, self._first, self._second, capsules)
        distance = norm(gap)
        depth = radius_at(capsules, along) + self._reach - distance
        hits = (depth > 1e-7).nonzero()[0]
        if not len(hits):
            return
        ends = np.array([self._first[hits], self._second[hits]])
        part, depth = part[hits], depth[hits]
        normal = gap.take(hits, 1) / distance[hits]
        shares = np.array([ONE - part, part])

        # Coulomb friction: sliding is undone by at most a multiple of the push.
        moved = self._moved.take(hits, 1)
        slide = ((points.position - points.previous + carried).take(ends, 1) * shares).sum(1)
        slide -= (moved[:3] + moved[3:6] * along[hits]) * slip
        slide -= normal * dot(slide, normal)
        push = normal * depth - slide * np.minimum(self._friction[hits] * depth / norm(slide), ONE)

        # A touch close to a pin would fling the far end, so its leverage is limited.
        levers = shares * self._weight[ends]
        levers /= np.maximum((levers * shares).sum(0), 0.1 * self._weight[ends].max(0) + SMALL)
        apply_pushes(
            points, ends.ravel(), (push[:, None] * levers).reshape(3, -1), (levers * depth).ravel()
        )


def apply_pushes(points: Points, index: Ints, pushes: Floats, urgency: Floats) -> None:
    """Move each point by the mean of its pushes, in which the deepest counts most."""
    count = points.position.shape[1]
    urgency = urgency * urgency
    total = np.bincount(index, urgency, count) + SMALL
    for axis, push in zip(points.position, pushes * (urgency / total[index]), strict=True):
        axis += np.bincount(index, push, count)


def push_off_planes(
    points: Points, planes: Floats, reach: Floats, friction: Floats, carried: Floats
) -> None:
    """Keep points above still planes (planes, 4), each a unit normal and its height along that.

    `reach` (planes, n) is how far above.
    """
    for plane, margin in zip(planes, reach, strict=True):
        normal = plane[:3, None]
        depth = np.maximum(plane[3] + margin - plane[:3] @ points.position, 0)
        if depth.any():
            slide = points.position - points.previous + carried
            slide -= normal * (plane[:3] @ slide)
            points.position += normal * depth - slide * np.minimum(
                friction * depth / norm(slide), 1
            )
