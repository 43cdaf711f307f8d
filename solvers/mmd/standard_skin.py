"""The body on the standard skeleton, by which a dance's contacts are judged.

Dances are made for a large head, a slender chest and long shoes. On an average adult, hands that
touch the face would miss it, and hands in front of the chest would be inside it.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..humanoid.by_name import FINGERS, SIDES
from ..math import rotations
from ..math.arrays import Floats, Ints, X, length
from ..retarget.contacts.skin_surface import Skin
from ..retarget.role_motion import PELVIS, RoleMotion
from ..skin.samples import SkinnedMesh

_RINGS, _SEGMENTS = 9, 12

_TRUNK = (
    (PELVIS, (0, -0.1, 11.2), (1.55, 1.05, 1.5)),
    (PELVIS, (0, -0.2, 12.4), (1.3, 0.95, 1.2)),
    ("spine", (0, -0.25, 13.7), (0.95, 0.8, 1.3)),
    ("chest", (0, -0.1, 15.1), (1.2, 0.95, 1.3)),
    ("head", (0, 0.15, 18.2), (1.55, 1.6, 1.75)),
)
_LEFT_SHOE = (
    ("foot", (0.85, 0.05, 0.45), (0.42, 0.45, 0.45)),
    ("foot", (0.85, -0.9, 0.45), (0.45, 1.0, 0.45)),
    ("toe", (0.85, -1.8, 0.25), (0.4, 0.55, 0.25)),
)
"""Each ellipsoid's role, centre and radii, in MMD's units."""
_PALM, _FINGER = (0.45, 0.17), (0.09, 0.09)
"""Their radii across the hand and through it."""


class _Ellipsoid(NamedTuple):
    role: str
    centre: Floats
    axes: Floats
    """(3, 3): its radii, as columns."""


def of(motion: RoleMotion) -> Skin:
    """The arms and legs have none, and count as average ones."""
    ellipsoids = [*_trunk_and_shoes(), *_hands(motion)]
    sphere, triangles = _sphere()
    bones = np.repeat([motion.bones[each.role] for each in ellipsoids], len(sphere))[:, None]
    mesh = SkinnedMesh(
        np.concatenate([each.centre + sphere @ each.axes.T for each in ellipsoids]),
        np.concatenate([triangles + number * len(sphere) for number in range(len(ellipsoids))]),
        bones,
        np.ones(bones.shape),
    )
    none = np.zeros(len(motion.bones), bool)
    return Skin(mesh, motion.skeleton.rest, sways=none, is_skirt=none)


def _trunk_and_shoes() -> Iterator[_Ellipsoid]:
    for role, centre, radii in _TRUNK:
        yield _Ellipsoid(role, np.array(centre), np.diag(radii))
    for (side, sign), (part, left, size) in product(SIDES.items(), _LEFT_SHOE):
        yield _Ellipsoid(f"{part}.{side}", np.multiply(left, (sign, 1, 1)), np.diag(size))


def _hands(motion: RoleMotion) -> Iterator[_Ellipsoid]:
    """An ellipsoid along each palm and each bone of a finger."""
    digits = {f"{finger}_{joint}": _FINGER for finger in FINGERS for joint in (1, 2, 3)}
    for side, (part, girth) in product(SIDES, ({"hand": _PALM} | digits).items()):
        bone = motion.bones[role := f"{part}.{side}"]
        head, tail = motion.skeleton.heads[bone], motion.skeleton.tails[bone]
        radii = np.append(0.6 * length(tail - head), girth)
        along = rotations.between(X * SIDES[side], tail - head)
        yield _Ellipsoid(role, (head + tail) / 2, along * radii)


def _sphere() -> tuple[Floats, Ints]:
    """The points and triangles of a unit sphere."""
    ring, segment = np.divmod(np.arange(_RINGS * _SEGMENTS), _SEGMENTS)
    down, round_z = np.pi * ring / (_RINGS - 1), 2 * np.pi * segment / _SEGMENTS
    radius = np.sin(down)
    points = np.column_stack([radius * np.cos(round_z), radius * np.sin(round_z), np.cos(down)])
    here = np.arange(len(points) - _SEGMENTS)
    beside = (ring * _SEGMENTS + (segment + 1) % _SEGMENTS)[here]
    below, across = here + _SEGMENTS, beside + _SEGMENTS
    return points, np.hstack([[here, below, across], [here, across, beside]]).T
