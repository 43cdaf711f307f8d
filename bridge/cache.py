"""The per-frame vertex cache: a mesh of frames × items that Geometry Nodes plays back.

It lives in the .blend and needs no add-on. Its object is in no scene; the node group keeps it.
"""

import bpy

from ..solvers.arrays import Floats
from ..solvers.timing import Shot
from . import meshes
from .nodes import GeometryGroup, Socket

MOST_POINTS = 25_000_000
"""Frames times items."""


class Cache:
    """Stores named values of (frames, items) or (frames, items, 3); `position` must be one."""

    def __init__(
        self, graph: GeometryGroup, name: str, shot: Shot, values: dict[str, Floats]
    ) -> None:
        self._graph = graph
        self._values = {key: array[:: shot.step] for key, array in values.items()}
        rows, self.items = self._values["position"].shape[:2]
        mesh = meshes.new(name, self._values["position"].reshape(-1, 3))
        for key, array in self._values.items():
            if key != "position":
                meshes.set_attribute(mesh, key, array.reshape(-1, *array.shape[2:]))
        self._geometry = graph.geometry_of(bpy.data.objects.new(name, mesh))

        time = ((graph.frame() - shot.start) / shot.step).clamp(0, rows - 1)
        row = time.floor()
        self._blend = time - row if shot.step == 1 else None
        self._before = row * self.items + graph.index()
        self._after = (row + 1).math("MINIMUM", rows - 1) * self.items + graph.index()

    def __getitem__(self, key: str) -> Socket:
        """Each item's value now: blended between frames, or held on twos and slower."""
        kind = "FLOAT_VECTOR" if self._values[key].ndim == 3 else "FLOAT"
        stored = self._graph.attribute(key, kind)

        def at(index: Socket) -> Socket:
            return self._graph.sample(self._geometry, "POINT", stored, index)

        before = at(self._before)
        return before if self._blend is None else before + (at(self._after) - before) * self._blend
