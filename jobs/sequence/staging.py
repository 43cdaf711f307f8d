"""Reads a sequence's path and the ground under it, in the character's body space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.scene import world_geometry
from ...errors import SakugaError
from ...properties.foot_lock import FootLockSettings
from ...solvers.math.arrays import Floats, inverted, transformed
from ...solvers.progress import Task
from ...solvers.sequence.character import Character
from ...solvers.sequence.path import Path, Surface
from ..core import selection
from ..foot_lock import ground

_SHORTEST_PATH = 0.01
"""Leg lengths, as seen from above."""


def check_path(curve: Object) -> None:
    if curve.type != "CURVE":
        raise SakugaError("'{}' is not a curve: choose another path", curve.name)


def spline_settings(curve: Any) -> list[Any]:
    """What shapes the curve's first spline, besides its points."""
    names = ("type", "use_cyclic_u", "use_endpoint_u", "use_bezier_u", "order_u", "resolution_u")
    return [getattr(spline, name) for spline in curve.data.splines[:1] for name in names]


def grounds(scene: Scene, rig: Object, curve: Object | None) -> list[Object]:
    """The rig's Ground, or else the still scenery that is under or over the path."""
    chosen = FootLockSettings.stored(rig).ground
    if selection.name_of(chosen):
        return [chosen]
    if curve is None:
        return []
    return ground.scenery(scene, *ground.extent(scene, curve))


def read(
    scene: Scene, rig: Object, character: Character, curve: Object | None, frame: int
) -> Task[tuple[Path | None, Surface | None]]:
    """The path and the ground, as they lie about the rig on that frame."""
    to_body = character.space @ inverted(character.resting.world[0])
    meshes = grounds(scene, rig, curve)
    if selection.name_of(FootLockSettings.of(rig).ground):
        triangles = ground.triangles(scene, rig, meshes[0], frame)
    else:
        triangles = world_geometry.triangles(scene, meshes, frame)
    surface = _surface(transformed(to_body, triangles)) if len(triangles) else None
    if curve is None:
        return None, surface
    lines, is_closed = yield from world_geometry.polylines(scene, curve, [frame])
    line = transformed(to_body, pose.finite(curve.name, lines[0]))
    path = Path(
        np.vstack([line, line[:1]]) if is_closed else line, is_closed, character.size, surface
    )
    if path.length < _SHORTEST_PATH * character.size:
        raise SakugaError("'{}' has no length to follow: draw a longer curve", curve.name)
    return path, surface


def _surface(triangles: Floats) -> Surface:
    tree = world_geometry.search_tree(triangles)

    def height(point: Sequence[float]) -> float:
        for way in (-1, 1):
            if (found := tree.ray_cast(point, (0, 0, way))[0]) is not None:
                return found.z
        return np.nan

    return height
