"""The flat colours of a frame as outlines, for a vector drawing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from bpy.types import Material, Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers, meshes
from ...bridge.shading import base_colour, outline_shells, shader_eval, textures
from ...bridge.shading.expressions import Term
from ...errors import check_size
from ...messages import Message
from ...solvers.cel import tones
from ...solvers.cel.palette import Palette
from ...solvers.lines import fills
from ...solvers.lines.fills import Fill
from ...solvers.lines.view import View
from ...solvers.math import raster
from ...solvers.math.arrays import Floats, Ints, dot, unit
from ..cel import bake, cel_materials, material_slots, split_mesh, targets
from ..cel.style_nodes import CelStyle

MAX_PIXELS = 8192 * 4320
MAX_SAMPLES = 3840 * 2160
"""A picture is sampled up to five times a pixel each way, as far as this allows."""
LONGEST_TEXTURE = 2048
PALETTE_SAMPLES = 60_000
OPACITY_STEPS = 10
TRANSLUCENT_SHARE = 0.2
"""A material with less than this of what shows half clear is a cut-out with soft edges."""


def painter(
    scene: Scene, temp_scene: TempScene, parts: Sequence[Object]
) -> Callable[[View], list[Fill]]:
    """Put the parts on the stage. Returns what gives their fills, once it has gone to a frame."""
    wide, high = scene.render.resolution_x, scene.render.resolution_y
    check_size(
        Message("Scene '{}'", scene.name), wide * high, MAX_PIXELS, "pixels", "lower its resolution"
    )
    scale = int(np.clip(np.sqrt(MAX_SAMPLES / (wide * high)), 1, 5))
    images = cache(partial(textures.texels, longest=LONGEST_TEXTURE))
    sitters = [_FillMesh(scene, temp_scene, part, images) for part in parts]

    def paint(view: View) -> list[Fill]:
        patches = [patch for sitter in sitters for patch in sitter.patches(view)]
        if not patches:
            return []
        count = sum(patch.corners.shape[1] for patch in patches)
        check_size(
            Message("Scene '{}'", scene.name), count, bake.MAX_TRIANGLES, "triangles", "draw less"
        )
        labels, colours = _picture(patches, view, (wide * scale, high * scale), 2 * scale)
        return fills.trace(labels, colours, scale)

    return paint


@dataclass(frozen=True)
class _SlotFill:
    """How one material slot is painted on one frame."""

    colour: Term
    alpha: Term
    has_holes: bool
    is_translucent: bool
    """Whether its alpha is blended, and not cut at one half."""
    is_one_sided: bool
    shades: tones.Shades
    palette: Palette
    images: shader_eval.Texels
    tone: int
    """The only one that shows, or -1."""

    @property
    def colours(self) -> Floats:
        """Each of the palette's colours in each tone, without and with the rim."""
        painted = self.shades.painted(self.palette.colours)
        return np.stack([painted, self.shades.rimmed(painted)], -2).reshape(-1, 3)


def _opacity_levels(alpha: Floats) -> Ints:
    return np.rint(np.nan_to_num(alpha.mean(0)).clip(0, 1) * OPACITY_STEPS).astype(int)


class _FillMesh:
    """A part's stand-in, and its coats."""

    def __init__(
        self, scene: Scene, temp_scene: TempScene, part: Object, images: shader_eval.Texels
    ) -> None:
        # A cut copy shows in its source's place, with whatever has been redrawn on it.
        part = [part, *(bake.copies_of(scene, [part]) if bake.is_cut(part) else [])][-1]
        self._look: CelStyle | None = targets.look_of(part)
        self._temp_scene, self._part, self._images = temp_scene, part, images
        self._model = bake.lit_stand_in(temp_scene, part, self._look)
        self._samples = cache(self._spread)

    def _spread(self, slot: int) -> shader_eval.Layers:
        """From the mesh at rest, or the colours would change from frame to frame."""
        return cache(shader_eval.spread(self._part.data, slot, PALETTE_SAMPLES))  # type: ignore[arg-type]

    def _coat(self, slot: int, original: Material | None) -> _SlotFill:
        """With the values that keys and drivers give the material and the look on this frame."""
        graph, look, everywhere = self._temp_scene.depsgraph, self._look, self._samples(slot)
        material: Any = original and original.evaluated_get(graph)
        if look:
            trees: Any = (tree.evaluated_get(graph) for tree in (look.shader, look.lighting))
            look = CelStyle(*trees)
        paint = base_colour.of(material)
        colour = paint.colour or 0.0
        samples = shader_eval.value(colour, everywhere, self._images) * np.ones((3, 1))
        levels = _opacity_levels(
            shader_eval.value(cel_materials.cover(paint), everywhere, self._images)
        )
        is_translucent = (levels % OPACITY_STEPS > 0).sum() > TRANSLUCENT_SHARE * (levels > 0).sum()
        shades = look.shades() if look and material_slots.is_cel(original) else tones.UNSHADED
        one_sided = bool(material and material.use_backface_culling)
        return _SlotFill(
            colour,
            cel_materials.cover(paint),
            shader_eval.is_see_through(material) or is_translucent,
            is_translucent,
            one_sided,
            shades,
            Palette.of(samples),
            self._images,
            cel_materials.tone_of(material),
        )

    def patches(self, view: View) -> list["_Patch"]:
        model = self._temp_scene.evaluated(self._model)
        if model.hide_render or not model.data.polygons:
            return []
        bake.check_model(self._part, model)
        pose, materials = _PosedMesh(model, view), split_mesh.materials(model)
        slots = split_mesh.slots(model.data, len(materials))[pose.polygons.cut_from]
        return [
            _Patch(
                pose, self._coat(slot, materials[slot]), pose.polygons.triangles[slots == slot].T
            )
            for slot in np.unique(slots).tolist()
            if not outline_shells.is_shell_material(materials[slot])
        ]


