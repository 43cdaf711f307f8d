"""Reads an evaluated mesh into arrays for cutting, and builds the cut mesh."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh

from ...bridge.data import buffers, meshes
from ...bridge.shading import outline_shells
from ...solvers.cel.tones import Polygons, SplitMesh
from ...solvers.math.arrays import Floats, Ints
from . import doubled_faces, tone_nodes

_FIELDS = {
    "FLOAT": ("value", 1),
    "FLOAT2": ("vector", 2),
    "FLOAT_VECTOR": ("vector", 3),
    "FLOAT_COLOR": ("color", 4),
    "BYTE_COLOR": ("color", 4),
}
_LEFT_OUT = ("position", "custom_normal")
_TONE_FIELDS = (tone_nodes.BRIGHTNESS, tone_nodes.BIAS, tone_nodes.PLACE, tone_nodes.SHADOW)


def shows_as_rendered(obj: Any) -> bool:
    """Whether the viewport evaluates the object to the surface of a render, from any camera."""
    is_shown = obj.visible_get() and doubled_faces.modifier_of(obj) is None
    return is_shown and all(
        each.show_viewport == each.show_render
        and getattr(each, "levels", 0) == getattr(each, "render_levels", 0)
        and not outline_shells.is_shell_modifier(each)
        for each in obj.modifiers
    )


def polygons(mesh: Mesh) -> Polygons:
    return Polygons(
        buffers.read_indices(mesh.polygons, "loop_start"),
        meshes.corner_vertices(mesh),
        buffers.read_indices(mesh.loop_triangles, "loops", 3),
        buffers.read(mesh.loop_triangle_polygons, "value", dtype=np.int32),
    )


def slots(mesh: Mesh, count: int) -> Ints:
    """Each polygon's material slot, clamped to `count` slots."""
    return meshes.slots(mesh).clip(0, count - 1)


def materials(evaluated: Any) -> list[Any]:
    """An evaluated object's materials, those that modifiers set included. At least one, or None."""
    found = [slot.material and slot.material.original for slot in evaluated.material_slots]
    return found or [None]


def brightness(mesh: Mesh) -> Floats:
    """Each corner's brightness, as the style's modifier stored it; 1 without that."""
    found: Any = mesh.attributes.get(tone_nodes.BRIGHTNESS)
    return np.nan_to_num(buffers.read(found.data, "value")) if found else np.ones(len(mesh.loops))


def normals(mesh: Mesh) -> Floats:
    """(corners, 3), custom ones included."""
    return buffers.read(mesh.corner_normals, "vector", 3)


def new(
    name: str,
    source: Any,
    cut: SplitMesh,
    face_slots: Ints,
    smooth: bool,
    with_fields: bool = False,
) -> Mesh:
    """The cut mesh, with the source's UV maps, colours and other numbers; its normals if smooth.

    What tones are chosen from is carried only `with_fields`.
    """
    mesh: Any = bpy.data.meshes.new(name)
    points = cut.points.of(meshes.points(source))
    mesh.vertices.add(len(points))
    mesh.loops.add(len(cut.vertices))
    mesh.polygons.add(len(cut.sizes))
    buffers.write(mesh.polygons, "loop_start", cut.sizes.cumsum() - cut.sizes, np.uint32)

    def store(name: str, kind: str, domain: str, field: str, values: Any) -> None:
        attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, domain)
        buffers.write(attribute.data, field, values)

    store("position", "FLOAT_VECTOR", "POINT", "vector", points)
    meshes.set_numbers(mesh, ".corner_vert", "CORNER", cut.vertices)
    meshes.set_numbers(mesh, "material_index", "FACE", face_slots)
    mesh.update(calc_edges=True)
    carry: dict[str, Any] = {
        "POINT": cut.points.of,
        "CORNER": cut.corners.of,
        "FACE": lambda old: old[cut.cut_from],
    }
    for each in source.attributes:
        wanted = each.name not in _LEFT_OUT and not each.is_internal
        wanted &= with_fields or each.name not in _TONE_FIELDS
        if wanted and each.data_type in _FIELDS and each.domain in carry:
            field, width = _FIELDS[each.data_type]
            values = carry[each.domain](buffers.read(each.data, field, width))
            store(each.name, each.data_type, each.domain, field, values)
    if smooth:
        store("custom_normal", "FLOAT_VECTOR", "CORNER", "vector", cut.corners.of(normals(source)))
    for uv in source.uv_layers:
        if uv.active_render:
            mesh.uv_layers.active = mesh.uv_layers[uv.name]
            mesh.uv_layers.active.active_render = True
    colours = mesh.color_attributes
    colours.default_color_name = colours.active_color_name = (
        source.color_attributes.default_color_name
    )
    return mesh


def place(copy: Any, model: Any) -> None:
    """Put the copy where the evaluated model is, with its space for generated coordinates."""
    copy.matrix_basis = model.matrix_world
    # An object with no parent cannot be sheared, so its mesh is.
    shear = copy.matrix_basis.inverted_safe() @ model.matrix_world
    if not np.allclose(shear, np.eye(4), atol=1e-4):
        copy.data.transform(shear)
    rest = model.original.data
    copy.data.use_auto_texspace = False
    copy.data.texspace_location = rest.texspace_location
    copy.data.texspace_size = rest.texspace_size
