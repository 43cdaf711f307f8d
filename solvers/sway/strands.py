"""Bone chains as a body of points."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import rotations
from ..arrays import Floats, Ints, length, transformed, unit
from ..skeleton import Motion, Skeleton
from ..verlet.colliders import Capsules, Segments, clearance
from ..verlet.constraints import Cones, Links, Shaped
from ..verlet.core import GRAVITY
from ..verlet.forces import Response, Tension
from ..verlet.simulation import REAL, Body
from ..verlet.world import Colliders
from .kinds import Feel

RATE = 192
"""Substeps a second. At half this, a running leg tunnels through a skirt."""
FIRMEST = 2 * np.pi * 8
"""The frequency of Stiffness 1, in radians a second."""


@dataclass(frozen=True)
class Strands:
    """A point at the tip of each bone, in the bones' order, then a pin at the head of each root."""

    skeleton: Skeleton
    bones: Ints
    """Parents first."""
    tips: Floats
    """(bones, 3), each in its own bone's space."""
    feels: Mapping[int, Feel]
    """By group."""
    groups: Ints
    """(bones,)."""
    links: Ints
    """(links, 2), positions in `bones` of neighbours in a sheet."""

    @cached_property
    def parents(self) -> Ints:
        """(points,): the point that each hangs from. A pin hangs from itself."""
        point = {bone: number for number, bone in enumerate(self.bones.tolist())}
        parents: list[int] = []
        pins: list[int] = []
        for bone in point:
            above = next(
                (point[each] for each in self.skeleton.ancestors(bone) if each in point), None
            )
            if above is None:
                pins.append(above := len(point) + len(pins))
            parents.append(above)
        return np.array(parents + pins)

    @cached_property
    def roots(self) -> Ints:
        """The position in `bones` of each pin's bone."""
        return np.flatnonzero(self.parents[: len(self.bones)] >= len(self.bones))

    @cached_property
    def anchors(self) -> Ints:
        anchors = self.parents
        while (anchors != anchors[anchors]).any():
            anchors = anchors[anchors]
        return anchors

    def shape(self, pose: Floats) -> Floats:
        """The points (..., points, 3) for a pose (..., skeleton's bones, 4, 4)."""
        own = pose[..., self.bones, :, :]
        return np.concatenate(
            [transformed(own, self.tips), own[..., :3, 3][..., self.roots, :]], -2
        )

    def setting(self, name: str) -> Floats:
        """One field of each point's feel, (points,) or (points, 2)."""
        return np.array([getattr(self.feels[group], name) for group in self.point_groups.tolist()])

    @property
    def point_groups(self) -> Ints:
        return np.concatenate([self.groups, self.groups[self.roots]])

    def gravity(self, motion: Motion) -> Floats:
        """(frames, 3, points): gravity, less what the modelled shape already holds up against."""
        skeleton = self.skeleton
        carriers = skeleton.parents[self.bones[self.roots]]
        turn = motion.pose[:, carriers, :3, :3] @ rotations.inverse(skeleton.rest[carriers, :3, :3])
        turn = motion.world[:, None, :3, :3] @ np.where(
            carriers[:, None, None] < 0, np.eye(3), turn
        )
        pull = GRAVITY * (unit(turn @ skeleton.up) - (0, 0, 1))
        by_point = pull[:, self.anchors - len(self.bones)] * self.setting("gravity")[:, None]
        return by_point.swapaxes(1, 2)