class _PosedMesh:
    """A part on one frame: values of its corners, (channels, corners), in camera space."""

    def __init__(self, model: Any, view: View) -> None:
        self._mesh, self._matrix = model.data, buffers.matrix(model.matrix_world)[:3, :3]
        self.view, self.is_mirrored = view, np.linalg.det(self._matrix) < 0
        self.polygons, self.brightness = (
            split_mesh.polygons(self._mesh),
            split_mesh.brightness(self._mesh)[None],
        )
        points = view.from_world(meshes.world_points(model, meshes.points(self._mesh)))
        self.points = points.T.take(self.polygons.vertices, 1)
        self.layer = cache(partial(shader_eval.layer, self._mesh))

    @cached_property
    def normals(self) -> Floats:
        turn = np.linalg.pinv(self._matrix) @ self.view.to_world[:3, :3]
        return unit(split_mesh.normals(self._mesh) @ turn).T


@dataclass(frozen=True)
class _Patch:
    """The triangles of a part that have one coat. Its methods are shaders for the rasteriser."""

    pose: _PosedMesh
    coat: _SlotFill
    corners: Ints
    """(3, triangles)."""

    def opacity(self, triangles: Ints, weights: Floats) -> Ints:
        """From 0 to `OPACITY_STEPS`."""
        alpha = self._read(self.coat.alpha, self._mixer(triangles, weights))
        levels = _opacity_levels(alpha if self.coat.is_translucent else 1.0 * (alpha >= 0.5))
        return np.broadcast_to(levels, triangles.shape)

    def colour(self, triangles: Ints, weights: Floats) -> Ints:
        """Which of the coat's `colours` shows at each place."""
        mix, pose, coat = self._mixer(triangles, weights), self.pose, self.coat
        tone = coat.shades.tone(mix(pose.brightness)[0])
        tone = tone if coat.tone < 0 else np.full_like(tone, coat.tone)
        number = 2 * tone.astype(int)
        if len(coat.palette.colours) > 1:
            base = np.broadcast_to(self._read(coat.colour, mix), weights.shape)
            number += 2 * len(coat.shades.tints) * coat.palette.nearest(base)
        if coat.shades.rim_size:
            facing = dot(unit(mix(pose.normals).T), unit(pose.view.rays(mix(pose.points).T)))
            number += (np.abs(facing) < coat.shades.rim_size) & (tone < len(coat.shades.thresholds))
        return number

    def _mixer(self, triangles: Ints, weights: Floats) -> Callable[[Floats], Floats]:
        """What takes values of the corners to those places."""
        corners = self.corners.take(triangles, 1)
        return lambda values: np.array([(each.take(corners) * weights).sum(0) for each in values])

    def _read(self, term: Term, mix: Callable[[Floats], Floats]) -> Floats:
        def layers(kind: str, name: str) -> Floats | None:
            values = self.pose.layer(kind, name)
            return None if values is None else mix(values)

        return shader_eval.value(term, layers, self.coat.images)


def _picture(
    patches: list[_Patch], view: View, size: tuple[int, int], stride: int
) -> tuple[Ints, Floats]:
    """The number of each sample's colour, or -1; and those colours."""
    points = np.concatenate([patch.pose.points.take(patch.corners, 1) for patch in patches], -1)
    projected = raster.Projected.of(points, view.projection, size)
    counts = [patch.corners.shape[1] for patch in patches]
    firsts, patch_of = np.cumsum([0, *counts]), np.repeat(np.arange(len(counts)), counts)

    def by_patch(ask: Callable[[int, Ints, Floats], Ints]) -> raster.Shader:
        def shader(triangles: Ints, weights: Floats) -> Ints:
            answers, owners = np.empty(len(triangles), int), patch_of[triangles]
            for patch in np.flatnonzero(np.bincount(owners)).tolist():
                own = np.flatnonzero(owners == patch)
                answers[own] = ask(patch, triangles[own] - firsts[patch], weights.take(own, 1))
            return answers

        return shader

    traits = [
        (
            each.pose.is_mirrored,
            each.coat.is_one_sided,
            each.coat.has_holes,
            each.coat.is_translucent,
        )
        for each in patches
    ]
    is_mirrored, is_one_sided, has_holes, is_translucent = np.array(traits)[patch_of].T
    shown = ~is_one_sided | (projected.is_clockwise == is_mirrored)
    opacity = by_patch(lambda n, *at: patches[n].opacity(*at))
    depths = raster.DepthBuffer(projected)
    depths.draw(np.flatnonzero(shown & ~has_holes))
    depths.draw(np.flatnonzero(shown & has_holes), lambda *at: opacity(*at) // OPACITY_STEPS)

    tables = [patch.coat.colours for patch in patches]
    colours, merged = np.unique(np.concatenate(tables).round(5), axis=0, return_inverse=True)
    numbers = np.split(merged.ravel(), np.cumsum([len(table) for table in tables]))
    solid = depths.shaded(by_patch(lambda n, *at: numbers[n][patches[n].colour(*at)]), stride)
    if not is_translucent.any():
        return solid, colours

    def translucent(n: int, triangles: Ints, weights: Floats) -> Ints:
        number = numbers[n][patches[n].colour(triangles, weights)]
        return number * (OPACITY_STEPS + 1) + patches[n].opacity(triangles, weights)

    layers = depths.layers(np.flatnonzero(shown & is_translucent), opacity)
    shaded = (layer.shaded(by_patch(translucent), stride) for layer in layers)
    return fills.laid_over(solid, shaded, colours, OPACITY_STEPS)
