"""Where a surface passes through itself, or one part of a figure through another.

A tree of boxes is descended against itself, a level at a time. Nearly all of a mesh is passed over
near the top, since a patch of one shell whose normals agree cannot cross itself (Volino and
Magnenat-Thalmann).
"""

from weakref import WeakKeyDictionary

import numpy as np

from ...errors import check_size
from ..arrays import TINY, Floats, Ints, dot
from .subject import Figure, Subject

FLAT = 0.75
"""Normals within this distance of each other, about 45°, agree."""
MOST_PAIRS = 20_000_000

_orders: WeakKeyDictionary[Figure, Ints] = WeakKeyDictionary()


def find(subject: Subject) -> tuple[Floats, Ints]:
    """Ends (n, 2, 4) of a camera-space place and a weight, and the triangles (2, n) that cross."""
    figure = subject.figure
    pairs = _close_pairs(subject) if figure.corners.size else np.zeros((2, 0), int)
    first, second = figure.surface.triangles[pairs]
    apart = (first[:, :, None] != second[:, None]).all((1, 2))
    first, second = (
        np.concatenate([subject.points.T[each], figure.weights[each, None]], -1, dtype=float)
        for each in (first[apart], second[apart])
    )
    ends, crossing = _crossed(first, second)
    return ends, pairs[:, apart][:, crossing]


def _order(subject: Subject) -> Ints:
    """The triangles along a Z-order curve, shell by shell. Neighbours stay so as a figure moves."""
    if subject.figure not in _orders:
        places = subject.corners[:, 0]
        cells = places - places.min(1, keepdims=True)
        cells = (cells * (1023 / (cells.max() + TINY))).astype(np.int64)
        spread = sum((np.arange(1024) >> bit & 1) << 3 * bit for bit in range(10))
        x, y, z = np.take(spread, cells)
        keys = subject.figure.surface.shells << 30 | x << 2 | y << 1 | z
        _orders[subject.figure] = np.argsort(keys)
    return _orders[subject.figure]


def _close_pairs(subject: Subject) -> Ints:
    """(2, n) triangles whose boxes overlap, but for those in a flat patch of one shell."""
    order, corners = _order(subject), subject.corners
    # A box bounds places, normals and shells. Its high corner is negated, so that `minimum` joins.
    traits = np.vstack([subject.normals, subject.figure.surface.shells], dtype=np.float32)
    levels = [np.vstack([corners.min(1), traits, -corners.max(1), -traits]).take(order, 1)]
    while (count := levels[-1].shape[1]) > 1:
        joined = levels[-1][:, ::2].copy()
        np.minimum(joined[:, : count // 2], levels[-1][:, 1::2], out=joined[:, : count // 2])
        levels.append(joined)

    first = second = np.zeros(1, int)
    for boxes in reversed(levels[:-1]):
        check_size("The line set", 4 * len(first), MOST_PAIRS, "tests", "turn Intersection off")
        first = (2 * first[:, None] + (0, 0, 1, 1)).ravel()
        second = (2 * second[:, None] + (0, 1, 0, 1)).ravel()
        real = (first <= second) & (second < boxes.shape[1])
        first, second = first[real], second[real]
        a, b = boxes.take(first, 1), boxes.take(second, 1)
        touch = (np.maximum(a[:3], b[:3]) + np.maximum(a[7:10], b[7:10]) <= 0).all(0)
        sizes = np.minimum(a[3:7], b[3:7]) + np.minimum(a[10:], b[10:])
        folded = (np.einsum("ij,ij->j", sizes[:3], sizes[:3]) > FLAT**2) | (sizes[3] != 0)
        first, second = first[touch & folded], second[touch & folded]
    return order[np.stack([first, second])]


def _crossed(first: Floats, second: Floats) -> tuple[Floats, Ints]:
    """What pairs of triangles (n, 3, 4) have in common, and which pairs have anything.

    Each cuts the other's plane in a chord, and both chords lie on one line.
    """
    normals = [
        np.cross(each[:, 1, :3] - each[:, 0, :3], each[:, 2, :3] - each[:, 0, :3])
        for each in (first, second)
    ]
    heights = [
        dot(own[..., :3] - other[:, :1, :3], normal[:, None])
        for own, other, normal in ((first, second, normals[1]), (second, first, normals[0]))
    ]
    both = np.flatnonzero(np.logical_and(*((each > 0).sum(1) % 3 > 0 for each in heights)))
    line = np.cross(normals[0][both], normals[1][both])

    chords, places = [], []
    for corners, height in zip((first, second), heights, strict=True):
        corners, height = corners[both], height[both]
        pair, start = np.nonzero((height > 0) != np.roll(height > 0, -1, 1))
        end = (start + 1) % 3
        part = (height[pair, start] / (height[pair, start] - height[pair, end]))[:, None]
        chord = (corners[pair, start] * (1 - part) + corners[pair, end] * part).reshape(-1, 2, 4)
        place = dot(chord[..., :3], line[:, None])
        chords.append(np.take_along_axis(chord, place.argsort(1)[..., None], 1))
        places.append(np.sort(place, 1))

    inner = (places[0] > places[1]) == (True, False)
    low, high = np.where(inner, places[0], places[1]).T
    return np.where(inner[..., None], chords[0], chords[1])[low < high], both[low < high]
