"""The mannequin's hands, modelled in a relaxed pose, and the turns that open and close them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..body import skin
from ..math import rotations
from ..math.arrays import Floats, Y, across, cross, unit
from .proportions import FINGERTIPS, SIDES, WRIST, Bone, chain
from .shapes import MeshPiece, spline, steps, tube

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
_RINGS = 11


@dataclass(frozen=True)
class Finger:
    rows: tuple[tuple[float, ...], ...]
    """As those of the palm."""
    opened: tuple[float, float, float]
    """Degrees that each joint curls from the relaxed pose, in a flat hand."""
    fanned: float
    """Degrees that the first joint then turns toward the thumb's side."""
    closed: tuple[float, float, float] = (72, 72, 45)
    """As `opened`, in a fist."""
    gathered: float = 0
    """As `fanned`, in a fist."""
    joints: tuple[float, ...] = (0.13, 0.53, 0.8, 1.06)
    """Where its joints and its tip are, from 0 on its first row to 1 on its last."""
    curls_toward: tuple[float, float, float] = (0, 0, 1)
    """In the hand's axes, as the rows are."""

    def bones(self, name: str, side: str) -> list[Bone]:
        """Each curls about its own X axis."""
        joints = spline(_placed(self.rows), np.array(self.joints))[:, :3] * SIDES[side]
        inward = np.array(self.curls_toward) @ [_ALONG, _TO_THUMB, _TO_PALM] * SIDES[side]
        names = [f"{name}_{number}.{side}" for number in (1, 2, 3)]
        return [replace(bone, z_axis=inward) for bone in chain(names, f"hand.{side}", joints)]


_FINGERS = {
    "thumb": Finger(
        ((12, 9, 3, 12), (40, 32, 11, 10), (70, 43, 17, 7.2)),
        opened=(-16, -6, -10),
        fanned=8,
        closed=(12, 28, 42),
        gathered=-26,
        joints=(0.05, 0.45, 0.78, 1.08),
        curls_toward=(0, -0.85, 0.5),
    ),
    "index": Finger(
        ((52, 20, 0, 9), (88, 26, 2, 8), (112, 29, 13, 6.5)), (-8, -14, -5), 5, (80, 76, 45), -7
    ),
    "middle": Finger(((54, 6, -1, 9), (93, 8, 5, 8.2), (115, 8, 23, 6.6)), (-12, -22, -8), 0),
    "ring": Finger(((54, -8, 0, 9), (89, -9, 7, 7.8), (108, -9, 27, 6.3)), (-15, -26, -8), -8),
    "little": Finger(
        ((50, -21, 1, 8.5), (79, -26, 6, 7), (97, -29, 21, 5.8)), (-15, -22, -8), -12, gathered=8
    ),
}


def piece() -> MeshPiece:
    hands = MeshPiece()
    hands.add_pair(
        tube(_placed(_PALM), _TO_THUMB, flat=0.52, rings=14, sides=12), "Skin", "hand.{}"
    )
    for name, finger in _FINGERS.items():
        grid = _rounded(tube(_placed(finger.rows), _TO_THUMB, rings=_RINGS))
        along = np.pad(steps(_RINGS), (0, len(grid) - _RINGS), "edge")
        position = np.interp(along, (0, *finger.joints), (-0.35, 0, 1, 2, 3))
        weights = skin.along_chain(position, 3)[:, None]
        for side, mirror in SIDES.items():
            hands.bones += (bones := finger.bones(name, side))
            names = [f"hand.{side}", *(bone.name for bone in bones)]
            hands.add(grid * mirror, "Skin", names, weights)
    return hands


def turns(side: str, grip: Floats) -> dict[str, Floats]:
    """By finger bone, its rotation (frames, 3, 3) relative to its parent, in armature axes.

    `grip` is -1 for a flat hand with spread fingers, 0 for a relaxed one and 1 for a fist.
    """
    names, hinges, inward = _axes(side)
    fingers = _FINGERS.values()
    opening, closing = np.maximum(-grip, 0)[..., None], np.maximum(grip, 0)[..., None]

    def degrees(opened: ArrayLike, closed: ArrayLike) -> Floats:
        return np.minimum(opening, 1) * np.ravel(opened) + np.minimum(closing, 1) * np.ravel(closed)

    curl = degrees([each.opened for each in fingers], [each.closed for each in fingers])
    fan = degrees([each.fanned for each in fingers], [each.gathered for each in fingers])
    found = rotations.about(hinges, np.radians(curl))
    found[..., ::3, :, :] @= rotations.about(inward[::3], np.radians(SIDES[side][0] * fan))
    return dict(zip(names, np.moveaxis(found, -3, 0), strict=True))


@cache
def _axes(side: str) -> tuple[list[str], Floats, Floats]:
    """The finger bones' names, the axes that they curl about, and where they curl toward."""
    bones = [bone for name, finger in _FINGERS.items() for bone in finger.bones(name, side)]
    inward = np.array([bone.z_axis for bone in bones])
    hinges = cross(np.array([bone.tail - bone.head for bone in bones]), inward)
    return [bone.name for bone in bones], unit(hinges), unit(inward)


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
