"""Assembles a proxy into a Verlet body: its weave, its springs and what of it collides."""

import numpy as np

from ..arrays import Floats, Ints, length
from ..verlet.colliders import Segments, clearance
from ..verlet.folds import SelfContacts
from ..verlet.forces import FaceDrag, Normals, Response
from ..verlet.simulation import REAL, Body
from ..verlet.world import HUMAN_HEIGHT, World
from .fabrics import Fabric
from .proxy import Proxy
from .weave import weave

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
) -> Body:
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
    ends = _colliding(rest, proxy.edges, weight)
    reach = _reach(rest, ends, thickness, world, carriers)
    colliders = world.colliders
    meets = {"ALL": True, "LOWER": colliders.lower, "NONE": ~colliders.fitted.any(1)}[fabric.body]
    reach[:, ~(meets & colliders.meet(np.zeros(1, int))[0])[~colliders.is_plane]] = -np.inf
    off = np.where(weight > 0, thickness, -np.inf).astype(REAL)
    shape = rest.T.astype(REAL)
    return Body(
        weight,
        anchors,
        response,
        constraints,
        Segments(ends, reach.astype(REAL), friction[ends[1]]),
        np.tile(off, (colliders.is_plane.sum(), 1)),
        friction,
        rate=24 * fabric.quality,
        gusts=world.gusts,
        face_drag=FaceDrag(Normals(proxy.surface.triangles, shape), weight, 2 * fabric.drag),
        obstacles=[(each, off) for each in world.obstacles],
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


def _reach(rest: Floats, ends: Ints, thickness: float, world: World, carriers: Floats) -> Floats:
    """(segments, capsules): no farther from a fitted capsule than the cloth is modelled."""
    room, _ = clearance(rest.T, ends, world.colliders.as_fitted(carriers))
    fitted = world.colliders.fitted[~world.colliders.is_plane].any(1)
    return np.where(fitted, np.minimum(thickness, room), thickness)
