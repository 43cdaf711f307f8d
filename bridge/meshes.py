"""Meshes to and from arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..errors import SakugaError
from ..solvers.arrays import Floats, Ints
from . import buffers


@dataclass(frozen=True)
class Triangles:
    """A mesh as Blender triangulates it."""

    points: Floats
    corners: Ints
    """(triangles, 3) vertices."""
    polygons: Ints
    """(triangles,), the polygon that each was cut from."""


def points(mesh: Mesh) -> Floats:
    position: Any = mesh.attributes.get("position")
    return buffers.read(position.data, "vector", 3) if position else np.zeros((0, 3), np.float32)


def triangles(mesh: Mesh) -> Triangles:
    return Triangles(
        points(mesh),
        buffers.read(mesh.loop_triangles, "vertices", 3, dtype=np.int32),
        buffers.read(mesh.loop_triangle_polygons, "value", dtype=np.int32),
    )


def joined(evaluated: Sequence[Any]) -> Triangles:
    """Evaluated objects as one mesh, in world space, without those that do not render now."""
    blocks, vertices, polygons = [], 0, 0
    for obj in evaluated:
        own = triangles(obj.data)
        if obj.hide_render:
            own = Triangles(own.points, own.corners[:0], own.polygons[:0])
        blocks.append(
            (world_points(obj, own.points), own.corners + vertices, own.polygons + polygons)
        )
        vertices, polygons = vertices + len(own.points), polygons + len(obj.data.polygons)
    return Triangles(*map(np.concatenate, zip(*blocks, strict=True)))


def world_points(obj: Any, local: Floats) -> Floats:
    """An object's points in the world, all of them numbers."""
    matrix = buffers.matrix(obj.matrix_world)
    world = local @ matrix[:3, :3].T + matrix[:3, 3]
    if not np.isfinite(world).all():
        raise SakugaError(
            f"'{obj.data.name}' has a vertex or transform that is not a number: reset it"
        )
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
        buffers.write(mesh.loops, "vertex_index", corners, np.int32)
        buffers.write(mesh.polygons, "loop_start", sizes.cumsum() - sizes, np.int32)
    mesh.update(calc_edges=bool(blocks))
    return mesh


def set_attribute(mesh: Mesh, name: str, values: Floats) -> None:
    """Store a number (n,) or a vector (n, 3) on every vertex."""
    kind: Any
    kind, field = ("FLOAT", "value") if values.ndim == 1 else ("FLOAT_VECTOR", "vector")
    attribute: Any = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
    buffers.write(attribute.data, field, values)


def attribute(mesh: Mesh, name: str) -> Floats:
    """A number stored on every vertex; zero if there is none."""
    found: Any = mesh.attributes.get(name)
    return buffers.read(found.data, "value") if found else np.zeros(len(mesh.vertices))


def fingerprint(mesh: Mesh) -> str:
    corners = buffers.read(mesh.loops, "vertex_index", dtype=np.int32)
    return buffers.fingerprint([points(mesh), corners])


def weights(obj: Object, groups: Sequence[str]) -> Floats:
    """(vertices, groups): the weights of the named vertex groups, zero for a missing one."""
    mesh: Any = obj.data
    column = {name: number for number, name in enumerate(groups)}
    columns = {
        group.index: column[group.name] for group in obj.vertex_groups if group.name in column
    }
    table = np.zeros((len(mesh.vertices), len(groups)), np.float32)
    for vertex in mesh.vertices if columns else ():
        for member in vertex.groups:
            if member.group in columns:
                table[vertex.index, columns[member.group]] = member.weight
    return table


def set_weights(obj: Object, groups: Sequence[str], table: Floats) -> None:
    """Set the weights (vertices, groups) that are above zero, making groups as needed."""
    for name, column in zip(groups, table.T, strict=True):
        if column.any():
            group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
            for vertex in np.flatnonzero(column).tolist():
                group.add((vertex,), column[vertex], "REPLACE")  # type: ignore[arg-type]
