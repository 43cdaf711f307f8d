"""Finds the segments along which a mesh's triangles intersect each other.

A bounding volume hierarchy is tested against itself, a level at a time. Nearly all of a mesh is
culled near the root, since a connected patch whose normals agree cannot intersect itself (Volino
and Magnenat-Thalmann).
"""

from weakref import WeakKeyDictionary

import numpy as np

from ...errors import check_size
from ..math.arrays import Floats, Ints, dot
from ..math.columns import gather
from .line_mesh import LineMesh, MeshBatch

AGREEING = np.radians([30, 90])
"""Normals within the crease angle of each other agree, after it is clamped to this range."""
LEAF = 4
MAX_PAIRS = 20_000_000

_orders: WeakKeyDictionary[LineMesh, Ints] = WeakKeyDictionary()


def find(subject: MeshBatch, crease_angle: float) -> tuple[Floats, Ints, Ints]:
    """The segments' ends (n, 2, 4) as in `LineEdges`, their triangles (2, n), and their frames."""
    line_mesh = subject.line_mesh
    flat = 2 * np.sin(np.clip(crease_angle, *AGREEING) / 2)
    close = _close_pairs(subject, flat) if line_mesh.corners.size else np.zeros((3, 0), int)
    first, second = gather(line_mesh.corners, close[:2]).swapaxes(0, 1)
    close = close.compress((first[:, None] != second).all((0, 1)), 1)
    pairs, frames = close[:2], close[2]
    corners = (subject.weighted_points(frames, each) for each in line_mesh.surface.triangles[pairs])
    ends, crossing = _crossed(*corners)
    return ends, pairs[:, crossing], frames[crossing]


def _order(line_mesh: LineMesh) -> Ints:
    """The triangles in the leaf order of a k-d tree of the first pose, island by island."""
    if line_mesh not in _orders:
        places = gather(line_mesh.first_points, line_mesh.corners).sum(1)
        shells = np.unique(line_mesh.surface.shells, return_inverse=True)[1]
        count, size = len(shells), 1 << (len(shells) - 1).bit_length()
        keys = np.full((4, size), np.nan, np.float32)  # The padding always sorts last.
        keys[:, :count] = *places, places[0] + 2 * np.ptp(places, axis=1).max() * shells
        order = np.arange(size)[None]
        while order.shape[1] > LEAF:
            some = keys.take(order[:, :: max(order.shape[1] // 32, 1)], 1)
            axis = np.nan_to_num(np.fmax.reduce(some, 2) - np.fmin.reduce(some, 2)).argmax(0)
            half = order.shape[1] // 2
            split = keys.take(order + size * axis[:, None]).argpartition(half, 1)
            order = np.take_along_axis(order, split, 1).reshape(-1, half)
        _orders[line_mesh] = order[order < count]
    return _orders[line_mesh]


def _close_pairs(subject: MeshBatch, flat: float) -> Ints:
    """(3, n): two triangles whose boxes overlap, and the frame.

    Those in a flat patch of one island are left out. A patch is flat if the box round its unit
    normals has a diagonal of at most `flat`.
    """
    order, corners, normals = _order(subject.line_mesh), subject.corners, subject.normals
    # A box bounds positions, normals and islands. Its high corner is negated, so `minimum` merges.
    shells = np.broadcast_to(subject.line_mesh.surface.shells, normals[:1].shape)
    traits = np.concatenate([normals, shells], dtype=np.float32)
    levels = [gather(np.concatenate([corners.min(2), -corners.max(2), traits, -traits]), order)]
    while (count := levels[-1].shape[2]) > 1:
        joined = levels[-1][..., ::2].copy()
        np.minimum(joined[..., : count // 2], levels[-1][..., 1::2], out=joined[..., : count // 2])
        levels.append(joined)

    frames: Ints = np.arange(len(subject))
    first = second = np.zeros_like(frames)
    for level in reversed(levels[:-1]):
        tests = 4 * np.bincount(frames, minlength=1).max()
        check_size("The line set", int(tests), MAX_PAIRS, "tests", "turn Intersection off")
        boxes, count = level.reshape(len(level), -1), level.shape[2]
        # Each pair of boxes gives four pairs of their halves, (2, 2, pairs).
        first, second = (2 * each + np.array([[0], [1]]) for each in (first, second))
        a, b = (gather(boxes[:6], each + frames * count) for each in (first, second))
        touch = (a[:3, :, None] + b[3:, None] <= 0) & (a[3:, :, None] + b[:3, None] <= 0)
        real = (first[:, None] <= second) & (second < count)
        one, other, pair = np.nonzero(touch.all(0) & real)
        first, second, frames = first[one, pair], second[other, pair], frames[pair]
        both = np.minimum(*(gather(boxes[6:], each + frames * count) for each in (first, second)))
        sizes = both[:4] + both[4:]
        folded = (np.einsum("ij,ij->j", sizes[:3], sizes[:3]) > flat**2) | (sizes[3] != 0)
        first, second, frames = (each.compress(folded) for each in (first, second, frames))
    return np.stack([order[first], order[second], frames])


def _crossed(first: Floats, second: Floats) -> tuple[Floats, Ints]:
    """The intersection segments of pairs of triangles (n, 3, 4), and which pairs intersect.

    Each triangle cuts the other's plane in a chord. Both chords lie on one line, and their overlap
    is the intersection.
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
