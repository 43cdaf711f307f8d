"""Tells whether a mesh is ground that hair or cloth can come to lie on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, inverted, transformed, turned
from .mesh_collider import MeshCollider
from .mesh_collision import MAX_DEPTH

PADDING = 0.1
"""How much farther than its length a chain reaches, with its thickness, in metres."""


class Reach(NamedTuple):
    """The spheres within which particles can move, in solver space."""

    pins: Floats
    """(frames, m, 3)."""
    lengths: Floats
    """(m,), of what hangs from each pin."""

    def meets(self, low: Floats, high: Floats) -> bool:
        """Whether a box, given by its corners, is straight below a pin and within its reach."""
        above = ((self.pins >= low) & (self.pins <= high))[..., :2].all(-1)
        heights = self.pins[..., 2]
        close = (heights + MAX_DEPTH > low[2]) & (heights - self.lengths - PADDING < high[2])
        return bool((above & close).any())


def within(mesh: MeshCollider, reach: Reach) -> MeshCollider | None:
    """The part of the mesh that is within reach, if a pin is ever over it. Otherwise None."""
    to_local = inverted(mesh.matrices)[:, None]
    pins, down = transformed(to_local, reach.pins), turned(to_local, np.array([0, 0, -1.0]))
    radius = reach.lengths.max() + PADDING
    low, high = (each(mesh.shapes, 0).T[mesh.triangles] for each in (np.min, np.max))
    is_near = (high.max(1) > pins.min((0, 1)) - radius) & (low.min(1) < pins.max((0, 1)) + radius)
    if not is_near.all(1).any():
        return None
    used, triangles = np.unique(mesh.triangles[is_near.all(1)], return_inverse=True)
    near = MeshCollider(triangles.reshape(-1, 3), mesh.shapes[..., used], mesh.matrices)
    # A pin may have sunk a little into the ground, so the rays start above it.
    rays = down * (reach.lengths + PADDING + MAX_DEPTH)[:, None]
    for frame, starts in enumerate(pins - down * MAX_DEPTH):
        if (near.struck(frame, starts.T, rays[frame].T) >= 0).any():
            return replace(near, is_ground=True)
    return None
