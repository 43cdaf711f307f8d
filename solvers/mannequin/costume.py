"""The mannequin's colours and clothes: blouse, waistcoat, pleated skirt, tights and boots."""

import numpy as np

from ..body import skin
from ..math.arrays import Floats, Ints, X, Y, Z, dot, smoothstep, unit
from . import proportions
from .proportions import ANKLE, ELBOW, WRIST
from .shapes import Loft, MeshPiece, circle, lathed, outward, spline, steps, tube

COLOURS = {
    "Skin": (1, 0.75, 0.6),
    "Neck": (0.88, 0.55, 0.45),
    "Blouse": (0.95, 0.91, 0.82),
    "Waistcoat": (0.04, 0.065, 0.17),
    "Teal": (0.03, 0.3, 0.36),
    "Tights": (0.055, 0.05, 0.09),
    "Boots": (0.33, 0.12, 0.045),
    "Soles": (0.07, 0.03, 0.025),
    "Gold": (1, 0.6, 0.08),
    "Hair": (0.92, 0.25, 0.18),
    "Hair Under": (0.6, 0.11, 0.11),
    "Hair Highlight": (1, 0.56, 0.38),
    "Eye White": (1, 1, 1),
    "Iris Dark": (0.005, 0.05, 0.1),
    "Iris": (0.015, 0.33, 0.42),
    "Iris Light": (0.25, 0.8, 0.7),
    "Lashes": (0.06, 0.012, 0.018),
    "Brows": (0.4, 0.08, 0.06),
    "Blush": (1, 0.57, 0.48),
    "Lips": (0.5, 0.07, 0.08),
    "Tongue": (0.95, 0.3, 0.28),
}
"""Linear RGB by material name. Line sets skip materials named as a facial feature or highlight."""

_NECK, _WAIST, _BOOTS, _SOLES = 1.3, 1.0, 0.25, 0.014
_STRIPE = 0.875
"""Where the skirt's stripe begins, as a fraction of the way from the waist to the hem."""

# Planes on the left side, as a point and a normal. The waistcoat is behind both.
_NECKLINE = np.array([0, 0, 1.135]), unit(np.array([-1, 0, 0.42]))
_ARMHOLE = np.array([0.098, 0, 1.16]), unit(np.array([1, 0, 0.04]))

SEAMS = [
    (_SOLES * Z, Z),
    *(
        (point * mirror, normal * mirror)
        for point, normal in (_NECKLINE, _ARMHOLE)
        for mirror in proportions.SIDES.values()
    ),
]
"""The planes (point, normal) of visible colour borders on the body. The outfit hides the rest."""

# Profiles for the lathe: a distance along the axis, and a radius.
_CUFF = ((-0.036, 0.016), (-0.035, 0.0245), (0, 0.0225), (0.004, 0.0235), (0.004, 0.006))
_BOOT_TOP = (
    (0.012, 0.03),
    (0.014, 0.042),
    (0.01, 0.044),
    (-0.026, 0.046),
    (-0.03, 0.045),
    (-0.03, 0.03),
)
_STRAP = ((0.007, 0.025), (0.006, 0.0355), (-0.006, 0.035), (-0.007, 0.025))
_BUTTON = ((-0.004, 0.0065), (0.002, 0.0065), (0.004, 0.004), (0.0045, 0))
_SHIN, _STRAP_HEIGHTS, _BUCKLE = ANKLE * (1, 0.75, 0), (0.135, 0.17), -0.036 * Y
_BUTTON_PLACES = ((0, -0.0725, 1.118), (0, -0.0695, 1.086), (0, -0.066, 1.054))

_BELT = Loft(
    (
        (1.032, 0.075, -0.058, 0.058),
        (1.031, 0.09, -0.073, 0.073),
        (0.992, 0.113, -0.097, 0.097),
        (0.99, 0.09, -0.07, 0.07),
    )
)
_COLLAR = Loft(
    (
        (1.309, 0.026, -0.017, 0.036),
        (1.307, 0.039, -0.031, 0.048),
        (1.292, 0.064, -0.05, 0.06),
        (1.255, 0.098, -0.073, 0.076),
    )
)
# Round the left half of the collar: degrees from the front, and how far down the loft it reaches.
_COLLAR_EDGE = ((0, 0.5), (14, 0.85), (36, 0.98), (62, 0.86), (95, 0.76), (140, 0.75), (180, 0.8))

# The left half of the bow: x, y, z and radius.
_BOW_LOOP = (
    (0, -0.064, 1.27, 0.005),
    (0.02, -0.071, 1.267, 0.013),
    (0.041, -0.072, 1.262, 0.019),
    (0.05, -0.069, 1.26, 0.014),
    (0.052, -0.068, 1.26, 0),
)
_BOW_TAIL = (
    (0.002, -0.064, 1.268, 0.004),
    (0.013, -0.077, 1.236, 0.01),
    (0.024, -0.083, 1.206, 0.013),
    (0.036, -0.082, 1.186, 0),
)
_KNOT = ((-0.008, 0.008), (0.006, 0.01), (0.011, 0.007), (0.013, 0))


