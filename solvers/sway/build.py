"""Builds the particle system for bone chains: springs, constraints and collision shapes."""

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, dot, length, turned, unit
from ..particles.colliders import Capsules, CollisionSegments, clearance
from ..particles.constraints import Cones, Links, RestConstraint
from ..particles.face_collision import Faces, as_modelled
from ..particles.forces import Response, Tension
from ..particles.integrator import GRAVITY
from ..particles.simulation import REAL, ParticleSystem
from ..particles.world import Colliders, World
from .bone_chains import BoneChains
from .fitted_skin import FittedSkin

SUBSTEP_RATE = 192
"""Substeps a second. At half this, a running leg tunnels through a skirt."""
LINK_FREQUENCY = 20
"""The spring frequency of a stretched link, in radians a second.

A link must yield to a leg, or the leg cuts through a tight skirt.
"""
MAX_FREQUENCY = 2 * np.pi * 8
"""The spring frequency at Stiffness 1, in radians a second."""


def assemble(
    chains: BoneChains, placed: Floats, world: World, carried_by: Ints, skin: FittedSkin
) -> ParticleSystem:
    """Build the particle system from the chains' settings and their rest pose.

    `placed` (4, 4) takes the rest pose to solver space. `carried_by` is the skeleton's bone that
    carries each collider, or -1.
    """
    rest = chains.positions(placed @ chains.skeleton.rest)
    carriers = world.carried(0, carried_by, placed @ chains.skeleton.rest)
    parents, count, colliders = chains.parents, len(chains.bones), world.colliders
    weight = (np.arange(len(rest)) < count).astype(REAL)
    depth = length(rest - rest[parents])
    for particle in range(count):
        depth[particle] += depth[parents[particle]]
    deepest = np.zeros(len(rest))
    np.maximum.at(deepest, chains.anchors, depth)
    depth_fraction = depth / deepest[chains.anchors]

    def tapered(name: str) -> Floats:
        """A setting for each particle, interpolated from its chain's root to its tip."""
        root, tip = chains.setting(name).T
        return root + (tip - root) * depth_fraction

    frequency = MAX_FREQUENCY * tapered("stiffness").clip(max=1) ** 2
    gravity = chains.setting("gravity") * GRAVITY
    pendulum = gravity / deepest[chains.anchors].clip(0.02)
    damping = 2 * tapered("damping") * np.sqrt(frequency**2 + 2 * pendulum + 1)
    load = weight.astype(float)
    for particle in reversed(range(count)):
        load[parents[particle]] += load[particle]
    stiffness = weight * gravity * load / length(rest - rest[parents]).clip(0.005)
    others = (chains.setting(name) for name in ("drag", "inertia", "top_speed"))
    response = Response(*(each.astype(REAL) for each in (frequency, damping, *others)))

    bones = np.column_stack([parents[:count], np.arange(count)])
    skips = np.column_stack([parents[bones[:, 0]], bones[:, 1]])[bones[:, 0] < count]
    link_limits = np.repeat(
        [(0.5, 1.15, LINK_FREQUENCY), (0.8, 9, np.inf)], [len(chains.links), len(skips)], 0
    )
    limits, keep_shape = chains.setting("angle_limit").clip(max=np.pi), chains.setting("keep_shape")
    constraints: list[RestConstraint] = [
        Cones(parents, limits.astype(REAL)),
        # A sheet gathers freely but resists widening, and a joint may bend but not fold.
        Links(np.concatenate([chains.links, skips]), weight, *link_limits.T),
        Links(bones, weight),
    ]

    radius = tapered("radius") * 0.016
    can_collide = _collision_mask(chains, colliders, carried_by)
    # Against the ground, a lock may lie on any side. A sheet lies flat.
    lying = radius.copy()
    for bone in np.unique(skin.owners[~chains.is_garment[skin.owners]]).tolist():
        lying[bone] = max(radius[bone], np.median(length(skin.offsets(bone))))
    plane_clearance = np.where(can_collide[:, colliders.is_plane].T & (weight > 0), lying, -np.inf)
    mesh_clearance = np.where((chains.setting("collides") != "NONE") & (weight > 0), lying, -np.inf)
    friction = chains.setting("friction").astype(REAL)
    ends = _segment_ends(chains, rest, bones).T
    _, gap = clearance(rest.T, ends, colliders.as_fitted(carriers))
    toward = -unit(turned(np.linalg.inv(placed), np.moveaxis(gap[:, :count], 0, -1)))
    margins = _margins(chains, colliders, carried_by, skin, ends, radius, skin.thickness(toward))
    margins[~can_collide[ends[1]][:, ~colliders.is_plane]] = -np.inf
    reach, sides = _clearances(rest, ends, margins, weight, colliders, carriers)
    segments = CollisionSegments(
        ends,
        reach.astype(REAL),
        friction[ends[1]],
        sides,
        _sheet_tangents(chains, rest)[:, ends[1]],
    )
    fitted = colliders.as_fitted(carriers).packed()
    return ParticleSystem(
        weight,
        chains.anchors,
        response,
        constraints,
        segments,
        plane_clearance.astype(REAL),
        friction,
        SUBSTEP_RATE,
        world.gusts,
        follows_shape=True,
        faces=_faces(chains, rest, reach[:count].astype(REAL), fitted)
        if len(chains.links)
        else None,
        tension=Tension(parents, stiffness.astype(REAL), weight),
        obstacles=[(each, mesh_clearance.astype(REAL)) for each in world.obstacles],
        hard_limit=Cones(parents, np.where(keep_shape, limits, np.pi).astype(REAL))
        if keep_shape.any()
        else None,
        followed=_followed(chains, carried_by[~colliders.is_plane]),
    )


