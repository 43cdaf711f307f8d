"""Collision of segments with tapered capsules, and of particles with planes.

A segment joins two particles; with particles alone, a leg could slip between them. A single
particle collides as a segment whose ends are the same.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import ONE, SMALL, ZERO, clamp, cross, dot, norm, scatter_add
from .integrator import Points

RECOVERY_SPEED = 0.6
"""The speed, in metres a second, at which a segment that is inside a capsule comes out."""
SEARCH_DISTANCE = 0.025
"""How far a segment may stray from its predicted path in a frame and still find its contacts."""


class Capsules(NamedTuple):
    """Tapered capsules. A sphere is a capsule whose ends are the same."""

    start: Floats
    """(3, capsules)."""
    span: Floats
    """(3, capsules), from start to end."""
    radii: Floats
    """(2, capsules), at start and end."""

    def packed(self) -> Floats:
        """One array (8, capsules) with the rows of `start`, `span` and `radii`."""
        return np.concatenate([self.start, self.span, self.radii])

    @classmethod
    def of(cls, packed: Floats) -> "Capsules":
        """The inverse of `packed`. The fields are views of the array."""
        return cls(packed[:3], packed[3:6], packed[6:])


@dataclass(frozen=True)
class CollisionSegments:
    """The segments of a particle system that collide with capsules."""

    ends: Ints
    """(2, segments): particle indices."""
    margin: Floats
    """(segments, capsules): added to the capsule's radius."""
    friction: Floats
    """(segments,)."""
    sides: Floats | None = None
    """(3, segments, capsules): the rest direction from capsule to segment, in capsule axes."""
    sheet: Ints | None = None
    """(4, segments): particles a, b, c, d for which (b - a) × (d - c) is the outward normal."""


def closest(
    start: Floats, span: Floats | None, capsules: Capsules
) -> tuple[Floats, Floats, Floats]:
    """The closest points of segments and capsule axes. If `span` is None, the segments are points.

    Returns the fraction along each segment, the fraction along each axis, and the vector from the
    axis to the segment. The arguments broadcast against each other.
    """
    axis, apart = capsules.span, start - capsules.start
    axis_squared, on_axis = dot(axis, axis) + SMALL, dot(axis, apart)
    if span is None:
        along = clamp(on_axis / axis_squared, ZERO, ONE)
        return np.zeros_like(along), along, apart - axis * along
    span_squared, on_span, both = dot(span, span) + SMALL, dot(span, apart), dot(span, axis)
    determinant = span_squared * axis_squared * (1 + 1e-6) - both * both + SMALL
    fraction = clamp((both * on_axis - on_span * axis_squared) / determinant, ZERO, ONE)
    along = clamp((both * fraction + on_axis) / axis_squared, ZERO, ONE)
    fraction = clamp((both * along - on_span) / span_squared, ZERO, ONE)
    return fraction, along, apart + span * fraction - axis * along


def radius_at(capsules: Capsules, along: Floats) -> Floats:
    """The radius of each capsule at the fraction `along` of its axis."""
    return capsules.radii[0] + (capsules.radii[1] - capsules.radii[0]) * along


def clearance(shape: Floats, ends: Ints, capsules: Capsules) -> tuple[Floats, Floats]:
    """Measure the segments `ends` (2, segments) of `shape` (3, n) against every capsule.

    Returns the signed distances from the surfaces (segments, capsules), and the vectors from the
    axes to the segments (3, segments, capsules).
    """
    all_capsules = Capsules.of(capsules.packed()[:, None])
    start = shape[:, ends[0], None]
    _, along, gap = closest(start, shape[:, ends[1], None] - start, all_capsules)
    return norm(gap) - radius_at(all_capsules, along), gap


