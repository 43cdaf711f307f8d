"""The mannequin's hands, modelled in a relaxed pose. Each is skinned to a single bone."""

import numpy as np
from numpy.typing import ArrayLike

from ..math.arrays import Floats, Y, across, cross, unit
from .proportions import FINGERTIPS, WRIST
from .shapes import MeshPiece, tube

_ALONG = unit(FINGERTIPS - WRIST)
_TO_THUMB = unit(across(-Y, _ALONG))
_TO_PALM = cross(_ALONG, _TO_THUMB)

# In millimetres from the wrist: along the hand, toward the thumb, toward the palm; and the radius.
_PALM = (
    (-22, 0, 0, 19),
    (2, 0, 0, 20),
    (28, 1, 1, 28),
    (56, 0, 0, 32),
    (69, 0, 1, 27),
    (73, 0, 2, 0),
)
_FINGERS = (
    ((52, 20, 0, 9), (88, 26, 2, 8), (112, 29, 13, 6.5)),
    ((54, 6, -1, 9), (93, 8, 5, 8.2), (115, 8, 23, 6.6)),
    ((54, -8, 0, 9), (89, -9, 7, 7.8), (108, -9, 27, 6.3)),
    ((50, -21, 1, 8.5), (79, -26, 6, 7), (97, -29, 21, 5.8)),
    ((12, 9, 3, 12), (40, 32, 11, 10), (70, 43, 17, 7.2)),  # The thumb.
)


def piece() -> MeshPiece:
    hands = MeshPiece()
    hands.add_pair(
        tube(_placed(_PALM), _TO_THUMB, flat=0.52, rings=14, sides=12), "Skin", "hand.{}"
    )
    for finger in _FINGERS:
        hands.add_pair(_rounded(tube(_placed(finger), _TO_THUMB, rings=7)), "Skin", "hand.{}")
    return hands


def _placed(rows: ArrayLike) -> Floats:
    """Convert rows in the left hand's millimetres to (x, y, z, radius) in armature space."""
    offsets, radii = np.split(np.array(rows) / 1000, [3], -1)
    return np.hstack([WRIST + offsets @ [_ALONG, _TO_THUMB, _TO_PALM], radii])


def _rounded(grid: Floats) -> Floats:
    """The tube with a dome on its far end."""
    before, centre = grid[-2:].mean(1)
    rim, angle = grid[-1] - centre, np.radians([35, 65, 90])[:, None, None]
    ahead = unit(centre - before) * np.linalg.norm(rim[0])
    return np.concatenate([grid, centre + np.cos(angle) * rim + np.sin(angle) * ahead])
