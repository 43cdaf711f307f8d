"""Assembles strands into a Verlet body: its springs, its links and what of it collides."""

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, dot, length, unit
from ..particles.colliders import Capsules, CollisionSegments, clearance
from ..particles.constraints import Cones, Links, RestConstraint
from ..particles.face_collision import Faces, as_modelled
from ..particles.forces import Response, Tension
from ..particles.integrator import GRAVITY
from ..particles.simulation import REAL, ParticleSystem
from ..particles.world import Colliders, World
from .bone_chains import BoneChains

RATE = 192
"""Substeps a second. At half this, a running leg tunnels through a skirt."""
WEAVE = 20
"""The frequency of a stretched link. It must yield to a leg, or a tight skirt is cut through."""
FIRMEST = 2 * np.pi * 8
"""The frequency of Stiffness 1, in radians a second."""


def assemble(
    strands: BoneChains, rest: Floats, world: World, carriers: Floats, carried_by: Ints
) -> ParticleSystem:
    """`rest` (points, 3) and `carriers` (colliders, 4, 4) are of the rest pose, in metres.

    `carried_by` is the skeleton's bone that carries each collider, or -1.
    """
    parents, count, colliders = strands.parents, len(strands.bones), world.colliders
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

    frequency, gravity = (
        FIRMEST * tapered("stiffness").clip(max=1) ** 2,
        strands.setting("gravity") * GRAVITY,
    )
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
    slack = np.repeat([(0.5, 1.15, WEAVE), (0.8, 9, np.inf)], [len(strands.links), len(skips)], 0)
    constraints: list[RestConstraint] = [
        Cones(parents, strands.setting("angle_limit").clip(max=np.pi).astype(REAL)),
        # A sheet gathers freely but resists widening, and a joint may bend but not fold.
        Links(np.concatenate([strands.links, skips]), weight, *slack.T),
        Links(bones, weight),
    ]

    radius = tapered("radius") * 0.016
    meets = _meets(strands, colliders, carried_by)
    plane_reach = np.where(meets[:, colliders.is_plane].T & (weight > 0), radius, -np.inf)
    off_meshes = np.where((strands.setting("collides") != "NONE") & (weight > 0), radius, -np.inf)
    friction = strands.setting("friction").astype(REAL)
    ends = _colliding(strands, rest, bones).T
    reach, sides = _reach(rest, ends, radius[ends].mean(0), weight, colliders, carriers)
    reach[~meets[ends[1]][:, ~colliders.is_plane]] = -np.inf
    segments = CollisionSegments(
        ends, reach.astype(REAL), friction[ends[1]], sides, _sheet(strands, rest)[:, ends[1]]
    )
    fitted = colliders.as_fitted(carriers).packed()
    return ParticleSystem(
        weight,
        strands.anchors,
        response,
        constraints,
        segments,
        plane_reach.astype(REAL),
        friction,
        RATE,
        world.gusts,
        follows_shape=True,
        faces=_faces(strands, rest, reach[:count].astype(REAL), fitted)
        if len(strands.links)
        else None,
        tension=Tension(parents, stiffness.astype(REAL), weight),
        obstacles=[(each, off_meshes.astype(REAL)) for each in world.obstacles],
    )


def _meets(strands: BoneChains, colliders: Colliders, carried_by: Ints) -> Bools:
    """(points, colliders): which can touch."""
    collides, skeleton = strands.setting("collides")[:, None], strands.skeleton
    meets = (collides == "ALL") | ((collides == "LOWER") & colliders.lower)
    # A kick swings the top of a skirt that hangs on the thighs through the trunk, by design.
    parents = skeleton.parents[strands.bones[strands.roots]]
    limbs = [
        bone for limb in set(parents[parents != strands.holders]) for bone in skeleton.subtree(limb)
    ]
    meets &= np.isin(carried_by, [-1, *limbs]) | ~strands.on_limb[:, None]
    meets &= (colliders.ignored_by != strands.point_bones[:, None, None]).all(2)
    return meets & colliders.meet(strands.point_groups)


def _colliding(strands: BoneChains, rest: Floats, bones: Ints) -> Ints:
    """The bones, the links, and a diagonal across each wide gap between them."""
    own, beside = strands.links.T
    above = strands.parents[beside]
    gap = np.minimum(length(rest[own] - rest[beside]), length(rest[beside] - rest[above]))
    return np.concatenate([bones, strands.links, np.column_stack([above, own])[gap > 0.04]])


def _sheet(strands: BoneChains, rest: Floats) -> Ints:
    """(4, points): the spans down and across the sheet at each point, which cross outward.

    A point of a free chain has no span across.
    """
    own, beside = strands.links.T
    points = np.arange(len(rest))
    before, after = points.copy(), points.copy()
    after[own], before[beside] = beside, own
    normals = np.cross(rest - rest[strands.parents], rest[after] - rest[before])
    centre = rest[strands.anchors[own]].mean(0) if len(own) else 0
    if dot(normals, rest - centre).sum() < 0:
        before, after = after, before
    return np.array([strands.parents, points, before, after])


def _faces(strands: BoneChains, rest: Floats, reach: Floats, fitted: Floats) -> Faces:
    """Two triangles above each link. `reach` is the bones', and `fitted` are packed capsules."""
    own, beside = strands.links.T
    _, _, before, _ = _sheet(strands, rest)
    if (before[beside] != own).mean() > 0.5:
        own, beside = beside, own
    above, across = strands.parents[own], strands.parents[beside]
    corners = np.hstack([[above, own, beside], [above, beside, across]])
    nearest = np.tile(np.minimum(reach[own], reach[beside]), (2, 1))
    return as_modelled(corners, nearest, rest.T, fitted)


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
