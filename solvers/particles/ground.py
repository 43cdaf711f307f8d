"""Tells whether a mesh is ground that hair or cloth can come to lie on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, inverted, length, transformed, turned
from .mesh_collider import MeshCollider
from .mesh_collision import MAX_DEPTH

PADDING = 0.1
"""How much farther than its length a chain reaches, with its thickness, in metres."""
_GRID, _MAX_CELLS = 0.07, 200_000
_UP = np.array([0, 0, 1.0])


class Reach(NamedTuple):
    """The spheres within which particles can move, and the body that they hang on."""

    pins: Floats
    """(frames, m, 3), in solver space."""
    lengths: Floats
    """(m,), of what hangs from each pin."""
    legs: Floats
    """(frames, any, 3): points in the hips and legs. There may be none."""

    def touches(self, low: Floats, high: Floats) -> bool:
        """Whether a box, given by its corners, is ever within reach."""
        return bool((length(self.pins - self.pins.clip(low, high)) < self.lengths + PADDING).any())

    def rays(self) -> tuple[Floats, Floats]:
        """The starts (frames, m, 3) and lengths of rays down from the pins, to find ground with.

        Ground is no higher than her hips or legs, though those may have sunk a little into it.
        """
        starts, heights = self.pins.copy(), self.pins[..., 2]
        if self.legs.size:
            starts[..., 2] = np.minimum(heights, self.legs[..., 2].max(1, keepdims=True))
        starts[..., 2] += MAX_DEPTH
        return starts, (starts[..., 2] - heights + self.lengths + PADDING).clip(0)


def cropped(mesh: MeshCollider, reach: Reach) -> MeshCollider | None:
    """The triangles that are near her path, as ground, or None if there are none."""
    pins = transformed(inverted(mesh.matrices)[:, None], reach.pins)
    radius = reach.lengths.max() + PADDING
    low, high = (each(mesh.shapes, 0).T[mesh.triangles] for each in (np.min, np.max))
    is_near = (high.max(1) > pins.min((0, 1)) - radius) & (low.min(1) < pins.max((0, 1)) + radius)
    used, triangles = np.unique(mesh.triangles[is_near.all(1)], return_inverse=True)
    near = MeshCollider(triangles.reshape(-1, 3), mesh.shapes[..., used], mesh.matrices, True)
    return near if len(used) else None


def is_under(mesh: MeshCollider, reach: Reach) -> bool:
    """Whether the mesh is ever straight below a pin, and she does not wade in it, as in water."""
    starts, lengths = reach.rays()
    frames = range(len(starts))
    if not any(_strikes(mesh, each, starts[each], -lengths[each]) for each in frames):
        return False
    if not reach.legs.size:
        return True
    feet = reach.legs[frames, reach.legs[..., 2].argmin(1), None] + 2 * MAX_DEPTH * _UP
    heights = (starts[..., 2].max(1, keepdims=True) - feet[..., 2]).clip(0)
    return (
        sum(_strikes(mesh, each, feet[each], heights[each]) for each in frames) <= len(frames) / 4
    )


def level_under(mesh: MeshCollider, pins: Floats, lengths: Floats) -> float | None:
    """The height of level ground, if it is below all pins and has no gap or edge in their reach.

    `pins` and `lengths` are those of `Reach`. Gaps are looked for on a grid.
    """
    height = float(transformed(mesh.matrices[0], mesh.shapes[0].T)[:, 2].max())
    centres = np.unique(np.round(pins[..., :2].reshape(-1, 2) / _GRID).astype(int), axis=0)
    radius = int((lengths.max() + PADDING) / _GRID) + 1
    square = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
    around = square[length(square * 1.0) <= radius] @ (1, 1j)
    cells = np.unique((centres @ (1, 1j))[:, None] + around) * _GRID
    if pins[..., 2].min() < height or len(cells) > _MAX_CELLS:
        return None
    to_local = inverted(mesh.matrices[0])
    starts = transformed(to_local, np.c_[cells.real, cells.imag, np.full(len(cells), height + 1)])
    rays = np.outer(turned(to_local, _UP), np.full(len(cells), -2))
    return height if (mesh.struck(0, starts.T, rays) >= 0).all() else None


def _strikes(mesh: MeshCollider, frame: int, starts: Floats, rises: Floats) -> bool:
    """Whether the mesh is hit by any of the vertical rays from `starts` (m, 3)."""
    to_local = inverted(mesh.matrices[frame])
    rays = np.outer(turned(to_local, _UP), rises)
    return bool((mesh.struck(frame, transformed(to_local, starts).T, rays)[rises != 0] >= 0).any())


def merged(meshes: Sequence[MeshCollider]) -> list[MeshCollider]:
    """The ground with its still pieces as one mesh, since each mesh costs time on every frame."""
    still, moving = (
        [each for each in meshes if each.is_still == wanted] for wanted in (True, False)
    )
    if len(still) < 2:
        return list(meshes)
    points = [transformed(each.matrices[0], each.shapes[0].T) for each in still]
    firsts = np.cumsum([0, *map(len, points[:-1])])
    triangles = np.vstack([each.triangles + at for each, at in zip(still, firsts, strict=True)])
    matrices = np.tile(np.eye(4), (len(still[0].matrices), 1, 1))
    matrices[:, :3, 3] = points[0][0]  # Single precision is exact enough near its own origin.
    shapes = (np.vstack(points) - points[0][0]).T[None].astype(np.float32)
    return [MeshCollider(triangles, shapes, matrices, is_ground=True), *moving]
