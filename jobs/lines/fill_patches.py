"""Evaluates materials and tones at points on a mesh, for the rasteriser of SVG fills."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Material, Mesh

from ...bridge.data import buffers, meshes
from ...bridge.nodes.crowd_nodes import TINT
from ...bridge.shading import base_colour, shader_eval
from ...bridge.shading.expressions import Term
from ...solvers.cel import tones
from ...solvers.cel.palette import Palette
from ...solvers.lines.view import View
from ...solvers.math.arrays import Floats, Ints, dot, transformed, unit
from ..cel import cel_materials, split_mesh, tone_nodes
from ..cel.style_nodes import CelStyle

OPACITY_STEPS = 10
TRANSLUCENT_SHARE = 0.2
"""A material with less than this of what shows half clear is a cut-out with soft edges."""


@dataclass(frozen=True)
class FillMaterial:
    """How one material slot is filled on one frame."""

    colour: Term
    alpha: Term
    has_holes: bool
    is_translucent: bool
    """Whether its alpha is blended, and not cut at one half."""
    is_one_sided: bool
    style: CelStyle | None
    palette: Palette
    shown: Floats
    """The base colour that shows for each of the palette's, after any tint."""
    examples: shader_eval.Layers
    """The mesh's UVs and colours at one sample for each of the palette's colours."""
    images: shader_eval.Texels
    tone: int
    """The only tone that shows, or -1."""

    @classmethod
    def of(
        cls,
        graph: Depsgraph,
        original: Material | None,
        everywhere: shader_eval.Layers,
        images: Any,
    ) -> "FillMaterial":
        """With the values that keys and drivers give the material and its style on this frame."""
        material: Any = original and original.evaluated_get(graph)
        if style := cel_materials.look_of(original):
            trees: Any = (tree.evaluated_get(graph) for tree in (style.shader, style.lighting))
            style = CelStyle(*trees)
        paint = base_colour.of(material)
        colour = paint.colour or 0.0
        samples = shader_eval.value(colour, everywhere, images) * np.ones((3, 1))
        palette = Palette.of(samples)
        levels = _opacity_levels(
            shader_eval.value(cel_materials.flat_alpha(paint), everywhere, images)
        )
        is_translucent = (levels % OPACITY_STEPS > 0).sum() > TRANSLUCENT_SHARE * (levels > 0).sum()

        @cache
        def examples(kind: str, name: str) -> Floats | None:
            values = everywhere(kind, name)
            return None if values is None else values[:, palette.examples(samples)]

        return cls(
            colour,
            cel_materials.flat_alpha(paint),
            is_translucent or shader_eval.is_see_through(material),
            is_translucent,
            bool(material and material.use_backface_culling),
            style,
            palette,
            palette.colours,
            examples,
            images,
            cel_materials.tone_of(material),
        )

    def tinted(self, tint: Floats | None) -> "FillMaterial":
        """As it is on an agent of a crowd that has this tint."""
        if tint is None:
            return self
        column = np.array(tint, np.float32)[:, None]

        def layers(kind: str, name: str) -> Floats | None:
            return column if (kind, name) == ("OBJECT", TINT) else self.examples(kind, name)

        shown = shader_eval.value(self.colour, layers, self.images).T
        return replace(self, shown=np.broadcast_to(shown, self.palette.colours.shape))

    @cached_property
    def shades(self) -> tones.Shades:
        return self.style.shades() if self.style else tones.UNSHADED

    @property
    def colours(self) -> Floats:
        """Each of the palette's colours in each tone, without and with the rim."""
        painted = self.shades.painted(self.shown)
        return np.stack([painted, self.shades.rimmed(painted)], -2).reshape(-1, 3)


def _opacity_levels(alpha: Floats) -> Ints:
    return np.rint(np.nan_to_num(alpha.mean(0)).clip(0, 1) * OPACITY_STEPS).astype(int)


class FrameMesh:
    """A mesh on one frame. Its arrays are (channels, corners), in camera space."""

    def __init__(self, mesh: Mesh, matrix: Floats, view: View, is_instance: bool) -> None:
        self._mesh, self._matrix = mesh, matrix[:3, :3]
        self.view, self.is_mirrored = view, np.linalg.det(self._matrix) < 0
        self.polygons = split_mesh.polygons(mesh)
        self._world = transformed(matrix, meshes.points(mesh))
        buffers.check_usable(mesh.name, "vertex or transform", self._world)
        self.points = view.from_world(self._world).T.take(self.polygons.vertices, 1)
        self.layer = cache(partial(shader_eval.layer, mesh))
        self.brightness = cache(self._brightness)
        self._is_lit = tone_nodes.BRIGHTNESS in mesh.attributes and not is_instance

    @cached_property
    def _world_normals(self) -> Floats:
        return unit(split_mesh.normals(self._mesh) @ np.linalg.pinv(self._matrix))

    @cached_property
    def normals(self) -> Floats:
        return unit(self._world_normals @ self.view.to_world[:3, :3]).T

    def _brightness(self, style: CelStyle | None) -> Floats:
        """As the modifier left it, or else as the shader works it out."""
        if self._is_lit or style is None:
            return split_mesh.brightness(self._mesh)[None]
        vertices = self.polygons.vertices
        bias = np.nan_to_num(meshes.attribute(self._mesh, tone_nodes.BIAS))[vertices]
        return (style.brightness(self._world[vertices], self._world_normals) + bias)[None]


@dataclass(frozen=True)
class Patch:
    """A mesh's triangles of one material. Its methods are shaders for the rasteriser."""

    pose: FrameMesh
    fill: FillMaterial
    corners: Ints
    """(3, triangles)."""

    def opacity(self, triangles: Ints, weights: Floats) -> Ints:
        """The opacity at those points of the triangles, from 0 to `OPACITY_STEPS`."""
        alpha = self._read(self.fill.alpha, self._mixer(triangles, weights))
        levels = _opacity_levels(alpha if self.fill.is_translucent else 1.0 * (alpha >= 0.5))
        return np.broadcast_to(levels, triangles.shape)

    def colour(self, triangles: Ints, weights: Floats) -> Ints:
        """The index into the material's `colours` at each sample."""
        mix, pose, fill = self._mixer(triangles, weights), self.pose, self.fill
        tone = fill.shades.tone(mix(pose.brightness(fill.style))[0])
        tone = tone if fill.tone < 0 else np.full_like(tone, fill.tone)
        number = 2 * tone.astype(int)
        if len(fill.palette.colours) > 1:
            base = np.broadcast_to(self._read(fill.colour, mix), weights.shape)
            number += 2 * len(fill.shades.tints) * fill.palette.nearest(base)
        if fill.shades.rim_size:
            facing = dot(unit(mix(pose.normals).T), unit(pose.view.rays(mix(pose.points).T)))
            number += (np.abs(facing) < fill.shades.rim_size) & (tone < len(fill.shades.thresholds))
        return number

    def _mixer(self, triangles: Ints, weights: Floats) -> Callable[[Floats], Floats]:
        """A function that interpolates per-corner values at those samples."""
        corners = self.corners.take(triangles, 1)
        return lambda values: np.array([(each.take(corners) * weights).sum(0) for each in values])

    def _read(self, term: Term, mix: Callable[[Floats], Floats]) -> Floats:
        def layers(kind: str, name: str) -> Floats | None:
            values = self.pose.layer(kind, name)
            return None if values is None else mix(values)

        return shader_eval.value(term, layers, self.fill.images)
