"""Evaluates materials and tones at points on a mesh, for the rasteriser of SVG fills."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Material

from ...bridge.data import buffers, head_attributes, meshes
from ...bridge.nodes.crowd_nodes import TINT
from ...bridge.shading import base_colour, shader_eval, textures
from ...bridge.shading.expressions import Term
from ...solvers.cel import head_shading, tones
from ...solvers.cel.head_mesh import Region
from ...solvers.cel.palette import Palette
from ...solvers.lines.view import View
from ...solvers.math.arrays import Bools, Floats, Ints, transformed, unit
from ..cel import cel_materials, split_mesh, tone_fields, tone_nodes
from ..cel.cel_materials import AuthorsLook
from ..cel.style_nodes import CelStyle
from ..cel.tone_fields import ToneFields

Mixer = Callable[[Floats], Floats]
"""Interpolates values (channels, corners) at some samples."""

OPACITY_STEPS, SPHERE_COLOURS = 10, 8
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
    look: AuthorsLook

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
            AuthorsLook.of(material) if style else AuthorsLook(),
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

    @cached_property
    def sphere(self) -> tuple[Floats, Palette] | None:
        """The texels (3, rows, columns) of its sphere map, and the flat colours that they get."""
        if self.look.sphere_map is None or not self.shades.author:
            return None
        texels = textures.thumbnail(self.look.sphere_map)[:3]
        return texels, Palette.of(texels.reshape(3, -1), SPHERE_COLOURS)

    def colours(self, region: int) -> Floats:
        """By the sphere map's colour, the palette's, the tone, and 1 for rim plus 2 for ring."""
        base, shades = self.shown[None], self.shades
        if self.sphere:
            own = self.sphere[1].colours[:, None]
            base = base + shades.author * (own if self.look.sphere_adds else base * (own - 1))
        painted = shades.painted(base, self.look.tints(self.examples), region)
        ringed = shades.ringed(painted) if region == Region.HAIR else painted
        return np.stack([painted, shades.rimmed(painted), ringed, shades.rimmed(ringed)], -2)


def _opacity_levels(alpha: Floats) -> Ints:
    return np.rint(np.nan_to_num(alpha.mean(0)).clip(0, 1) * OPACITY_STEPS).astype(int)


class FrameMesh:
    """A mesh in an evaluated object's place. Its arrays are (channels, corners)."""

    def __init__(self, model: Any, mesh: Any, view: View, is_instance: bool) -> None:
        self.mesh, matrix = mesh, buffers.matrix(model.matrix_world)
        self.view, self.is_mirrored = view, np.linalg.det(matrix[:3, :3]) < 0
        self.polygons, self.regions = split_mesh.polygons(mesh), head_attributes.regions(mesh)
        world = transformed(matrix, meshes.points(mesh))
        buffers.check_usable(mesh.name, "vertex or transform", world)
        self.points = view.from_world(world).T.take(self.polygons.vertices, 1)
        """In camera space."""
        self.layer = cache(partial(shader_eval.layer, mesh))
        self.shadow, self.rim = (
            tone_fields.stored(mesh, name)[None] for name in (tone_nodes.SHADOW, tone_nodes.RIM)
        )
        by_normals = is_instance or tone_nodes.BRIGHTNESS not in mesh.attributes
        self.fields = cache(lambda style: ToneFields(model, mesh, style, by_normals))


@dataclass(frozen=True)
class Patch:
    """A mesh's triangles of one material and region. Its methods are the rasteriser's shaders."""

    pose: FrameMesh
    fill: FillMaterial
    corners: Ints
    """(3, triangles)."""
    region: int
    fields: ToneFields | None
    """None for a material without tones."""

    @cached_property
    def colours(self) -> Floats:
        return self.fill.colours(self.region)

    def opacity(self, triangles: Ints, weights: Floats) -> Ints:
        """The opacity at those points of the triangles, from 0 to `OPACITY_STEPS`."""
        alpha = self._read(self.fill.alpha, self._mixer(triangles, weights))
        levels = _opacity_levels(alpha if self.fill.is_translucent else 1.0 * (alpha >= 0.5))
        return np.broadcast_to(levels, triangles.shape)

    def colour(self, triangles: Ints, weights: Floats) -> Ints:
        """The index into the flattened `colours` at each sample."""
        mix, fill, fields = self._mixer(triangles, weights), self.fill, self.fields
        none: Ints = np.zeros(len(triangles), int)
        sphere = colour = tone = mark = none
        if len(fill.palette.colours) > 1:
            colour = fill.palette.nearest(
                np.broadcast_to(self._read(fill.colour, mix), weights.shape)
            )
        if fields:
            tone = self._tone(fields, mix) if fill.tone < 0 else tone + fill.tone
            mark = ((mix(self.pose.rim)[0] > 0) & (tone == 0)) + 2 * self._is_in_ring(fields, mix)
            if fill.sphere:
                normals = unit(mix(fields.normals.T).T @ self.pose.view.to_world[:3, :3])
                texels, palette = fill.sphere
                size = np.array(texels.shape[:0:-1])
                columns, rows = ((normals[:, :2] + 1) / 2 * size).clip(0, size - 1).astype(int).T
                sphere = palette.nearest(texels[:, rows, columns])
        return np.ravel_multi_index((sphere, colour, tone, mark), self.colours.shape[:-1])

    def _tone(self, fields: ToneFields, mix: Mixer) -> Ints:
        shades, brightness = self.fill.shades, mix(fields.brightness[None])[0]
        is_shaded = mix(self.pose.shadow)[0] > 0
        is_shaped = shades.shades_face and self.region in (Region.FACE, Region.FEATURE)
        if is_shaped and fields.places is not None:
            places, light = mix(fields.places.T).T, mix(fields.light.T).T
            is_shaded |= head_shading.cheek(places, light) > 0
            is_shaded |= (head_shading.nose(places, light) > 0) & (self.region == Region.FACE)
        if is_shaded.any():
            darkest = np.minimum(brightness, shades.in_shadow + mix(fields.bias[None])[0])
            brightness = np.where(is_shaded, darkest, brightness)
        return shades.tone(brightness).astype(int)

    def _is_in_ring(self, fields: ToneFields, mix: Mixer) -> Bools | bool:
        if self.region != Region.HAIR or fields.places is None or not self.fill.shades.ring:
            return False
        view = self.pose.view
        toward = fields.in_head_space(
            -unit(view.rays(mix(self.pose.points).T)) @ view.to_world[:3, :3].T
        )
        return head_shading.ring(mix(fields.places.T).T, mix(fields.light.T).T, toward) > 0

    def _mixer(self, triangles: Ints, weights: Floats) -> Mixer:
        corners = self.corners.take(triangles, 1)
        return lambda values: np.array([(each.take(corners) * weights).sum(0) for each in values])

    def _read(self, term: Term, mix: Mixer) -> Floats:
        def layers(kind: str, name: str) -> Floats | None:
            values = self.pose.layer(kind, name)
            return None if values is None else mix(values)

        return shader_eval.value(term, layers, self.fill.images)
