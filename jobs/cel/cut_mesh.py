"""Splits an evaluated mesh along all the borders of its tones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh

from ...bridge.data import meshes
from ...solvers.cel import tones
from ...solvers.cel.tones import Shades, SplitMesh
from ...solvers.math.arrays import Floats, Ints
from . import split_mesh
from .style_nodes import CelStyle
from .tone_fields import ToneFields

_AT_ZERO = Shades(np.zeros(1), np.ones((2, 3)))
_SHAPES: tuple[Callable[[ToneFields], Floats], ...] = (
    ToneFields.shadow,
    ToneFields.cheek,
    *(lambda fields, name=name: fields.at_nose(name) for name in ("across", "above", "mark")),
)


@contextmanager
def cut(model: Any, style: CelStyle, by_normals: bool) -> Iterator[tuple[Mesh, SplitMesh, Ints]]:
    """A mesh that is split at the borders of shadows and of the face; how the borders of the
    brightness split that; and the tone of each resulting polygon.
    """
    fields, made = ToneFields(model, model.data, style, by_normals), []

    def split(values: Floats, shades: Shades, normals: Floats | None = None) -> SplitMesh:
        polygons = split_mesh.polygons(fields.mesh)
        return tones.cut(polygons, len(fields.mesh.vertices), values, shades, normals)

    def split_at(values: Floats, shades: Shades) -> ToneFields:
        pieces = split(values, shades) if values.any() else None
        if pieces is None or not len(pieces.points.first):
            return fields
        slots = meshes.slots(fields.mesh)[pieces.cut_from]
        made.append(
            split_mesh.new("Sakuga Split", fields.mesh, pieces, slots, True, with_fields=True)
        )
        return ToneFields(model, made[-1], style, by_normals)

    try:
        for shape in _SHAPES:
            fields = split_at(-shape(fields), _AT_ZERO)
        darkest: Ints = np.zeros(len(fields.regions), int)
        if fields.is_shaded().any():
            if fields.bias.any():
                fields = split_at(fields.shaded_brightness(), fields.shades)
            darkest = fields.shades.tone(fields.polygon_means(fields.shaded_brightness()))
        pieces = split(fields.brightness, fields.shades, fields.normals if by_normals else None)
        yield fields.mesh, pieces, np.maximum(pieces.tones, darkest[pieces.cut_from])
    finally:
        for mesh in made:
            bpy.data.meshes.remove(mesh)
