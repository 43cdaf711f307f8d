"""Reads surfaces and curves as world-space arrays, for crowds and foot lock to move over."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils.bvhtree import BVHTree

from ...errors import SakugaError, check_size
from ...messages import quoted
from ...solvers.math.arrays import Floats, length, transformed
from ...solvers.progress import Task
from ..animation import pose
from ..animation.temp_scene import TempScene, sample_frames
from ..data import buffers, meshes
from ..nodes import modifiers

MAX_TRIANGLES = 3_000_000
SURFACES = ("MESH", "CURVE", "SURFACE", "FONT")
_BENDING = ("ARMATURE", "HOOK", "LATTICE")
"""The modifiers that animate a curve, and leave it a line."""


def triangles(scene: Scene, objs: Sequence[Object], frame: int) -> Floats:
    """The triangles (n, 3 corners, 3) of the objects as they render, with their instances."""
    if not objs:
        return np.zeros((0, 3, 3))
    with TempScene(scene) as temp_scene:
        read = triangle_reader(temp_scene, [objs])
        temp_scene.go_to(frame)
        return read()[0]


def triangle_reader(
    temp_scene: TempScene, groups: Sequence[Sequence[Object]]
) -> Callable[[], list[Floats]]:
    """Add the objects to the scene, and return a function that reads each group's triangles."""
    group_of = {}
    for number, objs in enumerate(groups):
        for obj in objs:
            temp_copy = temp_scene.as_rendered(obj)
            temp_copy.hide_render, group_of[temp_copy] = False, number

    def read() -> list[Floats]:
        blocks: list[list[Floats]] = [[np.zeros((0, 3, 3))] for _ in groups]
        for each in temp_scene.depsgraph.object_instances:
            # A temporary scene may have the user's whole scene as its background.
            owner = (each.parent if each.is_instance else each.object).original
            # A curve's or a text's surface comes by as a mesh instance.
            if each.object.type == "MESH" and owner in group_of:
                own = meshes.triangles(each.object.data)
                points = transformed(buffers.matrix(each.matrix_world), own.points)
                blocks[group_of[owner]].append(pose.finite(each.object.name, points)[own.corners])
        for objs, found in zip(groups, blocks, strict=True):
            name, count = quoted(objs[0].name), sum(map(len, found))
            check_size(name, count, MAX_TRIANGLES, "triangles", "use a simpler copy")
        return [np.concatenate(found) for found in blocks]

    return read


def search_tree(surface: Floats) -> Any:
    """A `BVHTree` of triangles (n, 3 corners, 3)."""
    faces = np.arange(3 * len(surface)).reshape(-1, 3).tolist()
    return BVHTree.FromPolygons(surface.reshape(-1, 3).tolist(), faces)  # type: ignore[call-arg]


def weighted_triangles(scene: Scene, obj: Object, group: str, frame: int) -> tuple[Floats, Floats]:
    """A mesh's triangles, and a vertex group's weights (triangles, 3) on them; 1 without one."""
    if group and group not in obj.vertex_groups:
        raise SakugaError("'{}' has no vertex group named '{}': choose another", obj.name, group)
    with TempScene(scene) as temp_scene:
        temp_copy = temp_scene.as_rendered(obj)
        temp_scene.go_to(frame)
        evaluated = temp_scene.evaluated(temp_copy)
        own = meshes.triangles(evaluated.data)
        weights = meshes.weights(evaluated, [group])[:, 0] if group else np.ones(len(own.points))
        return meshes.world_points(evaluated, own.points)[own.corners], weights[own.corners]


def polylines(scene: Scene, curve: Any, frames: Sequence[int]) -> Task[tuple[Floats, bool]]:
    """The points (frames, n, 3) of a curve's first spline, and whether it is closed."""

    def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
        temp_copy: Any = temp_scene.add_copy(curve)
        modifiers.remove(
            temp_copy, (each for each in temp_copy.modifiers if each.type not in _BENDING)
        )
        data = temp_copy.data = temp_scene.keep(temp_copy.data.copy())
        data.bevel_depth, data.extrude, data.bevel_object, data.dimensions = 0, 0, None, "3D"
        for spline in data.splines[1:]:
            data.splines.remove(spline)

        def read(_: int) -> Floats:
            evaluated = temp_scene.evaluated(temp_copy)
            return meshes.world_points(evaluated, meshes.points(evaluated.to_mesh()))

        return read

    lines: Floats = np.zeros((1, 1, 3))
    if curve.data.splines:
        lines = np.array((yield from sample_frames(scene, frames, "Reading objects", setup)))
    if not length(np.diff(lines, axis=1)).sum(1).all():
        raise SakugaError("'{}' has no length to follow: draw a longer curve", curve.name)
    return lines, curve.data.splines[0].use_cyclic_u
