"""The mannequin's hair: pointed locks that lie on a few lofts, the long ones on bone chains."""

from dataclasses import dataclass, replace

import numpy as np

from ..body import skin
from ..math.arrays import Floats, Y, Z, smoothstep, unit
from . import proportions
from .shapes import Loft, MeshPiece, circle, outward, steps, tube

_CROWN = (
    (1.583, 0, 0.008, 0.008),
    (1.57, 0.054, -0.05, 0.063),
    (1.528, 0.1, -0.098, 0.109),
    (1.47, 0.117, -0.113, 0.125),
)
_FRINGE = Loft((*_CROWN, (1.41, 0.106, -0.108, 0.112), (1.36, 0.09, -0.1, 0.09)), 2.15)
_SIDES = Loft(
    (*_CROWN, (1.41, 0.118, -0.108, 0.115), (1.35, 0.11, -0.108, 0.09), (1.28, 0.1, -0.125, 0.04)),
    2.15,
)
_BACK = Loft(
    (
        *_CROWN,
        (1.39, 0.123, -0.1, 0.131),
        (1.29, 0.135, 0.005, 0.142),
        (1.19, 0.16, 0.05, 0.165),
        (1.09, 0.17, 0.07, 0.175),
        (0.98, 0.14, 0.085, 0.16),
    )
)
_HANGS_FROM = 1.468
"""The height at which the bone chains begin."""
_SHINE_HEIGHT = 1.522
_MIDDLE = np.array([0, 0, 1.45])
_RINGS, _LONG_RINGS = 18, 30
_THICKNESS = 0.00042
"""A lock's thickness in metres, for each degree of its `width`."""


@dataclass(frozen=True)
class Lock:
    """A pointed lock of hair that runs down a loft from the crown."""

    loft: Loft
    azimuth: float
    """Degrees from the front toward the mannequin's left."""
    tip: float
    """The height at which it ends."""
    width: float
    """Half its width, in degrees of azimuth."""
    sweep: float = 0
    """Degrees by which the tip curls round the head."""
    flick: float = 0
    """How far the tip stands off the loft."""
    lift: float = 0
    """How far the whole lock stands off the loft, to lie over other locks."""

    def mirrored(self) -> "Lock":
        return replace(self, azimuth=-self.azimuth, sweep=-self.sweep)

    def surface(self, along: Floats, across: Floats, bulge: Floats | float) -> Floats:
        """Points on the lock. `along` runs from 0 at the crown to 1 at the tip.

        `across` runs from -1 to 1 over its width, and `bulge` over its thickness.
        """
        taper = 1 - np.clip(along * 2 - 1, 0, 1) ** 2.6
        azimuth = np.radians(self.azimuth + self.sweep * along**3 + self.width * taper * across)
        points = self.loft.at(along * self.loft.down_to(self.tip), azimuth)
        thickness = _THICKNESS * self.width * taper * bulge + self.lift
        off = thickness * smoothstep(-0.1, 0.35, along) + self.flick * along**6
        normal = unit(outward(azimuth) + Z * 2 * smoothstep(_MIDDLE[2], proportions.HEIGHT, points))
        return points + normal * off[..., None]

    def chain(self, names: list[str]) -> list[proportions.Bone]:
        """Bones down the middle of the part that hangs."""
        heights = np.linspace(_HANGS_FROM, self.tip, len(names) + 1)
        along = self.loft.down_to(heights) / self.loft.down_to(self.tip)
        return proportions.chain(names, "head", self.surface(along, 0 * along, 0))

    def degrees_from(self, other: "Lock") -> float:
        return abs(self.azimuth - other.azimuth)


_BANGS = (
    Lock(_FRINGE, 3, 1.428, 12, sweep=-7, lift=0.004),
    Lock(_FRINGE, -14, 1.452, 11, sweep=-7, lift=0.001),
    Lock(_FRINGE, -31, 1.446, 12, sweep=-12, lift=0.003),
    Lock(_FRINGE, -50, 1.405, 12, sweep=-7, lift=0.001),
    Lock(_FRINGE, 16, 1.452, 8, sweep=0),
    Lock(_FRINGE, 29, 1.45, 13, sweep=10, lift=0.003),
    Lock(_FRINGE, 49, 1.41, 12, sweep=8, lift=0.001),
)
# From here on, the right side mirrors the left.
_SIDE_LOCK = Lock(_SIDES, 72, 1.295, 12, sweep=-13, lift=0.005)
_LAYERS = (
    Lock(_SIDES, 88, 1.335, 14, sweep=-4, flick=0.014, lift=0.002),
    Lock(_BACK, 103, 1.355, 15, sweep=-12, flick=0.028, lift=0.006),
    Lock(_BACK, 128, 1.385, 15, sweep=-8, flick=0.012, lift=0.006),
    Lock(_BACK, 162, 1.36, 17, sweep=-5, flick=0.008, lift=0.007),
)
_LONG_LOCKS = (
    Lock(_BACK, 100, 1.12, 15, sweep=-10, flick=0.035),
    Lock(_BACK, 120, 1.04, 16, sweep=-12, flick=0.022, lift=0.003),
    Lock(_BACK, 140, 1.06, 16, sweep=-5, flick=0.012),
    Lock(_BACK, 160, 1.0, 16, sweep=-6, flick=0.012, lift=0.003),
)
_MIDDLE_LOCK = Lock(_BACK, 180, 0.99, 16, sweep=3, flick=0.008)
# The stray lock on the crown: x, y, z and radius.
_COWLICK = (
    (0.004, -0.016, 1.578, 0.002),
    (-0.003, -0.026, 1.601, 0.005),
    (-0.026, -0.04, 1.608, 0.007),
    (-0.052, -0.052, 1.6, 0.0045),
    (-0.068, -0.056, 1.58, 0),
)
# Two hairpins: where each begins and ends.
_PIN_AZIMUTHS, _PIN_HEIGHTS = (41, 63), ((1.492, 1.476), (1.477, 1.468))
_PIN_RADIUS, _PIN_LIFT = 0.0038, 0.012
_GLEAM = (0, 0.008, 0.004, 0.016, 0.004, 0.009, 0)
"""How far down a highlight reaches, from one side of its lock to the other."""


