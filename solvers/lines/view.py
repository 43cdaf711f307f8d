"""Between the world and the picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Floats, inverted


@dataclass(frozen=True)
class View:
    """A camera on one frame. Camera space looks along -Z; the picture is in square pixels."""

    to_world: Floats
    """(4, 4), without scale, but perhaps mirrored or sheared."""
    projection: Floats
    """(4, 4)."""
    pixels_wide: int
    near: float
    far: float

    @property
    def is_perspective(self) -> bool:
        return bool(self.projection[3, 2])

    @property
    def frame(self) -> Floats:
        """The picture's lower left and upper right corners, (2, 2), in pixels."""
        lens = self.projection
        middle, half = lens[:2, 2] - lens[:2, 3], np.array([[-1], [1]])
        return (middle + half) * self.pixels_wide / 2 * lens[0, 0] / lens.diagonal()[:2]

    @cached_property
    def to_camera(self) -> Floats:
        return inverted(self.to_world)

    def box_of(self, points: Floats) -> tuple[Floats, Floats]:
        """The corners of a box of pixels and z round some camera-space points."""
        z = points[:, 2]
        if z.max() > -self.near:
            return np.array([-np.inf, -np.inf, z.min()]), np.array([np.inf, np.inf, z.max()])
        columns = np.vstack([self.to_picture(points).T, z])
        return columns.min(1), columns.max(1)

    def from_world(self, points: Floats) -> Floats:
        return (points - self.to_world[:3, 3]) @ self.to_camera[:3, :3].T

    def rays(self, points: Floats) -> Floats:
        """The direction of sight to each camera-space point, at any length."""
        return points if self.is_perspective else np.broadcast_to([0.0, 0, -1], points.shape)

    def nearness(self, z: Floats) -> Floats:
        """A measure of depth that varies evenly across the picture of a plane."""
        return -1 / z if self.is_perspective else z

    def z_at(self, nearness: Floats) -> Floats:
        return self.nearness(nearness)  # It is its own inverse.

    def pixel_size(self, z: Floats) -> Floats:
        """How wide a pixel is at each camera-space z."""
        slope, constant = 2 * self.projection[3, 2:] / (self.projection[0, 0] * self.pixels_wide)
        return float(slope) * z + float(constant)

    def to_picture(self, points: Floats) -> Floats:
        """Pixels from the lens's axis, (..., 2)."""
        return points[..., :2] / self.pixel_size(points[..., 2:])

    def to_scene(self, pixels: Floats, z: Floats) -> Floats:
        """World points that show at those pixels, at those camera-space z."""
        points = np.concatenate([pixels * self.pixel_size(z)[..., None], z[..., None]], -1)
        return points @ self.to_world[:3, :3].T + self.to_world[:3, 3]
