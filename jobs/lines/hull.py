"""Outlines as inverted hulls, which game engines and crowds can carry."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ... import properties
from ...bridge import camera, drawings, hulls, materials, meshes, pose
from ...bridge.figures import MOST_TRIANGLES
from ...errors import check_size
from ...solvers.arrays import Floats, inverted, turned
from ...solvers.toon import hull
from ..runner import Report, counted
from . import sets
from .sets import LineSet

FULL_FIGURE = 1000
"""Without a camera, a pixel is taken to be this part of the figure's size."""


def add(line_sets: Sequence[LineSet]) -> Report:
    shells = [_shells(each) for each in line_sets]
    kept = []
    for line_set, own in zip(line_sets, shells, strict=True):
        kept += sets.erase(line_set, reuse=False)[1]
        inks = line_set.inks(materials.hull)
        leader, *others = (
            hulls.add(line_set.scene, part, *shell, inks)
            for part, shell in zip(line_set.parts, own, strict=True)
        )
        sets.store(line_set, leader, "HULL", inputs(line_set))
        for obj in others:
            stored = properties.stamp(obj).lines
            stored.method, stored.leader = "HULL", leader
            stored.fingerprint = drawings.fingerprint(obj, None)
    return sets.report(f"Added {counted(sum(map(len, shells)), 'hull')}", kept)


def inputs(line_set: LineSet) -> str:
    parts: Any = line_set.meshes
    stacks = [
        [(each.type, getattr(each, "render_levels", 0)) for each in obj.modifiers] for obj in parts
    ]
    return line_set.fingerprint(stacks, [meshes.fingerprint(obj.data) for obj in parts])


def _shells(line_set: LineSet) -> list[tuple[Floats, bool]]:
    """For each mesh, its vertices' offsets in its own space, and whether it is inside out."""
    width, group, shells = _world_width(line_set), line_set.style["vertex_group"], []
    for obj in line_set.meshes:
        own = meshes.triangles(obj.data)  # type: ignore[arg-type]
        check_size(f"'{obj.name}'", len(own.corners), MOST_TRIANGLES, "triangles", "decimate it")
        matrix = pose.world_matrix(obj)
        corners = own.corners[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
        moves, inside_out = hull.offsets(
            meshes.world_points(obj, own.points), corners, own.polygons
        )
        weights = meshes.weights(obj, [group]) if group in obj.vertex_groups else 1
        shells.append((turned(inverted(matrix), moves) * weights * width, inside_out))
    return shells


def _world_width(line_set: LineSet) -> float:
    """A hull has one thickness, so pixels count where the figure stands now."""
    scene, style = line_set.scene, line_set.style
    if style["unit"] == "WORLD":
        return style["world_width"]
    boxes = np.concatenate([_box(obj) for obj in line_set.meshes])
    if scene.camera is None:
        return style["width"] * float(np.ptp(boxes, axis=0).max()) / FULL_FIGURE
    lens = camera.at(scene, scene.frame_current)
    view = camera.view(scene, lens, bpy.context.evaluated_depsgraph_get())
    depth = max(abs(float(view.from_world(boxes.mean(0))[2])), view.near)
    return style["width"] * float(view.pixel_size(np.array(-depth)))


def _box(obj: Object) -> Floats:
    return meshes.world_points(obj, np.array(obj.bound_box))
