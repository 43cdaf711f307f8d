"""Checksums of a mesh's geometry, attributes, shape keys and weights, for `EditableState`."""

from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np

from ..data import buffers, freestyle_marks, objects

_OPTIONAL_ATTRIBUTES = ("material_index", "sharp_face", "sharp_edge", "uv_seam")
"""Edit Mode removes these if they are zero everywhere."""
_ESSENTIAL_ATTRIBUTES = {"position", ".corner_vert"}
"""Only an empty mesh may lack these."""
_NUMBER_TYPES = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": bool}


def of(mesh: Any, owner: Any) -> dict[str, Any]:
    """Checksums by path. An attribute's path has the vertex count, to tell deletions."""
    values: dict[str, Any] = {}
    size, names = len(mesh.vertices), []
    values["vertices"] = size
    values["faces"] = _checksum(buffers.read_indices(mesh.polygons, "loop_start"))
    values["edges"] = len(mesh.edges)
    values["marks"] = _checksum(np.flatnonzero(freestyle_marks.flags(mesh)))
    for each in mesh.attributes:
        name = each.name
        if name.startswith((".", "sakuga_", "freestyle_")) and name != ".corner_vert":
            continue
        numbers = _numbers(each)
        if name not in _OPTIONAL_ATTRIBUTES or numbers.any():
            names.append(name)
            values[f"attributes[{name}][{size}]"] = _checksum(numbers)
    values["attributes"] = sorted({*names} - _ESSENTIAL_ATTRIBUTES)
    for number, shape in enumerate(mesh.shape_keys.key_blocks if mesh.shape_keys else ()):
        values[f"shapes[{number}]"] = _checksum(buffers.read(shape.points, "co", 3))
    if owner:
        # Blender renames a vertex group with its bone.
        rig: Any = objects.skinned_to(owner)
        bones = set(rig.data.bones.keys()) if rig else set()
        groups = owner.vertex_groups
        values["groups"] = [(each.name not in bones and each.name) for each in groups]
        values["locks"] = [each.lock_weight for each in groups]
        values["weights"] = _checksum(_weights(mesh)) if groups else 0
    return values


def _checksum(numbers: Any) -> int:
    return crc32(numbers.tobytes() if not numbers.size else numbers.data)


def _numbers(attribute: Any) -> Any:
    if not len(attribute.data) or attribute.data_type == "STRING":
        return np.zeros(0)
    field = attribute.data[0].bl_rna.properties[1]
    width = max(field.array_length, 1)
    return buffers.read(attribute.data, field.identifier, width, dtype=_NUMBER_TYPES[field.type])


def _weights(mesh: Any) -> Any:
    members = [
        (index, each.group, each.weight)
        for index, vertex in enumerate(mesh.vertices)
        for each in vertex.groups
    ]
    return np.fromiter(chain.from_iterable(members), np.float32, 3 * len(members))
