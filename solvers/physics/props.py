"""Makes a rigid body from a mesh object, and converts between object and rigid matrices."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, transformed, unit
from .mass_properties import Solid
from .model import RigidBody, SurfaceMaterial

DENSITY = 500
"""The density of wood, in kilograms a cubic metre."""


@dataclass(frozen=True)
class Launch:
    """A body's release frame, counted from 0, and the velocities in world space that it gets."""

    release: int
    velocity: Floats
    angular_velocity: Floats
    fps: float


def rigid(matrices: Floats) -> Floats:
    """The nearest matrices (..., 4, 4) that only translate and rotate."""
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    nearest = matrices.copy()
    nearest[..., :3, :3] = left @ right * np.sign(np.linalg.det(left @ right))[..., None, None]
    return nearest


def true_size(points: Floats, matrix: Floats) -> Floats:
    """Apply the scale, shear and mirroring of an object's `matrix` to its `points` (n, 3)."""
    return transformed(np.linalg.inv(rigid(matrix)) @ matrix, points)


def part(
    solid: Solid, matrices: Floats, launch: Launch, mass: float, material: SurfaceMaterial
) -> RigidBody:
    """The body of an object whose animation is `matrices` (frames, 4, 4).

    If `mass` is 0, the body gets the density of wood.
    """
    return RigidBody(
        path=rigid(matrices) @ solid.frame,
        release=launch.release,
        mass=mass or DENSITY * solid.volume,
        spread=solid.spread,
        material=material,
        solid=solid,
        sleep_distance=min(0.005 * solid.radius, 1e-3),
        launch=np.array([launch.velocity, launch.angular_velocity]),
    )


def own_transform(basis: Floats, signs: Floats) -> tuple[Floats, Floats, bool]:
    """Split `basis` (frames, 4, 4), whose scales have `signs` (3,), into locations and rotations.

    The third result says whether the matrices are free of shear.
    """
    axes = unit(basis[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2) * signs
    nearest = rigid(axes)
    return basis[:, :3, 3], nearest, bool(np.abs(nearest - axes).max() < 1e-2)
