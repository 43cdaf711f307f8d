"""The values at a mesh's corners from which the shader chooses tones, as arrays."""

from functools import cached_property
from typing import Any

import numpy as np

from ...bridge.data import buffers, head_attributes, meshes
from ...solvers.cel import head_shading
from ...solvers.cel.head_mesh import Region
from ...solvers.math.arrays import Bools, Floats, transformed, unit
from . import split_mesh, tone_nodes
from .style_nodes import CelStyle


def stored(mesh: Any, name: str) -> Floats:
    """(corners,): the field of the cast shadows or of the rim, or zeros."""
    found = mesh.attributes.get(name)
    return np.nan_to_num(buffers.read(found.data, "value")) if found else np.zeros(len(mesh.loops))


class ToneFields:
    """Of a `mesh` that the evaluated object `model` shows, or that was split from its own.

    With `by_normals`, the brightness is the shader's own, and not what the modifier stored.
    """

    def __init__(self, model: Any, mesh: Any, style: CelStyle, by_normals: bool) -> None:
        self.mesh, self._style, self._by_normals = mesh, style, by_normals
        self._matrix, self.shades = buffers.matrix(model.matrix_world), style.shades()
        self._axes = unit(head_attributes.axes(model) @ self._matrix[:3, :3].T)
        self.regions = head_attributes.regions(mesh)
        """(polygons,)."""
        self.places = head_attributes.places(model, mesh) if self._axes.any() else None

    @cached_property
    def _world(self) -> Floats:
        return transformed(self._matrix, meshes.points(self.mesh))[
            meshes.corner_vertices(self.mesh)
        ]

    @cached_property
    def normals(self) -> Floats:
        """In the world."""
        return unit(split_mesh.normals(self.mesh) @ np.linalg.pinv(self._matrix[:3, :3]))

    @cached_property
    def bias(self) -> Floats:
        return np.nan_to_num(meshes.attribute(self.mesh, tone_nodes.BIAS))[
            meshes.corner_vertices(self.mesh)
        ]

    @cached_property
    def brightness(self) -> Floats:
        """Without shadows. All of a face that is shaded as one shape counts as lit."""
        own: Floats
        if self._by_normals:
            own = self._style.brightness(self._world, self.normals) + self.bias
        else:
            own = split_mesh.brightness(self.mesh)
        is_shaped = self._is_shaped(Region.FACE, Region.FEATURE)
        return np.where(is_shaped, 1 + self.bias, own) if is_shaped.any() else own

    @cached_property
    def light(self) -> Floats:
        """(corners, 3), in head space."""
        return self.in_head_space(
            self._style.toward_light(self._world) * np.ones((len(self._world), 1))
        )

    def in_head_space(self, directions: Floats) -> Floats:
        return directions @ self._axes.T

    def shadow(self) -> Floats:
        return stored(self.mesh, tone_nodes.SHADOW)

    def cheek(self) -> Floats:
        if not (is_shaped := self._is_shaped(Region.FACE, Region.FEATURE)).any():
            return np.zeros(len(is_shaped))
        return is_shaped * head_shading.cheek(self.places, self.light)  # type: ignore[arg-type]

    def at_nose(self, field: str) -> Floats:
        """On the polygons that the nose's mark may touch: `across` its tip, `above` it, or the
        `mark` itself, which is linear once they are split at the other two.
        """
        is_face = self._is_shaped(Region.FACE)
        if self.places is None or not is_face.any():
            return np.zeros(len(is_face))
        starts = buffers.read_indices(self.mesh.polygons, "loop_start")
        low, high = (
            each.reduceat(self.places[:, ::2], starts) for each in (np.minimum, np.maximum)
        )
        is_near = ((low < head_shading.NOSE_BOUNDS[1]) & (high > head_shading.NOSE_BOUNDS[0])).all(
            1
        )
        values = {"across": self.places[:, 0], "above": self.places[:, 2]}.get(field)
        values = head_shading.nose(self.places, self.light) if values is None else values
        return values * (is_face & meshes.at_corners(self.mesh, is_near))

    def is_shaded(self) -> Bools:
        """(polygons,) of a mesh that has been split at the borders of shadows and of the face."""
        fields = self.shadow(), self.cheek(), self.at_nose("mark")
        return np.any(
            [self.polygon_means(each) > 0 for each in fields if each.any()] or [self.regions < 0], 0
        )

    def shaded_brightness(self) -> Floats:
        """The most that the corners of shaded polygons have. Others are past any threshold."""
        is_shaded = meshes.at_corners(self.mesh, self.is_shaded())
        return np.where(is_shaded, self.shades.in_shadow + self.bias, 1e6)

    def polygon_means(self, values: Floats) -> Floats:
        starts = buffers.read_indices(self.mesh.polygons, "loop_start")
        return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))

    def _is_shaped(self, *regions: Region) -> Bools:
        if self.places is None or not self.shades.shades_face:
            return np.zeros(len(self.mesh.loops), bool)
        return meshes.at_corners(self.mesh, np.isin(self.regions, regions))