def piece() -> MeshPiece:
    """The hair with its hairpins, and the bone chains of the side and back locks."""
    hair = MeshPiece()
    hair.add(_cap(), "Hair Under", ["head"])
    hair.add(tube(_COWLICK, Y, flat=0.8, rings=14), "Hair", ["head"])
    for heights in _PIN_HEIGHTS:
        hair.add(_pin(heights), "Gold", ["head"])
    for lock in _BANGS:
        _add_lock(hair, lock, [])

    hanging = {
        lock: lock.chain([f"hair_side_{depth}.{side}" for depth in range(2)])
        for side, lock in (("L", _SIDE_LOCK), ("R", _SIDE_LOCK.mirrored()))
    }
    right = [each.mirrored() for each in reversed(_LONG_LOCKS)]
    for number, lock in enumerate((*_LONG_LOCKS, _MIDDLE_LOCK, *right)):
        hanging[lock] = lock.chain([f"hair_back_{number}_{depth}" for depth in range(5)])
    for lock, chain in hanging.items():
        hair.bones += chain
        _add_lock(hair, lock, chain)
    for lock in (*_LAYERS, *(each.mirrored() for each in _LAYERS)):
        _add_lock(hair, lock, hanging[min(hanging, key=lock.degrees_from)])
    return hair


def _cap() -> Floats:
    """A cap that fills the gaps between the locks, down to the hairline and the nape."""
    azimuth = circle(32)
    hairline = 1.5 - 0.135 * smoothstep(0.65, 0.1, np.cos(azimuth))
    points = _FRINGE.at(steps(12)[:, None] * _FRINGE.down_to(hairline), azimuth)
    return _MIDDLE + (points - _MIDDLE) * 0.98


def _pin(heights: tuple[float, float]) -> Floats:
    along = np.array([0, 0.02, 0.25, 0.5, 0.75, 0.98, 1])
    azimuth = np.radians(np.interp(along, (0, 1), _PIN_AZIMUTHS))
    path = _FRINGE.at(_FRINGE.down_to(np.interp(along, (0, 1), heights)), azimuth)
    radius = _PIN_RADIUS * (along * (1 - along) > 0)
    return tube(np.column_stack([path + _PIN_LIFT * outward(azimuth), radius]), Z, 0.6, len(along))


def _add_lock(hair: MeshPiece, lock: Lock, chain: list[proportions.Bone]) -> None:
    """Add a lock that is skinned to the head at its top, and to the bone chain further down."""
    is_long = lock.tip < proportions.SHOULDER[2]
    along, angle = steps(_LONG_RINGS if is_long else _RINGS)[:, None], circle(8)
    grid = lock.surface(along, np.cos(angle), np.sin(angle))
    colours = np.where(is_long & (angle >= np.pi), "Hair Under", "Hair")
    joints = np.array([_SHINE_HEIGHT, _HANGS_FROM, *(bone.tail[2] for bone in chain)])
    position = np.interp(-grid[..., 2].mean(1), -joints, np.arange(-1, len(chain) + 1))
    weights = skin.along_chain(position, len(chain))[:, None]
    hair.add(grid, colours, ["head", *(bone.name for bone in chain)], weights)
    if lock.lift:
        hair.add(_shine(lock), "Hair Highlight", ["head"], closed=False)


def _shine(lock: Lock) -> Floats:
    """A jagged highlight on the lock. Those of all locks form a ring round the head."""
    across = np.linspace(-0.7, 0.7, len(_GLEAM))
    heights = _SHINE_HEIGHT + np.outer([0.6, 0, -1], _GLEAM)
    along = lock.loft.down_to(heights) / lock.loft.down_to(lock.tip)
    return lock.surface(along, across, np.sqrt(1 - across**2) + 0.08)