def by_replica(replicas: int, *arrays: Floats) -> list[Floats]:
    """Views (rows, replicas, m) of arrays (rows, replicas × m)."""
    return [each.reshape(len(each), replicas, each.shape[1] // replicas) for each in arrays]


def near_spheres(
    centres: Floats, radii: Floats, other_centres: Floats, other_radii: Floats, margins: Floats
) -> tuple[Ints, Ints, Ints]:
    """The indices of all pairs of spheres that are within their `margins` (m, k), and some more.

    Centres are (3, replicas, m or k), and radii (replicas, m or k). The indices are of the replica,
    the first sphere and the other. One matrix product gives the distances, and its rounding is
    allowed for.
    """
    squares, other_squares = (dot(each, each) * 0.99999 for each in (centres, other_centres))
    apart = centres.transpose(1, 2, 0) @ (-2 * other_centres).swapaxes(0, 1)
    apart += squares[..., None]
    apart += other_squares[:, None]
    reach = margins + (radii + 1e-4)[..., None]
    reach += other_radii[:, None]
    reach *= np.abs(reach)
    rows, other = np.divmod(np.flatnonzero(apart < reach), max(margins.shape[1], 1))
    return *np.divmod(rows, max(len(margins), 1)), other


class CapsuleContacts:
    """Pushes segments out of capsules. Call `begin` once a frame, and `push` in each substep."""

    def __init__(self, segments: CollisionSegments, inverse_mass: Floats, replicas: int) -> None:
        self._segments, self._inverse_mass, self._replicas = segments, inverse_mass, replicas
        self._margins = np.ascontiguousarray(segments.margin.T)
        self._only_particles = bool((segments.ends[0] == segments.ends[1]).all())
        self._pairs = 0

    def begin(
        self,
        particles: Points,
        goal: Floats,
        displacement: Floats,
        before: Floats,
        after: Floats,
        axes: Floats,
    ) -> None:
        """Find the pairs that may touch while the packed capsules go from `before` to `after`.

        `displacement` (3, n) is the particles' predicted move in this frame, `goal` is their
        animated shape at its start, and `axes` (replicas, capsules, 3, 3) are their rotations.
        """
        if not before.size:
            return
        replica, capsule, segment = self._broad_phase(
            particles.position, displacement, before, after
        )
        offset = replica * (len(self._inverse_mass) // self._replicas)
        first, second = ends = self._segments.ends.take(segment, 1) + offset
        column = replica * len(self._margins) + capsule
        start_capsules, moved = before.take(column, 1), (after - before).take(column, 1)
        capsules = Capsules.of(start_capsules)
        _, along, gap = self._closest(particles.position, first, second, capsules)
        distance = norm(gap)
        normal = gap / distance

        # Keep a pair if either end of the segment closes in on the capsule by as much as the gap.
        surface = moved[:3] + moved[3:6] * along
        closing = np.maximum(
            *(dot(normal, surface - displacement.take(end, 1)) for end in (first, second))
        )
        margin = self._segments.margin[segment, capsule]
        separation = distance - radius_at(capsules, along) - margin
        keep = separation < SEARCH_DISTANCE + np.maximum(closing, 0) + 0.3 * norm(
            surface - displacement.take(first, 1)
        )
        if self._segments.sides is not None:
            rest_side = np.einsum(
                "kij,jk->ik", axes[replica, capsule], self._segments.sides[:, segment, capsule]
            )
            wrong_side = self._wrong_side(normal, rest_side, goal, first, second, capsules)
            if self._segments.sheet is not None and wrong_side.any():
                # However the sheet has folded, a capsule on its inner side is on the right side.
                corners = self._segments.sheet[:, segment[wrong_side]] + offset[wrong_side]
                a, b, c, d = particles.position[:, corners].swapaxes(0, 1)
                wrong_side[wrong_side] = dot(cross(b - a, d - c), normal[:, wrong_side]) <= 0
            keep &= ~wrong_side

        kept = keep.nonzero()[0]
        self._ends, self._margin = ends.take(kept, 1), margin[kept]
        self._start, self._move = start_capsules.take(kept, 1), moved.take(kept, 1)
        self._friction = self._segments.friction[segment[kept]]
        # A contact close to a pin would fling the far end, so its leverage is limited.
        self._end_masses = self._inverse_mass[self._ends]
        self._least_leverage = 0.1 * np.maximum(*self._end_masses) + SMALL
        self._pairs = len(kept)

    def _broad_phase(
        self, position: Floats, displacement: Floats, before: Floats, after: Floats
    ) -> tuple[Ints, Ints, Ints]:
        """The replica, capsule and segment of each pair that is near in mid-frame.

        Segments are taken as spheres.
        """
        position, displacement, before, after = by_replica(
            self._replicas, position, displacement, before, after
        )
        first, second = self._segments.ends
        drift = displacement.sum(2, keepdims=True) / displacement.shape[2]
        middle = position + displacement / 2
        start, end = middle.take(first, 2), middle.take(second, 2)
        speed = norm(displacement - drift)
        speed = np.maximum(speed.take(first, 1), speed.take(second, 1))
        centres, bounds = (start + end) / 2, (norm(end - start) + speed) / 2 + SEARCH_DISTANCE
        moved, capsules = after - before, (before + after) / 2
        swept = np.maximum(norm(moved[:3] - drift), norm(moved[:3] + moved[3:6] - drift))
        radii, halves = np.maximum(*capsules[6:]) + 0.7 * swept, capsules[3:6] / 2
        replica, capsule, segment = near_spheres(
            capsules[:3] + halves, radii + norm(halves), centres, bounds, self._margins
        )

        of_capsule, of_segment = replica * radii.shape[1] + capsule, replica * len(first) + segment
        _, _, gap = closest(
            centres.reshape(3, -1).take(of_segment, 1),
            None,
            Capsules.of(capsules.reshape(8, -1).take(of_capsule, 1)),
        )
        separation = norm(gap) - bounds.take(of_segment) - radii.take(of_capsule)
        near = (separation < self._margins[capsule, segment]).nonzero()[0]
        return replica[near], capsule[near], segment[near]

    def _wrong_side(
        self,
        normal: Floats,
        rest_side: Floats,
        goal: Floats,
        first: Ints,
        second: Ints,
        capsules: Capsules,
    ) -> Bools:
        """Which segments are on the side of the capsule opposite both their rest pose and goal.

        A leg has passed through such a segment. Its contact is dropped so that it can pass back.
        """
        wrong_side = dot(normal, rest_side) < -0.2
        if wrong_side.any():
            _, _, animated = self._closest(goal, first, second, capsules)
            wrong_side &= dot(normal, animated) < -0.2 * norm(animated)
        return wrong_side

    def _closest(
        self, position: Floats, first: Ints, second: Ints, capsules: Capsules
    ) -> tuple[Floats, Floats, Floats]:
        start = position.take(first, 1)
        return closest(
            start, None if self._only_particles else position.take(second, 1) - start, capsules
        )

    def push(self, particles: Points, time: float, duration: float, transport: Floats) -> None:
        """Correct the positions for penetration and friction in one substep.

        `time` is the end of the substep and `duration` its length, both as fractions of the frame.
        `transport` (3, n) is how far the particles were moved in it without inertia.
        """
        if not self._pairs:
            return
        capsules = Capsules.of(self._start + self._move * time)
        fraction, along, gap = self._closest(
            particles.position, self._ends[0], self._ends[1], capsules
        )
        distance = norm(gap)
        depth = radius_at(capsules, along) + self._margin - distance
        hits = (depth > 1e-7).nonzero()[0]
        if not len(hits):
            return
        ends = self._ends.take(hits, 1)
        fraction, depth = fraction[hits], depth[hits]
        normal = gap.take(hits, 1) / distance[hits]
        weights = np.array([ONE - fraction, fraction])

        # Coulomb friction: sliding is undone by at most `friction` times the penetration.
        moved = self._move.take(hits, 1)
        slides = (particles.position - particles.previous + transport).take(ends, 1) * weights
        slide = slides[:, 0] + slides[:, 1]
        slide -= (moved[:3] + moved[3:6] * along[hits]) * duration
        parting = dot(slide, normal)
        slide -= normal * parting
        # Undoing more than this substep's approach at once would throw the segment.
        depth = clamp(RECOVERY_SPEED * particles.dt - parting, ZERO, depth)
        push = normal * depth - slide * np.minimum(self._friction[hits] * depth / norm(slide), ONE)

        levers = weights * self._end_masses.take(hits, 1)
        leverage = levers * weights
        levers /= np.maximum(leverage[0] + leverage[1], self._least_leverage[hits])
        apply_corrections(
            particles,
            ends.ravel(),
            (push[:, None] * levers).reshape(3, -1),
            (levers * depth).ravel(),
        )


def apply_corrections(particles: Points, index: Ints, pushes: Floats, priority: Floats) -> None:
    """Move particles by the weighted mean of their `pushes` (3, m).

    `index` (m,) is the particle of each push. The weight is the square of `priority` (m,), so that
    the deepest contact dominates.
    """
    count = particles.position.shape[1]
    priority = priority * priority
    total = np.bincount(index, priority, count) + SMALL
    scatter_add(particles.position, index, pushes * (priority / total[index]))


def collide_with_planes(
    particles: Points, planes: Floats, margin: Floats, friction: Floats, transport: Floats
) -> None:
    """Keep particles at least `margin` (planes, n) in front of static planes, with friction.

    `planes` (planes, 4, n) has a unit normal, and the distance from the origin along it.
    """
    for plane, height in zip(planes, margin, strict=True):
        normal = plane[:3]
        depth = np.maximum(plane[3] + height - dot(normal, particles.position), ZERO)
        if np.count_nonzero(depth):
            slide = particles.position - particles.previous + transport
            slide -= normal * dot(normal, slide)
            slide *= np.minimum(friction * depth / norm(slide), ONE)
            particles.position += normal * depth - slide
