"""The mannequin's head: its skin, the eyes in their sockets, and the features drawn on it."""

import numpy as np
from numpy.typing import ArrayLike

from ..math.arrays import Floats, Ints, Y, Z, smoothstep, unit
from .expressions import PRESETS, Expression, Eye, Mouth
from .proportions import SIDES, Bone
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
_LID_X, _BROW_X = (-22.5, -20, -13, 0, 14, 22, 25), (-21, -8, 9, 25)
_CORNERS = -2
"""The height of the eye's corners. No expression moves them, which would fold the skin there."""

_TOP, _CORNER, _BOTTOM, _INNER, _OUTER = 16, 21, 25, 4, 13
"""The rows and columns of the head's grid round the left eye, between which the lids replace it."""
_LID_FOLD = (1.02, 1.2)
"""The lids move within this multiple of the open eye's outline."""
_WHITE_RADII = (31, 29)
_WHITE = ((1, 0.001), (0.8, 0.009), (0.5, 0.012), (0, 0.012))
"""The dish behind the lids: each ring's share of the radii, and its depth in metres."""
_IRIS_DEPTH, _CLOSED_IRIS_DEPTH = 0.0034, 0.007
_EYE_JOINT = np.array([0.025, -0.04, _EYE[1]])
"""On the skin's normal behind the left iris, so that the iris slides along the skin."""
_IRIS_WEIGHT = 0.42
"""The share of its bone's turn that an iris follows. So large an iris has little room to move."""

# Colour, centre, radii.
_IRIS = (
    ("Iris Dark", (-2, 2), (17, 23)),
    ("Iris", (-2, -6), (14.5, 13.5)),
    ("Iris Light", (-2, -12.5), (9.5, 6.5)),
    ("Iris Dark", (-2, 1), (7, 10.5)),
)
# Centre, radii. Both eyes catch the light on the same side.
_GLINTS = (((-7, 9), (5.2, 5.6)), ((7.5, -8), (2.4, 2.4)))
_BLUSH = ((9, -30), (14, 5.5))

# The half widths of strokes, at the points that they run through.
_LASH_WIDTHS = np.array([0, 0.8, 2.4, 3.4, 3.8, 3.4, 2, 0])
_BROW_WIDTHS = (0.5, 1.5, 1.2, 0)
_LIP_WIDTHS = (0, 0.7, 0.55, 0.5, 0.55, 0.7, 0)
# Each from where it leaves the upper lid: the end of its line, and two lashes' middles and tips.
_OPEN_LASHES = ((-3.5, -8), (8.5, -1), (16, 2), (6, -3), (12, -2.5))
_CLOSED_LASHES = ((4, 1), (4, -2), (8, -4), (4, -2.2), (8.5, -3.5))
_NOSTRIL = ((1, 2.5, 0), (1.5, 0, 0.8), (0, -2.5, 0))


def piece() -> MeshPiece:
    """The head, with a bone for each eye and a shape key for each expression."""
    face = _modelled(Expression())
    face.shape_keys = {name: _modelled(each).points for name, each in PRESETS.items()}
    for side, mirror in SIDES.items():
        joint = _EYE_JOINT * mirror
        face.bones.append(Bone(f"eye.{side}", "head", joint, joint - 0.04 * Y))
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


def _modelled(expression: Expression) -> MeshPiece:
    """Every expression has the same grids in the same order."""
    face = MeshPiece()
    _add_skin(face, expression)
    for side, eye in zip(SIDES, (expression.left, expression.right), strict=True):
        _add_eye(face, side, eye)
    _draw(face, "Brows", _stroke(_NOSTRIL), _NOSE, 1)
    _add_mouth(face, expression.mouth)
    _, y, z = face.points.T
    on_jaw = smoothstep(_MOUTH[1], _MOUTH[1] - 0.025, z) * smoothstep(0, -0.06, y)
    face.points[:, 2] -= expression.mouth.jaw_drop / 1000 * on_jaw
    return face


