"""Tells which meshes without tones must cast no shadow, as they would shade everything.

Those are a sky dome or a room round a character, and a bulb round the lamp.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import snapshot
from ...bridge.data import buffers, meshes, objects, timeline
from ...bridge.scene import world_geometry
from ...solvers.math.arrays import Floats, Z, transformed
from ..core import figure_size

MOST_PLACES = 8
_WAYS = [(np.cos(turn), np.sin(turn), 0) for turn in np.arange(8) * np.pi / 4 + 0.1]
LEAST_WALLS = 5
"""In how many of those directions an enclosure has a wall."""


def places_to_light(scene: Scene, receivers: Iterable[Object], lights: Iterable[Any]) -> Floats:
    """The middles of the characters, or else of the meshes; and the lamps.

    They are read on the scene's first frame, so that every frame has the same casters.
    """
    owners: dict[Any, Any] = {objects.rig_of(each) or each: each for each in receivers}
    rigs = [each for each in owners if each.type == "ARMATURE"]
    places = []
    for owner in (rigs or list(owners))[:MOST_PLACES]:
        matrix = snapshot.matrix(scene, owner, timeline.start(scene))
        if rigs:
            places.append(matrix[:3, 3] + Z * figure_size.of(owners[owner]) / 2)
        else:
            places.append(transformed(matrix, np.array(owner.bound_box).mean(0)))
    lamps = (each for each in lights if each and each.type == "LIGHT" and each.data.type != "SUN")
    return np.array([*places, *(each.matrix_world.translation for each in lamps)])


def encloses(obj: Any, places: Floats) -> bool:
    """Whether the mesh has walls round one of the places."""
    matrix = buffers.matrix(obj.matrix_world)
    box = transformed(matrix, np.array(obj.bound_box))
    within = places[((box.min(0) < places) & (box.max(0) > places)).all(1)]
    if not len(within):
        return False
    own = meshes.triangles(obj.data)
    corners = np.nan_to_num(transformed(matrix, own.points))[own.corners]
    low, high = corners[..., 2].min(1), corners[..., 2].max(1)
    for place in within:
        tree = world_geometry.search_tree(corners[(low <= place[2]) & (high >= place[2])])
        if sum(tree.ray_cast(place, way)[0] is not None for way in _WAYS) >= LEAST_WALLS:
            return True
    return False