def body_colours(centres: Floats) -> Ints:
    """The index in COLOURS of each face of the body, by its centre."""
    left = np.column_stack([np.abs(centres[:, 0]), centres[:, 1:]])
    height = centres[:, 2]
    past_neckline, past_armhole = (
        dot(left - point, normal) > 0 for point, normal in (_NECKLINE, _ARMHOLE)
    )
    regions = {  # The first match wins.
        "Soles": height < _SOLES,
        "Boots": height < _BOOTS,
        "Tights": (height < _WAIST) & (left[:, 0] < 0.2),
        "Neck": height > _NECK,
        "Blouse": past_neckline | past_armhole & (left[:, 0] + height > 1.23),
    }
    names = list(COLOURS)
    return np.select([*regions.values()], [*map(names.index, regions)], names.index("Waistcoat"))


def outfit() -> MeshPiece:
    """The details modelled over the body: collar, bow, buttons, belt, cuffs and the boots' trim."""
    piece = MeshPiece()
    degrees, reach = spline(_COLLAR_EDGE, steps(25)).T
    half = _COLLAR.at(steps(7)[:, None] * reach, np.radians(degrees))
    collar = np.hstack([half, half[:, -2::-1] * proportions.SIDES["R"]])
    piece.add(collar, "Teal", ["chest"], closed=False)

    piece.add_pair(tube(_BOW_LOOP, Z, flat=0.4, rings=13, sides=10), "Gold", "chest")
    piece.add_pair(tube(_BOW_TAIL, X, flat=0.2), "Gold", "chest")
    piece.add(lathed(np.array(_BOW_LOOP[0][:3]), -Y, _KNOT, 10), "Gold", ["chest"])
    for place in _BUTTON_PLACES:
        piece.add(lathed(np.array(place), -Y, _BUTTON, 10), "Gold", ["spine"])

    belt = _BELT.at(steps(4)[:, None], circle(32))
    bending = smoothstep(0.98, 1.06, belt[..., 2:])
    piece.add(belt, "Boots", ["hips", "spine"], np.dstack([1 - bending, bending]))

    piece.add_pair(lathed(WRIST, unit(WRIST - ELBOW), _CUFF), "Teal", "forearm.{}")
    piece.add_pair(lathed(_SHIN + _BOOTS * Z, Z, _BOOT_TOP), "Blouse", "shin.{}")
    for height in _STRAP_HEIGHTS:
        piece.add_pair(lathed(_SHIN + height * Z, Z, _STRAP), "Soles", "shin.{}")
        piece.add_pair(lathed(_SHIN + height * Z + _BUCKLE, -Y, _BUTTON, 10), "Gold", "shin.{}")
    return piece


def skirt() -> MeshPiece:
    """A pleated skirt, skinned to a ring of bone chains."""
    chains, bones, columns = 16, 4, 4

    def surface(down: Floats, azimuth: Floats, pleat: Floats | float = 0) -> Floats:
        down = down[:, None, None]
        flare = np.sign(down) * np.abs(down) ** 0.8
        radii = np.array([0.1, 0.084, 0]) + flare * np.array([0.15, 0.145, 0])
        radii = radii + np.reshape(pleat, (-1, 1)) * np.maximum(down, 0)
        return outward(azimuth) * radii + Z * (_WAIST - 0.37 * down)

    piece, names = MeshPiece(), []
    joints = surface(np.linspace(0, 1, bones + 1), np.arange(chains) * 2 * np.pi / chains)
    for number in range(chains):
        names.append([f"skirt_{number:02}_{depth}" for depth in range(bones)])
        piece.bones += proportions.chain(names[-1], "hips", joints[:, number])

    around = (np.arange(chains)[:, None] + [0, 0.3, 0.6, 0.88]).ravel()
    down = np.sort([-0.075, *np.linspace(0, 1, 3 * bones + 1), _STRIPE])
    grid = surface(down, around * 2 * np.pi / chains, np.tile([0, 0.006, 0.012, 0.018], chains))
    apart = np.abs((around[:, None] - np.arange(chains) + chains / 2) % chains - chains / 2)
    share = np.maximum(1 - apart, 0)
    depth = skin.along_chain(down * bones, bones)
    on_chains = np.einsum("cj,rb->rcjb", share, depth[:, 1:]).reshape(len(down), len(around), -1)
    on_hips = np.broadcast_to(depth[:, None, :1], (len(down), chains * columns, 1))
    weights = np.concatenate([on_hips, on_chains], -1)
    colours = np.where(down[:-1, None] == _STRIPE, "Blouse", "Teal")
    piece.add(grid, colours, ["hips", *np.ravel(names).tolist()], weights)
    return piece