def _on_skin(shape: Floats, place: Floats, depth: Floats | float = 0) -> Floats:
    """Project a 2D shape onto the head from the front, `depth` metres behind its skin."""
    x, z = np.moveaxis(shape / 1000 + place, -1, 0)
    return np.stack([x, _HEAD.front(x, z) - _nose(x, z) + depth, z], -1)


def _draw(face: MeshPiece, colour: str, shape: Floats, place: Floats, layer: int) -> None:
    face.add(_on_skin(shape, place, -_LAYER * (layer + 1)), colour, ["head"], closed=False)


def _add_skin(face: MeshPiece, expression: Expression) -> None:
    """The head, with rings of quads that run from its grid to the edge of each eye's lids."""
    turn = circle(48)
    head = _HEAD.at(steps(46)[:, None], turn - 0.7 * np.sin(turn))  # Finest at the nose.
    head[..., 1] -= _nose(head[..., 0], head[..., 2]) * (np.cos(turn) > 0)
    colours = np.full((len(head) - 1, len(turn)), "Skin")
    colours[_TOP:_BOTTOM, _INNER:_OUTER] = colours[_TOP:_BOTTOM, -_OUTER:-_INNER] = ""
    index = face.add(head, colours, ["head"])

    for sign, eye in ((1, expression.left), (-1, expression.right)):
        block = index[_TOP : _BOTTOM + 1, sign * np.arange(_INNER, _OUTER + 1)]
        above, below = _half_borders(block, _CORNER - _TOP)
        border = np.concatenate([above, below[-2::-1]])
        wide, edge = (
            (_lid_edge(each, len(above), len(below)) * scale + 1000 * _EYE) * (sign, 1)
            for each, scale in ((Eye(), _LID_FOLD), (eye, 1))
        )
        # Custom normals turn with the edges that a shape key moves, most of all on a boundary. So
        # the outer rings stay still, and the last is narrow enough for the lashes to hide it.
        still = np.linspace(1000 * face.points[border, ::2], wide, 3)
        rings = np.array([*still, edge + 0.05 * (wide - edge), edge])
        lids = face.add(_on_skin(rings, np.zeros(2)), "Skin", ["head"], closed=False)
        face.merge(lids[:, -1], into=lids[:, 0])
        face.merge(lids[0], into=border)


def _half_borders(grid: Ints, row: int) -> tuple[Ints, Ints]:
    """The two ways along a grid's border from one end of a row to its other: over, and under."""
    over, under = (
        np.concatenate([half[:-1, 0], half[-1], half[-2::-1, -1]])
        for half in (grid[row::-1], grid[row:])
    )
    return over, under


def _lids(eye: Eye) -> tuple[Floats, Floats]:
    """The points that the edges of the upper and the lower lid run through."""
    upper, lower = (
        np.column_stack([_LID_X, (_CORNERS, *lid, _CORNERS)])
        for lid in (eye.upper_lid, eye.lower_lid)
    )
    return upper, lower


def _lid_edge(eye: Eye, above: int, below: int) -> Floats:
    """A closed loop from the inner corner, with that many points on the upper and lower lid."""
    upper, lower = _lids(eye)
    return np.vstack([spline(upper, steps(above)), spline(lower, steps(below))[-2::-1]])


