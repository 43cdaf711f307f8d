"""Reads evaluated meshes for the line solver, frame after frame.

Only the positions are read each time. Triangles and welds are reused until the topology changes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...bridge.data import buffers, freestyle_marks, head_attributes, meshes
from ...bridge.shading import opacity, outline_widths, shader_eval
from ...bridge.shading.outline_widths import Width
from ...bridge.shading.surface_maps import SlotSampler
from ...errors import check_size
from ...messages import quoted
from ...solvers.cel.doubled_faces import fronts_of_kept
from ...solvers.lines import cut_outs
from ...solvers.lines.cut_outs import CutMesh
from ...solvers.lines.line_mesh import CameraMesh, LineMesh
from ...solvers.lines.view import View
from ...solvers.lines.visibility import Occluders
from ...solvers.math import distance_field
from ...solvers.math.arrays import Floats, Ints, sum_by
from ...solvers.math.topology import WELD_DISTANCE, Surface
from .inks import SlotInks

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
    cut_outs: Ints
    """(triangles,): the slot of a cut-out's triangle, and otherwise -1."""
    places: Floats
    """(triangles, 3, 2): where the corners of a cut-out are on its map, in texels."""


class MeshReader:
    """Reads one mesh. Its methods take the evaluated temporary copy."""

    def __init__(
        self,
        obj: Object,
        slot_styles: Sequence[SlotStyle],
        widths: Sequence[Width] = (),
        textured: Mapping[int, SlotInks] = {},
        spares: bool = False,
    ) -> None:
        self.obj, self.slot_styles = obj, slot_styles
        self.textured = textured
        """The slots whose ink differs from one polygon to the next."""
        self.spares = spares
        """Whether eyes and mouths get no lines."""
        self.widths = widths if any(each != Width() for each in widths) else ()
        """The author's, for each slot. None, if they would change nothing."""
        self._faces: _Faces | None = None
        self._screen: tuple[_Faces, CutMesh] | None = None

    @classmethod
    def occluder(cls, obj: Object) -> "MeshReader":
        """For a mesh that only hides lines."""
        slots = range(len(obj.material_slots) or 1)
        return cls(obj, [SlotStyle(0, 0, opacity.sides(obj, slot)) for slot in slots])

    @cached_property
    def cut_outs(self) -> list[int]:
        """The slots that have lines, and whose texture gives their outline."""
        return [slot for slot in self._holed if self.slot_styles[slot].material >= 0]

    @cached_property
    def _holed(self) -> list[int]:
        slots = range(len(self.obj.material_slots))
        return [slot for slot in slots if opacity.kind(self.obj, slot) == opacity.CUT_OUT]

    @cached_property
    def _outlines(self) -> dict[int, tuple[SlotSampler, Floats]]:
        samplers = {slot: SlotSampler(self.obj, slot) for slot in self._holed}
        return {slot: (each, each.distances()) for slot, each in samplers.items()}

    def distances(self, slots: Ints, places: Floats) -> Floats:
        """How many texels inside their slots' outlines the places are. A slot of -1 is solid."""
        found = np.full(len(slots), np.inf)
        for slot, (_, distances) in self._outlines.items():
            own = np.flatnonzero(slots == slot)
            found[own] = distance_field.sampled(distances, places[own])
        return found.clip(max=1e6)

    def has_outline(self, slot: int) -> bool:
        """Whether the outline of a cut-out crosses any face. Else each is wholly clear or solid."""
        faces = self.faces(self.obj)
        own = faces.cut_outs == slot
        corners, places = faces.triangles.corners[own], faces.places[own]

        def distances(_: Any, at: Floats) -> Floats:
            return distance_field.sampled(self._outlines[slot][1], at)

        return cut_outs.is_crossed(corners, places, distances)

    def inks(self, evaluated: Any) -> Ints:
        """(polygons,): the numbers in the palette."""
        slots = meshes.slots(evaluated.data)
        inks = np.take([each.ink for each in self.slot_styles], slots, mode="clip")
        for slot, slot_inks in self.textured.items():
            if len(own := np.flatnonzero(slots == slot)):
                inks[own] = slot_inks.numbers_for(shader_eval.on_polygons(evaluated, slot, own).T)
        return inks

    def weights(self, evaluated: Any, group: str) -> Floats:
        """(vertices,): the factors of the width from a vertex group, and from the face."""
        mesh = evaluated.data
        is_painted = group in evaluated.vertex_groups
        weights = (
            meshes.weights(evaluated, [group])[:, 0] if is_painted else np.ones(len(mesh.vertices))
        )
        return weights * (1 - self.spared(evaluated))

    def spared(self, evaluated: Any) -> Floats:
        return meshes.attribute(evaluated.data, head_attributes.SPARED) * self.spares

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
            # A matrix product would start BLAS's threads, which stay busy and starve the drawing.
            points = np.einsum("ij,jn->in", matrix[:, :3], meshes.points(evaluated.data).T.copy())
            points += matrix[:, 3:]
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
            slot_styles = np.take(self.slot_styles, slots[own.polygons], 0, mode="clip")
            if self.textured:
                slot_styles[:, 1] = self.inks(evaluated)[own.polygons]
            self._faces = _Faces(key, own, slot_styles, *self._on_maps(mesh, slots[own.polygons]))
        return self._faces

    def _on_maps(self, mesh: Any, slots: Ints) -> tuple[Ints, Floats]:
        places = np.zeros((len(slots), 3, 2), np.float32)
        uvs = shader_eval.layer(mesh, "UV", "") if self._holed else None
        if uvs is None:
            return np.full(len(slots), -1), places
        corners = buffers.read_indices(mesh.loop_triangles, "loops", 3)
        for slot, (sampler, _) in self._outlines.items():
            own = np.flatnonzero(slots == slot)
            places[own] = sampler.texels(np.nan_to_num(uvs.T[corners[own]]))
        return np.where(np.isin(slots, self._holed), slots, -1), places

    def screen(self, evaluated: Any, view: View) -> Occluders:
        """The mesh as something that hides other lines."""
        faces = self.faces(evaluated)
        if self._screen is None or self._screen[0] != faces:
            own = faces.triangles.corners, len(evaluated.data.vertices), faces.places
            self._screen = (
                faces,
                cut_outs.cut(*own, lambda n, at: self.distances(faces.cut_outs[n], at)),
            )
        mesh = self._screen[1]
        solid = faces.slot_styles[mesh.sources, 2] > 0
        fronts = _fronts(faces, evaluated, view)[mesh.sources[solid]]
        return Occluders(
            mesh.extended(self.points(evaluated, view)), mesh.triangles[solid].T, fronts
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
        self._figure: tuple[LineMesh, Ints, CutMesh] | None = None
        """With the vertex that each welded one is read from, and what was cut out."""
        self._seams: Ints = np.zeros((2, 0), int)
        self._seam_width = 0.0

    def subject(self, evaluated: Sequence[Any], view: View) -> CameraMesh:
        pairs = list(zip(self.parts, evaluated, strict=True))
        faces = [part.faces(each) for part, each in pairs]
        points = np.hstack([part.points(each, view) for part, each in pairs])
        if self._figure is None or faces != self._faces or self._has_opened(points):
            self._faces = faces
            self._figure = self._welded(evaluated, points, view)
        line_mesh, kept, cut = self._figure
        return CameraMesh(line_mesh, cut.extended(points.take(kept, 1)), view)

    def _has_opened(self, points: Floats) -> bool:
        first, second = (points.take(each, 1) for each in self._seams)
        return bool(np.abs(first - second).max(initial=0) > self._seam_width)

    def _welded(
        self, evaluated: Sequence[Any], points: Floats, view: View
    ) -> tuple[LineMesh, Ints, CutMesh]:
        blocks, marked, weights, vertices, polygons = [], [], [], 0, 0
        for part, obj, faces in zip(self.parts, evaluated, self._faces, strict=True):
            own, count = faces.triangles, len(obj.data.vertices)
            slot_styles = np.column_stack([faces.slot_styles, _fronts(faces, obj, view)])
            blocks.append((own.corners + vertices, own.polygons + polygons, slot_styles))
            marked.append(
                vertices
                + (freestyle_marks.edges(obj.data) if self._with_marks else own.corners[:0, :2])
            )
            weights.append(part.weights(obj, self._group))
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
        cut, kept = self._cut(surface, order[surface.faces]), surface.kept
        left = cut.sources
        if cut.splits or len(left) < len(material):
            surface = Surface.of(cut.triangles, cut.vertex_count, surface.polygons[left])
            left = left[surface.faces]
        traits = material[left], ink[left], sides[left] > 0, fronts[left]
        spared = np.concatenate(list(map(MeshReader.spared, self.parts, evaluated)))[kept]
        vital = cut.extended(spared) < 0
        pose = cut.extended(points.take(kept, 1))
        return LineMesh(surface, *traits, places, cut.extended(widths), pose, vital), kept, cut

    def _cut(self, surface: Surface, sources: Ints) -> CutMesh:
        """`sources` has the number of each of the surface's triangles among those of all parts."""
        counts = [len(each.cut_outs) for each in self._faces]
        owners = np.repeat(np.arange(len(counts)), counts)[sources]
        slots = np.concatenate([each.cut_outs for each in self._faces])[sources]

        def distances(triangles: Ints, places: Floats) -> Floats:
            own_slots, own_parts = slots[triangles], owners[triangles]
            found = (
                part.distances(np.where(own_parts == number, own_slots, -1), places)
                for number, part in enumerate(self.parts)
            )
            return reduce(np.minimum, found)

        places = np.concatenate([each.places for each in self._faces])[sources]
        return cut_outs.cut(surface.triangles, len(surface.kept), places, distances)
