"""How an existing hull lies round its mesh: its thickness, and the vertex that each outlines."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import Object, Scene
from mathutils.kdtree import KDTree

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers, meshes, objects, timeline
from ...properties.lines import LineSetSettings
from ...solvers.math.arrays import Floats, Ints, length, mean_scale, unit
from .hull import THICKNESS, solidified


def _offsets(hull: Any) -> Floats:
    """Of the hull's vertices from its mesh's, before any modifier. Zero if the mesh was edited."""
    own = meshes.points(hull.data)
    surface = meshes.points(LineSetSettings.stored(hull).hull_of.data)
    offsets = own - surface if len(own) == len(surface) else 0 * own
    return offsets - unit(offsets) * solidified(LineSetSettings.stored(hull).hull_of)


def thickness(hull: Any) -> float:
    """The width that an evaluated hull was made with, in the world.

    A hull of an earlier release does not store it, and is measured.
    """
    made = hull.original.data.get(THICKNESS)
    if made is None:
        sizes = length(_offsets(hull.original))
        made = np.median(sizes[sizes > 0]) if sizes.any() else 0
    return float(made * mean_scale(buffers.matrix(hull.matrix_world)))


def thicken(copy: Any, hull: Object, factor: float) -> None:
    """Give a copy of the hull a mesh of its own, that many times as thick."""
    change = _offsets(hull) * (factor - 1)
    mesh = objects.own_data(copy)
    meshes.set_attribute(mesh, "position", meshes.points(mesh) + change)
    for block in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        buffers.write(block.points, "co", buffers.read(block.points, "co", 3) + change)
    mesh.pop(THICKNESS, None)


def outlined(scene: Scene, hull: Any, evaluated: Mapping[Object, Any]) -> Ints:
    """For each vertex of the evaluated hull, that of the evaluated mesh which it outlines."""
    source = LineSetSettings.stored(hull).hull_of
    counts = {len(each.data.vertices) for obj in (hull, source) for each in (obj, evaluated[obj])}
    if len(counts) == 1:
        return np.arange(counts.pop())
    # Modifiers number the two differently. A hull without thickness lies on the mesh.
    with TempScene(scene) as temp_scene:
        thin, surface = temp_scene.add_copies([hull, source])
        thin.data = temp_scene.keep(hull.data.copy())
        thin.shape_key_clear()
        meshes.set_attribute(thin.data, "position", meshes.points(hull.data) - _offsets(hull))
        temp_scene.go_to(timeline.start(scene))
        own, others = (meshes.points(temp_scene.evaluated(each).data) for each in (thin, surface))
    if len(own) != len(evaluated[hull].data.vertices):  # Merging by distance depends on thickness.
        own, others = (meshes.points(evaluated[each].data) for each in (hull, source))
    tree = KDTree(len(others))  # type: ignore[call-arg]
    for number, point in enumerate(others.tolist()):
        tree.insert(point, number)
    tree.balance()
    return np.array([tree.find(point)[1] for point in own.tolist()], int)
