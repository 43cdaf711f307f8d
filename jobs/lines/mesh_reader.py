"""Reads evaluated meshes for the line solver, frame after frame.

Only the positions are read each time. Triangles and welds are reused until the topology changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...bridge.data import buffers, freestyle_marks, meshes
from ...bridge.shading import outline_widths
from ...bridge.shading.outline_widths import Width
from ...errors import check_size
from ...messages import quoted
from ...solvers.cel.doubled_faces import fronts_of_kept
from ...solvers.lines.line_mesh import CameraMesh, LineMesh
from ...solvers.lines.view import View
from ...solvers.lines.visibility import Occluders
from ...solvers.math.arrays import Floats, Ints, sum_by
from ...solvers.math.topology import WELD_DISTANCE, Surface

MAX_TRIANGLES = 3_000_000


class SlotStyle(NamedTuple):
    """What a material slot means for lines."""

    material: int
    """The same for the same material, and -1 for one that is left out."""
    ink: int
    sides: int
    """Which sides hide the lines behind them: 0 for none, 1 for the front, 2 for both."""


@dataclass(frozen=True, eq=False)
class _Faces:
    key: tuple[Any, ...]
    triangles: meshes.Triangles
    slot_styles: Ints
    """(triangles, 3), each a `SlotStyle`."""


class MeshReader:
    """Reads one mesh. Its methods take the evaluated temporary copy."""

    def __init__(
        self, obj: Object, slot_styles: Sequence[SlotStyle], widths: Sequence[Width] = ()
    ) -> None:
        self.obj, self.slot_styles = obj, slot_styles
        self.widths = widths if any(each != Width() for each in widths) else ()
        """The author's, for each slot. None, if they would change nothing."""
        self._faces: _Faces | None = None

    def width_shares(self, evaluated: Any) -> Floats:
        """(vertices, 2): each vertex's summed width at inked corners, and their count.

        Both are divided by its number of corners, so that they can be pooled over welded vertices.
        """
        mesh = evaluated.data
        slots, vertices = outline_widths.corner_slots(mesh), meshes.corner_vertices(mesh)
        is_inked = np.take(
            [slot_style.material >= 0 for slot_style in self.slot_styles], slots, mode="clip"
        )
        factors = outline_widths.at_corners(evaluated, mesh, self.widths)
        shares = np.column_stack([factors * is_inked, is_inked])
        counts = np.bincount(vertices, minlength=len(mesh.vertices)).clip(1)
        return sum_by(vertices, shares, len(mesh.vertices)) / counts[:, None]

    @cached_property
    def rest_width_shares(self) -> Floats:
        """The `width_shares` of the mesh itself, without its modifiers."""
        return self.width_shares(self.obj)

    def points(self, evaluated: Any, view: View) -> Floats:
        """(3, vertices) in camera space."""
        matrix = view.to_camera @ buffers.matrix(evaluated.matrix_world)
        matrix = matrix[:3].astype(np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            points = matrix[:, :3] @ meshes.points(evaluated.data).T + matrix[:, 3:]
        buffers.check_usable(self.obj.name, "vertex or transform", points)
        return points

    def faces(self, evaluated: Any) -> _Faces:
        """The triangles and their styles. The same object is returned until they change."""
        mesh = evaluated.data
        size = len(mesh.loops) - 2 * len(mesh.polygons)
        check_size(quoted(self.obj.name), size, MAX_TRIANGLES, "triangles", "lower its subdivision")
        slots = meshes.slots(mesh)
        key = (len(mesh.vertices), evaluated.hide_render, meshes.corner_vertices(mesh), slots)
        if self._faces is None or not all(map(np.array_equal, key, self._faces.key)):
            whole, shown = meshes.triangles(mesh), slice(0 if evaluated.hide_render else None)
            own = meshes.Triangles(whole.points, whole.corners[shown], whole.polygons[shown])
            self._faces = _Faces(
                key, own, np.take(self.slot_styles, slots[own.polygons], 0, mode="clip")
            )
        return self._faces

    def screen(self, evaluated: Any, view: View) -> Occluders:
        """The mesh as something that hides other lines."""
        faces = self.faces(evaluated)
        solid = faces.slot_styles[:, 2] > 0
        corners = faces.triangles.corners.compress(solid, 0).T
        return Occluders(
            self.points(evaluated, view), corners, _fronts(faces, evaluated, view)[solid]
        )


def pooled_widths(shares: Floats, place: Ints) -> Floats:
    """The width of each welded vertex. `place` has the welded index for each row of `shares`."""
    width, inked = sum_by(place, shares, 0).T
    return np.divide(width, inked, np.ones(len(width)), where=inked > 0)


def _fronts(faces: _Faces, evaluated: Any, view: View) -> Ints:
    mirrored = np.linalg.det(view.to_camera @ buffers.matrix(evaluated.matrix_world)) < 0
    return (faces.slot_styles[:, 2] == 1) * (-1 if mirrored else 1)


class WeldedMeshReader:
    """Reads several meshes as one, welded at their seams."""

    def __init__(self, parts: Sequence[MeshReader], vertex_group: str, with_marks: bool) -> None:
        self.parts, self._group, self._with_marks = parts, vertex_group, with_marks
        self._faces: list[_Faces] = []
        self._figure: LineMesh | None = None
        self._seams: Ints = np.zeros((2, 0), int)
        self._seam_width = 0.0

    def subject(self, evaluated: Sequence[Any], view: View) -> CameraMesh:
        pairs = list(zip(self.parts, evaluated, strict=True))
        faces = [part.faces(each) for part, each in pairs]
        points = np.hstack([part.points(each, view) for part, each in pairs])
        if self._figure is None or faces != self._faces or self._has_opened(points):
            self._faces = faces
            self._figure = self._welded(evaluated, points, view)
        return CameraMesh(self._figure, points.take(self._figure.surface.kept, 1), view)

    def _has_opened(self, points: Floats) -> bool:
        first, second = (points.take(each, 1) for each in self._seams)
        return bool(np.abs(first - second).max(initial=0) > self._seam_width)

    def _welded(self, evaluated: Sequence[Any], points: Floats, view: View) -> LineMesh:
        blocks, marked, weights, vertices, polygons = [], [], [], 0, 0
        for obj, faces in zip(evaluated, self._faces, strict=True):
            own, count = faces.triangles, len(obj.data.vertices)
            slot_styles = np.column_stack([faces.slot_styles, _fronts(faces, obj, view)])
            blocks.append((own.corners + vertices, own.polygons + polygons, slot_styles))
            marked.append(
                vertices
                + (freestyle_marks.edges(obj.data) if self._with_marks else own.corners[:0, :2])
            )
            painted = self._group in obj.vertex_groups
            weights.append(meshes.weights(obj, [self._group])[:, 0] if painted else np.ones(count))
            vertices, polygons = vertices + count, polygons + len(obj.data.polygons)
        corners, polygon, slot_styles = map(np.concatenate, zip(*blocks, strict=True))
        check_size("The line set", len(corners), MAX_TRIANGLES, "triangles", "split it")

        # Of doubled faces, welding keeps the first, which must not be a lining without lines.
        order = np.argsort(slot_styles[:, 0] < 0, kind="stable")
        corners, polygon, slot_styles = (
            each.take(order, 0) for each in (corners, polygon, slot_styles)
        )
        surface = Surface.welded(points.T, corners, polygon)
        twins = surface.kept[surface.place]
        doubles = np.flatnonzero(twins != np.arange(vertices))
        self._seams = np.stack([doubles, twins[doubles]])
        self._seam_width = (
            4 * WELD_DISTANCE * float(np.ptp(points, axis=1).max() if vertices else 0)
        )
        material, ink, sides, _ = slot_styles[surface.faces].T
        fronts = fronts_of_kept(
            surface.place[corners], slot_styles[:, 3], surface.faces, slot_styles[:, 2] > 0
        )
        places = surface.place[np.concatenate(marked)]
        widths = np.concatenate(weights)[surface.kept]
        if any(part.widths for part in self.parts):
            shares = list(map(MeshReader.width_shares, self.parts, evaluated))
            widths = widths * pooled_widths(np.concatenate(shares), surface.place)
        return LineMesh(surface, material, ink, sides > 0, fronts, places, widths)