def body(
    strands: Strands, rest: Floats, colliders: Colliders, carriers: Floats, gusts: float
) -> Body:
    """`rest` (points, 3) and `carriers` (colliders, 4, 4) are of the rest pose, in metres."""
    parents, count = strands.parents, len(strands.bones)
    weight = (np.arange(len(rest)) < count).astype(REAL)
    depth = length(rest - rest[parents])
    for point in range(count):
        depth[point] += depth[parents[point]]
    deepest = np.zeros(len(rest))
    np.maximum.at(deepest, strands.anchors, depth)
    down = depth / deepest[strands.anchors]

    def tapered(name: str) -> Floats:
        root, tip = strands.setting(name).T
        return root + (tip - root) * down

    frequency, gravity = FIRMEST * tapered("stiffness") ** 2, strands.setting("gravity") * GRAVITY
    pendulum = gravity / deepest[strands.anchors].clip(0.02)
    damping = 2 * tapered("damping") * np.sqrt(frequency**2 + 2 * pendulum + 1)
    load = weight.astype(float)
    for point in reversed(range(count)):
        load[parents[point]] += load[point]
    stiffness = weight * gravity * load / length(rest - rest[parents]).clip(0.005)
    others = (strands.setting(name) for name in ("drag", "inertia", "top_speed"))
    response = Response(*(each.astype(REAL) for each in (frequency, damping, *others)))

    bones = np.column_stack([parents[:count], np.arange(count)])
    skips = np.column_stack([parents[bones[:, 0]], bones[:, 1]])[bones[:, 0] < count]
    slack = np.repeat([(0.5, 1.15), (0.8, 9)], [len(strands.links), len(skips)], 0)
    constraints: list[Shaped] = [
        Cones(parents, strands.setting("angle_limit").astype(REAL)),
        # A sheet may gather but hardly widen, and a joint may bend but not fold.
        Links(np.concatenate([strands.links, skips]), weight, *slack.T),
        Links(bones, weight),
    ]

    radius = tapered("radius") * 0.016
    collides = strands.setting("collides")[:, None]
    meets = (collides == "ALL") | ((collides == "LOWER") & colliders.lower)
    meets &= colliders.meet(strands.point_groups)
    plane_reach = np.where(meets[:, colliders.is_plane].T & (weight > 0), radius, -np.inf)
    friction = strands.setting("friction").astype(REAL)
    ends = _colliding(strands, rest, bones).T
    reach, sides = _reach(rest, ends, radius[ends].mean(0), weight, colliders, carriers)
    reach[~meets[ends[1]][:, ~colliders.is_plane]] = -np.inf
    segments = Segments(ends, reach.astype(REAL), friction[ends[1]], sides)
    return Body(
        weight,
        strands.anchors,
        response,
        constraints,
        segments,
        plane_reach.astype(REAL),
        friction,
        RATE,
        gusts,
        follows_shape=True,
        tension=Tension(parents, stiffness.astype(REAL), weight),
    )


def _colliding(strands: Strands, rest: Floats, bones: Ints) -> Ints:
    """The bones, the links, and a diagonal across each gap that a knee could poke into."""
    own, beside = strands.links.T
    above = strands.parents[beside]
    gap = np.minimum(length(rest[own] - rest[beside]), length(rest[beside] - rest[above]))
    return np.concatenate([bones, strands.links, np.column_stack([above, own])[gap > 0.04]])


def _reach(
    rest: Floats, ends: Ints, radius: Floats, weight: Floats, colliders: Colliders, carriers: Floats
) -> tuple[Floats, Floats]:
    """How far each segment keeps from each capsule, and on which side it is modelled.

    A segment keeps no farther from a fitted capsule than it is modelled, so a hairstyle holds its
    shape. Nor is one pushed out of a capsule that its pin is in, since it could never get out.
    """
    capsules = Capsules.of(colliders.capsules(carriers))
    room, gap = clearance(rest.T, ends, colliders.as_fitted(carriers))
    fitted = colliders.fitted[~colliders.is_plane].any(1)
    reach = np.where(fitted, np.minimum(radius[:, None], room), radius[:, None])
    at_pin, _ = clearance(rest.T, ends[[0, 0]], capsules)
    reach = np.where(weight[ends[0], None] == 0, np.minimum(reach, at_pin), reach)
    axes = unit(rotations.inverse(carriers[~colliders.is_plane, :3, :3]))
    sides = np.einsum("cij,scj->isc", axes, unit(np.moveaxis(gap, 0, -1)))
    return reach, sides
