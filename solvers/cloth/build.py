"""Assembles a proxy into a Verlet body: its weave, its springs and what of it collides."""

import numpy as np

from ..math.arrays import Bools, Floats, Ints, cross, dot, length
from ..particles.colliders import Capsules, CollisionSegments, clearance
from ..particles.face_collision import Faces
from ..particles.forces import FaceDrag, Normals, Response
from ..particles.self_collision import SelfContacts
from ..particles.simulation import REAL, ParticleSystem
from ..particles.world import HUMAN_HEIGHT, World
from .constraints import weave
from .fabrics import Fabric
from .proxy import Proxy

WIDE = 0.04
"""An edge longer than this could let a limb through, and so collides as a whole."""


def assemble(
    proxy: Proxy,
    rest: Floats,
    pins: Floats,
    leash: Floats,
    fabric: Fabric,
    world: World,
    carriers: Floats,
) -> ParticleSystem:
    """`rest` (nodes, 3) and the colliders' `carriers` are of the rest pose, in metres."""
    count, weight = len(rest), (pins < 1).astype(REAL)
    constraints, limit, anchors = weave(rest, proxy.surface, proxy.edges, weight, fabric)

    # A soft pin is a spring to the animated shape, as Hold Shape is.
    frequency = 60 * np.maximum(pins, fabric.hold_shape) ** 2
    top_speed = np.where(weight[anchors] == 0, 8, np.inf)
    values = frequency, 4 * fabric.damping + frequency, 0.2 * fabric.drag, 1, top_speed
    response = Response(*(np.broadcast_to(each, count).astype(REAL) for each in values))

    thickness = fabric.thickness * HUMAN_HEIGHT / 100 + proxy.bulk
    friction = np.full(count, fabric.friction, REAL)
    ends, colliders = _colliding(rest, proxy.edges, weight), world.colliders
    fitted, solid = colliders.as_fitted(carriers), ~colliders.is_plane
    worn = colliders.fitted.max(1) > 0
    meets = {"ALL": True, "LOWER": colliders.lower, "NONE": ~worn}[fabric.body]
    meets = (meets & colliders.meet(np.zeros(1, int))[0])[solid]

    def reach(ends: Ints) -> Floats:
        """(segments, capsules). A fitted capsule is only roughly the body, so it gets more room.

        But what is modelled inside one only lifts a little, and not at all beside a pin.
        """
        modelled = clearance(rest.T, ends, fitted)[0] + thickness * weight[ends].min(0)[:, None]
        kept = np.where(worn[solid], np.minimum(modelled, 2 * thickness), thickness)
        return np.where(meets, kept, -np.inf).astype(REAL)

    corners = _outward(rest, proxy.surface.triangles, weight, fitted, worn[solid] & meets)
    sides = [reach(corners[pair,]) for pair in ([0, 1], [1, 2], [2, 0])]
    off = np.where(weight > 0, thickness, -np.inf).astype(REAL)
    shape = rest.T.astype(REAL)
    return ParticleSystem(
        weight,
        anchors,
        response,
        constraints,
        CollisionSegments(ends, reach(ends), friction[ends[1]]),
        np.tile(off, (colliders.is_plane.sum(), 1)),
        friction,
        rate=24 * fabric.quality,
        gusts=world.gusts,
        faces=Faces(corners, np.tile(np.min(sides, 0), 2)) if corners.size else None,
        face_drag=FaceDrag(
            Normals(proxy.surface.triangles, shape), weight, 2 * fabric.drag, world.gusts
        ),
        obstacles=[(each, off) for each in world.obstacles],
        edges=proxy.edges[weight[proxy.edges].all(1)].T.copy(),
        rest=shape,
        limit=limit,
        leash=leash.astype(REAL) if np.isfinite(leash).any() else None,
        folds=SelfContacts(shape, proxy.edges, weight, thickness + proxy.bulk)
        if fabric.self_collision and len(proxy.edges)
        else None,
    )


def _colliding(rest: Floats, edges: Ints, weight: Floats) -> Ints:
    """(2, segments): the wide edges, with any pin first, and the points that are on none."""
    wide = edges[(length(rest[edges[:, 0]] - rest[edges[:, 1]]) > WIDE) & weight[edges].any(1)]
    wide = np.take_along_axis(wide, np.argsort(weight[wide], 1), 1)
    return np.hstack([wide.T, np.tile(np.setdiff1d(np.flatnonzero(weight), wide), (2, 1))])


def _outward(rest: Floats, triangles: Ints, weight: Floats, body: Capsules, parts: Bools) -> Ints:
    """(3, faces): the triangles that a toe could poke through, wound to face away from the body."""
    a, b, c = corners = rest[triangles.T]
    wide = length(corners - np.roll(corners, 1, 0)).min(0) > WIDE
    chosen = np.flatnonzero(wide & weight[triangles].any(1) & parts.any())
    if not len(chosen):
        return triangles[chosen].T
    room, gap = clearance(corners.mean(0).T, np.array([chosen, chosen]), body)
    away = gap[:, np.arange(len(chosen)), np.where(parts, room, np.inf).argmin(1)].T
    inward = dot(cross(b - a, c - a)[chosen], away) < 0
    return np.where(inward, triangles[chosen, ::-1].T, triangles[chosen].T)
