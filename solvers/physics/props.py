"""A mesh object as a part."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, transformed, unit
from .mass_properties import Solid
from .model import RigidBody, SurfaceMaterial

DENSITY = 500
"""Of wood, in kilograms a cubic metre."""


@dataclass(frozen=True)
class Launch:
    release: int
    velocity: Floats
    spin: Floats
    fps: float


def rigid(matrices: Floats) -> Floats:
    """The nearest matrices (..., 4, 4) that only move and turn."""
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    nearest = matrices.copy()
    nearest[..., :3, :3] = left @ right * np.sign(np.linalg.det(left @ right))[..., None, None]
    return nearest


def true_size(points: Floats, matrix: Floats) -> Floats:
    """An object's points with the scale, shear and mirroring of its matrix, but unmoved."""
    return transformed(np.linalg.inv(rigid(matrix)) @ matrix, points)


def part(
    solid: Solid, matrices: Floats, launch: Launch, mass: float, material: SurfaceMaterial
) -> RigidBody:
    """`matrices` are the object's as it is animated. A `mass` of 0 is that of wood."""
    return RigidBody(
        path=rigid(matrices) @ solid.frame,
        release=launch.release,
        mass=mass or DENSITY * solid.volume,
        spread=solid.spread,
        material=material,
        solid=solid,
        still=min(0.005 * solid.radius, 1e-3),
        launch=np.array([launch.velocity, launch.spin]),
    )


def own_transform(basis: Floats, signs: Floats) -> tuple[Floats, Floats, bool]:
    """Locations and rotations for matrices whose scales have those signs, and whether unsheared."""
    turns = unit(basis[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2) * signs
    nearest = rigid(turns)
    return basis[:, :3, 3], nearest, bool(np.abs(nearest - turns).max() < 1e-2)
