"""The per-frame vertex cache: a mesh of frames × items that Geometry Nodes plays back.

It is saved in the .blend and plays without the add-on. Its object is in no scene: the node group's
reference keeps it in the file.
"""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import ID

from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints
from ..data import buffers, meshes
from .builder import GeometryGroup, Socket

MAX_POINTS = 25_000_000
"""The largest cache, in frames times items."""
_LAYOUT = "sakuga_cache"


class VertexCache:
    """Writes a new cache, and adds the nodes that read it to `graph`.

    `values` maps attribute names to arrays (frames, items) or (frames, items, 3), and must include
    `position`. Each element reads the item that the field `item` gives, by default its own index.
    """

    def __init__(
        self,
        graph: GeometryGroup,
        name: str,
        frame_range: FrameRange,
        values: dict[str, Any],
        item: Socket | None = None,
    ) -> None:
        self._graph = graph
        self._values = {key: array[:: frame_range.step] for key, array in values.items()}
        rows, self.items = self._values["position"].shape[:2]
        mesh = meshes.new(name, self._values["position"].reshape(-1, 3))
        for key, array in self._values.items():
            if array.dtype.kind == "i":
                meshes.set_numbers(mesh, key, "POINT", array.ravel())
            elif key != "position":
                meshes.set_attribute(mesh, key, array.reshape(-1, *array.shape[2:]))
        mesh[_LAYOUT] = [frame_range.start, frame_range.end, frame_range.step, self.items]
        self._geometry = graph.geometry_of(bpy.data.objects.new(name, mesh))

        self._item = graph.index() if item is None else item
        self._time = ((graph.frame() - frame_range.start) / frame_range.step).clamp(0, rows - 1)
        row = self._time.floor()
        self._blend = self._time - row if frame_range.step == 1 else None
        self._before = row * self.items + self._item
        self._after = (row + 1).math("MINIMUM", rows - 1) * self.items + self._item

    def __getitem__(self, key: str) -> Socket:
        """The value at the current time: interpolated between frames, or held if the step is over
        1.
        """
        before = self._at(key, self._before)
        if self._blend is None:
            return before
        return before + (self._at(key, self._after) - before) * self._blend

    def nearest(self, key: str) -> Socket:
        """The value on the nearest frame, for what cannot be interpolated in motion blur."""
        if self._blend is None:
            return self._at(key, self._before)
        return self._at(key, (self._time + 0.5).floor() * self.items + self._item)

    def _at(self, key: str, index: Socket) -> Socket:
        values = self._values[key]
        kind = (
            "FLOAT_VECTOR" if values.ndim == 3 else "INT" if values.dtype.kind == "i" else "FLOAT"
        )
        return self._graph.sample(self._geometry, "POINT", self._graph.attribute(key, kind), index)


class StoredCache:
    """Reads an existing cache's mesh back into arrays."""

    def __init__(self, mesh: Any, fps: float) -> None:
        self._mesh = mesh
        start, end, step, self._items = mesh[_LAYOUT]
        self.frame_range = FrameRange(start, end, fps, step)

    @classmethod
    def among(cls, blocks: Iterable[ID], fps: float) -> "StoredCache | None":
        """The cache of the first object among `blocks` that has one, if any does."""
        data: Any = (getattr(block, "data", None) for block in blocks)
        return next((cls(mesh, fps) for mesh in data if mesh and _LAYOUT in mesh), None)

    def read(self, key: str, frames: Ints, items: Ints) -> Floats:
        """An attribute's values (frames, items, ...). Frames are clamped to the cached range."""
        attribute: Any = self._mesh.attributes[key]
        field = ("vector", 3) if attribute.data_type == "FLOAT_VECTOR" else ("value",)
        values = buffers.read(attribute.data, *field).reshape(-1, self._items, *field[1:])
        rows = np.clip(
            (frames - self.frame_range.start) // self.frame_range.step, 0, len(values) - 1
        )
        return values.take(items, 1)[rows]
