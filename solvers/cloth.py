"""A mesh as a body of points on the Verlet core."""

import heapq
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints, length
from .progress import Task
from .topology import Surface
from .verlet import playback
from .verlet.colliders import Segments, clearance
from .verlet.constraints import Links, Shaped, Tethers
from .verlet.core import GRAVITY
from .verlet.forces import FaceDrag, Response
from .verlet.playback import Timing
from .verlet.simulation import REAL, Body
from .verlet.world import World

LEAD_IN = 4
"""Frames in which cloth that starts inside a collider is eased out."""


@dataclass(frozen=True)
class Fabric:
    bending: float = 0.15
    hold_shape: float = 0.0
    damping: float = 0.3
    drag: float = 1.0
    gravity: float = 1.0
    thickness: float = 0.5
    """In percent of the character's height."""
    friction: float = 0.3
    quality: int = 20
    """Substeps in a 24th of a second."""


def drape(
    surface: Surface, goal: Floats, pins: Floats, fabric: Fabric, world: World, timing: Timing
) -> Task[Floats]:
    """Positions (frames, places, 3), given the animated ones and a pin weight for each place."""
    gravity = np.broadcast_to([[0], [0], [-GRAVITY * fabric.gravity]], (len(goal), 3, 1))
    track = world.track(goal.swapaxes(1, 2), 0 * gravity, gravity)
    body = _body(surface, goal[0], pins, fabric, world)
    positions = yield from playback.play(body, track, track.at(np.zeros(LEAD_IN, int)), timing)
    return positions.swapaxes(1, 2)


def _body(surface: Surface, rest: Floats, pins: Floats, fabric: Fabric, world: World) -> Body:
    count = len(rest)
    loose = np.bincount(surface.triangles.ravel(), minlength=count) == 0
    pinned = (pins > 0) & (pins >= 0.99 * pins.max())
    weight = (~pinned & ~loose).astype(REAL)

    def moving(pairs: Ints) -> Ints:
        return pairs[weight[pairs].any(1) & (pairs[:, 0] != pairs[:, 1])]

    edges, bends = moving(surface.edges), moving(surface.hinges[:, 2:])
    anchors, ropes = _nearest_pins(rest, np.concatenate([edges, bends]), np.flatnonzero(pinned))
    constraints: list[Shaped] = [
        Links(bends, weight, frequency=0.01 + 500 * fabric.bending / (1.05 - fabric.bending)),
        Links(edges, weight),
        Tethers(anchors, ropes.astype(REAL)),
    ]

    # A soft pin is a spring to the animated shape, as Hold Shape is.
    frequency = 60 * np.maximum(pins / (pins.max() or 1), fabric.hold_shape) ** 2
    attached = np.isfinite(ropes)
    values = (
        frequency,
        4 * fabric.damping + frequency,
        0.2 * fabric.drag,
        1,
        np.where(attached, 8, np.inf),
    )
    response = Response(*(np.broadcast_to(each, count).astype(REAL) for each in values))

    thickness, colliders = fabric.thickness * 0.016, world.colliders
    ends = np.tile(np.flatnonzero(weight), (2, 1))
    room, _ = clearance(rest.T, ends, colliders.as_fitted(world.carriers[0]))
    fitted = colliders.fitted[~colliders.is_plane].any(1)
    reach = np.where(fitted, np.minimum(thickness, room), thickness).astype(REAL)
    reach[:, ~colliders.meet(np.zeros(1, int))[0, ~colliders.is_plane]] = -np.inf
    friction = np.full(count, fabric.friction, REAL)
    off_meshes = np.where(weight > 0, thickness, -np.inf).astype(REAL)
    off_planes = np.tile(off_meshes, (colliders.is_plane.sum(), 1))
    return Body(
        weight,
        anchors,
        response,
        constraints,
        Segments(ends, reach, friction[ends[0]]),
        off_planes.astype(REAL),
        friction,
        rate=24 * fabric.quality,
        gusts=world.gusts,
        face_drag=FaceDrag(surface.triangles, weight, 2 * fabric.drag),
        obstacles=[(each, off_meshes) for each in world.obstacles],
    )


def _nearest_pins(points: Floats, edges: Ints, pins: Ints) -> tuple[Ints, Floats]:
    """Each point's nearest pin along the edges and how far that is, or itself and infinity."""
    neighbours: list[list[tuple[float, int]]] = [[] for _ in points]
    spans = length(points[edges[:, 0]] - points[edges[:, 1]])
    for (first, second), span in zip(edges.tolist(), spans.tolist(), strict=True):
        neighbours[first].append((span, second))
        neighbours[second].append((span, first))
    nearest, distances = list(range(len(points))), [np.inf] * len(points)
    frontier = [(0.0, pin, pin) for pin in pins.tolist()]
    while frontier:
        distance, point, pin = heapq.heappop(frontier)
        if distances[point] == np.inf:
            nearest[point], distances[point] = pin, distance
            for span, other in neighbours[point]:
                if distances[other] == np.inf:
                    heapq.heappush(frontier, (distance + span, other, pin))
    return np.array(nearest), np.array(distances)


def hanging_edge(points: Floats) -> Floats:
    """Pin weights for a mesh that has none: its top, which is where most cloth hangs from."""
    heights = points[:, 2]
    return (heights >= heights.max() - 0.04 * np.ptp(heights)).astype(float)
