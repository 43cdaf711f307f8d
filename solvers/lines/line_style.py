"""The settings of a line set: which edges are drawn, how wide, and how strokes are shaped."""

from dataclasses import dataclass
from math import radians

import numpy as np

from ..math.arrays import Floats
from .view import View

LIFT_OUTSIDE, LIFT_ASTRIDE = 0.25, 1.0
"""Line widths by which a line is moved toward the camera, so that its surface does not cut it.

The first is for silhouettes, and the second for lines that are centred on their edge.
"""
LIFT_SEEN = 3.0
"""The same for a centred line after hidden-line removal, when a lift cannot reveal hidden parts."""
CAP_ANGLES = np.radians([45, 90])
"""The angles at which a round cap has vertices."""


@dataclass(frozen=True)
class LineStyle:
    """What lines are drawn, and how. `types` holds keys of `edges.LINE_TYPES`."""

    types: frozenset[str] = frozenset({"SILHOUETTE", "BOUNDARY", "CREASE", "MATERIAL", "MARKED"})
    crease_angle: float = radians(60)
    width: float = 2
    in_pixels: bool = True
    """Whether the width is in pixels, and not in world units."""
    thinning: float = 0
    """From 0, for the same width at any distance, to 1, for a width that shrinks as objects do."""
    full_width_distance: float = 5
    pressure: float = 0
    """From 0, for an even width, to 1: see `pressure`."""
    shrinks: bool = False
    """Whether lines thin as the figure gets smaller in the picture."""
    figure_size: float = 1
    """In world units."""

    hidden: str = "REMOVE"
    """What becomes of hidden parts: KEEP leaves them for the renderer to hide; REMOVE; or DASH."""
    smooth: bool = True
    taper: float = 8
    """The length over which a free end tapers, in line widths."""
    specks: float = 6
    """Strokes shorter than this many line widths are removed. 0 also turns off stroke clean-up."""

    def pixels_at(self, z: Floats, view: View) -> Floats:
        """The line's width in pixels at each camera-space z."""
        width = self.width if self.in_pixels else self.width / view.pixel_size(z)
        return width * np.minimum(self.full_width_distance / -z, 1) ** self.thinning
