"""A ground that changes shape, read frame by frame under a character's feet."""

import numpy as np

from ..math.arrays import Floats, Ints, X, Y, Z, cross, turned
from .gait import Ground

_REACH = 0.75
"""In leg lengths: how far round the feet the ground is kept."""
_PATCH = 0.05 * np.array([X, -X, Y, -Y])
"""In leg lengths from the middle of a foot: where the ground's tilt is measured."""
_EDGE = 1e-6
"""How far outside a triangle a point still counts as on it, in barycentric weight."""


class DeformingGround:
    """Keeps the triangles near the feet, and follows the surface under each foot.

    `points` (frames, legs, 2, 3) are the heels and toes, and `size` is the length of a leg.
    Surfaces more than `headroom` above a foot count only where there is none below.
    """

    def __init__(self, points: Floats, size: float, headroom: float) -> None:
        self._headroom, self._reach = headroom, _REACH * size
        patches = points.mean(2, keepdims=True) + size * _PATCH
        self._probes = np.concatenate([points, patches], 2)
        self._near: list[Floats] = []
        self._motion = np.tile(np.eye(4), (*points.shape[:2], 1, 1))
        self._before: Floats = np.zeros((0, 3, 3))
        self._kept: Ints = np.zeros(0, int)
        """The numbers of the triangles of the frame before that were near."""
        self._moves = False
        self.triangle_count = 0
        """Of those kept, over all frames."""

    def add(self, triangles: Floats) -> None:
        """Take the next frame's triangles (n, 3 corners, 3)."""
        frame = len(self._near)
        feet, flat = self._probes[frame, ..., :2].reshape(-1, 2), triangles[..., :2]
        low, high = feet.min(0) - self._reach, feet.max(0) + self._reach
        kept = np.flatnonzero(((flat.max(1) >= low) & (flat.min(1) <= high)).all(1))
        self._near.append(triangles[kept])
        if frame:
            self._motion[frame] = self._motion[frame - 1]
        if frame and not np.array_equal(triangles, self._before):
            self._moves = True
            for leg, probes in enumerate(self._probes[frame - 1]):
                step = _rigid_fit(*self._followed(probes, triangles))
                self._motion[frame, leg] = step @ self._motion[frame, leg]
        self._before, self._kept = triangles, kept
        self.triangle_count += len(kept)

    def ground(self) -> Ground:
        """The finished ground. Call this once all frames have been added."""
        return Ground(self._height, self._motion if self._moves else None)

    def _height(self, points: Floats, frames: Ints) -> Floats:
        heights = [
            self._under(own.reshape(-1, 3), self._near[frame])[0][:, 2]
            for own, frame in zip(points, frames, strict=True)
        ]
        return np.reshape(heights, points.shape[:-1])

    def _followed(self, probes: Floats, triangles: Floats) -> tuple[Floats, Floats]:
        """The surface points under the probes on the previous frame, and where they are now."""
        before, numbers, weights = self._under(probes, self._near[-2])
        if len(triangles) == len(self._before) and len(self._kept):
            return before, np.einsum("nc,nci->ni", weights, triangles[self._kept[numbers]])
        # A surface that is built anew has no points to follow, so it only rises and falls.
        return before, self._under(probes, self._near[-1])[0]

    def _under(self, points: Floats, triangles: Floats) -> tuple[Floats, Ints, Floats]:
        """The surface at each of the points (n, 3), or NaN; its triangle; its corners' weights."""
        if not len(triangles):
            return points * np.nan, np.zeros(len(points), int), points * np.nan
        corners = triangles - points[:, None, None]
        areas = cross(np.roll(corners, -1, 2), np.roll(corners, -2, 2))[..., 2]
        with np.errstate(divide="ignore", invalid="ignore"):  # An upright triangle has no area.
            weights = areas / areas.sum(2, keepdims=True)
            rise = (weights * corners[..., 2]).sum(2)
        rise[~(weights >= -_EDGE).all(2) | ~np.isfinite(rise)] = np.nan
        is_below = rise <= self._headroom
        passed_over = np.isnan(rise) | (is_below.any(1, keepdims=True) & ~is_below)
        numbers = np.where(passed_over, np.inf, np.abs(rise - self._headroom)).argmin(1)
        own = np.arange(len(points)), numbers
        return points + rise[own][:, None] * Z, numbers, weights[own]


def _rigid_fit(before: Floats, after: Floats) -> Floats:
    """The rigid motion (4, 4) that best takes points (n, 3) to others. It ignores NaN (Kabsch)."""
    motion, known = np.eye(4), np.isfinite(before + after).all(1)
    if not known.any():
        return motion
    start, end = before[known].mean(0), after[known].mean(0)
    if known.all():
        left, _, right = np.linalg.svd((after - end).T @ (before - start))
        motion[:3, :3] = left * (1, 1, np.linalg.det(left @ right)) @ right
    motion[:3, 3] = end - turned(motion, start)
    return motion
