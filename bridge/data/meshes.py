"""Converts meshes, their attributes and their vertex groups to and from numpy arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object
from numpy.typing import NDArray

from ...errors import SakugaError
from ...solvers.math.arrays import Bools, Floats, Ints, runs
from . import buffers


@dataclass(frozen=True)
class Triangles:
    """A mesh as Blender triangulates it."""

    points: Floats
    corners: Ints
    """(triangles, 3): vertex indices."""
    polygons: Ints
    """(triangles,), the polygon that each was cut from."""


def points(mesh: Mesh) -> Floats:
    position: Any = mesh.attributes.get("position")
    return buffers.read(position.data, "vector", 3) if position else np.zeros((0, 3), np.float32)


def any_in_edit_mode(objs: Iterable[Any]) -> bool:
    """The attributes of such a mesh cannot be read. Leaving the mode counts as a change of it."""
    return any(obj.type == "MESH" and obj.data.is_editmode for obj in objs)


def same_points(evaluated: Any, count: int) -> Floats:
    """An evaluated object's vertex positions. Raises unless there are `count` of them."""
    if len(found := points(evaluated.data)) != count:
        name = evaluated.original.data.name
        raise SakugaError("'{}' changes its number of vertices: apply its modifiers", name)
    return found


def triangles(mesh: Mesh) -> Triangles:
    return Triangles(
        points(mesh),
        corner_vertices(mesh)[buffers.read_indices(mesh.loop_triangles, "loops", 3)],
        buffers.read(mesh.loop_triangle_polygons, "value", dtype=np.int32),
    )


def world_points(obj: Any, local: Floats) -> Floats:
    """Object-space points in world space. Raises if one is not finite."""
    matrix = buffers.matrix(obj.matrix_world)
    world = local @ matrix[:3, :3].T + matrix[:3, 3]
    buffers.check_usable(obj.data.name, "vertex or transform", world)
    return world


def new(name: str, positions: Floats, faces: Iterable[Ints] = ()) -> Mesh:
    """A mesh of points and blocks of faces, each block (faces, corners)."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    if len(positions):
        set_attribute(mesh, "position", positions)
    if blocks := [block for block in faces if len(block)]:
        sizes = np.concatenate([np.full(len(block), block.shape[1]) for block in blocks])
        mesh.loops.add(int(sizes.sum()))
        mesh.polygons.add(len(sizes))
        corners = np.concatenate([block.ravel() for block in blocks])
        set_numbers(mesh, ".corner_vert", "CORNER", corners)
        buffers.write(mesh.polygons, "loop_start", sizes.cumsum() - sizes, np.uint32)
    mesh.update(calc_edges=bool(blocks))
    return mesh


def set_attribute(mesh: Mesh, name: str, values: Floats) -> None:
    """Store a number (n,) or a vector (n, 3) on every vertex."""
    kind: Any
    kind, field = ("FLOAT", "value") if values.ndim == 1 else ("FLOAT_VECTOR", "vector")
    attribute: Any = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
    buffers.write(attribute.data, field, values)


def attribute(mesh: Mesh, name: str) -> Floats:
    """A float attribute of the vertices, or zeros if the mesh lacks it."""
    found: Any = mesh.attributes.get(name)
    return buffers.read(found.data, "value") if found else np.zeros(len(mesh.vertices))


def numbers(mesh: Mesh, name: str, count: int) -> Ints:
    """An integer attribute, or `count` zeros if the mesh lacks it."""
    found: Any = mesh.attributes.get(name)
    return buffers.read(found.data, "value", dtype=np.int32) if found else np.zeros(count, np.int32)


def set_numbers(mesh: Mesh, name: str, domain: Any, values: Ints) -> None:
    attribute: Any = mesh.attributes.get(name) or mesh.attributes.new(name, "INT", domain)
    buffers.write(attribute.data, "value", values, np.int32)


def corner_vertices(mesh: Mesh) -> Ints:
    return numbers(mesh, ".corner_vert", 0)


def slots(mesh: Mesh) -> Ints:
    """Each polygon's material slot."""
    return numbers(mesh, "material_index", len(mesh.polygons))