def _collision_mask(chains: BoneChains, colliders: Colliders, carried_by: Ints) -> Bools:
    """(particles, colliders), whether each pair can collide."""
    collides, skeleton = chains.setting("collides")[:, None], chains.skeleton
    can_collide = (collides == "ALL") | ((collides == "LOWER") & colliders.lower)
    # A kick swings the top of a skirt that hangs on the thighs through the torso, by design.
    legs = [bone for leg in (skeleton.hips or (0, []))[1] for bone in skeleton.subtree(leg)]
    on_leg = chains.on_limb & np.isin(chains.root_parents, legs)[chains.anchors - len(chains.bones)]
    can_collide &= np.isin(carried_by, [-1, *legs]) | ~on_leg[:, None]
    return can_collide & colliders.meet(chains.particle_groups)


def _margins(
    chains: BoneChains,
    colliders: Colliders,
    carried_by: Ints,
    skin: FittedSkin,
    ends: Ints,
    radius: Floats,
    thickness: Floats,
) -> Floats:
    """(segments, capsules), the distance that each pair should keep.

    It is the particles' `radius` or, where that is more, the `thickness` (bones, capsules) of the
    bone's skin on the capsule's side. An author's colliders were sized for the radius alone. The
    author's exceptions hold for the radius too, but no skin passes through the body's.
    """
    count, capsules = len(chains.bones), ~colliders.is_plane
    is_ignored = (colliders.ignored_by[capsules] == chains.particle_bones[:, None, None]).any(2)
    margins = np.where(is_ignored[ends[1]], -np.inf, radius[ends].mean(0)[:, None])
    on_body = (carried_by >= 0) & ~np.isin(carried_by, chains.bones) & colliders.is_fitted_to_skin
    has_skin = np.isin(np.arange(count), skin.owners)[:, None]
    counts = has_skin & ~colliders.is_authored[capsules] & (on_body[capsules] | ~is_ignored[:count])
    margins[:count] = np.where(
        counts, np.maximum(margins[:count], thickness.clip(0)), margins[:count]
    )
    return margins


def _followed(chains: BoneChains, carried_by: Ints) -> Ints | None:
    """`ParticleSystem.followed`: a capsule on a chain's root follows that chain's end."""
    count = len(chains.bones)
    capsule, chain = np.nonzero(carried_by[:, None] == chains.bones[chains.roots])
    followed = np.full((2, len(carried_by)), count)
    followed[1, capsule] = chains.last_particles[chain]
    return followed if len(capsule) else None


def _segment_ends(chains: BoneChains, rest: Floats, bones: Ints) -> Ints:
    """The particle pairs (segments, 2) that collide: bones, links, and diagonals of wide gaps."""
    first, beside = chains.links.T
    above = chains.parents[beside]
    gap = np.minimum(length(rest[first] - rest[beside]), length(rest[beside] - rest[above]))
    return np.concatenate([bones, chains.links, np.column_stack([above, first])[gap > 0.04]])


def _sheet_tangents(chains: BoneChains, rest: Floats) -> Ints:
    """(4, particles), indices of the ends of two tangents: down the chain, and across the sheet.

    Their cross product points outward. In an unlinked chain the second tangent has no length.
    """
    first, beside = chains.links.T
    particles = np.arange(len(rest))
    before, after = particles.copy(), particles.copy()
    after[first], before[beside] = beside, first
    normals = np.cross(rest - rest[chains.parents], rest[after] - rest[before])
    centre = rest[chains.anchors[first]].mean(0) if len(first) else 0
    if dot(normals, rest - centre).sum() < 0:
        before, after = after, before
    return np.array([chains.parents, particles, before, after])


def _faces(chains: BoneChains, rest: Floats, reach: Floats, fitted: Floats) -> Faces:
    """Two collision triangles above each link.

    `reach` is each bone's clearance from each capsule, and `fitted` are the packed capsules.
    """
    first, beside = chains.links.T
    _, _, before, _ = _sheet_tangents(chains, rest)
    if (before[beside] != first).mean() > 0.5:
        first, beside = beside, first
    above, across = chains.parents[first], chains.parents[beside]
    corners = np.hstack([[above, first, beside], [above, beside, across]])
    nearest = np.tile(np.minimum(reach[first], reach[beside]), (2, 1))
    return as_modelled(corners, nearest, rest.T, fitted)


def _clearances(
    rest: Floats,
    ends: Ints,
    margins: Floats,
    weight: Floats,
    colliders: Colliders,
    carriers: Floats,
) -> tuple[Floats, Floats]:
    """Each segment's clearance from each capsule, and the side of it on which it was modelled.

    Returns (segments, capsules) distances, and (3, segments, capsules) directions in the capsules'
    spaces. The clearance from a fitted capsule is at most the modelled distance, so a hairstyle
    holds its shape. A segment is not pushed out of a capsule that holds its pin, as it could never
    get out.
    """
    capsules = Capsules.of(colliders.capsules(carriers))
    room, gap = clearance(rest.T, ends, colliders.as_fitted(carriers))
    fitted = colliders.fitted[~colliders.is_plane].any(1)
    reach = np.where(fitted, np.minimum(margins, room), margins)
    at_pin, _ = clearance(rest.T, ends[[0, 0]], capsules)
    reach = np.where(weight[ends[0], None] == 0, np.minimum(reach, at_pin), reach)
    axes = unit(rotations.inverse(carriers[~colliders.is_plane, :3, :3]))
    sides = np.einsum("cij,scj->isc", axes, unit(np.moveaxis(gap, 0, -1)))
    return reach, sides
