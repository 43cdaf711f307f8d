"""Finds the edges of each line type: silhouette, boundary, crease, material border and so on.

No type depends on stored normals or on consistent winding, which imported meshes often get wrong.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import dot, gather
from . import triangle_intersections
from .line_mesh import MeshBatch, on_frames
from .line_style import LineStyle
from .segments import WEIGHT, Segments

EDGE_ON = 1e-5
"""A face is edge-on if the cosine between its normal and the view ray is below this.

Its neighbour then decides whether the edge between them is a silhouette.
"""
CREASE_MARGIN = 1e-3
"""Radians added to the crease angle, so that an edge at exactly that angle does not flicker."""


class LineEdges(NamedTuple):
    """The edges found for one line type, before they are projected."""

    ends: Floats
    """(n, 2, 4): each end's camera-space position and width factor."""
    triangles: Ints
    """(2, n): the two triangles that meet at each edge. A boundary edge has its one twice."""
    keys: Ints
    """(n,): an identifier of the edge, which is the same whichever line type finds it."""
    frames: Ints


def _along(subject: MeshBatch, frames: Ints, edges: Ints, triangles: Ints) -> LineEdges:
    keys = subject.line_mesh.edge_keys(edges)
    return LineEdges(subject.weighted_points(frames, edges), triangles, keys, frames)


def _hinges(subject: MeshBatch, frames: Ints, chosen: Ints) -> LineEdges:
    surface = subject.line_mesh.surface
    edges = surface.hinges.take(chosen, 0)[:, :2]
    return _along(subject, frames, edges, gather(surface.hinge_triangles, chosen))


def _boundary(subject: MeshBatch, frames: Ints, chosen: Ints) -> LineEdges:
    surface = subject.line_mesh.surface
    triangles = np.tile(surface.boundary_triangles[chosen], (2, 1))
    return _along(subject, frames, surface.boundary.take(chosen, 0), triangles)


def _always(subject: MeshBatch, chosen: Ints) -> tuple[Ints, Ints]:
    """The frames and edges that choose the same edges on every frame."""
    return np.arange(len(subject)).repeat(len(chosen)), np.tile(chosen, len(subject))


def _with_area(subject: MeshBatch, is_chosen: Bools, triangles: Ints) -> tuple[Ints, Ints]:
    """The frames and hinges of a choice (frames, hinges), where both `triangles` have an area."""
    frames, chosen = np.divmod(np.flatnonzero(is_chosen), is_chosen.shape[1])
    has_area = on_frames(subject.normals, frames, gather(triangles, chosen)).any(0).all(0)
    return frames[has_area], chosen[has_area]


def silhouettes(subject: MeshBatch, _: LineStyle) -> list[LineEdges]:
    """Edges whose two triangles project to the same side, directed to have them on the right."""
    surface, normals = subject.line_mesh.surface, subject.normals
    if subject.view.is_perspective:
        rays = subject.corners[:, :, 0]
        facing, margin = dot(normals, rays), EDGE_ON * np.abs(rays[2])
    else:
        facing, margin = -normals[2], EDGE_ON
    sign = (facing > margin).astype(np.int8) - (facing < -margin)
    first, second = (gather(sign, each) for each in surface.hinge_triangles)
    side = first - second * surface.hinge_windings
    frames, chosen = _with_area(subject, side != 0, surface.hinge_triangles)
    found = _hinges(subject, frames, chosen)
    backward = side[frames, chosen] < 0
    found.ends[backward] = found.ends[backward, ::-1]
    return [found]


def boundaries(subject: MeshBatch, _: LineStyle) -> list[LineEdges]:
    return [_boundary(subject, *_always(subject, subject.line_mesh.inked_boundary))]


def creases(subject: MeshBatch, line_style: LineStyle) -> list[LineEdges]:
    """Edges between polygons whose normals differ by more than the crease angle."""
    hinges, triangles, windings = subject.line_mesh.between_polygons
    cosines = dot(*(gather(subject.normals, each) for each in triangles)) * windings
    least = np.cos(min(line_style.crease_angle + CREASE_MARGIN, np.pi))
    frames, chosen = _with_area(subject, cosines < least, triangles)
    return [_hinges(subject, frames, hinges[chosen])]


def material_borders(subject: MeshBatch, _: LineStyle) -> list[LineEdges]:
    return [_hinges(subject, *_always(subject, subject.line_mesh.material_borders))]


def marks(subject: MeshBatch, _: LineStyle) -> list[LineEdges]:
    hinges, boundary = (_always(subject, each) for each in subject.line_mesh.marked)
    return [_hinges(subject, *hinges), _boundary(subject, *boundary)]


def intersections(subject: MeshBatch, line_style: LineStyle) -> list[LineEdges]:
    ends, triangles, frames = triangle_intersections.find(subject, line_style.crease_angle)
    drawn = (subject.line_mesh.materials[triangles] >= 0).all(0)
    return [LineEdges(ends[drawn], triangles[:, drawn], -1 - np.flatnonzero(drawn), frames[drawn])]


class LineType(NamedTuple):
    """A type of line: its label and tooltip in the interface, and how its edges are found."""

    label: str
    description: str
    find: Callable[[MeshBatch, LineStyle], list[LineEdges]]
    outside: bool = False
    """Whether the line is drawn wholly to the left of the edge, instead of centred on it."""


# An edge of two types is drawn as the first.
LINE_TYPES = {
    "SILHOUETTE": LineType("Silhouette", "Where the surface turns away", silhouettes, outside=True),
    "BOUNDARY": LineType("Boundary", "Open edges, such as a hem", boundaries),
    "CREASE": LineType("Crease", "Edges sharper than the crease angle", creases),
    "MATERIAL": LineType("Material", "Where two materials meet", material_borders),
    "MARKED": LineType("Marked", "Edges with a Freestyle mark", marks),
    "INTERSECTION": LineType(
        "Intersection", "Where surfaces pass through each other. Not in live lines", intersections
    ),
}


def find(subject: MeshBatch, line_style: LineStyle, margin: float) -> Segments:
    """Find the edges of the style's line types, each once, and project them into the picture.

    They are clipped `margin` pixels outside the picture.
    """
    chosen = [each for key, each in LINE_TYPES.items() if key in line_style.types]
    blocks = [(found, each.outside) for each in chosen for found in each.find(subject, line_style)]
    ends = np.concatenate([found.ends for found, _ in blocks])
    triangles = np.concatenate([found.triangles for found, _ in blocks], 1)
    outside = np.concatenate([np.full(len(found.keys), each) for found, each in blocks])
    frames = np.concatenate([found.frames for found, _ in blocks])
    keys = np.concatenate([found.keys for found, _ in blocks])
    _, firsts = np.unique(keys + frames * (2 * np.abs(keys).max(initial=0) + 1), return_index=True)

    line_mesh = subject.line_mesh
    inks = np.where(line_mesh.materials[triangles] < 0, -1, line_mesh.inks[triangles]).max(0)
    drawn = firsts[(inks[firsts] >= 0) & np.logical_or(*ends[..., WEIGHT].T)[firsts]]
    is_vital = np.zeros(len(drawn), bool)
    if line_mesh.vital is not None:
        is_vital = line_mesh.vital[gather(line_mesh.corners, triangles[0, drawn])].sum(0) > 1
    return Segments.seen(
        ends.take(drawn, 0),
        outside[drawn],
        inks[drawn],
        is_vital,
        frames[drawn],
        subject.view,
        margin,
    )
