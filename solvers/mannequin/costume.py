"""The mannequin's hair, skirt, face and colours."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, X, Y, Z, across, dot, smoothstep, unit
from ..body import field as body_field
from ..body import skin
from . import figure
from .figure import SKULL, Bone

COLOURS = {
    "Skin": (0.98, 0.72, 0.58),
    "Blouse": (0.9, 0.9, 0.93),
    "Navy": (0.045, 0.075, 0.24),
    "Shoes": (0.22, 0.07, 0.035),
    "Hair": (0.88, 0.25, 0.2),
    "Iris": (0.03, 0.4, 0.42),
    "Lashes": (0.05, 0.015, 0.02),
}

_COLLAR, _WAIST, _SHORTS, _SOCKS, _SHOES = 1.3, 1.0, 0.76, 0.41, 0.06
_CUFF = figure.SHOULDER + 0.55 * (figure.ELBOW - figure.SHOULDER)
_ALONG_ARM = unit(figure.ELBOW - figure.SHOULDER)

SEAMS = [
    *((height * Z, Z) for height in (_COLLAR, _WAIST, _SHORTS, _SOCKS, _SHOES)),
    *((_CUFF * mirror, _ALONG_ARM * mirror) for mirror in figure.SIDES.values()),
]
"""Planes, as a point and a normal, along which the body's colour changes."""


def body_colours(centres: Floats) -> Ints:
    """The index in COLOURS of each face of the body, by its centre."""
    bands = ("Shoes", "Navy", "Skin", "Navy", "Blouse", "Skin")
    band = np.digitize(centres[:, 2], (_SHOES, _SOCKS, _SHORTS, _WAIST, _COLLAR))
    folded = np.column_stack([np.abs(centres[:, 0]), centres[:, 1:]])
    bare_arm = (folded[:, 0] > 0.17) & (dot(folded - _CUFF, _ALONG_ARM) > 0)
    return np.array([list(COLOURS).index(name) for name in bands])[np.where(bare_arm, -1, band)]


@dataclass
class Piece:
    """A mesh made of patches, and the bones that it adds."""

    bones: list[Bone] = field(default_factory=list)
    points: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    quads: Ints = field(default_factory=lambda: np.zeros((0, 4), int))
    colours: list[str] = field(default_factory=list)
    weights: list[tuple[int, list[str], Floats]] = field(default_factory=list)
    """For each patch: its first point, its bones, and their weights."""

    def add(self, grid: Floats, colour: str, bones: list[str], weights: Floats) -> None:
        """Add a tube of points (rows, columns, 3), with weights (rows, columns or 1, bones)."""
        rows, columns, _ = grid.shape
        index = len(self.points) + np.arange(rows * columns).reshape(rows, columns)
        beside = np.roll(index, -1, 1)
        quads = np.stack([index[:-1], index[1:], beside[1:], beside[:-1]], -1).reshape(-1, 4)
        weights = np.broadcast_to(weights, (rows, columns, len(bones))).reshape(-1, len(bones))
        self.weights.append((len(self.points), bones, weights))
        self.points = np.concatenate([self.points, grid.reshape(-1, 3)])
        self.quads = np.concatenate([self.quads, quads])
        self.colours += [colour] * len(quads)

    def weight_table(self, names: list[str]) -> Floats:
        table = np.zeros((len(self.points), len(names)))
        for first, bones, weights in self.weights:
            table[first : first + len(weights), [names.index(bone) for bone in bones]] = weights
        return skin.limited(table)


def _outward(azimuth: Floats | float) -> Floats:
    """Level directions: 0 is the front, and a quarter turn the figure's left."""
    return np.multiply.outer(np.sin(azimuth), X) - np.multiply.outer(np.cos(azimuth), Y)


def skirt() -> Piece:
    chains, bones, columns = 16, 4, 4

    def surface(down: Floats, azimuth: Floats, pleat: Floats | float = 0) -> Floats:
        down = down[:, None, None]
        flare = np.sign(down) * np.abs(down) ** 0.8
        radii = np.array([0.1, 0.084, 0]) + flare * np.array([0.15, 0.145, 0])
        radii = radii + np.reshape(pleat, (-1, 1)) * np.maximum(down, 0)
        return _outward(azimuth) * radii + Z * (_WAIST - 0.37 * down)

    piece, names = Piece(), []
    joints = surface(np.linspace(0, 1, bones + 1), np.arange(chains) * 2 * np.pi / chains)
    for number in range(chains):
        names.append([f"skirt_{number:02}_{depth}" for depth in range(bones)])
        piece.bones += figure.chain(names[-1], "hips", joints[:, number])

    around = (np.arange(chains)[:, None] + [0, 0.3, 0.6, 0.88]).ravel()
    down = np.array([-0.075, *np.linspace(0, 1, 3 * bones + 1)])
    grid = surface(down, around * 2 * np.pi / chains, np.tile([0, 0.006, 0.012, 0.018], chains))
    apart = np.abs((around[:, None] - np.arange(chains) + chains / 2) % chains - chains / 2)
    share = np.maximum(1 - apart, 0)
    depth = skin.along_chain(down * bones, bones)
    on_chains = np.einsum("cj,rb->rcjb", share, depth[:, 1:]).reshape(len(down), len(around), -1)
    on_hips = np.broadcast_to(depth[:, None, :1], (len(down), chains * columns, 1))
    weights = np.concatenate([on_hips, on_chains], -1)
    piece.add(grid, "Navy", ["hips", *np.ravel(names).tolist()], weights)
    return piece


