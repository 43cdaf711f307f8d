"""Rasterises a frame's flat colours, and traces them into outlines for an SVG."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers, instances
from ...bridge.data.instances import Placed
from ...bridge.nodes.crowd_nodes import TINT
from ...bridge.shading import outline_shells, shader_eval, textures
from ...errors import check_size
from ...messages import Message
from ...solvers.lines import fills
from ...solvers.lines.fills import Fill
from ...solvers.lines.view import View
from ...solvers.math import raster
from ...solvers.math.arrays import Floats, Ints
from ..cel import bake, shadow_plan, shadows, split_mesh, targets
from . import instancers
from .fill_patches import OPACITY_STEPS, FillMaterial, FrameMesh, Patch

MAX_PIXELS = 8192 * 4320
MAX_SAMPLES = 3840 * 2160
"""A picture is sampled up to five times a pixel each way, as far as this allows."""
LONGEST_TEXTURE = 2048
PALETTE_SAMPLES = 60_000


def painter(
    scene: Scene,
    temp_scene: TempScene,
    parts: Sequence[Object],
    others: Mapping[Object, Object] = {},
) -> Callable[[View], list[Fill]]:
    """Add the parts to the scene, and return the function that gives one frame's fills.

    `others` has the copies of objects that show only instances.
    The parts' own instances are filled too.
    """
    wide, high = scene.render.resolution_x, scene.render.resolution_y
    check_size(
        Message("Scene '{}'", scene.name), wide * high, MAX_PIXELS, "pixels", "lower its resolution"
    )
    scale = int(np.clip(np.sqrt(MAX_SAMPLES / (wide * high)), 1, 5))
    surfaces = _Surfaces(scene, temp_scene, parts, others)

    def paint(view: View) -> list[Fill]:
        patches, count = [], 0
        for patch in surfaces.patches(view):
            patches.append(patch)
            count += patch.corners.shape[1]
            check_size(
                Message("Scene '{}'", scene.name),
                count,
                bake.MAX_TRIANGLES,
                "triangles",
                "draw less",
            )
        if not patches:
            return []
        labels, colours = _picture(patches, view, (wide * scale, high * scale), 2 * scale)
        return fills.trace(labels, colours, scale)

    return paint


class _Surfaces:
    """The meshes and instances that are painted."""

    def __init__(
        self,
        scene: Scene,
        temp_scene: TempScene,
        parts: Sequence[Object],
        others: Mapping[Object, Object],
    ) -> None:
        # A cut copy shows in its source's place, with whatever has been redrawn on it.
        shown = (
            [part, *(bake.copies_of(scene, [part]) if bake.is_cut(part) else [])][-1]
            for part in parts
        )
        styles = {part: targets.style_of(part) for part in shown}
        lit = {part: bake.add_lit_copy(temp_scene, part, style) for part, style in styles.items()}
        placed = shadow_plan.shown_tones(each for obj in others for each in instances.shown_by(obj))
        placed |= {(part, ()): style for part, style in styles.items()}
        shadowed = shadows.add_shadowed_copies(temp_scene, scene, lit, placed)
        self._models = {part: shadowed.get((part, ()), copy) for part, copy in lit.items()}
        self._in_instances: dict[Any, list[Placed]] = defaultdict(list)
        """By a mesh and the copy of its outermost instancer, its copies with shadows."""
        for (obj, levels), copy in shadowed.items():
            if levels:
                owner = others[levels[0]]
                self._in_instances[obj, owner].append((copy, (owner, *levels[1:])))
        self._temp_scene, self._owners = temp_scene, {*lit.values(), *others.values()}
        self._images = cache(partial(textures.texels, longest=LONGEST_TEXTURE))
        self._samples: dict[Any, shader_eval.Layers] = {}
        self._fills: dict[Any, FillMaterial] = {}

    def patches(self, view: View) -> Iterator[Patch]:
        self._fills.clear()
        for part, temp_copy in self._models.items():
            model = self._temp_scene.evaluated(temp_copy)
            if not model.hide_render and model.data.polygons:
                bake.check_model(part, model)
                pose = FrameMesh(model, model.data, view, is_instance=False)
                # Colours are sampled on the mesh at rest, or they would change from frame to frame.
                yield from self._of(model, pose, part.data, part, part.get(TINT))
        tint_at = cache(instancers.tints)
        for owner, shown in instancers.shown(self._temp_scene, self._owners):
            if instancers.is_in_view(shown, view):
                matrix = buffers.matrix(shown.matrix_world)
                copy = self._shadowed_copy(shown.original, owner.original, matrix)
                mesh = self._temp_scene.evaluated(copy).data if copy else shown.data
                pose = FrameMesh(shown, mesh, view, is_instance=True)
                # The poses of a crowd's character are different meshes, with the same corners.
                kind, tint = len(shown.data.loops), tint_at(owner)(matrix[:3, 3])
                yield from self._of(shown, pose, shown.data, (owner.original, kind), tint)

    def _shadowed_copy(self, obj: Object, owner: Object, matrix: Floats) -> Object | None:
        """That of the mesh which the owner shows with this matrix, if it has one.

        The mesh's own evaluated object must not be read: Blender would then list that in place of
        its instances.
        """
        copies = self._in_instances[obj, owner]

        def error(placed: Placed) -> float:
            return float(
                abs(instances.matrix_of(placed, self._temp_scene.evaluated) - matrix).sum()
            )

        return min(copies, key=error)[0] if copies else None

    def _of(
        self, model: Any, pose: FrameMesh, sampled: Any, kind: Any, tint: Any
    ) -> Iterator[Patch]:
        """Meshes of one `kind` share their palettes, which are taken from the first `sampled`."""
        materials = split_mesh.materials(model)
        slots = split_mesh.slots(pose.mesh, len(materials))[pose.polygons.cut_from]
        regions = pose.regions[pose.polygons.cut_from]
        for slot in np.unique(slots).tolist():
            if outline_shells.is_shell_material(materials[slot]):
                continue
            key = kind, slot, materials[slot]
            if key not in self._samples:
                self._samples[key] = cache(shader_eval.spread(sampled, slot, PALETTE_SAMPLES))
            if key not in self._fills:
                graph, samples = self._temp_scene.depsgraph, self._samples[key]
                self._fills[key] = FillMaterial.of(graph, materials[slot], samples, self._images)
            fill = self._fills[key].tinted(tint)
            fields = pose.fields(fill.style) if fill.style else None
            for region in np.unique(regions[slots == slot]).tolist():
                corners = pose.polygons.triangles[(slots == slot) & (regions == region)].T
                yield Patch(pose, fill, corners, region, fields)


def _picture(
    patches: list[Patch], view: View, size: tuple[int, int], stride: int
) -> tuple[Ints, Floats]:
    """The picture as a colour index for each sample, or -1 where it is empty; and the colours."""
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
            each.fill.is_one_sided,
            each.fill.has_holes,
            each.fill.is_translucent,
        )
        for each in patches
    ]
    is_mirrored, is_one_sided, has_holes, is_translucent = np.array(traits)[patch_of].T
    is_front = projected.is_clockwise == is_mirrored
    shown = ~is_one_sided | is_front
    projected.bring_forward(is_front)  # So that of doubled faces, the one facing the camera shows.
    opacity = by_patch(lambda n, *at: patches[n].opacity(*at))
    depths = raster.DepthBuffer(projected)
    depths.draw(np.flatnonzero(shown & ~has_holes))
    depths.draw(np.flatnonzero(shown & has_holes), lambda *at: opacity(*at) // OPACITY_STEPS)

    tables = [patch.colours.reshape(-1, 3) for patch in patches]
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
