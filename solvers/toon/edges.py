"""The types of line. None depends on normals or winding, which imported meshes get wrong."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, length
from ..topology import Surface
from .view import View


@dataclass(frozen=True)
class Subject:
    """A surface as a camera sees it on one frame."""

    surface: Surface
    points: Floats
    """(places, 3), camera space."""
    view: View
    crease_angle: float

    @cached_property
    def wings(self) -> tuple[Floats, Floats]:
        """For each hinge, the edge crossed with the way to each far corner."""
        start, end, left, right = (self.points.take(each, 0) for each in self.surface.hinges.T)
        edge = end - start
        return np.cross(edge, left - start), np.cross(edge, right - start)

    @cached_property
    def wing_sizes(self) -> list[Floats]:
        return [length(wing) for wing in self.wings]


def silhouettes(subject: Subject) -> Ints:
    """Edges with both triangles on one side in the picture, directed to have them on the right."""
    hinges = subject.surface.hinges
    rays = subject.view.rays(subject.points.take(hinges[:, 0], 0))
    sizes, distance = subject.wing_sizes, length(rays)
    # A face seen exactly edge-on takes its neighbour's side.
    left, right = (
        np.sign(facing := dot(wing, rays)) * (np.abs(facing) > 1e-5 * size * distance)
        for wing, size in zip(subject.wings, sizes, strict=True)
    )
    has_area = sizes[0] * sizes[1] > 0
    side = (left + right) * has_area
    return np.concatenate([hinges[side > 0, :2], hinges[side < 0, 1::-1]])


def boundaries(subject: Subject) -> Ints:
    return subject.surface.boundary


def creases(subject: Subject) -> Ints:
    (left, right), sizes = subject.wings, subject.wing_sizes
    # The margin keeps an angle that equals the threshold from flickering.
    sharp = -dot(left, right) < np.cos(subject.crease_angle + 1e-4) * sizes[0] * sizes[1]
    polygons = subject.surface.hinge_polygons
    return subject.surface.hinges[sharp & (polygons[:, 0] != polygons[:, 1]), :2]


class LineType(NamedTuple):
    label: str
    description: str
    find: Callable[[Subject], Ints]
    outside: bool = False
    """Whether the ink lies wholly to the left of the edge, and not astride it."""


# An edge of two types is drawn as the first. Files store types by position: new ones go last.
LINE_TYPES = {
    "SILHOUETTE": LineType("Silhouette", "Where the surface turns away", silhouettes, outside=True),
    "BOUNDARY": LineType("Boundary", "Open edges, such as a hem", boundaries),
    "CREASE": LineType("Crease", "Edges sharper than the crease angle", creases),
}


def find(subject: Subject, types: Collection[str]) -> tuple[Ints, Bools]:
    """Edges (n, 2) of those types, each once; and whether each is inked outside."""
    chosen = [each for key, each in LINE_TYPES.items() if key in types]
    found = [each.find(subject) for each in chosen]
    edges = np.concatenate(found)
    outside = np.repeat([each.outside for each in chosen], [len(block) for block in found])
    keys = edges.min(1) * len(subject.points) + edges.max(1)
    _, firsts = np.unique(keys, return_index=True)
    return edges[firsts], outside[firsts]