def _add_eye(face: MeshPiece, side: str, eye: Eye) -> None:
    mirror = SIDES[side][::2]
    place = _EYE * mirror
    shares, depths = np.transpose(_WHITE)
    angle = 2 * np.pi * steps(17)
    rings = shares[:, None, None] * np.column_stack([np.cos(angle), np.sin(angle)]) * _WHITE_RADII
    white = _on_skin((rings + (1, 0)) * mirror, place, depths[:, None])
    face.add(white, "Eye White", ["head"], closed=False)

    layers = [(colour, _oval(*oval) * mirror, at) for at, (colour, *oval) in enumerate(_IRIS)]
    layers += [("Eye White", _oval(*glint), len(_IRIS)) for glint in _GLINTS]
    depth = _CLOSED_IRIS_DEPTH if eye.is_closed else _IRIS_DEPTH
    weights = np.array([_IRIS_WEIGHT, 1 - _IRIS_WEIGHT])
    for colour, shape, layer in layers:
        grid = _on_skin(shape * eye.iris_scale, place, depth - _LAYER * layer)
        face.add(grid, colour, [f"eye.{side}", "head"], weights, closed=False)

    for lash in _lashes(eye):  # Raised when closed, to stay in sight if an emotion is added.
        _draw(face, "Lashes", _stroke(lash) * mirror, place, 5 if eye.is_closed else 2)
    brow = np.column_stack([_BROW_X, eye.brow, _BROW_WIDTHS])
    _draw(face, "Brows", _stroke(brow) * mirror, place, 3)
    _draw(face, "Blush", _oval(*_BLUSH) * mirror, place, 0)


def _lashes(eye: Eye) -> list[Floats]:
    """The strokes that follow the lids, as rows of x, z and half width."""
    upper, lower = _lids(eye)
    weight = 0.65 if eye.is_closed else 1
    roots = spline(upper, np.array([0.68, 0.82]))
    starts = np.array([upper[-1], *roots.repeat(2, 0)])
    end, *tips = starts + (_CLOSED_LASHES if eye.is_closed else _OPEN_LASHES)
    crease = spline(upper, np.array([0.28, 0.45, 0.62])) + (0, 7.5)
    strokes = (
        ([*upper, end], _LASH_WIDTHS * weight),
        ([roots[0], *tips[:2]], np.array([2.5, 2, 0]) * weight),
        ([roots[1], *tips[2:]], np.array([2.5, 1.8, 0]) * weight),
        (spline(lower, np.array([0.42, 0.58, 0.72])), (0, 0.8, 0)),
        (crease, (0, 0.02 if eye.is_closed else 0.45, 0)),
    )
    return [np.column_stack(stroke) for stroke in strokes]


def _add_mouth(face: MeshPiece, mouth: Mouth) -> None:
    def lip(middle: float, count: int) -> Floats:
        angle = np.pi * steps(count)
        bulge = np.sin(angle).clip(0) ** (2 - mouth.roundness)
        heights = mouth.corners + (middle - mouth.corners) * bulge
        return np.column_stack([mouth.half_width * np.cos(angle), heights])

    upper, lower = lip(mouth.upper_lip, 17), lip(mouth.lower_lip, 17)
    gap = upper - lower
    arch = np.sin(np.pi * steps(11))[:, None] ** 2
    tongue = lower[3:-3] + gap[3:-3] * np.linspace(0.08, 0.08 + 0.42 * arch**0.25, 4)
    _draw(face, "Lips", np.linspace(upper, lower, 7), _MOUTH, 1)
    _draw(face, "Tongue", tongue, _MOUTH, 2)
    teeth = np.linspace(upper, upper - mouth.teeth * gap, 3)
    _draw(face, "Eye White", teeth[:, 2:-2], _MOUTH, 2)
    line = np.column_stack([lip(mouth.upper_lip, len(_LIP_WIDTHS)), _LIP_WIDTHS])
    _draw(face, "Lashes", _stroke(line), _MOUTH, 3)


def _oval(centre: ArrayLike, radii: ArrayLike) -> Floats:
    angle = np.pi * steps(15)
    upper = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.linspace(upper, upper * (1, -1), 5) * radii + centre


def _stroke(rows: ArrayLike) -> Floats:
    """A 2D strip along a spline through rows of (x, z, half width)."""
    path, width = np.split(spline(rows, steps(21)), [2], -1)
    sideways = unit(np.gradient(path, axis=0))[:, ::-1] * (1, -1)
    return np.array([path - width * sideways, path + width * sideways])
