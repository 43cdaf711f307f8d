"""A camera's projection: converts between world space, camera space and pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Floats, inverted


@dataclass(frozen=True)
class View:
    """A camera on one frame.

    Camera space looks along -Z. Picture space is in square pixels from the lens's axis, with y up.
    """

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
        """The low and high corners (pixel x, pixel y, z) of the bounds of camera-space points.

        The box is infinite in x and y if a point is nearer than the near plane.
        """
        z = points[:, 2]
        if z.max() > -self.near:
            return np.array([-np.inf, -np.inf, z.min()]), np.array([np.inf, np.inf, z.max()])
        columns = np.vstack([self.to_picture(points).T, z])
        return columns.min(1), columns.max(1)

    def from_world(self, points: Floats) -> Floats:
        """World-space points in camera space."""
        return (points - self.to_world[:3, 3]) @ self.to_camera[:3, :3].T

    def rays(self, points: Floats) -> Floats:
        """The direction of the view ray through each camera-space point, not normalised."""
        return points if self.is_perspective else np.broadcast_to([0.0, 0, -1], points.shape)

    def nearness(self, z: Floats) -> Floats:
        """A depth that grows toward the camera, and is linear across the picture of a plane."""
        return -1 / z if self.is_perspective else z

    def z_at(self, nearness: Floats) -> Floats:
        return self.nearness(nearness)  # It is its own inverse.

    def pixel_size(self, z: Floats) -> Floats:
        """The width of a pixel in world units, at each camera-space z."""
        slope, constant = self._pixel_size_by_z
        return slope * z + constant

    @cached_property
    def _pixel_size_by_z(self) -> list[float]:
        terms = 2 * self.projection[3, 2:] / (self.projection[0, 0] * self.pixels_wide)
        return list(map(float, terms))

    def to_picture(self, points: Floats) -> Floats:
        """The pixel positions (..., 2) of camera-space points."""
        return points[..., :2] / self.pixel_size(points[..., 2:])

    def to_scene(self, pixels: Floats, z: Floats) -> Floats:
        """The world-space points at those pixel positions and camera-space z."""
        points = np.concatenate([pixels * self.pixel_size(z)[..., None], z[..., None]], -1)
        return points @ self.to_world[:3, :3].T + self.to_world[:3, 3]