def at_corners(mesh: Mesh, of_polygons: NDArray[Any]) -> NDArray[Any]:
    """The value of each face corner's polygon."""
    starts = buffers.read_indices(mesh.polygons, "loop_start")
    return of_polygons.repeat(np.diff(starts, append=len(mesh.loops)), 0)


def select_polygons(mesh: Mesh, chosen: Bools) -> None:
    """Select those polygons with their edges and vertices, and nothing else."""
    corners = at_corners(mesh, chosen)
    for items, name in ((mesh.vertices, ".corner_vert"), (mesh.edges, ".corner_edge")):
        selected = np.isin(np.arange(len(items)), numbers(mesh, name, 0)[corners])
        buffers.write(items, "select", selected, bool)
    buffers.write(mesh.polygons, "select", chosen, bool)


def set_slots(mesh: Mesh, materials: Iterable[Material], slot_of_face: Ints) -> None:
    mesh.materials.clear()
    for material in materials:
        mesh.materials.append(material)
    if slot_of_face.any():
        set_numbers(mesh, "material_index", "FACE", slot_of_face)


def fingerprint(mesh: Mesh) -> str:
    return buffers.fingerprint([points(mesh), corner_vertices(mesh)])


def weights(obj: Object, groups: Sequence[str], chosen: Bools | slice = slice(None)) -> Floats:
    """(chosen vertices, groups): the weights of the named vertex groups, zero for a missing one."""
    mesh: Any = obj.data
    is_chosen = np.zeros(len(mesh.vertices), bool)
    is_chosen[chosen] = True
    vertices = compress(mesh.vertices, is_chosen.tolist())
    vertex, group, weight = _memberships(obj, vertices, groups)
    table = np.zeros((is_chosen.sum(), len(groups)), np.float32)
    table[vertex, group] = weight
    return table


def largest_weights(
    obj: Object, groups: Sequence[str], count: int, chosen: slice = slice(None)
) -> tuple[Ints, Floats]:
    """Each vertex's `count` largest weights among the named groups, and their indices in those."""
    mesh: Any = obj.data
    # A slice of the vertices is a list, whose many objects set off a full garbage collection.
    vertices = range(len(mesh.vertices))[chosen]
    vertex, group, weight = _memberships(obj, map(mesh.vertices.__getitem__, vertices), groups)
    order = np.argsort(vertex - weight / 2, kind="stable")
    _, rank = runs(np.bincount(vertex))
    kept, at = order[rank < count], (vertex[rank < count], rank[rank < count])
    indices = np.zeros((len(vertices), count), int)
    table = np.zeros(indices.shape, np.float32)
    indices[at], table[at] = group[kept], weight[kept]
    return indices, table


def _memberships(
    obj: Object, vertices: Iterable[Any], groups: Sequence[str]
) -> tuple[Ints, Ints, Floats]:
    """The indices into `vertices` and `groups`, and the weight, of each membership, by vertex."""
    column = {name: number for number, name in enumerate(groups)}
    columns = np.array([column.get(each.name, -1) for each in obj.vertex_groups] + [-1])
    # Blender has no bulk access to weights.
    vertices = vertices if columns.max() >= 0 else ()
    members = (
        (number, each.group, each.weight)
        for number, vertex in enumerate(vertices)
        for each in vertex.groups
    )
    rows = np.fromiter(chain.from_iterable(members), float).reshape(-1, 3)
    group = columns[np.minimum(rows[:, 1].astype(int), len(columns) - 1)]
    return rows[group >= 0, 0].astype(int), group[group >= 0], rows[group >= 0, 2]


def set_weights(obj: Object, groups: Sequence[str], table: Floats) -> None:
    """Set the weights (vertices, groups) that are above zero, making groups as needed."""
    for name, column in zip(groups, table.T, strict=True):
        if column.any():
            group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
            for vertex in np.flatnonzero(column).tolist():
                group.add((vertex,), column[vertex], "REPLACE")  # type: ignore[arg-type]
