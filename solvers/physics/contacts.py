"""Finds the contacts of rigid bodies with each other, and with planes, capsules and meshes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, length, taken, unit
from ..math.columns import norm
from ..particles.colliders import Capsules, closest, radius_at
from ..particles.world import World
from . import hull_collision
from .bodies import BodyStates
from .mesh_collision import BodyMeshContacts
from .model import RigidBody
from .shapes import ContactPoints, Shapes, contact_key

PLANES, CAPSULES, MIXED, HULLS = range(4)
"""The kinds of contact, for `contact_key`. MIXED is between a capsule and a hull."""
LIMB_OVERLAP = 0.3
"""Limbs that start in contact may overlap further by this fraction of a radius, or joints jam."""


class BodyContacts:
    """Collision detection: call `broad_phase` and `select_active` each frame, `find` each substep.

    Shapes are numbered in one sequence: the bodies' capsules, the world's capsules, then the hulls.
    """

    def __init__(
        self, rigid_bodies: Sequence[RigidBody], jointed: Ints, world: World, fps: float
    ) -> None:
        """The last body is the ground. The `jointed` pairs (m, 2) never collide."""
        self.shapes = shapes = Shapes(rigid_bodies)
        self._fps = fps
        self._colliders = world.colliders.capsules(world.carriers)
        self._planes = world.colliders.planes(world.carriers)
        self._meshes = [BodyMeshContacts(each, shapes, fps) for each in world.obstacles]
        grounded = np.full(self._colliders.shape[2], shapes.ground)
        self._owners = np.concatenate([shapes.capsule_owners, grounded, shapes.hull_owners])
        self._capsule_count = len(self._owners) - len(shapes.hull_owners)

        firsts: dict[object, int] = {}
        group = np.array(
            [firsts.setdefault(body.group or body, n) for n, body in enumerate(rigid_bodies)]
        )
        self.same_group: Bools = group[:, None] == group
        """(bodies, bodies): which belong to the same ragdoll or rope, or are the same body."""
        is_core = np.array([body.is_core for body in rigid_bodies])
        collides = ~(self.same_group & is_core & is_core[:, None]) & ~np.eye(len(group), dtype=bool)
        self._settles = np.array([body.release < 0 for body in rigid_bodies])
        collides[jointed[:, 0], jointed[:, 1]] = collides[jointed[:, 1], jointed[:, 0]] = False
        self._collides = np.triu(collides[self._owners[:, None], self._owners])
        self._allowed_overlap = np.zeros(self._collides.shape)
        self.beneath: Bools = np.zeros((len(rigid_bodies), self._planes.shape[1]), bool)
        """(bodies, planes): true where a body's group began wholly behind a plane, and ignores it.
        """

    def release(self, bodies: BodyStates, released: Bools, frame: int) -> None:
        """Record the overlaps that the newly `released` bodies start with, so as to allow them."""
        planes, extremes = self._planes[frame], self.shapes.extremes
        tops = (
            bodies.to_world(extremes.owners, extremes.centres) @ planes[:, :3].T
            + extremes.radii[:, None]
        )
        is_in_front = np.zeros_like(self.beneath)
        np.logical_or.at(is_in_front, extremes.owners, tops > planes[:, 3])
        self.beneath[released] = ~(self.same_group[released] @ is_in_front)

        owners = self.shapes.capsule_owners
        first, second = np.nonzero(self.same_group[owners[:, None], owners] & released[owners])
        gaps = _capsule_gaps(self.shapes.packed(bodies), first, second)[0]
        radii = self.shapes.capsules[..., 3].min(1)
        allowance = LIMB_OVERLAP * np.minimum(radii[first], radii[second])
        self._allowed_overlap[first, second] = np.where(
            gaps < allowance, np.minimum(gaps, 0) - allowance, 0
        )
        self._ignore_initial_overlaps(
            bodies, np.flatnonzero((released & self._settles)[owners]), frame
        )

    def _ignore_initial_overlaps(self, bodies: BodyStates, links: Ints, frame: int) -> None:
        """Let rope links pass through what they start in, such as a hand that holds the rope."""
        packed = np.hstack([self.shapes.packed(bodies), self._colliders[frame]])
        link, other = (each.ravel() for each in np.meshgrid(links, np.arange(self._capsule_count)))
        is_clear = _capsule_gaps(packed, link, other)[0] > 0
        self._collides[link, other] &= is_clear
        self._collides[other, link] &= is_clear
        if hulls := self.shapes.world_hulls(bodies):
            middles = packed[:3, links] + packed[3:6, links] / 2
            above = (hulls.normals @ middles - hulls.heights[..., None]).max(1)
            self._collides[links, self._capsule_count :] &= above.T > 0

    def broad_phase(
        self, bodies: BodyStates, is_released: Bools, reach: Floats, frame: int
    ) -> tuple[Ints, Bools]:
        """Find what may touch in the frame that ends on `frame`.

        Each body may move as far as its `reach`. Returns the pairs of bodies (m, 2) that may touch,
        and a mask of the bodies that a moving collider may touch.
        """
        before, after = (max(frame - each, 0) for each in (1, 0))
        self._start = self._colliders[before]
        self._move = self._colliders[after] - self._start
        self._plane = self._planes[before]
        self._plane_change = self._planes[after] - self._planes[before]
        low, high = self._boxes(bodies)
        low, high = low - reach[self._owners, None], high + reach[self._owners, None]
        overlap = self._collides & (is_released[self._owners, None] | is_released[self._owners])
        for start, stop in zip(low.T, high.T, strict=True):
            overlap &= (start[:, None] < stop) & (stop[:, None] > start)
        self._nearby = np.argwhere(overlap)

        woken = np.zeros(len(is_released), bool)
        moving = np.flatnonzero(self._move.any(0)) + len(self.shapes.capsules)
        woken[self._owners[overlap[moving].any(0) | overlap[:, moving].any(1)]] = True
        extremes = self.shapes.extremes
        positions = bodies.to_world(extremes.owners, extremes.centres)
        gaps = positions @ self._plane[:, :3].T - self._plane[:, 3] - extremes.radii[:, None]
        rises = np.abs(positions @ self._plane_change[:, :3].T - self._plane_change[:, 3])
        self._near_plane = gaps < reach[extremes.owners, None] + rises
        self._near_plane &= ~self.beneath[extremes.owners]
        woken[extremes.owners[(self._near_plane & (rises > 0)).any(1)]] = True
        for mesh in self._meshes:
            woken |= mesh.broad_phase(bodies, is_released, reach, before, after)
        return self._owners[self._nearby], woken

    def select_active(self, free: Bools) -> None:
        """Keep only the pairs in which a body is `free`, and sort them by their kinds of shape."""
        pairs = self._nearby[free[self._owners[self._nearby]].any(1)]
        kinds = (pairs >= self._capsule_count).sum(1)
        self._pairs = [pairs[kinds == kind] for kind in range(3)]
        self._extremes, self._extreme_planes = np.nonzero(
            self._near_plane & free[self.shapes.extremes.owners, None]
        )

    def _boxes(self, bodies: BodyStates) -> tuple[Floats, Floats]:
        """The lower and upper corners (shapes, 3) of each shape's bounding box in this frame."""
        packed = self.shapes.packed(bodies)
        both = np.stack([np.hstack([packed, self._start + self._move * time]) for time in (0, 1)])
        ends = np.concatenate([both[:, :3], both[:, :3] + both[:, 3:6]])
        radii = both[:, 6:].max((0, 1))
        low, high = (ends.min(0) - radii).T, (ends.max(0) + radii).T
        if hulls := self.shapes.world_hulls(bodies):
            return np.vstack([low, hulls.corners.min(1)]), np.vstack([high, hulls.corners.max(1)])
        return low, high

    def find(
        self, bodies: BodyStates, margin: Floats, time: float, duration: float
    ) -> list[ContactPoints]:
        """The contacts of a substep that starts at `time` and lasts `duration`, both in frames.

        Points count as contacts while their gap is less than the sum of their bodies' `margin`.
        """
        found = [*self._on_planes(bodies, margin, time, duration)]
        capsules, mixed, hull_pairs = self._pairs
        needs_hulls = len(mixed) or len(hull_pairs) or self._meshes
        hulls = self.shapes.world_hulls(bodies) if needs_hulls else None
        if len(capsules) or len(mixed):
            packed = np.concatenate(
                [self.shapes.packed(bodies), self._start + self._move * time], 1
            )
            moves = np.concatenate([np.zeros((8, len(self.shapes.capsules))), self._move], 1)
            sweep = (norm(moves[:3]) + norm(moves[3:6])) * duration
            if len(capsules):
                found += self._among_capsules(packed, moves, margin, sweep)
            if hulls and len(mixed):
                found.append(self._on_capsules(packed, moves, hulls, margin, sweep))
        if hulls and len(hull_pairs):
            found += self._among_hulls(bodies, hulls, margin)
        for number, mesh in enumerate(self._meshes):
            found += mesh.find(bodies, hulls, margin, time, number)
        return [each for each in found if len(each.gap)]

    def _on_planes(
        self, bodies: BodyStates, margin: Floats, time: float, duration: float
    ) -> Iterator[ContactPoints]:
        if not len(self._extremes):
            return
        owners, centres, radii = taken(self.shapes.extremes, self._extremes)
        positions = bodies.to_world(owners, centres)
        planes = self._plane + self._plane_change * time
        planes = (planes / length(planes[:, :3])[:, None]).take(self._extreme_planes, 0)
        change, normal = self._plane_change.take(self._extreme_planes, 0), planes[:, :3]
        gap = dot(positions, normal) - planes[:, 3] - radii
        rise = change[:, 3] - dot(positions, change[:, :3])
        near = (gap < margin[owners] + rise * duration).nonzero()[0]
        normal, ends = normal[near], np.full((len(near), 2), self.shapes.ground)
        ends[:, 0] = owners[near]
        keys = contact_key(PLANES, self._extremes[near], self._extreme_planes[near])
        point = positions[near] - normal * radii[near, None]
        yield ContactPoints(
            ends, keys, point, normal, gap[near], normal * (rise[near, None] * self._fps)
        )

    def _among_capsules(
        self, packed: Floats, moves: Floats, margin: Floats, sweep: Floats
    ) -> Iterator[ContactPoints]:
        first, second = self._pairs[0].T
        ends = self._owners[self._pairs[0]]
        gap, along, apart = _capsule_gaps(packed, first, second)
        gap -= self._allowed_overlap[first, second]
        near = (gap < margin[ends].sum(1) + sweep[second]).nonzero()[0]
        if len(near):
            first, second, along = first[near], second[near], along[near]
            other, normal = Capsules.of(packed.take(second, 1)), unit(apart.T[near] + (0, 0, 1e-12))
            point = (other.start + other.span * along).T + normal * radius_at(other, along)[:, None]
            surface_velocity = self._velocity(moves, second, along)
            keys = contact_key(CAPSULES, first, second)
            yield ContactPoints(ends[near], keys, point, normal, gap[near], surface_velocity)

    def _among_hulls(
        self, bodies: BodyStates, hulls: hull_collision.Hulls, margin: Floats
    ) -> Iterator[ContactPoints]:
        first, second = self._owners[self._pairs[2].T]
        apart = length(bodies.centre.take(first, 0) - bodies.centre.take(second, 0))
        reach = self.shapes.radii + margin
        pairs = self._pairs[2][apart < reach[first] + reach[second]]
        if not len(pairs):
            return
        ends = self._owners[pairs]
        near = hull_collision.hull_contacts(hulls, pairs - self._capsule_count, margin[ends].sum(1))
        if near:
            keys = contact_key(HULLS, pairs[near.pair, 0], pairs[near.pair, 1], near.feature)
            yield ContactPoints(ends[near.pair], keys, *near[2:], np.zeros_like(near.point))

    def _on_capsules(
        self,
        packed: Floats,
        moves: Floats,
        hulls: hull_collision.Hulls,
        margin: Floats,
        sweep: Floats,
    ) -> ContactPoints:
        (capsule, hull), ends = self._pairs[1].T, self._owners[self._pairs[1]]
        reach = margin[ends].sum(1) + sweep[capsule]
        near = hull_collision.capsule_contacts(
            packed[:, capsule], hulls.at(hull - self._capsule_count), reach
        )
        capsule, hull = capsule[near.pair], hull[near.pair]
        along = closest(near.point.T, None, Capsules.of(packed[:, capsule]))[1]
        keys = contact_key(MIXED, capsule, hull, near.feature)
        surface_velocity = self._velocity(moves, capsule, along)
        return ContactPoints(
            ends[near.pair, ::-1], keys, near.point, -near.normal, near.gap, surface_velocity
        )

    def _velocity(self, moves: Floats, capsule: Ints, along: Floats) -> Floats:
        moved = moves.take(capsule, 1)
        return (moved[:3] + moved[3:6] * along).T * self._fps


def _capsule_gaps(packed: Floats, first: Ints, second: Ints) -> tuple[Floats, Floats, Floats]:
    """For capsule pairs: the gap, the fraction along the second, and the vector between axes."""
    one, other = Capsules.of(packed.take(first, 1)), Capsules.of(packed.take(second, 1))
    fraction, along, apart = closest(one.start, one.span, other)
    return norm(apart) - radius_at(one, fraction) - radius_at(other, along), along, apart