def hair() -> Piece:
    piece = Piece()
    polar = np.linspace(0, 1, 12)[:, None, None]
    azimuth = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    polar = polar * np.radians(62 + 68 * smoothstep(0.5, -0.3, np.cos(azimuth)))[:, None]
    cap = SKULL + 0.008 * Z + 0.111 * (np.sin(polar) * _outward(azimuth) + np.cos(polar) * Z)
    piece.add(cap, "Hair", ["head"], np.ones(1))

    for degrees, reach in ((-42, 93), (-21, 86), (0, 95), (21, 86), (42, 93)):
        _lock(piece, "", np.radians(degrees), np.radians(reach), np.zeros(3), 0.03, 0)
    for side, mirror in figure.SIDES.items():
        fall = np.array([-0.022, -0.012, -0.17]) * mirror
        _lock(piece, f"hair_side_{{}}.{side}", np.radians(68) * mirror[0], np.pi / 2, fall, 0.03, 2)
    for number, degrees in enumerate(np.linspace(98, 262, 9)):
        azimuth = np.radians(degrees)
        across_back = np.sin(azimuth)
        fall = np.array([0.035 * across_back, 0.14 + 0.118 * np.cos(azimuth), -0.47])
        fall[2] += 0.05 * across_back**2 + 0.025 * (number % 2)
        _lock(piece, f"hair_back_{number}_{{}}", azimuth, np.pi / 2, fall, 0.036, 5)
    return piece


def _lock(
    piece: Piece, name: str, azimuth: float, reach: float, fall: Floats, width: float, bones: int
) -> None:
    """A pointed lock that runs `reach` radians over the skull, then hangs by `fall` on bones."""
    outward = _outward(azimuth)
    polar = np.linspace(0.02, reach, 12)[:, None]
    path = SKULL + 0.006 * Z + 0.118 * (np.sin(polar) * outward + np.cos(polar) * Z)
    widths = width * np.sin(polar[:, 0]) ** 0.7
    position = np.full(len(path), -1.0)
    if bones:
        down = np.linspace(0, 1, 3 * bones + 1)[:, None]
        hanging = path[-1] + fall * np.where(Z, down, np.sin(down * np.pi / 2) * down**0.3)
        names = [name.format(depth) for depth in range(bones)]
        piece.bones += figure.chain(names, "head", hanging[::3])
        path = np.concatenate([path, hanging[1:]])
        widths = np.concatenate([widths, width * (1 - down[1:, 0] ** 4)])
        position = np.concatenate([position[1:], down[:, 0] * bones])
    else:
        names = []
        widths *= 1 - np.linspace(0, 1, len(path)) ** 6

    tangent = unit(np.gradient(path, axis=0))
    sideways = unit(across(np.cross(Z, outward), tangent))
    ring = np.linspace(0, 2 * np.pi, 8, endpoint=False)[:, None]
    section = (
        np.cos(ring) * sideways[:, None] + 0.3 * np.sin(ring) * np.cross(sideways, tangent)[:, None]
    )
    grid = path[:, None] + section * widths[:, None, None]
    piece.add(grid, "Hair", ["head", *names], skin.along_chain(position, bones)[:, None])


def face(head: list[body_field.Capsule]) -> Piece:
    """Eyes and a mouth, as ovals laid one over another on the head."""
    piece = Piece()
    ring = np.linspace(0, 2 * np.pi, 16, endpoint=False)

    def oval(colour: str, layer: int, x: float, z: float, wide: float, tall: float) -> None:
        size = np.linspace(0, 1, 4)[:, None, None]
        offsets = np.outer(np.cos(ring), wide * X) + np.outer(np.sin(ring), tall * Z)
        points = (np.array([x, -0.14, z]) + size * offsets).reshape(-1, 3)
        for _ in range(12):  # Sphere tracing, from in front of the face.
            points[:, 1] += body_field.distance(head, points)
        points[:, 1] -= 0.0006 * layer
        piece.add(points.reshape(4, len(ring), 3), colour, ["head"], np.ones(1))

    for side in (1, -1):
        oval("Lashes", 1, side * 0.045, 1.4465, 0.0245, 0.0135)
        oval("Iris", 2, side * 0.043, 1.4335, 0.016, 0.0215)
        oval("Lashes", 3, side * 0.043, 1.44, 0.0105, 0.014)
        oval("Blouse", 4, side * 0.043 + 0.006, 1.4445, 0.005, 0.0055)
    oval("Hair", 1, 0, 1.3875, 0.009, 0.004)
    return piece
