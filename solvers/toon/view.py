"""Between the world and the picture."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True)
class View:
    """A camera on one frame. Camera space looks along -Z; the picture is in square pixels."""

    to_world: Floats
    """(4, 4), without scale."""
    projection: Floats
    """(4, 4)."""
    pixels_wide: int
    near: float

    def from_world(self, points: Floats) -> Floats:
        return (points - self.to_world[:3, 3]) @ self.to_world[:3, :3]

    def rays(self, points: Floats) -> Floats:
        """The direction of sight to each camera-space point, at any length."""
        return points if self.projection[3, 2] else np.broadcast_to([0.0, 0, -1], points.shape)

    def pixel_size(self, z: Floats) -> Floats:
        """How wide a pixel is at each camera-space z."""
        w = self.projection[3, 2] * z + self.projection[3, 3]
        return 2 * w / (self.projection[0, 0] * self.pixels_wide)

    def to_picture(self, points: Floats) -> Floats:
        """Pixels from the lens's axis, (..., 2)."""
        return points[..., :2] / self.pixel_size(points[..., 2:])

    def to_scene(self, pixels: Floats, z: Floats) -> Floats:
        """World points that show at those pixels, at those camera-space z."""
        points = np.concatenate([pixels * self.pixel_size(z)[..., None], z[..., None]], -1)
        return points @ self.to_world[:3, :3].T + self.to_world[:3, 3]
