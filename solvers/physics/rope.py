"""A rope: a chain of thin links, and the tube that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Ints, Y, Z, across, any_across, cross, length, transformed, unit
from .model import Anchor, Assembly, Joint, RigidBody, SurfaceMaterial, Tether

SIDES, RINGS = 8, 2
"""Of the tube, and of it on each link."""
DENSITY = 800
LIGHTEST, HEAVIEST = 0.01, 0.03
"""A rope's mass, as a part of what hangs on it. Far less would flutter, and more drag it about."""


@dataclass(frozen=True)
class RopeSettings:
    length: float
    radius: float
    links: int
    stiffness: float
    material: SurfaceMaterial


def chain(ends: Sequence[Anchor], cord: RopeSettings, planes: Floats, frames: int) -> Assembly:
    """It starts as an arc that sags, or that lies over to stay in front of the planes.

    With only one end, it dangles.
    """
    start, *end = (transformed(spot.part.path[0], spot.point) for spot in ends)
    knots = arc(start, end[0] if end else _dangling(start, cord, planes), cord, planes)
    size, figure = cord.length / cord.links, object()
    mass = DENSITY * np.pi * cord.radius**2 * cord.length
    if loads := [spot.part.mass for spot in ends if spot.part.radius]:
        mass = np.clip(mass, LIGHTEST * min(loads), HEAVIEST * min(loads))
    mass /= cord.links
    half = Y * size / 2
    capsule = np.array([[(*-half, cord.radius), (*half, cord.radius)]])
    links, material = [], cord.material._replace(rolling=0.3)
    for number, (first, second) in enumerate(pairwise(knots)):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotations.between(Y, second - first), (first + second) / 2
        path, spread = np.broadcast_to(pose, (frames, 4, 4)), np.full(3, size / 4)
        # The end links touch what they are tied to, and so collide with nothing.
        shape = capsule[: int(0 < number <= cord.links - len(ends))]
        links.append(
            RigidBody(path, -1, mass, spread, material, shape, figure=figure, is_core=True)
        )
    viscosity = mass * size**2 * (2 + 2000 * cord.stiffness**2)
    joints = [
        Joint(
            (Anchor(one, half), Anchor(other, -half)),
            (one.start[:3, :3].T, other.start[:3, :3].T),
            viscosity=viscosity,
        )
        for one, other in pairwise(links)
    ]
    joints += map(Joint, zip((Anchor(links[0], -half), tip(links, cord)), ends, strict=False))
    # The tether takes a jerk at once, before the links have had to straighten.
    tethers = [Tether((ends[0], ends[1]), cord.length)] if loads and end else []
    return Assembly(links, joints, tethers)


def tip(links: Sequence[RigidBody], cord: RopeSettings) -> Anchor:
    return Anchor(links[-1], Y * cord.length / cord.links / 2)


def _dangling(start: Floats, cord: RopeSettings, planes: Floats) -> Floats:
    """Where a loose end begins: straight down, or aslant if there is no room."""
    angles = np.linspace(0, np.pi / 2, 33)[:, None]
    ends = start + cord.length * (Y * np.sin(angles) - Z * np.cos(angles))
    facing = planes[planes[:, :3] @ start > planes[:, 3]]
    sunk = np.maximum(facing[:, 3] + cord.radius - ends @ facing[:, :3].T, 0)
    return ends[sunk.sum(1).argmin()]


def arc(start: Floats, end: Floats, cord: RopeSettings, planes: Floats) -> Floats:
    """(links + 1, 3), on a circle, each a link's length from the next."""
    count, span = cord.links, float(length(end - start))
    if span >= cord.length * (1 - 1e-6):
        return np.linspace(start, end, count + 1)
    bends = np.linspace(2 * np.pi / count, 1e-6, 2000)
    spans = np.sin(count * bends / 2) / np.sin(bends / 2) / count
    headings = (np.arange(count) - (count - 1) / 2) * np.interp(span / cord.length, spans, bends)
    steps = np.column_stack([np.cos(headings), -np.sin(headings)]) * cord.length / count
    flat = np.vstack([(0, 0), steps.cumsum(0)])
    along = unit(end - start) if span else np.array([1.0, 0, 0])
    down = unit(across(-Z, along)) if abs(along[2]) < 0.999 else any_across(along)
    sags = rotations.about(along, np.linspace(0, np.pi, 33)) @ down
    arcs = start + flat[:, :1] * along + flat[:, 1:] * sags[:, None]
    heights = arcs @ planes[:, :3].T - planes[:, 3]
    sunk = (heights[:, [0, -1]].min(1, initial=cord.radius) - heights.min(1)) * (
        heights[0, 0] > -cord.radius
    )
    return arcs[np.maximum(sunk, 1e-9).sum(1).argmin()]


def knots(ends: Floats, links: Floats, cord: RopeSettings) -> Floats:
    """(frames, links + 1, 3), from the ends (frames, 2, 3) and the links' poses."""
    centres, halves = links[..., :3, 3], links[..., :3, 1] * (cord.length / cord.links / 2)
    between = ((centres + halves)[:, :-1] + (centres - halves)[:, 1:]) / 2
    return np.concatenate([ends[:, :1], between, ends[:, 1:]], 1)


def vertex_count(links: int) -> int:
    """How many vertices the tube of a rope has."""
    return (links * RINGS + 1) * SIDES


def tube(knots: Floats, radius: float) -> Floats:
    """(frames, vertices, 3): rings round a smooth line through the knots."""
    padded = np.concatenate(
        [2 * knots[:, :1] - knots[:, 1:2], knots, 2 * knots[:, -1:] - knots[:, -2:-1]], 1
    )
    line = knots.repeat(RINGS, 1)[:, :-1]
    line[:, 1::2] = (9 * (knots[:, :-1] + knots[:, 1:]) - padded[:, :-3] - padded[:, 3:]) / 16
    tangents = unit(np.gradient(line, axis=1))
    # Carried through time at the first ring, and from there along the rope, so nothing twists.
    sides, side = np.empty_like(line), any_across(tangents[0, 0])
    for frame, tangent in enumerate(tangents[:, 0]):
        sides[frame, 0] = side = unit(across(side, tangent))
    for ring in range(1, line.shape[1]):
        sides[:, ring] = unit(across(sides[:, ring - 1], tangents[:, ring]))
    angles = np.arange(SIDES) * 2 * np.pi / SIDES
    circle = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    rings = line[:, :, None] + circle @ np.stack([sides, cross(tangents, sides)], 2)
    return rings.reshape(len(knots), -1, 3)


def faces(vertices: int) -> list[Ints]:
    """The tube's sides, and its two caps."""
    rings = np.arange(vertices).reshape(-1, SIDES)
    onward = np.roll(rings, -1, 1)
    sides = np.stack([rings[:-1], onward[:-1], onward[1:], rings[1:]], -1).reshape(-1, 4)
    return [sides, np.array([rings[0, ::-1], rings[-1]])]
