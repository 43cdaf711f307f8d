"""How a line set is drawn."""

from dataclasses import dataclass
from math import radians

import numpy as np

from ..math.arrays import Floats
from .view import View

LIFT_OUTSIDE, LIFT_ASTRIDE = 0.25, 1.0
"""Widths by which ink is brought toward the camera, out of the surface that it lies on."""
LIFT_SEEN = 3.0
"""The same for ink astride an edge that is known to be seen, and so can show nothing hidden."""
CAP_ANGLES = np.radians([45, 90])
"""Where a round end has corners."""


@dataclass(frozen=True)
class LineStyle:
    types: frozenset[str] = frozenset({"SILHOUETTE", "BOUNDARY", "CREASE", "MATERIAL", "MARKED"})
    crease_angle: float = radians(60)
    width: float = 2
    in_pixels: bool = True
    """Whether the width is in pixels, and not in world units."""
    thinning: float = 0
    """From 0, for the same width at any distance, to 1, for a width that shrinks as objects do."""
    full_width_distance: float = 5

    hidden: str = "REMOVE"
    """What becomes of hidden parts: KEEP leaves them to the renderer, or REMOVE or DASH."""
    smooth: bool = True
    taper: float = 8
    """In widths, as is `specks`."""
    specks: float = 6

    def pixels_at(self, z: Floats, view: View) -> Floats:
        """The line's width at each camera-space z."""
        width = self.width if self.in_pixels else self.width / view.pixel_size(z)
        return width * np.minimum(self.full_width_distance / -z, 1) ** self.thinning
