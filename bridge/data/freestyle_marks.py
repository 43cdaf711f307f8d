"""Freestyle edge marks, which Blender 5 stores as an attribute and 4.5 hides from nodes."""

from typing import Any

import numpy as np
from bpy.types import Mesh

from ...solvers.math.arrays import Bools, Ints
from . import buffers, compat

NATIVE, COPY = "freestyle_edge", "sakuga_marked"


def flags(mesh: Mesh) -> Bools:
    if not compat.NODES_READ_FREESTYLE_MARKS:
        return buffers.read(mesh.edges, "use_freestyle_mark", dtype=bool)
    found: Any = mesh.attributes.get(NATIVE)
    return buffers.read(found.data, "value", dtype=bool) if found else np.zeros(0, bool)


def edges(mesh: Mesh) -> Ints:
    """The vertex indices (edges, 2) of the marked edges."""
    marked = np.flatnonzero(flags(mesh))
    if not len(marked):
        return np.zeros((0, 2), int)
    return buffers.read(mesh.edges, "vertices", 2, dtype=np.int32)[marked]


def expose(mesh: Mesh, wanted: bool) -> None:
    """Copy the marks to an attribute that nodes can read, or take that copy away."""
    if not mesh.is_editable or mesh.is_editmode:
        return
    if old := mesh.attributes.get(COPY):
        mesh.attributes.remove(old)
    if not compat.NODES_READ_FREESTYLE_MARKS and wanted and (marked := flags(mesh)).any():
        copy: Any = mesh.attributes.new(COPY, "BOOLEAN", "EDGE")
        buffers.write(copy.data, "value", marked, bool)
