"""The mannequin's head, and the features that are drawn on it."""

import numpy as np
from numpy.typing import ArrayLike

from ..math.arrays import Floats, Y, Z, smoothstep, unit
from .shapes import Loft, MeshPiece, circle, spline, steps

_HEAD = Loft(
    (
        (1.56, 0, 0.004, 0.004),
        (1.548, 0.046, -0.042, 0.052),
        (1.51, 0.086, -0.084, 0.094),
        (1.465, 0.097, -0.096, 0.105),
        (1.425, 0.095, -0.094, 0.095),  # Eyes.
        (1.392, 0.088, -0.097, 0.07),  # Cheeks.
        (1.366, 0.072, -0.095, 0.04),  # Mouth.
        (1.347, 0.044, -0.088, 0.005),
        (1.336, 0.015, -0.08, -0.048),
        (1.333, 0, -0.068, -0.068),  # Chin.
    ),
    squareness=2.3,
)
_NOSE_HEIGHT, _NOSE_LENGTH, _NOSE_WIDTH = 1.391, 0.011, 0.009
_BRIDGE, _UNDER_NOSE = 0.014, 0.014
_LAYER = 0.0004
"""The gap between the stacked layers of a facial feature, in metres."""

# Features are drawn as seen from the front, in millimetres from these origins.
_EYE, _MOUTH, _NOSE = np.array([(0.048, 1.419), (0, 1.367), (0, _NOSE_HEIGHT)])
_UPPER_LID = ((-22, 4), (-15, 16), (-1, 21), (15, 18), (25, 7))
_LOWER_LID = ((-22, 4), (-17, -13), (0, -20), (18, -14), (25, 7))

# Colour, centre, radii. The eyelids clip them.
_IRIS = (
    ("Iris Dark", (-2, 2), (17, 23)),
    ("Iris", (-2, -6), (14.5, 13.5)),
    ("Iris Light", (-2, -12.5), (9.5, 6.5)),
    ("Iris Dark", (-2, 1), (7, 10.5)),
)
# Centre, radii. Both eyes catch the light on the same side.
_GLINTS = (((-7, 9), (5.2, 5.6)), ((7.5, -8), (2.4, 2.4)))
_BLUSH = ((9, -30), (14, 5.5))

# Strokes, as rows of x, z and half width.
_LASHES = (
    ((-24, 2, 0), (-16, 15.5, 2), (-1, 21, 3.4), (15, 18, 3.8), (25, 8, 3), (23, -6, 0)),
    ((15, 18, 2.5), (24, 17, 2), (32, 20, 0)),
    ((20, 12, 2.5), (27, 9.5, 1.8), (33, 10, 0)),
    ((-6, -20.5, 0), (6, -19.8, 0.8), (17, -15, 0)),
    ((-17, 23, 0), (-6, 28, 0.45), (9, 28, 0)),  # The crease of the lid.
)
_BROW = ((-21, 38, 0.3), (-8, 42.5, 1.3), (9, 42.5, 1.1), (25, 36, 0))
_NOSTRIL = ((1, 2.5, 0), (1.5, 0, 0.8), (0, -2.5, 0))
_UPPER_LIP = ((-13, 4), (-7, 2.6), (0, 2.2), (7, 2.6), (13, 4))
_LOWER_LIP = ((-13, 4), (-8, -4), (0, -7), (8, -4), (13, 4))
_TONGUE = ((0, -3.2), (6.5, 3))
_SMILE = ((-15, 5.2, 0), (-10, 3.2, 0.7), (0, 2.3, 0.45), (10, 3.2, 0.7), (15, 5.2, 0))


def piece() -> MeshPiece:
    """The head, with the eyes, brows and mouth as thin layers on its surface."""
    face = MeshPiece()
    turn = circle(48)
    head = _HEAD.at(steps(46)[:, None], turn - 0.7 * np.sin(turn))  # Finest at the nose.
    head[..., 1] -= _nose(head[..., 0], head[..., 2]) * (np.cos(turn) > 0)
    face.add(head, "Skin", ["head"])

    def draw(colour: str, shape: Floats, place: Floats, layer: int) -> None:
        x, z = np.moveaxis(shape / 1000 + place, -1, 0)
        y = _HEAD.front(x, z) - _nose(x, z) - _LAYER * (layer + 1)
        face.add(np.stack([x, y, z], -1), colour, ["head"], closed=False)

    for mirror in np.array([(1, 1), (-1, 1)]):
        eye = [("Eye White", _between(_UPPER_LID, _LOWER_LID))]
        eye += [(colour, _within_lids(_oval(*oval))) for colour, *oval in _IRIS]
        for layer, (colour, shape) in enumerate(eye):
            draw(colour, shape * mirror, _EYE * mirror, layer)
        for glint in _GLINTS:
            draw("Eye White", _oval(*glint), _EYE * mirror, len(eye))
        for lash in _LASHES:
            draw("Lashes", _stroke(lash) * mirror, _EYE * mirror, len(eye))
        draw("Brows", _stroke(_BROW) * mirror, _EYE * mirror, 0)
        draw("Blush", _oval(*_BLUSH) * mirror, _EYE * mirror, 0)
    draw("Brows", _stroke(_NOSTRIL), _NOSE, 1)
    draw("Lips", _between(_UPPER_LIP, _LOWER_LIP), _MOUTH, 0)
    draw("Blush", _oval(*_TONGUE), _MOUTH, 1)
    draw("Lashes", _stroke(_SMILE), _MOUTH, 2)
    return face


def normals(points: Floats) -> Floats:
    """Custom normals of a flat-fronted cylinder, so that shade falls on the face in one shape."""
    level = points * (1 - Z)
    return unit(unit(level) - Y * smoothstep(0.02, -0.06, points[:, 1:2]) + 0.1 * Z)


def _nose(x: Floats, z: Floats) -> Floats:
    """How far the nose protrudes from the head at each (x, z)."""
    above = z - _NOSE_HEIGHT
    from_tip = np.hypot(x / _NOSE_WIDTH, above / np.where(above > 0, _BRIDGE, _UNDER_NOSE))
    return _NOSE_LENGTH * np.exp(-(from_tip**1.5))


def _between(upper: ArrayLike, lower: ArrayLike) -> Floats:
    """A 2D grid that fills the area between two splines."""
    return np.linspace(spline(upper, steps(17)), spline(lower, steps(17)), 7)


def _oval(centre: ArrayLike, radii: ArrayLike) -> Floats:
    angle = np.pi * steps(15)
    upper = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.linspace(upper, upper * (1, -1), 5) * radii + centre


def _stroke(rows: ArrayLike) -> Floats:
    """A 2D strip along a spline through rows of (x, z, half width)."""
    path, width = np.split(spline(rows, steps(21)), [2], -1)
    sideways = unit(np.gradient(path, axis=0))[:, ::-1] * (1, -1)
    return np.array([path - width * sideways, path + width * sideways])


def _within_lids(shape: Floats) -> Floats:
    """The shape, clamped between the eyelids."""
    x, z = np.moveaxis(shape, -1, 0)
    lids = (spline(lid, steps(17)).T for lid in (_LOWER_LID, _UPPER_LID))
    low, high = (np.interp(x, across, height) for across, height in lids)
    return np.stack([x, z.clip(low, high)], -1)
