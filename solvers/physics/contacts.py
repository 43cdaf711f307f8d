"""Finds what the bodies touch: each other, and the world's planes, capsules and meshes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, length, taken, unit
from ..particles.colliders import Capsules, closest, radius_at
from ..particles.integrator import norm
from ..particles.world import World
from . import hull_collision
from .bodies import Bodies
from .mesh_collision import BodyMeshContacts
from .model import RigidBody
from .shapes import ContactPoints, Shapes, key

PLANES, CAPSULES, MIXED, HULLS = range(4)
FLESH = 0.3
"""Limbs that start in touch may sink further by this part of their radii, or joints would jam."""


class BodyContacts:
    """`survey` lists the pairs that may meet within a frame, and `find` tries only those."""

    def __init__(self, parts: Sequence[RigidBody], tied: Ints, world: World, fps: float) -> None:
        """Pairs of parts that are `tied` never collide."""
        self.shapes = shapes = Shapes(parts)
        self._fps = fps
        self._colliders = world.colliders.capsules(world.carriers)
        self._planes = world.colliders.planes(world.carriers)
        self._meshes = [BodyMeshContacts(each, shapes, fps) for each in world.obstacles]
        grounded = np.full(self._colliders.shape[2], shapes.ground)
        self._owners = np.concatenate([shapes.capsule_owners, grounded, shapes.hull_owners])
        self._capsule_count = len(self._owners) - len(shapes.hull_owners)

        firsts: dict[object, int] = {}
        figure = np.array(
            [firsts.setdefault(part.figure or part, n) for n, part in enumerate(parts)]
        )
        self.is_kin: Bools = figure[:, None] == figure
        """Which parts are of one figure."""
        is_core = np.array([part.is_core for part in parts])
        meets = ~(self.is_kin & is_core & is_core[:, None]) & ~np.eye(len(parts), dtype=bool)
        self._settles = np.array([part.release < 0 for part in parts])
        meets[tied[:, 0], tied[:, 1]] = meets[tied[:, 1], tied[:, 0]] = False
        self._meets = np.triu(meets[self._owners[:, None], self._owners])
        self._sunk = np.zeros(self._meets.shape)
        self.beneath: Bools = np.zeros((len(parts), self._planes.shape[1]), bool)
        """Which bodies began wholly behind each plane, and so do not meet it."""

    def admit(self, bodies: Bodies, released: Bools, frame: int) -> None:
        """Take bodies as they are on release: those of one figure may overlap as they do now."""
        planes, tips = self._planes[frame], self.shapes.tips
        tops = bodies.placed(tips.owners, tips.centres) @ planes[:, :3].T + tips.radii[:, None]
        shows = np.zeros_like(self.beneath)
        np.logical_or.at(shows, tips.owners, tops > planes[:, 3])
        self.beneath[released] = ~(self.is_kin[released] @ shows)

        owners = self.shapes.capsule_owners
        first, second = np.nonzero(self.is_kin[owners[:, None], owners] & released[owners])
        gaps = _between(self.shapes.packed(bodies), first, second)[0]
        radii = self.shapes.capsules[..., 3].min(1)
        give = FLESH * np.minimum(radii[first], radii[second])
        self._sunk[first, second] = np.where(gaps < give, np.minimum(gaps, 0) - give, 0)
        self._excuse(bodies, np.flatnonzero((released & self._settles)[owners]), frame)

    def _excuse(self, bodies: Bodies, links: Ints, frame: int) -> None:
        """Links go on passing through what they start in, such as a hand that holds the rope."""
        packed = np.hstack([self.shapes.packed(bodies), self._colliders[frame]])
        link, other = (each.ravel() for each in np.meshgrid(links, np.arange(self._capsule_count)))
        is_clear = _between(packed, link, other)[0] > 0
        self._meets[link, other] &= is_clear
        self._meets[other, link] &= is_clear
        if placed := self.shapes.placed(bodies):
            middles = packed[:3, links] + packed[3:6, links] / 2
            above = (placed.normals @ middles - placed.heights[..., None]).max(1)
            self._meets[links, self._capsule_count :] &= above.T > 0

    def survey(self, bodies: Bodies, loose: Bools, reach: Floats, frame: int) -> tuple[Ints, Bools]:
        """Prepare the frame that ends on `frame`, in which each body may go as far as its `reach`.

        Returns the pairs of bodies that may meet, and which bodies a moving collider may.
        """
        before, after = (max(frame - each, 0) for each in (1, 0))
        self._held, self._moved = (
            self._colliders[before],
            self._colliders[after] - self._colliders[before],
        )
        self._plane, self._tilt = self._planes[before], self._planes[after] - self._planes[before]
        low, high = self._boxes(bodies)
        low, high = low - reach[self._owners, None], high + reach[self._owners, None]
        overlap = self._meets & (loose[self._owners, None] | loose[self._owners])
        for start, stop in zip(low.T, high.T, strict=True):
            overlap &= (start[:, None] < stop) & (stop[:, None] > start)
        self._nearby = np.argwhere(overlap)

        stirred = np.zeros(len(loose), bool)
        moving = np.flatnonzero(self._moved.any(0)) + len(self.shapes.capsules)
        stirred[self._owners[overlap[moving].any(0) | overlap[:, moving].any(1)]] = True
        tips = self.shapes.tips
        places = bodies.placed(tips.owners, tips.centres)
        gaps = places @ self._plane[:, :3].T - self._plane[:, 3] - tips.radii[:, None]
        rises = np.abs(places @ self._tilt[:, :3].T - self._tilt[:, 3])
        self._low = (gaps < reach[tips.owners, None] + rises) & ~self.beneath[tips.owners]
        stirred[tips.owners[(self._low & (rises > 0)).any(1)]] = True
        for mesh in self._meshes:
            stirred |= mesh.survey(bodies, loose, reach, before, after)
        return self._owners[self._nearby], stirred

    def choose(self, free: Bools) -> None:
        """Leave out the pairs with no free body."""
        pairs = self._nearby[free[self._owners[self._nearby]].any(1)]
        kinds = (pairs >= self._capsule_count).sum(1)
        self._pairs = [pairs[kinds == kind] for kind in range(3)]
        self._tips, self._under = np.nonzero(self._low & free[self.shapes.tips.owners, None])

    def _boxes(self, bodies: Bodies) -> tuple[Floats, Floats]:
        own = self.shapes.packed(bodies)
        both = np.stack([np.hstack([own, self._held + self._moved * time]) for time in (0, 1)])
        ends = np.concatenate([both[:, :3], both[:, :3] + both[:, 3:6]])
        radii = both[:, 6:].max((0, 1))
        low, high = (ends.min(0) - radii).T, (ends.max(0) + radii).T
        if placed := self.shapes.placed(bodies):
            return np.vstack([low, placed.corners.min(1)]), np.vstack([high, placed.corners.max(1)])
        return low, high

    def find(self, bodies: Bodies, margin: Floats, time: float, part: float) -> list[ContactPoints]:
        """At `time` of the frame, for a step of that `part` of it and `margin` for each body."""
        found = [*self._on_planes(bodies, margin, time, part)]
        capsules, mixed, solid = self._pairs
        placed = self.shapes.placed(bodies) if len(mixed) or len(solid) or self._meshes else None
        if len(capsules) or len(mixed):
            packed = np.concatenate(
                [self.shapes.packed(bodies), self._held + self._moved * time], 1
            )
            moves = np.concatenate([np.zeros((8, len(self.shapes.capsules))), self._moved], 1)
            sweep = (norm(moves[:3]) + norm(moves[3:6])) * part
            if len(capsules):
                found += self._among_capsules(packed, moves, margin, sweep)
            if placed and len(mixed):
                found.append(self._on_capsules(packed, moves, placed, margin, sweep))
        if placed and len(solid):
            ends = self._owners[solid]
            if near := hull_collision.between(
                placed, solid - self._capsule_count, margin[ends].sum(1)
            ):
                keys = key(HULLS, solid[near.pair, 0], solid[near.pair, 1], near.feature)
                found.append(
                    ContactPoints(ends[near.pair], keys, *near[2:], np.zeros_like(near.point))
                )
        for number, mesh in enumerate(self._meshes):
            found += mesh.find(bodies, placed, margin, time, number)
        return [each for each in found if len(each.gap)]

    def _on_planes(
        self, bodies: Bodies, margin: Floats, time: float, part: float
    ) -> Iterator[ContactPoints]:
        if not len(self._tips):
            return
        owners, centres, radii = taken(self.shapes.tips, self._tips)
        places, planes = bodies.placed(owners, centres), self._plane + self._tilt * time
        planes = (planes / length(planes[:, :3])[:, None]).take(self._under, 0)
        tilt, normal = self._tilt.take(self._under, 0), planes[:, :3]
        gap = dot(places, normal) - planes[:, 3] - radii
        rise = tilt[:, 3] - dot(places, tilt[:, :3])
        near = (gap < margin[owners] + rise * part).nonzero()[0]
        normal, ends = normal[near], np.full((len(near), 2), self.shapes.ground)
        ends[:, 0] = owners[near]
        keys = key(PLANES, self._tips[near], self._under[near])
        point = places[near] - normal * radii[near, None]
        yield ContactPoints(
            ends, keys, point, normal, gap[near], normal * (rise[near, None] * self._fps)
        )

    def _among_capsules(
        self, packed: Floats, moves: Floats, margin: Floats, sweep: Floats
    ) -> Iterator[ContactPoints]:
        first, second = self._pairs[0].T
        ends = self._owners[self._pairs[0]]
        gap, along, apart = _between(packed, first, second)
        gap -= self._sunk[first, second]
        near = (gap < margin[ends].sum(1) + sweep[second]).nonzero()[0]
        if len(near):
            first, second, along = first[near], second[near], along[near]
            under, normal = Capsules.of(packed.take(second, 1)), unit(apart.T[near] + (0, 0, 1e-12))
            point = (under.start + under.span * along).T + normal * radius_at(under, along)[:, None]
            drift = self._velocity(moves, second, along)
            yield ContactPoints(
                ends[near], key(CAPSULES, first, second), point, normal, gap[near], drift
            )

    def _on_capsules(
        self,
        packed: Floats,
        moves: Floats,
        placed: hull_collision.Hulls,
        margin: Floats,
        sweep: Floats,
    ) -> ContactPoints:
        (capsule, hull), ends = self._pairs[1].T, self._owners[self._pairs[1]]
        reach = margin[ends].sum(1) + sweep[capsule]
        near = hull_collision.under_capsules(
            packed[:, capsule], placed.at(hull - self._capsule_count), reach
        )
        capsule, hull = capsule[near.pair], hull[near.pair]
        along = closest(near.point.T, None, Capsules.of(packed[:, capsule]))[1]
        keys, drift = key(MIXED, capsule, hull, near.feature), self._velocity(moves, capsule, along)
        return ContactPoints(ends[near.pair, ::-1], keys, near.point, -near.normal, near.gap, drift)

    def _velocity(self, moves: Floats, capsule: Ints, along: Floats) -> Floats:
        moved = moves.take(capsule, 1)
        return (moved[:3] + moved[3:6] * along).T * self._fps


def _between(packed: Floats, first: Ints, second: Ints) -> tuple[Floats, Floats, Floats]:
    """Pairs of capsules: the gap, how far along the second it is, and the span between the axes."""
    one, other = Capsules.of(packed.take(first, 1)), Capsules.of(packed.take(second, 1))
    part, along, apart = closest(one.start, one.span, other)
    return norm(apart) - radius_at(one, part) - radius_at(other, along), along, apart
