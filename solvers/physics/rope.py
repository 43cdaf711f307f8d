"""A rope as a chain of rigid links, and the tube mesh that displays it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Ints, Y, Z, across, any_across, cross, length, transformed, unit
from .model import Anchor, Assembly, Joint, RigidBody, SurfaceMaterial, Tether

SIDES, RINGS = 8, 2
"""The tube's vertices in each ring, and its rings on each link."""
DENSITY = 800
MIN_MASS_RATIO, MAX_MASS_RATIO = 0.01, 0.03
"""The limits of a rope's mass, as fractions of its load. Less would flutter, and more drag it."""


@dataclass(frozen=True)
class RopeSettings:
    """A rope's size in metres, its number of links, its stiffness from 0 to 1, and its material."""

    length: float
    radius: float
    links: int
    stiffness: float
    material: SurfaceMaterial


def chain(ends: Sequence[Anchor], settings: RopeSettings, planes: Floats, frames: int) -> Assembly:
    """The links and joints of a rope that is tied to one or two `ends`.

    It starts as an arc that sags, or that leans over to stay in front of the `planes` (planes, 4).
    With only one end, it hangs down.
    """
    start, *end = (transformed(anchor.part.path[0], anchor.point) for anchor in ends)
    knots = arc(start, end[0] if end else _free_end(start, settings, planes), settings, planes)
    size, group = settings.length / settings.links, object()
    mass = DENSITY * np.pi * settings.radius**2 * settings.length
    if loads := [anchor.part.mass for anchor in ends if anchor.part.radius]:
        mass = np.clip(mass, MIN_MASS_RATIO * min(loads), MAX_MASS_RATIO * min(loads))
    mass /= settings.links
    half = Y * size / 2
    capsule = np.array([[(*-half, settings.radius), (*half, settings.radius)]])
    links, material = [], settings.material._replace(rolling=0.3)
    for number, (first, second) in enumerate(pairwise(knots)):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotations.between(Y, second - first), (first + second) / 2
        path, spread = np.broadcast_to(pose, (frames, 4, 4)), np.full(3, size / 4)
        # The end links touch what they are tied to, and so collide with nothing.
        shape = capsule[: int(0 < number <= settings.links - len(ends))]
        links.append(RigidBody(path, -1, mass, spread, material, shape, group=group, is_core=True))
    viscosity = mass * size**2 * (2 + 2000 * settings.stiffness**2)
    joints = [
        Joint(
            (Anchor(one, half), Anchor(other, -half)),
            (one.start[:3, :3].T, other.start[:3, :3].T),
            viscosity=viscosity,
        )
        for one, other in pairwise(links)
    ]
    joints += map(Joint, zip((Anchor(links[0], -half), tip(links, settings)), ends, strict=False))
    # The tether stops a sudden pull at once, before the links have straightened.
    tethers = [Tether((ends[0], ends[1]), settings.length)] if loads and end else []
    return Assembly(links, joints, tethers)


def tip(links: Sequence[RigidBody], settings: RopeSettings) -> Anchor:
    """The far end of the last link."""
    return Anchor(links[-1], Y * settings.length / settings.links / 2)


def _free_end(start: Floats, settings: RopeSettings, planes: Floats) -> Floats:
    """The start position of an untied end: straight down, or aslant if a plane is in the way."""
    angles = np.linspace(0, np.pi / 2, 33)[:, None]
    ends = start + settings.length * (Y * np.sin(angles) - Z * np.cos(angles))
    facing = planes[planes[:, :3] @ start > planes[:, 3]]
    depths = np.maximum(facing[:, 3] + settings.radius - ends @ facing[:, :3].T, 0)
    return ends[depths.sum(1).argmin()]


def arc(start: Floats, end: Floats, settings: RopeSettings, planes: Floats) -> Floats:
    """(links + 1, 3): points on a circular arc from `start` to `end`, one link's length apart.

    The arc sags as nearly downward as the `planes` allow. A taut rope gives a straight line.
    """
    count, span = settings.links, float(length(end - start))
    if span >= settings.length * (1 - 1e-6):
        return np.linspace(start, end, count + 1)
    bends = np.linspace(2 * np.pi / count, 1e-6, 2000)
    spans = np.sin(count * bends / 2) / np.sin(bends / 2) / count
    headings = (np.arange(count) - (count - 1) / 2) * np.interp(
        span / settings.length, spans, bends
    )
    steps = np.column_stack([np.cos(headings), -np.sin(headings)]) * settings.length / count
    flat = np.vstack([(0, 0), steps.cumsum(0)])
    along = unit(end - start) if span else np.array([1.0, 0, 0])
    down = unit(across(-Z, along)) if abs(along[2]) < 0.999 else any_across(along)
    sags = rotations.about(along, np.linspace(0, np.pi, 33)) @ down
    arcs = start + flat[:, :1] * along + flat[:, 1:] * sags[:, None]
    heights = arcs @ planes[:, :3].T - planes[:, 3]
    depths = (heights[:, [0, -1]].min(1, initial=settings.radius) - heights.min(1)) * (
        heights[0, 0] > -settings.radius
    )
    return arcs[np.maximum(depths, 1e-9).sum(1).argmin()]


def knots(ends: Floats, links: Floats, settings: RopeSettings) -> Floats:
    """(frames, links + 1, 3): the rope's two `ends` (frames, 2, 3), and the joints between them.

    `links` (frames, links, 4, 4) are the links' poses.
    """
    centres, halves = links[..., :3, 3], links[..., :3, 1] * (settings.length / settings.links / 2)
    between = ((centres + halves)[:, :-1] + (centres - halves)[:, 1:]) / 2
    return np.concatenate([ends[:, :1], between, ends[:, 1:]], 1)


def vertex_count(links: int) -> int:
    """How many vertices the tube of a rope has."""
    return (links * RINGS + 1) * SIDES


def tube(knots: Floats, radius: float) -> Floats:
    """The tube's vertices (frames, vertices, 3): rings round a smooth curve through `knots`."""
    padded = np.concatenate(
        [2 * knots[:, :1] - knots[:, 1:2], knots, 2 * knots[:, -1:] - knots[:, -2:-1]], 1
    )
    line = knots.repeat(RINGS, 1)[:, :-1]
    line[:, 1::2] = (9 * (knots[:, :-1] + knots[:, 1:]) - padded[:, :-3] - padded[:, 3:]) / 16
    tangents = unit(np.gradient(line, axis=1))
    # Parallel transport, over time at the first ring and then along the rope, avoids twisting.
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
    """The vertex indices of the tube's quads, and of its two caps."""
    rings = np.arange(vertices).reshape(-1, SIDES)
    onward = np.roll(rings, -1, 1)
    sides = np.stack([rings[:-1], onward[:-1], onward[1:], rings[1:]], -1).reshape(-1, 4)
    return [sides, np.array([rings[0, ::-1], rings[-1]])]
