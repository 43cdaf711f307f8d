"""The segments and faces of bone chains that collide, and the distances that they keep."""

from typing import NamedTuple

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, dot, length, turned, unit
from ..particles.colliders import Capsules, CollisionSegments, clearance
from ..particles.face_collision import Faces, as_modelled
from ..particles.simulation import REAL
from ..particles.world import Colliders, World
from .bone_chains import BoneChains
from .fitted_skin import FittedSkin


class Shapes(NamedTuple):
    """The fields of `ParticleSystem` that describe collision."""

    segments: CollisionSegments
    faces: Faces | None
    plane_margin: Floats
    mesh_margin: Floats


def build(
    skin: FittedSkin, placed: Floats, world: World, carried_by: Ints, radius: Floats
) -> Shapes:
    """`radius` is (particles,) in metres, and the other arguments are those of `build.assemble`."""
    chains, colliders, count = skin.chains, world.colliders, len(skin.chains.bones)
    rest = chains.positions(placed @ chains.skeleton.rest)
    carriers = world.carried(0, carried_by, placed @ chains.skeleton.rest)
    fitted, is_free = colliders.as_fitted(carriers), np.arange(len(rest)) < count
    can_collide = _collision_mask(chains, colliders, carried_by)

    ends = _segment_ends(chains, rest).T
    _, gap = clearance(rest.T, ends[:, :count], fitted)
    toward = -unit(turned(np.linalg.inv(placed), np.moveaxis(gap, 0, -1)))
    margins = _margins(chains, colliders, carried_by, skin, ends, radius, skin.thickness(toward))
    margins[~can_collide[ends[1]][:, ~colliders.is_plane]] = -np.inf
    reach, sides = _clearances(rest, ends, margins, is_free, colliders, carriers)
    reach, friction = reach.astype(REAL), chains.setting("friction").astype(REAL)[ends[1]]

    # On the ground, a lock may lie on any side. A sheet lies flat.
    lying = np.where(is_free, radius, -np.inf).astype(REAL)
    for bone in np.unique(skin.owners[~chains.is_garment[skin.owners]]).tolist():
        lying[bone] = max(radius[bone], np.median(length(skin.offsets(bone))))
    return Shapes(
        CollisionSegments(ends, reach, friction, sides, _sheet_tangents(chains, rest)[:, ends[1]]),
        _faces(chains, rest, reach[:count], fitted.packed()) if len(chains.links) else None,
        np.where(can_collide[:, colliders.is_plane].T, lying, REAL(-np.inf)),
        np.where(chains.setting("collides") != "NONE", lying, REAL(-np.inf)),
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


def _segment_ends(chains: BoneChains, rest: Floats) -> Ints:
    """The particle pairs (segments, 2) that collide: bones, links, and diagonals of wide gaps."""
    count = len(chains.bones)
    bones = np.column_stack([chains.parents[:count], np.arange(count)])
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
    is_free: Bools,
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
    reach = np.where(is_free[ends[0], None], reach, np.minimum(reach, at_pin))
    axes = unit(rotations.inverse(carriers[~colliders.is_plane, :3, :3]))
    sides = np.einsum("cij,scj->isc", axes, unit(np.moveaxis(gap, 0, -1)))
    return reach, sides
