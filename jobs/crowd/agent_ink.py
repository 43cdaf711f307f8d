"""Gives a character's hulls a thickness for the crowd, whatever they were made with.

A hull whose width is in pixels has the thickness for where the character stands. Agents share poses
that have the thickness for a small figure, and nodes change it for those that are nearer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.data import meshes
from ...bridge.scene import camera
from ...properties.lines import LineSetSettings
from ...solvers.lines import pressure
from ...solvers.math.arrays import Floats, Ints
from ..lines import hull_vertices

SMALL_FIGURE = 150
"""The height in pixels of the figure that the shared poses have the right ink for."""
SMALL_SHARE = (SMALL_FIGURE / pressure.FULL_SIZE) ** pressure.SHRINKING
"""The share of its width that such a figure's ink has."""


@dataclass(frozen=True)
class AgentInk:
    outlined: Ints
    """(vertices,): the vertex that each of a hull's is offset from. Any other is its own."""
    factors: Floats
    """(vertices,): by how much those offsets are multiplied."""
    shrinks: bool
    """Whether the lines thin as the figure gets smaller."""
    size: float
    """The figure's longest side."""
    by_hull: Mapping[Object, float]
    """The factor of each hull."""

    @classmethod
    def of(
        cls, scene: Scene, evaluated: Mapping[Object, Any], parts: Sequence[Object]
    ) -> "AgentInk | None":
        """None for a character without a hull in pixels."""
        if not (hulls := [part for part in parts if _is_in_pixels(part, parts)]):
            return None
        counts = [len(evaluated[part].data.vertices) for part in parts]
        starts = dict(zip(parts, np.cumsum([0, *counts]).tolist(), strict=False))
        outlined, factors = np.arange(sum(counts)), np.ones(sum(counts), np.float32)
        own = (evaluated[part] for part in parts if part not in hulls)
        points = [meshes.world_points(each, meshes.points(each.data)) for each in own]
        size = float(np.ptp(np.concatenate(points), axis=0).max())
        by_hull = {}
        for hull in hulls:
            span = slice(starts[hull], starts[hull] + len(evaluated[hull].data.vertices))
            source = LineSetSettings.stored(hull).hull_of
            outlined[span] = starts[source] + hull_vertices.outlined(scene, hull, evaluated)
            wanted = _style(hull).width * SMALL_SHARE * size / SMALL_FIGURE
            by_hull[hull] = wanted / (hull_vertices.thickness(evaluated[hull]) or wanted)
            factors[span] = by_hull[hull]
        return cls(outlined, factors, all(_style(hull).shrinks for hull in hulls), size, by_hull)

    def applied(self, points: Floats) -> Floats:
        """One pose's vertices, with the hulls at the thickness that agents share."""
        surface = points.take(self.outlined, 0)
        return surface + (points - surface) * self.factors[:, None]

    def fit_copies(self, scene: Scene, copies: Mapping[Object, Object], place: Floats) -> None:
        """Give real copies of the hulls the thickness of an agent's that is at the place now."""
        pixels = float(SMALL_FIGURE)
        if scene.camera:
            view = camera.view_at(scene, scene.frame_current)
            depth = max(abs(float(view.from_world(place)[2])), self.size)
            pixels = max(self.size / float(view.pixel_size(np.array(-depth))), pixels)
        share = min(pixels / pressure.FULL_SIZE, 1) ** (pressure.SHRINKING * self.shrinks)
        for hull, factor in self.by_hull.items():
            nearer = share / SMALL_SHARE * SMALL_FIGURE / pixels
            hull_vertices.thicken(copies[hull], hull, factor * nearer)


def _style(hull: Object) -> Any:
    return LineSetSettings.stored(LineSetSettings.stored(hull).leader or hull)


def _is_in_pixels(part: Object, parts: Sequence[Object]) -> bool:
    return LineSetSettings.stored(part).hull_of in parts and _style(part).unit == "PIXELS"
