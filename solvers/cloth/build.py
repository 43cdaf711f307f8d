"""Builds the particle system of a cloth proxy: its constraints, forces and collision shapes."""

import numpy as np

from ..math.arrays import Bools, Floats, Ints, cross, dot, length
from ..particles.colliders import Capsules, CollisionSegments, clearance
from ..particles.face_collision import Faces
from ..particles.face_drag import FaceDrag
from ..particles.forces import Response
from ..particles.normals import Normals
from ..particles.self_collision import SelfContacts
from ..particles.simulation import REAL, ParticleSystem
from ..particles.world import HUMAN_HEIGHT, World
from .constraints import build_constraints
from .fabrics import Fabric
from .proxy import Proxy

LONG_EDGE = 0.04
"""An edge longer than this, in metres, could let a limb through, so it collides as a segment."""


def assemble(
    proxy: Proxy,
    rest: Floats,
    pins: Floats,
    max_distance: Floats,
    fabric: Fabric,
    world: World,
    carriers: Floats,
) -> ParticleSystem:
    """The particle system that has one particle for each node of the proxy.

    `rest` (nodes, 3) and the colliders' `carriers` (colliders, 4, 4) are in the rest pose, in
    solver space. `pins` and `max_distance` are (nodes,), with the meanings that `Garment` gives.
    """
    count, inverse_mass = len(rest), (pins < 1).astype(REAL)
    constraints, strain_limit, anchors = build_constraints(
        rest, proxy.surface, proxy.edges, inverse_mass, fabric
    )

    # A soft pin is a spring to the animated shape, as Hold Shape is.
    frequency = 60 * np.maximum(pins, fabric.hold_shape) ** 2
    top_speed = np.where(inverse_mass[anchors] == 0, 8, np.inf)
    values = frequency, 4 * fabric.damping + frequency, 0.2 * fabric.drag, 1, top_speed
    response = Response(*(np.broadcast_to(each, count).astype(REAL) for each in values))

    thickness = fabric.thickness * HUMAN_HEIGHT / 100 + proxy.margin
    friction = np.full(count, fabric.friction, REAL)
    ends, colliders = _collision_segments(rest, proxy.edges, inverse_mass), world.colliders
    fitted, is_capsule = colliders.as_fitted(carriers), ~colliders.is_plane
    is_fitted = colliders.fitted.max(1) > 0
    collides = {"ALL": True, "LOWER": colliders.lower, "NONE": ~is_fitted}[fabric.body]
    collides = (collides & colliders.meet(np.zeros(1, int))[0])[is_capsule]

    def margins(ends: Ints) -> Floats:
        """The collision margins (segments, capsules) of the segments `ends` (2, segments).

        A fitted capsule only approximates the body, so its margin is doubled. But cloth that is
        modelled closer than that is lifted by only one thickness, and not at all beside a pin.
        """
        rest_gap = (
            clearance(rest.T, ends, fitted)[0] + thickness * inverse_mass[ends].min(0)[:, None]
        )
        kept = np.where(is_fitted[is_capsule], np.minimum(rest_gap, 2 * thickness), thickness)
        return np.where(collides, kept, -np.inf).astype(REAL)

    corners = _collision_faces(
        rest, proxy.surface.triangles, inverse_mass, fitted, is_fitted[is_capsule] & collides
    )
    sides = [margins(corners[pair,]) for pair in ([0, 1], [1, 2], [2, 0])]
    margin = np.where(inverse_mass > 0, thickness, -np.inf).astype(REAL)
    shape = rest.T.astype(REAL)
    return ParticleSystem(
        inverse_mass,
        anchors,
        response,
        constraints,
        CollisionSegments(ends, margins(ends), friction[ends[1]]),
        np.tile(margin, (colliders.is_plane.sum(), 1)),
        friction,
        rate=24 * fabric.quality,
        gusts=world.gusts,
        faces=Faces(corners, np.tile(np.min(sides, 0), 2)) if corners.size else None,
        face_drag=FaceDrag(
            Normals(proxy.surface.triangles, shape), inverse_mass, 2 * fabric.drag, world.gusts
        ),
        obstacles=[(each, margin) for each in world.obstacles],
        edges=proxy.edges[inverse_mass[proxy.edges].all(1)].T.copy(),
        rest=shape,
        strain_limit=strain_limit,
        max_distance=max_distance.astype(REAL) if np.isfinite(max_distance).any() else None,
        self_contacts=SelfContacts(shape, proxy.edges, inverse_mass, thickness + proxy.margin)
        if fabric.self_collision and len(proxy.edges)
        else None,
    )


def _collision_segments(rest: Floats, edges: Ints, inverse_mass: Floats) -> Ints:
    """(2, segments): the long edges, any pinned end first, then the other free particles."""
    is_long = length(rest[edges[:, 0]] - rest[edges[:, 1]]) > LONG_EDGE
    long_edges = edges[is_long & inverse_mass[edges].any(1)]
    long_edges = np.take_along_axis(long_edges, np.argsort(inverse_mass[long_edges], 1), 1)
    others = np.setdiff1d(np.flatnonzero(inverse_mass), long_edges)
    return np.hstack([long_edges.T, np.tile(others, (2, 1))])


def _collision_faces(
    rest: Floats, triangles: Ints, inverse_mass: Floats, capsules: Capsules, is_body: Bools
) -> Ints:
    """(3, faces): the triangles that a toe could poke through, wound to face away from the body.

    `is_body` says which of the `capsules` are the character's.
    """
    a, b, c = corners = rest[triangles.T]
    is_long = length(corners - np.roll(corners, 1, 0)).min(0) > LONG_EDGE
    chosen = np.flatnonzero(is_long & inverse_mass[triangles].any(1) & is_body.any())
    if not len(chosen):
        return triangles[chosen].T
    distances, gap = clearance(corners.mean(0).T, np.array([chosen, chosen]), capsules)
    away = gap[:, np.arange(len(chosen)), np.where(is_body, distances, np.inf).argmin(1)].T
    inward = dot(cross(b - a, c - a)[chosen], away) < 0
    return np.where(inward, triangles[chosen, ::-1].T, triangles[chosen].T)
